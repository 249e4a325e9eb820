"""Session notes that someone wrote or added to, read in as turns and items."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from soneca.folder import entries, intake, likeness, markdown, metadata, notes, sessions
from soneca.folder.entries import Document, Entry
from soneca.folder.layout import SESSIONS, Folder
from soneca.host.caller import PERSON
from soneca.host.locale import tr
from soneca.knowledge.statements import LONGEST_STATED
from soneca.model.item import Kind, Status
from soneca.model.turn import Message, Origin, Role, key_of
from soneca.store import items, ledger, log, renderings, tombstones, turns
from soneca.store.ledger import Note
from soneca.store.renderings import Base
from soneca.store.transaction import Tx

_ID_LINE = re.compile(r"^[^\w\n]*+ID[*_]*:[*_]* *(\S.{0,300})", re.MULTILINE)


def read_notes(folder: Folder, only: str | None = None) -> None:
    listed = {only: folder.stamp(f"{SESSIONS}/{only}")} if only else folder.files_in(SESSIONS)
    with folder.access.read() as tx:
        seen = {only: (renderings.get(tx, only) or Base()).stamp} if only else renderings.stamps(tx)
    for file in sorted(file for file, stamp in listed.items() if stamp and seen.get(file) != stamp):
        if not folder.is_prose(name := f"{SESSIONS}/{file}"):
            continue
        text = folder.text(name)
        if (text is None or not _read_note(folder, file, text, listed[file])) and file not in seen:
            # It is tried again at each sleep, but is no longer a reason to start one.
            with folder.access.write(durable=False) as tx:
                if renderings.get(tx, file) is None:
                    renderings.put(tx, file, Base(revision=-1))


def _read_note(folder: Folder, file: str, text: str, stamp: str) -> bool:
    name, text = f"{SESSIONS}/{file}", markdown.repaired(text)
    with folder.access.read() as tx:
        note, base = ledger.of_file(tx, file), renderings.get(tx, file)
        added = _added_to(tx, note, text) if note and not note.typed else None
        copied = _added_to_a_copy(tx, text) if added is None else None
    is_ours, is_copy = added is not None, copied is not None
    document = entries.parse(added if added is not None else text, is_note=True)
    signer = None if is_ours else metadata.signer(document)
    if copied is not None:
        document = entries.parse(copied, is_note=True)
    found = [replace(entries.without_importance(e), agent=e.agent or signer) for e in document.entries]
    found = [_within_limits(folder, name, entry) for entry in found]
    if not all(intake.is_allowed(folder, name, agent) for agent in {signer, *(e.agent for e in found)}):
        return False
    # A comment or a heading is no turn, and the next drawing would lose it.
    if is_ours and document.asides and not folder.keep_original(name, text.encode(errors="replace")):
        return False
    seen = set(base.parts) if base and not is_ours else set()
    access = replace(folder.access, origin=Origin.FILE)
    with access.write(durable=False) as tx:
        if note and not note.typed and not is_ours:
            _give_way(folder, tx, note)
            note, seen = None, set()
        note = note or Note(f"nota:{PurePosixPath(file).stem}", file, typed=True)
        session = turns.session(tx, note.session)
        started = session.ended if session else metadata.started(document, file, tx.now)
        if found or is_ours:
            ledger.put(tx, note)
    # What is left of a copy may be lines of an older drawing, which are nobody's statements.
    is_compiled = is_copy or (not session and metadata.was_consolidated(document))
    for entry in (entry for entry in found if not likeness.is_among(entry.text, seen)):
        with access.write(
            durable=False
        ) as tx:  # One each, so that a long note keeps no other writer waiting.
            _take(tx, entry, note.session, started, name, is_compiled)
    parts = likeness.line_hashes(text) if is_ours else likeness.hashes(entry.text for entry in found)
    with access.write() as tx:
        if found and not is_ours:
            _take_metadata(tx, document, note.session, started, signer)
        renderings.put(tx, file, Base(stamp=stamp, revision=-1, parts=parts))
    return True


def _within_limits(folder: Folder, name: str, entry: Entry) -> Entry:
    """A pasted log under a checklist is no memory. It is kept as a turn, and so can be found."""
    if len(entry.text) <= LONGEST_STATED or not (entry.kind or entry.is_signed):
        return entry
    reason = tr(
        f"an entry of over {LONGEST_STATED} characters can be searched, but is no item; split it",
        f"uma entrada de mais de {LONGEST_STATED} caracteres pode ser buscada, mas não vira item; divida-a",
    )
    folder.complain(name, reason, unusable=False)
    return replace(entry, kind=None, is_signed=False)


def _added_to(tx: Tx, note: Note, text: str) -> str | None:
    """What someone typed in a note that Soneca drew. None if the text is not that note at all."""
    drawing = notes.draw(tx, note) or ""
    if drawing.startswith(text.rstrip()[:-1]):  # Emptied or half saved, perhaps within a letter.
        return ""
    if likeness.line_hash(notes.id_line(note.session)) not in likeness.line_hashes(text):
        return None
    base = renderings.get(tx, note.file)
    drawn = base.parts if base and base.parts else likeness.line_hashes(drawing)
    return "\n".join(likeness.typed_lines(text, set(drawn)))


def _added_to_a_copy(tx: Tx, text: str) -> str | None:
    """The same for such a note under another name, as a rename or a sync's conflict leaves it."""
    named = _ID_LINE.search(text)
    original = ledger.of_session(tx, named[1].strip().replace("\\", "")) if named else None
    return _added_to(tx, original, text) if original and not original.typed else None


