"""How a client is to start this copy of Soneca, in the words of each shell."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

_PLAIN = re.compile(r"[A-Za-z0-9_./:~+-]+")


@dataclass(frozen=True)
class Program:
    """Soneca's absolute path, since an editor's PATH is not a terminal's. Only for the user's own files."""

    words: tuple[str, ...]
    windows: bool = sys.platform == "win32"

    @classmethod
    def this_one(cls) -> "Program":
        name = "soneca.exe" if sys.platform == "win32" else "soneca"
        started = Path(sys.argv[0]).absolute().with_name(name) if Path(sys.argv[0]).stem == "soneca" else None
        for script in filter(None, (started, Path(sysconfig.get_path("scripts"), name))):
            if shutil.which(str(script)):
                return cls((str(script),))
        # Without -P, a folder named soneca in a cloned repository would be run instead.
        return cls((sys.executable, "-P", "-m", "soneca"))

    def argv(self, *arguments: str) -> list[str]:
        return [*self.words, *arguments]

    def unquoted(self, *arguments: str) -> str | None:
        """Return the unquoted command, the only form that bash, PowerShell and cmd share, if possible."""
        first, *rest = self.argv(*arguments)
        spellings = (first, _short(first)) if self.windows else (first,)
        forward = (path.replace("\\", "/") if self.windows else path for path in spellings)
        return next((" ".join([path, *rest]) for path in forward if _PLAIN.fullmatch(path)), None)

    def line(self, *arguments: str) -> str:
        """Return the command line for `sh`, or on Windows for PowerShell, where a quoted path needs `&`."""
        if plain := self.unquoted(*arguments):
            return plain
        if not self.windows:
            return shlex.join(self.argv(*arguments))
        first, *rest = self.argv(*arguments)
        return " ".join(["&", "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", first) + "'", *rest])


def _short(path: str) -> str:
    """Return it with its folders' 8.3 names, which have no spaces or accents. Some volumes have none."""
    if sys.platform == "win32":
        import ctypes

        buffer = ctypes.create_unicode_buffer(1024)
        if ctypes.windll.kernel32.GetShortPathNameW(str(Path(path).parent), buffer, len(buffer)):
            return buffer.value + os.sep + Path(path).name
    return path
