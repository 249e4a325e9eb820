"""The files of a folder or an archive that are worth importing."""

import os
import re
from pathlib import Path, PurePath

from soneca.host.locale import tr
from soneca.model.errors import BadInput, NotFound

_IGNORED_FOLDERS = frozenset(
    """.git .memoria node_modules .venv __pycache__ tool-results __macosx .trash .trashes $recycle.bin
    .history .obsidian .ipynb_checkpoints""".split()  # noqa: SIM905
)
#: What systems, editors and merges leave. A backup would bring back what was since corrected.
_LITTER = re.compile(
    r"\..*|~\$.*|#.*#|.*(?:~|\.(?:bak|orig|rej|swp|tmp|crdownload)|zone\.identifier)|desktop\.ini|thumbs\.db|icon\r",
    re.IGNORECASE | re.DOTALL,
)


def is_content(inner: PurePath) -> bool:
    """Whether to import a path, which is relative to the folder or the archive that was named."""
    return not _LITTER.fullmatch(inner.name) and _IGNORED_FOLDERS.isdisjoint(
        map(str.lower, inner.parent.parts)
    )


def files_in(path: Path) -> list[Path]:
    """List the files, following no link to a folder. One that cannot be listed is given, to be reported."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        named = f"{path!s:.300}"
        raise NotFound(
            cause=tr(f"There is no file or folder {named}.", f"Não existe o arquivo ou a pasta {named}."),
            remedy=tr("Check the path.", "Confira o caminho."),
        )
    files: list[Path] = []
    unlisted: list[OSError] = []
    for folder, inner, names in os.walk(path, onerror=unlisted.append):
        inner[:] = sorted(name for name in inner if name.lower() not in _IGNORED_FOLDERS)
        files += filter(
            os.path.isfile, (Path(folder, name) for name in sorted(names) if not _LITTER.fullmatch(name))
        )
    files += (Path(error.filename) for error in unlisted)
    if not files:
        raise BadInput(
            cause=tr(f"The folder {path} has no files.", f"A pasta {path} não tem arquivos."),
            remedy=tr(
                "Name a transcript, or a folder of them.", "Indique uma conversa, ou uma pasta de conversas."
            ),
        )
    return files