def _give_way(folder: Folder, tx: Tx, note: Note) -> None:
    """Another session of that minute took the name."""
    session = turns.session(tx, note.session)
    started = session.started if session else tx.now
    ledger.put(
        tx, note, file=notes.free_name(tx, started, lambda file: bool(sessions.found_at(folder, file)))
    )


def _take(tx: Tx, entry: Entry, session: str, started: datetime, name: str, is_compiled: bool) -> None:
    """Everything becomes a turn. What stands in a checklist, or is signed, becomes an item too."""
    old = items.by_ids(tx, [entry.id]).get(entry.id) if entry.id else None
    if (old and intake.says(entry, old)) or tombstones.buried(tx, entry.text, entry.id):
        return
    if entry.id and not old and intake.is_known(tx, entry):
        return
    is_memory = entry.kind is not None or entry.is_signed
    # The compiler reads a user's turns, and what is already an item must not be compiled again.
    role = Role.TOOL if is_memory or is_compiled else Role.USER
    for logged in log.append(
        tx, _turn(entry, notes.TYPED_TURN, session, role, min(entry.at or started, tx.now))
    ):
        if is_memory and isinstance(stored := logged.event.payload, Message):
            edited = old if old and old.status is not Status.DEPRECATED else None
            dated = replace(entry, at=stored.at, kind=entry.kind or Kind.FACT, section="")
            intake.add(tx, dated, name, replaces=edited, turn=stored)


def _take_metadata(tx: Tx, document: Document, session: str, started: datetime, signer: str | None) -> None:
    if text := metadata.summary(document):
        at = min(max(metadata.ended(document) or started, started), tx.now)
        log.append(
            tx, _turn(Entry(text=text, kind=None, agent=signer), metadata.TURN, session, Role.TOOL, at)
        )


def _turn(entry: Entry, prefix: str, session: str, role: Role, at: datetime) -> Message:
    id = prefix + key_of(markdown.squashed(entry.text))
    return Message(
        key=key_of(session, id),
        id=id,
        session=session,
        role=role,
        text=markdown.FIELD.sub(r"\1: ", entry.text),
        at=at,
        origin=Origin.FILE,
        agent=entry.agent or PERSON,
    )
