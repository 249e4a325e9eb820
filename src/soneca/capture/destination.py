"""The file that an export is written to."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO

from soneca.host.files import decode, replacing
from soneca.host.locale import tr
from soneca.model.errors import BadInput

_HEAD = 400  # Bytes.


def destination(path: Path, *, force: bool) -> AbstractContextManager[BinaryIO]:
    """It takes the place of an empty file or an earlier export, and only once it is whole."""
    if path.exists() and not path.is_file():  # A pipe or a device.
        return path.open("wb")
    if path.exists() and not force and not _is_replaceable(path):
        raise BadInput(
            cause=tr(f"{path} exists, and is not an export.", f"{path} já existe, e não é uma exportação."),
            remedy=tr(
                "Name another file, or add --force to replace it.",
                "Indique outro arquivo, ou use --force para substituí-lo.",
            ),
        )
    return replacing(path.resolve() if path.is_symlink() else path, private=True)


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as stream:
        head = "".join(decode(stream.read(_HEAD)).split())
    return head.startswith('{"soneca_export":') or (not head and path.stat().st_size < _HEAD)
