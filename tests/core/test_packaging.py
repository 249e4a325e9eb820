import os
import subprocess
import sys
import zipfile

from support import ROOT, git


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path, project):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert set(git(ROOT / "src", "ls-files").splitlines()) <= set(archive.namelist())
        archive.extractall(tmp_path / "site")
    code = "import soneca; print(soneca.__file__, soneca.Memory.open('.').remember('We use pnpm').status)"
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=project, env=variables, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(tmp_path / "site/soneca/__init__.py"), "validated"], done.stderr


def test_the_lock_names_no_registry():
    assert "://" not in (ROOT / "requirements.lock").read_text()
