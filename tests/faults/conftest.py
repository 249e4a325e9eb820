import pytest

from soneca import Memory, Turn


@pytest.fixture
def database(home):
    return home / "soneca/soneca.db"


@pytest.fixture
def lived_in(project):
    """A closed memory whose last sleep made a backup, with more said since. Gives its log."""
    with Memory.open(project) as memory:
        texts = [f"parcel {n} left the depot " + "by road " * (n % 7 * 150) for n in range(30)]
        memory.record("old", [Turn(role="user", text=text) for text in texts])
        old = memory.remember("Deploys happen on Fridays", kind="decision")
        memory.sleep()
        memory.correct(old.id, "Deploys happen on Tuesdays")
        memory.record("new", [Turn(role="user", text=f"invoice {n} is overdue " * 20) for n in range(30)])
        return list(memory.export())
