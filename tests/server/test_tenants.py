"""No tenant reaches another, and none reaches the machine."""

import json
from pathlib import Path

import msgspec
import pytest
from support import claude_record, git, write_jsonl

from soneca import Memory, NotAllowed, Turn
from soneca.memory import http_methods
from soneca.server.description import description

SECRET = "pelican"


def routes_of(routes):
    for route in routes:
        if inner := getattr(route, "original_router", None):
            yield from routes_of(inner.routes)
        else:
            yield from ((method, route.path) for method in getattr(route, "methods", None) or ["GET"])


def test_every_route_but_health_needs_a_token(server):
    routes = set(routes_of(server.app.routes))
    assert {path for _, path in routes} >= {*description()["paths"], "/mcp"}
    for method, path in routes - {("GET", "/health"), ("GET", "/")}:  # The root only leads to the pages.
        if not path.startswith("/ui"):  # The pages sign in by a form, and have tests of their own.
            for headers in ({}, {"authorization": f"Bearer soneca_1_{'0' * 64}"}):
                assert server.http.request(method, path, headers=headers).status_code == 401, path


def bodies(name, names):
    """For each of the victim's ids and names, arguments that give it wherever text is taken."""
    kind = http_methods.signature_of(name).arguments
    fields = msgspec.structs.fields(kind)
    fixed = {"verdict": "reject", "scope": "team", "good": False, "accept": True, "record": {}}
    fixed |= {"turns": [], "captured": [], "entries": []}
    required = [field.name for field in fields if field.required]
    optional = [
        f.name
        for f in fields
        if not f.required and f.name in ("id", "session", "user", "topic", "supersedes", "query")
    ]
    for value in names if required or optional else names[:1]:
        body = {field: fixed.get(field, value) for field in required}
        yield from [body] + [body | {field: value} for field in optional]


def test_no_route_gives_or_changes_anything_of_another_tenant(each_store, server):
    with Memory.hosted("theirs", create=True) as theirs, Memory.hosted("ours", create=True) as ours:
        theirs.join(org="one", team="core", reviewed=True)
        ours.join(org="two", team="core")
    victim_token = server.token("theirs", "ana", "administer", reflective=True)
    victim = server.connect(victim_token)
    victim.record("s1", [Turn(id="t1", role="user", text=f"The vault code word is {SECRET}")])
    item = victim.remember(f"The vault opens with {SECRET}", pinned=True)
    victim.remember(f"My vault pet is a {SECRET}", scope="user")
    victim.set_identity(role=SECRET)
    victim.set_focus(focus=SECRET)
    victim.handoff(f"vault {SECRET}", to="ana")
    victim.share(item.id, "team")
    victim.sleep()
    server.connect(victim_token, user="s1").remember(f"The vault hides a {SECRET}")
    names = [item.id, victim.turns("s1")[0].key, "s1", "vault"]
    before = list(victim.export())

    # The same person's name, the same team's name, and every right.
    token = server.token("ours", "ana", "administer", reflective=True)
    answers = {}
    for name in http_methods.OFFERED:
        headers = {"soneca-reflective": "true"} if "/" in name else {}
        sent = bodies(name, names)
        answers[f"/v1/{name}"] = [server.post(f"/v1/{name}", token, json=b, headers=headers) for b in sent]
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    tools = [("fetch", {"id": item.id}), ("search", {"query": "vault"}), ("brief", {})]
    others = {
        "/search": [{"query": "vault"}],
        "/add-episode": [{"name": "vault", "text": "The vault opens with a key"}],
        "/v1/export": [{}],
        "/sync/pull": [{}],
        "/sync/push": [{}],
        "/mcp": [call | {"params": {"name": tool, "arguments": given}} for tool, given in tools],
    }
    for path, sent in others.items():
        both = (
            {"accept": "application/json, text/event-stream"} | more for more in ({}, {"soneca-user": "s1"})
        )
        answers[path] = [server.post(path, token, json=b, headers=headers) for headers in both for b in sent]

    posted = {path for method, path in routes_of(server.app.routes) if method == "POST"}
    assert {path for path in posted - set(answers) if not path.startswith("/ui")} == {"/mcp/{secret}"}
    for path, responses in answers.items():
        assert all(each.status_code < 500 and SECRET not in each.text for each in responses), path
    assert answers["/v1/get"][0].status_code == 404
    assert list(victim.export()) == before
    forged = token.replace(token.split("_")[1], victim_token.split("_")[1], 1)
    assert server.post("/v1/items", forged).status_code == 401


def test_each_person_has_their_own_space_and_none_has_the_owners(server, project, memory):
    memory.remember("I prefer the walrus operator", scope="user")
    memory.set_identity(role="Owner")
    ana, bia, namesake = (server.member(project, name, "administer") for name in ("ana", "bia", "user"))
    ana.remember(f"I prefer {SECRET} themes", scope="user")
    ana.set_identity(role="Designer")
    ana.sleep()
    for other in (bia, namesake):
        assert not any(word in "".join(other.export()) for word in (SECRET, "walrus", "Designer", "Owner"))
    assert SECRET not in "".join(memory.export())
    assert server.member(project, "codex", person="ana").identity().role == "Designer"
    namesake.replay([])
    namesake.erase("walrus")
    assert [item.text for item in memory.items()] == ["I prefer the walrus operator"]


