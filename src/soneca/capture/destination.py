"""The file that an export is written to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from soneca.host import paths
from soneca.host.files import decode, replacing
from soneca.host.locale import tr
from soneca.model.errors import BadInput

_HEAD = 400  # Bytes.


@contextmanager
def destination(path: Path, on_kept: Callable[[Path], None]) -> Iterator[BinaryIO]:
    """Open a file for an export, which takes its place only once it is whole.

    A file that held anything but an earlier export is kept beside it, and `on_kept` is told its new name.
    """
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as device:
            yield device
        return
    if path.resolve() in (Path(f"{paths.database_path()}{end}").resolve() for end in ("", "-wal", "-shm")):
        raise BadInput(
            cause=tr(f"{path} is Soneca's own database.", f"{path} é o próprio banco de dados do Soneca."),
            remedy=tr("Name another file.", "Indique outro arquivo."),
        )
    path = path.resolve() if path.is_symlink() else path
    with replacing(path, private=True) as stream:
        yield stream
        if path.exists() and not _is_replaceable(path):
            names = (Path(f"{path}.old{number or ''}") for number in count())
            on_kept(path.rename(next(name for name in names if not name.exists())))


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as stream:
        head = "".join(decode(stream.read(_HEAD)).split())
    return head.startswith('{"soneca_export":') or (not head and path.stat().st_size < _HEAD)
