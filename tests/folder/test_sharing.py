import pytest
from bedtime import append, claim, current, day, done, drop_line, edit, read, say, work_around
from support import git

from soneca import Memory

DECISIONS = "consolidado/DECISOES.md"
FIRST, SECOND = "Orders are kept in PostgreSQL", "Deploy on Fridays"


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "--message=Update the memory")


def is_clean(folder):
    return git(folder, "status", "--porcelain") == ""


@pytest.fixture
def origin(project, memory, clock):
    clock(day(0))
    memory.remember(FIRST, "decision")
    memory.remember(SECOND, "decision")
    memory.set_up_folder(share=True)
    commit_all(project)
    clock(day(1))
    return memory


@pytest.fixture
def clone(origin, project, tmp_path):
    git(tmp_path, "clone", project, "clone")
    with Memory.open(tmp_path / "clone") as memory:
        memory.set_up_folder()
        yield tmp_path / "clone", memory


def pull(project, teammate):
    commit_all(teammate)
    git(project, "pull", "--no-rebase", "--no-edit", teammate, "main")


def test_a_folder_is_private_by_default(project, memory):
    say(memory, "s", "We decided to take payments with Stripe.")
    memory.sleep()
    assert is_clean(project)


def test_sharing_opens_only_the_consolidated_files_and_no_chat(project, origin):
    work_around(origin, "s")
    origin.remember("I like short answers", "preference", scope="user")
    origin.sleep()
    assert current(origin, "troubleshoot")
    assert is_clean(project)
    shared = (".gitignore", "INDEX.md", "PROTOCOLO.md")
    shared += tuple(f"consolidado/{name}.md" for name in ("CONTEXTO", "DECISOES", "PADROES", "PROBLEMAS"))
    assert git(project, "ls-files").split() == [f".memoria/{name}" for name in shared]


def test_a_sleep_with_nothing_new_changes_no_tracked_file(project, origin, clock):
    for number in (1, 40, 400):
        clock(day(number))
        origin.sleep()
        assert is_clean(project)


def test_a_clone_recovers_the_items_and_would_write_the_same_files(project, origin, tmp_path):
    origin.remember("Deploy on Tuesdays", supersedes=origin.items()[0].id)
    origin.remember("To release:\n1. tag it\n\n2. push the <tag>", "procedure")
    origin.remember("The staging API runs on port 8080", "fact")
    origin.remember("The staging API runs on port 9090", "fact")
    origin.remember("Sign every release", "rule")
    claim(project, "The printer is upstairs")
    origin.sleep()
    commit_all(project)
    git(tmp_path, "clone", project, "clone")
    with Memory.open(tmp_path / "clone") as clone:
        clone.set_up_folder()
        clone.sleep()
        assert is_clean(tmp_path / "clone")

        def held(memory):
            found = (i for i in memory.items() if i.status != "deprecated")
            return {(i.id, i.text, i.status, i.conflicts, i.kind.replace("rule", "pattern")) for i in found}

        assert held(clone) == held(origin)
        assert {item.origin for item in clone.items()} == {"git"}
        assert not current(clone, "rule")
        for file in (tmp_path / "clone/.memoria/consolidado").iterdir():
            file.unlink()
        clone.sleep()
        assert git(tmp_path / "clone", "diff") == ""


def test_a_teammates_changes_arrive_by_pull(project, origin, clone):
    folder, teammate = clone
    fridays = next(item for item in teammate.items() if item.text == SECOND)
    monday = teammate.remember("Deploy on Mondays", supersedes=fridays.id)
    tuesday = teammate.remember("Deploy on Tuesdays", supersedes=monday.id)
    teammate.remember("Prices include tax", "decision")
    teammate.sleep()
    pull(project, folder)
    origin.sleep()
    assert current(origin) == current(teammate)
    assert origin.get(fridays.id).superseded_by == tuesday.id
    assert is_clean(project)
    assert not origin.review()


def test_a_hand_edit_that_was_committed_without_a_sleep_converges(project, origin, clone):
    folder, teammate = clone
    edit(folder, DECISIONS, "Fridays", "Tuesdays")
    append(folder, DECISIONS, "- Prices include tax\n")
    pull(project, folder)
    origin.sleep()
    pull(folder, project)
    teammate.sleep()
    assert current(origin) == current(teammate) == ["Deploy on Tuesdays", FIRST, "Prices include tax"]


