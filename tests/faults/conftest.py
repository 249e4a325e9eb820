import shutil

import pytest

from soneca import Memory, Turn


@pytest.fixture
def database(home):
    return home / "soneca/soneca.db"


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    return tmp_path_factory.mktemp("lived_in")


@pytest.fixture
def lived_in(project, database, template):
    """A closed memory whose last sleep made a backup, with more said since. Gives its log."""
    key, log = project / ".git/soneca-project", template / "log"
    if not log.exists():
        (gone := project.with_name("gone")).mkdir()
        log.write_text("\n".join(live_in(gone)), encoding="utf-8")
        shutil.copytree(database.parent, template / "data")
        shutil.copyfile(gone / ".memoria/soneca-project", template / "key")
        shutil.rmtree(gone)
    shutil.copytree(template / "data", database.parent, dirs_exist_ok=True)
    shutil.copyfile(template / "key", key)
    return log.read_text(encoding="utf-8").splitlines()


def live_in(project):
    with Memory.open(project) as memory:
        texts = [f"parcel {n} left the depot " + "by road " * (n % 7 * 150) for n in range(30)]
        memory.record("old", [Turn(role="user", text=text) for text in texts])
        old = memory.remember("Deploys happen on Fridays", kind="decision")
        memory.sleep()
        memory.correct(old.id, "Deploys happen on Tuesdays")
        memory.record("new", [Turn(role="user", text=f"invoice {n} is overdue " * 20) for n in range(30)])
        return list(memory.export())
