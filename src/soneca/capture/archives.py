"""ZIP archives and compressed files, read as streams. Nothing is ever unpacked to the disk."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from io import BufferedReader
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast
from zipfile import BadZipFile, ZipFile, ZipInfo

from soneca.capture.source import Packed
from soneca.host.locale import tr
from soneca.model.errors import BadInput

_ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
_ENCRYPTED = 0x1


@contextmanager
def contents(path: Path) -> Iterator[list[Packed] | None]:
    """What a file holds, or None if it is not packed."""
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic == _ZIP:
        with ExitStack() as stack, _as_refusal():
            yield list(_members(stack.enter_context(ZipFile(path)), stack, nested=False))
    elif magic.startswith(_GZIP):
        yield [Packed(path.stem, partial(_guarded, partial(gzip.open, path)))]
    elif magic == _ZSTANDARD:
        yield [Packed(path.stem, partial(_zstandard, path))]
    else:
        yield None


def _members(archive: ZipFile, stack: ExitStack, *, nested: bool) -> Iterator[Packed]:
    for member in sorted(filter(_is_visible, archive.infolist()), key=lambda member: member.filename):
        if member.flag_bits & _ENCRYPTED:
            raise BadInput(
                cause=tr("The archive has a password.", "O arquivo compactado tem senha."),
                remedy=tr("Unpack it, and import the folder.", "Descompacte-o e importe a pasta."),
            )
        if (
            member.filename.lower().endswith(".zip") and not nested
        ):  # A large export is an archive of archives.
            inner = ZipFile(stack.enter_context(archive.open(member)))
            yield from _members(stack.enter_context(inner), stack, nested=True)
        else:
            yield Packed(member.filename, partial(_guarded, partial(archive.open, member)))


def _is_visible(member: ZipInfo) -> bool:
    parts = PurePosixPath(member.filename).parts
    return not member.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts)


@contextmanager
def _guarded(open_: Callable[[], AbstractContextManager[Any]]) -> Iterator[IO[bytes]]:
    with _as_refusal(), open_() as stream:
        yield stream


@contextmanager
def _zstandard(path: Path) -> Iterator[IO[bytes]]:
    from zstandard import ZstdDecompressor, ZstdError

    with _as_refusal(ZstdError), path.open("rb") as raw:
        yield BufferedReader(cast("Any", ZstdDecompressor().stream_reader(raw, read_across_frames=True)))


@contextmanager
def _as_refusal(*others: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...]
    damage = (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, *others)
    try:
        yield
    except damage as error:
        raise BadInput(
            cause=tr(
                f"The archive is damaged or incomplete ({error}).",
                f"O arquivo compactado está danificado ou incompleto ({error}).",
            ),
            remedy=tr("Download it again, or unpack it first.", "Baixe-o de novo, ou descompacte-o antes."),
        ) from error
