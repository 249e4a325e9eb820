"""Reading the folder back. It always comes before rendering, so that nothing typed is written over."""

from soneca.folder import inbox, loose, merging
from soneca.folder.layout import SESSIONS, Folder
from soneca.store import renderings


def read_back(folder: Folder) -> None:
    if not folder.is_usable(""):
        return
    recognise(folder)
    merging.read_back(folder)
    loose.read_back(folder)
    inbox.read_notes(folder)


def recognise(folder: Folder) -> None:
    """What was rendered here follows a renamed project, and is void once the folder was deleted."""
    with folder.access.read() as tx:
        checkouts, here = renderings.checkouts(tx), renderings.checkout_of(tx)
    is_known, has_notes = here in map(str, checkouts), folder.exists(SESSIONS)
    gone = [] if is_known else [checkout for checkout in checkouts if not checkout.is_dir()]
    if is_known != has_notes and (is_known or gone):
        with folder.access.write() as tx:
            if is_known:
                renderings.drop(tx)
            else:
                renderings.take_over(tx, gone[0])