def test_an_imported_personal_item_goes_to_its_importer(server, project, memory, tmp_path):
    ana = server.member("elsewhere")
    ana.remember(f"I prefer {SECRET} themes", scope="user")
    (tmp_path / "all.jsonl").write_text("\n".join(ana.export()))
    bia = server.member(project, "bia", "administer")
    assert bia.ingest(tmp_path / "all.jsonl").items == 1
    assert (len(bia.items()), memory.items()) == (1, [])
    with pytest.raises(NotAllowed):  # An export says who validated what.
        server.member(project, "caio").ingest(tmp_path / "all.jsonl")


def test_no_sleep_puts_one_persons_words_in_anothers_space(server, project, memory, configure):
    configure('[capture]\nmode = "manual"')
    said = "Remember this: I live in Recife."
    server.member(project).record("s1", [Turn(role="user", text=said)])
    configure("")
    memory.sleep()
    assert [(item.scope, item.author) for item in memory.items(kind="fact")] == [("project", "ana")]


def test_what_a_teammate_says_of_themselves_is_not_in_anothers_brief(models, server, project, memory):
    ana = server.member(project)
    ana.record("s1", [Turn(role="user", text="I don't smoke, haven't for eleven years.")])
    ana.record("s2", [Turn(role="user", text="My right arm is in a cast up to the elbow.")])
    ana.record("s3", [Turn(role="user", text="I drive a school bus, split shift.")])
    memory.index()
    memory.sleep()
    assert "About the user" in ana.brief().text
    assert "About the user" not in memory.brief().text
    assert not any(item.details.get("label") == "health" for item in memory.items())


def test_a_caller_reaches_no_file_of_the_projects_folder(server, project, memory, home):
    memory.set_up_folder()
    (project / "scratch.md").write_text(SECRET)
    (project / ".memoria/scratch.md").write_text(SECRET)
    transcript = write_jsonl(project / "t.jsonl", [claude_record("u1", "user", SECRET)])

    def files():
        return {file: file.read_bytes() for file in project.rglob("*") if file.is_file()}

    token = server.token(project, "ana", "administer")
    remote, before = server.connect(token), files()
    remote.record("s1", [Turn(role="user", text="Remember this: always run the linter first.")])
    remote.remember("Never deploy on Fridays", kind="rule")
    remote.sleep()
    assert SECRET not in repr(remote.working("s1"))
    assert not [path for path in (home, project) if str(path) in repr(remote.status())]
    for name in ("ingest", *http_methods.LOCAL):
        assert server.post(f"/v1/{name}", token, json={"paths": [str(transcript)]}).status_code == 404
    with pytest.raises(NotAllowed, match="does not offer"):
        remote.link(project)
    assert files() == before


def test_a_tilde_is_the_callers_home_and_never_the_servers(server):
    token = server.token("shop", "ana", "administer")
    assert server.post("/v1/exclude", token, json={"paths": ["~/a"]}).json()["paths"] == ["~/a"]

    remote = server.connect(token)
    assert remote.exclude("~/b").paths == ("~/a", (Path.home() / "b").as_posix())
    assert remote.include("~/b").paths == ("~/a",)


def test_an_erasure_leaves_the_folder_to_the_next_local_command(server, project, memory, cli):
    memory.remember(f"The mascot is a {SECRET}", kind="decision")
    memory.sleep()
    receipt = server.member(project, "ana", "administer").erase(SECRET)
    assert not receipt.complete
    assert str(project) not in json.dumps(receipt.remaining)
    cli("status")
    assert not [f for f in (project / ".memoria").rglob("*.md") if SECRET in f.read_text(encoding="utf-8")]


def test_work_on_an_unmerged_branch_is_not_served_as_true(server, project, memory):
    git(project, "switch", "--create", "redis")
    git(project, "commit", "--allow-empty", "--message=Try")
    item = memory.remember("We now use Redis", kind="decision")
    assert (item.status, server.member(project).get(item.id).status) == ("validated", "proposed")


def test_a_large_import_is_sent_in_parts(server, tmp_path):
    rule = "-" * 80_000  # Thirty of them pass the 2 MB of one request, with no words to index.
    records = [claude_record(f"u{n}", "user", f"line {n}\u2028of the log\n{rule}") for n in range(30)]
    ana = server.member("shop", "ana", "administer")
    reports = [ana.ingest(write_jsonl(tmp_path / "t.jsonl", records)) for _ in range(2)]
    assert [(report.turns, report.already_known) for report in reports] == [(30, 0), (0, 30)]
    assert len(ana.audit(deed="wrote", who="ana")) == 4  # Two parts, twice.
    assert sum("of the log" in json.dumps(json.loads(line)) for line in ana.export()) == 30
