import pytest
from compatibility.surface import current, pinned


@pytest.fixture(scope="module")
def surface(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SONECA_HOME", str(tmp_path_factory.mktemp("settings")))
        return current()


def test_nothing_that_was_public_is_gone_or_changed(surface):
    assert sorted(pinned() - surface) == [], "Programs rely on these. Keep them, and add beside them."


def test_whatever_is_public_is_pinned(surface):
    assert sorted(surface - pinned()) == [], "If these are to be kept for good, run `./dev pin`."
