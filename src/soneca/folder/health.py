"""What `doctor` says of the folder."""

from soneca.folder import json_files
from soneca.folder.layout import CONSOLIDATED, SESSIONS, Folder
from soneca.folder.wording import FILES
from soneca.host.locale import tr
from soneca.model.reports import Check


def checks(folder: Folder) -> list[Check]:
    """Nothing, for a folder that is sound."""
    json_files.check(folder)
    places = ("", CONSOLIDATED, SESSIONS)
    names = (f"{place}/{file}".lstrip("/") for place in places for file in folder.names_in(place))
    for name in sorted({*FILES, *filter(folder.is_prose, names)}):
        folder.text(name)
    remedy = tr("Sleep leaves it alone until then.", "Até lá, o sono não mexe nele.")
    return [
        Check("folder", False, f"{problem.file}: {problem.reason}.", remedy) for problem in folder.problems
    ]