def test_a_removal_through_git_only_asks_for_a_review(project, origin, clone):
    folder, teammate = clone
    drop_line(folder, DECISIONS, "Fridays")
    teammate.sleep()
    assert current(teammate) == [FIRST]
    pull(project, folder)
    (flagged,) = done(origin.sleep(), "flagged")
    assert origin.get(flagged.id).status == "validated"
    assert [question.item.text for question in origin.review()] == [SECOND]
    assert is_clean(project)
    origin.settle(flagged.id, "accept")
    origin.sleep()
    assert SECOND in read(project, DECISIONS)


def test_an_older_branch_is_not_a_removal(project, origin):
    git(project, "branch", "old")
    origin.remember("Prices include tax", "decision")
    origin.remember("Deploy on Tuesdays", supersedes=origin.items()[1].id)
    origin.sleep()
    commit_all(project)
    held = current(origin)
    for branch in ("old", "main", "old"):
        git(project, "switch", branch)
        assert origin.sleep().changes == ()
        assert is_clean(project)
    assert (current(origin), origin.review()) == (held, [])


def test_a_branch_from_before_the_folder_retires_nothing(project, origin):
    for place in ("HEAD~", "main"):
        git(project, "checkout", place)
        origin.sleep()
        assert current(origin) == [SECOND, FIRST]
        assert is_clean(project)


def test_a_stash_is_not_a_removal(project, origin):
    origin.remember("Prices include tax", "decision")
    origin.remember("Invoices are numbered by year", "decision")
    origin.sleep()
    git(project, "stash")
    append(project, DECISIONS, "- Refunds take five days\n")
    origin.sleep()
    assert len(current(origin)) == 5


def test_a_teammates_branch_holds_only_there(project, origin, clone):
    folder, teammate = clone
    git(folder, "switch", "--create", "dynamo")
    postgres = next(item for item in teammate.items() if item.text == FIRST)
    git(folder, "commit", "--allow-empty", "--message=Try")
    teammate.remember("Orders are kept in DynamoDB", supersedes=postgres.id)
    teammate.sleep()
    commit_all(folder)
    git(project, "fetch", folder, "dynamo:dynamo")
    for branch, status in (("dynamo", "deprecated"), ("main", "validated")):
        git(project, "switch", branch)
        origin.sleep()
        assert origin.get(postgres.id).status == status
        assert is_clean(project)
    assert not origin.review()


def test_nothing_tracked_is_written_during_a_merge_and_both_sides_are_kept_after(project, origin, clone):
    folder, teammate = clone
    for place, memory, text in (
        (folder, teammate, "Prices include tax"),
        (project, origin, "Refunds take five days"),
    ):
        memory.remember(text, "decision")
        memory.sleep()
        commit_all(place)
    with pytest.raises(AssertionError):
        git(project, "pull", "--no-rebase", folder, "main")
    origin.remember("The logo is teal", "fact")
    before = git(project, "diff")
    assert origin.sleep().problems
    assert git(project, "diff") == before
    for name in (DECISIONS, "INDEX.md"):
        for marker in ("<<<<<<<", "=======", ">>>>>>>"):
            drop_line(project, name, marker)
    commit_all(project)
    assert not origin.sleep().problems
    assert {"Prices include tax", "Refunds take five days"} < set(current(origin))


def test_each_worktree_has_its_own_comparison(project, origin, tmp_path):
    git(project, "worktree", "add", tmp_path / "other", "-b", "side")
    say(origin, "s", "We decided to take payments with Stripe.")
    origin.sleep()
    with Memory.open(tmp_path / "other") as other:
        other.sleep()
    assert len(current(origin)) == 3
    assert "Stripe" in read(tmp_path / "other", DECISIONS)
    assert not origin.review()


def test_a_key_from_before_git_init_is_not_shared(tmp_path):
    with Memory.open(tmp_path) as memory:
        memory.set_up_folder(share=True)
    git(tmp_path, "init")
    git(tmp_path, "add", "-A")
    assert "soneca-project" not in git(tmp_path, "ls-files")


def test_sharing_says_so_if_the_projects_gitignore_hides_the_folder(project, memory):
    (project / ".gitignore").write_text(".memoria/\n")
    assert ".gitignore" in memory.set_up_folder(share=True).problems[0].reason
