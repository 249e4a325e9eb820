"""User, project, team and org: who reads what, which wins, and how an item goes up."""

import pytest

from soneca import BadInput, Memory, NotAllowed, NotFound, Turn

PNPM, NPM = "Use pnpm as the package manager", "Use npm as the package manager"
PROMPT = "Which package manager should I use to install the dependencies?"


@pytest.fixture
def company(server):
    for name, org, team in (("shop", "acme", "web"), ("blog", "acme", "web"), ("etl", "acme", "data")):
        with Memory.hosted(name, create=True) as project:
            project.join(org=org, team=team)
    return server.member


def texts(memory):
    return sorted(item.text for item in memory.items(status="validated"))


def test_nothing_goes_up_until_it_is_shared_and_then_only_so_far(each_store, company):
    shop, blog, etl, stranger = (company(name) for name in ("shop", "blog", "etl", "other"))
    shop.record("s1", [Turn(role="user", text=f"Remember this: {PNPM}.")])
    (item,) = shop.items()
    assert blog.items() == []
    copy = shop.share(item.id, "team").item
    assert shop.share(item.id, "team").item.id == copy.id
    assert [hit.id for hit in blog.search("package manager")] == [copy.id]
    assert (blog.why(copy.id).evidence, blog.show(copy.id).scope) == ((), "team")
    assert copy.id in blog.context(PROMPT).sources
    assert copy.id not in shop.context(PROMPT).sources
    assert etl.items() == []
    shop.remember("Incidents are written up within two days", scope="org")
    assert (len(etl.items()), stranger.items()) == (1, [])


def test_the_narrower_scope_wins_in_a_pack(company):
    shop, blog, etl = company("shop", "ana"), company("blog", "bia"), company("etl", "caio")
    yarn, bun = PNPM.replace("pnpm", "yarn"), PNPM.replace("pnpm", "bun")
    etl.remember(NPM, "rule", scope="org")

    def served(memory):
        packs = memory.context(PROMPT).text, memory.brief().text
        return [{text for text in (NPM, PNPM, yarn, bun) if text in pack} for pack in packs]

    assert served(blog) == [{NPM}] * 2
    shop.remember(PNPM, "rule", scope="team")
    company("blog", "codex").remember("Use deno as the package manager")  # A claim overrules nothing.
    assert served(blog) == [{PNPM}] * 2
    blog.remember(yarn, "rule")
    assert served(blog) == [{yarn}] * 2
    dora = company("blog", "dora")
    dora.remember(bun, "rule", scope="user")
    assert [served(each)[0] for each in (dora, blog, shop)] == [{bun}, {yarn}, {PNPM}]


def test_a_member_cannot_change_what_is_shared(company, clock):
    shop, blog = company("shop"), company("blog", "bia")
    copy = shop.remember(PNPM, "decision", scope="team")
    with pytest.raises(NotFound):
        blog.correct(copy.id, NPM)
    with pytest.raises(NotAllowed):
        blog.unshare(copy.id)
    blog.remember("We no longer use pnpm; use npm as the package manager", "decision")
    clock("2040-01-01T00:00:00Z")
    blog.sleep()
    assert shop.get(copy.id) == copy
    assert company("blog", "caio", "administer").unshare(copy.id).status == "deprecated"


def test_sharing_a_successor_retires_the_earlier_copy(company):
    shop, blog = company("shop"), company("blog")
    old = shop.remember("Releases go out by hand")
    shop.share(old.id, "team")
    shop.share(shop.remember("A bot tags each version", supersedes=old.id).id, "team")
    assert texts(blog) == ["A bot tags each version"]


def test_a_reviewer_who_is_someone_else_decides(each_store, company, cli):
    cli("join", "--project", "shop", "--team", "web", "--reviewed")
    ana, bia = company("shop", "ana", "administer"), company("blog", "bia", "administer")
    good, bad, lapsed = (ana.remember(text) for text in (PNPM, "Skip the tests", "Lunch is at noon"))
    assert {ana.share(item.id, "team").state for item in (good, bad, lapsed)} == {"waiting"}
    ana.settle(lapsed.id, "reject")
    assert ([share.item.id for share in bia.shares()], bia.items()) == ([good.id, bad.id], [])
    for refused in (ana, company("blog", "caio"), company("blog", "codex", "administer")):
        with pytest.raises(NotAllowed):
            refused.settle_share(good.id, True)
    assert bia.settle_share(good.id, True).state == "shared"
    assert cli("share", bad.id, "--decline", "--project", "blog", "--json").json["state"] == "declined"
    assert (texts(bia), bia.shares()) == ([PNPM], [])


def test_only_what_a_person_stands_by_goes_up(company):
    bot, ana = company("shop", "codex"), company("shop")
    with pytest.raises(BadInput, match="unconfirmed"):
        ana.share(bot.remember("The cache is safe to drop").id, "team")
    with pytest.raises(NotAllowed):
        bot.share(ana.remember(PNPM).id, "team")
    alone = company("other")
    with pytest.raises(BadInput, match="soneca join"):
        alone.share(alone.remember(PNPM).id, "org")


@pytest.mark.parametrize("by", ["id", "topic"])
def test_an_erasure_reaches_the_shared_copy(company, by):
    shop, blog = company("shop", "ana", "administer"), company("blog")
    item = shop.remember(PNPM)
    shop.share(item.id, "team")
    assert blog.search("pnpm")
    shop.erase(**{by: item.id if by == "id" else "pnpm"})
    assert (blog.items(), blog.search("pnpm")) == ([], [])


def test_a_person_is_followed_within_an_org_and_an_end_user_sees_no_team(company):
    company("shop").set_identity(role="Designer")
    company("shop").remember(PNPM, scope="team")
    assert [company(name).identity().role for name in ("etl", "other")] == ["Designer", ""]
    assert company("shop", "phone", user="joao").items() == []


def test_a_project_on_this_machine_reads_its_team_too(company, cli):
    company("shop").remember(PNPM, scope="team")
    cli("init", "--no-agents")
    cli("join", "--org", "acme", "--team", "web")
    assert PNPM in cli("context", PROMPT).out
    cli("join", "--team", "")
    assert cli("list", "--json").json == []
