"""What `doctor` says of the folder."""

from soneca.folder import cycle
from soneca.folder.layout import INDEX, SESSIONS, Folder, text_of
from soneca.folder.wording import FILES
from soneca.host.locale import tr
from soneca.model.reports import Check


def checks(folder: Folder) -> list[Check]:
    """Nothing, for a folder that is sound."""
    cycle.check(folder)
    for name in (INDEX, *FILES, *(f"{SESSIONS}/{file}" for file in folder.files_in(SESSIONS))):
        folder.is_conflicted(name, text_of(folder.read(name)))
    remedy = tr("Sleep leaves it alone until then.", "Até lá, o sono não mexe nele.")
    return [
        Check("folder", False, f"{problem.file}: {problem.reason}.", remedy) for problem in folder.problems
    ]
