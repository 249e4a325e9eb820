import pytest
from support import git

from soneca import BadInput, Memory


def texts(folder):
    with Memory.open(folder) as memory:
        return sorted(item.text for item in memory.items())


def remember(folder, text, **options):
    folder.mkdir(parents=True, exist_ok=True)
    with Memory.open(folder) as memory:
        memory.remember(text, **options)


@pytest.fixture(params=["git", "plain"])
def folder(request, project, tmp_path):
    return project if request.param == "git" else tmp_path / "plain/shop"


def test_a_subfolder_and_a_renamed_folder_reach_the_same_memory(folder):
    remember(folder, "Ovens heat at five")
    (folder / "a/b").mkdir(parents=True)
    renamed = folder.rename(folder.with_name("bakery"))
    assert texts(renamed / "a/b") == ["Ovens heat at five"]
    assert not list((renamed / "a/b").iterdir())


def test_a_namesake_shares_only_what_follows_the_user(folder, tmp_path):
    remember(folder, "Ovens heat at five")
    remember(folder, "I read Portuguese", scope="user")
    (tmp_path / "other/shop").mkdir(parents=True)
    assert texts(tmp_path / "other/shop") == ["I read Portuguese"]


def test_a_worktree_shares_the_memory(project, tmp_path):
    remember(project, "Ovens heat at five")
    git(project, "worktree", "add", tmp_path / "tree")
    assert texts(tmp_path / "tree") == ["Ovens heat at five"]


def test_a_later_git_init_keeps_the_memory_but_a_committed_key_opens_nothing(tmp_path):
    remember(tmp_path / "early", "Ovens heat at five")
    git(tmp_path / "early", "init")
    assert texts(tmp_path / "early") == ["Ovens heat at five"]
    git(tmp_path / "early", "add", "--force", ".memoria")
    git(tmp_path / "early", "commit", "--message=Everything")
    git(tmp_path, "clone", "early", "stranger")
    assert texts(tmp_path / "stranger") == []


@pytest.mark.parametrize("naming", [[], ["shop"], ["../shop"]])
def test_a_clone_takes_part_only_after_link(project, tmp_path, cli, naming):
    remember(project, "Ovens heat at five")
    git(tmp_path, "clone", project, "clone")
    assert "soneca init" in cli("list", cwd=tmp_path / "clone").refusal
    assert cli("link", *naming, "--json", cwd=tmp_path / "clone").json["items"] == 1


def test_link_brings_along_what_the_folder_already_knew(project, tmp_path, cli):
    remember(project, "Ovens heat at five")
    remember(tmp_path / "annex", "Flour comes on Mondays")
    assert cli("link", project, cwd=tmp_path / "annex").code == 0
    assert texts(project) == texts(tmp_path / "annex") == ["Flour comes on Mondays", "Ovens heat at five"]


def test_a_link_that_fails_leaves_no_project(tmp_path, cli):
    (tmp_path / "empty").mkdir()
    assert "soneca link PATH" in cli("link", cwd=tmp_path / "empty").refusal
    assert not list((tmp_path / "empty").iterdir())


@pytest.mark.parametrize(
    "command", ["status", "list", "search x", "remember x", "import .", "export", "context x"]
)
def test_outside_a_project_a_command_says_so_and_creates_nothing(tmp_path, home, cli, command):
    (tmp_path / "empty").mkdir()
    assert "soneca init" in cli(*command.split(), cwd=tmp_path / "empty").refusal
    assert not [*(tmp_path / "empty").iterdir(), *home.iterdir()]


def test_a_folder_that_is_not_there_is_refused(tmp_path):
    with pytest.raises(BadInput, match="not a folder"):
        Memory.open(tmp_path / "typo")
