import pytest
from support import commit, git

from soneca import Memory

OLD, NEW = "We use Memcached for the cache", "We now use Redis for the cache instead of Memcached"


def true_in(memory):
    return [item.text for item in memory.items(status="validated")]


@pytest.fixture
def learned_on_a_branch(memory, project):
    """The statement comes first and its commits after it, as in real work. Ends on main."""
    memory.remember(OLD, kind="decision")
    git(project, "switch", "--create", "redis")
    item = memory.remember(NEW, kind="decision")
    commit(project, "cache.py", "redis")
    commit(project, "compose.yaml", "redis")
    assert true_in(memory) == [NEW]
    git(project, "switch", "main")
    return item


@pytest.mark.parametrize("deleted", [False, True])
def test_an_abandoned_branch_changes_nothing_on_main(memory, project, learned_on_a_branch, deleted):
    commit(project, "other.py", "unrelated")
    if deleted:
        git(project, "branch", "-D", "redis")
    memory.sleep()
    assert true_in(memory) == [OLD]
    assert memory.get(learned_on_a_branch.id).unmerged
    assert all(
        "unmerged branch redis" in hit.text for hit in memory.search("Redis cache") if "Redis" in hit.text
    )


def test_a_branch_with_no_commit_is_not_taken_for_merged(memory, project):
    git(project, "switch", "--create", "idea")
    memory.remember(NEW, kind="decision")
    git(project, "switch", "main")
    commit(project, "other.py", "unrelated")
    memory.sleep()
    assert true_in(memory) == []


@pytest.mark.parametrize(
    "merge",
    [
        [("merge", "--no-ff", "--message=Merge", "redis")],
        [("merge", "--squash", "redis"), ("commit", "--message=Squashed")],
        [("cherry-pick", "redis~1", "redis")],
    ],
)
def test_a_merge_of_any_kind_makes_it_true_on_main(memory, project, learned_on_a_branch, merge):
    commit(project, "other.py", "unrelated")
    for step in merge:
        git(project, *step)
    git(project, "branch", "-D", "redis")
    commit(project, "cache.py", "redis, tuned")
    assert true_in(memory) == [NEW]
    memory.sleep()
    assert true_in(memory) == [NEW]
    assert [version.text for version in memory.why(learned_on_a_branch.id).versions] == [OLD, NEW]


def test_two_worktrees_each_see_their_own_truth(memory, project, tmp_path, learned_on_a_branch):
    git(project, "worktree", "add", tmp_path / "tree", "redis")
    with Memory.open(tmp_path / "tree") as other:
        assert (true_in(memory), true_in(other)) == ([OLD], [NEW])


def test_a_preference_holds_on_every_branch(memory, project):
    git(project, "switch", "--create", "idea")
    memory.remember("Keep replies short", kind="preference")
    git(project, "switch", "main")
    assert true_in(memory) == ["Keep replies short"]


@pytest.mark.parametrize("ending", ["accepted", "back"])
def test_an_item_whose_file_has_gone_is_served_with_a_mark(memory, project, ending):
    def served():
        question = "Which file works out the sales tax?"
        return memory.context(question).text, memory.search(question, only="items")[0].text

    commit(project, "src/tax.py", "rate = 1")
    item = memory.remember("src/tax.py works out the sales tax", kind="codeindex")
    git(project, "rm", "src/tax.py")
    memory.sleep()
    assert all("src/tax.py is gone" in text for text in served())
    if ending == "accepted":
        memory.settle(item.id, "accept")
    else:
        commit(project, "src/tax.py", "rate = 2")
    memory.sleep()
    assert all(item.text in text and "gone" not in text for text in served())
    assert memory.review() == []


def test_an_item_whose_file_has_gone_is_flagged_once(memory, project):
    commit(project, "src/tax.py", "rate = 1")
    item = memory.remember("src/tax.py works out the sales tax", kind="codeindex")
    memory.sleep()
    assert memory.review() == []
    git(project, "rm", "src/tax.py")
    memory.sleep()
    assert [(question.item.id, question.reason) for question in memory.review()] == [
        (item.id, "src/tax.py is gone")
    ]
    memory.settle(item.id, "accept")
    memory.sleep()
    assert memory.review() == []
