"""Session notes and loose files that someone wrote, read in as turns and items."""

from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath

from soneca.context.working import SCRATCH_FILE
from soneca.folder import entries, intake, markdown, marks, notes, sessions, wording
from soneca.folder.entries import Document, Entry
from soneca.folder.layout import CONSOLIDATED, INDEX, PROTOCOL, SESSIONS, Folder, digest, text_of
from soneca.host.caller import PERSON
from soneca.model.item import Kind, Status
from soneca.model.turn import Message, Origin, Role, key_of
from soneca.store import items, ledger, log, renderings, tombstones, turns
from soneca.store.ledger import Note
from soneca.store.renderings import Base
from soneca.store.transaction import Tx

_SUFFIXES = (".md", ".markdown", ".txt")
_NOT_MEMORIES = frozenset(
    name.lower() for name in (INDEX, PROTOCOL, SCRATCH_FILE, "README.md", *wording.FILES)
)


def read_notes(folder: Folder, only: str | None = None) -> None:
    with folder.access.read() as tx:
        seen = renderings.stamps(tx)
    listed = {only: folder.stamp(f"{SESSIONS}/{only}")} if only else folder.files_in(SESSIONS)
    for file in sorted(file for file, stamp in listed.items() if stamp and seen.get(file) != stamp):
        if file.isprintable() and (text := _text(folder, f"{SESSIONS}/{file}")) is not None:
            _read_note(folder, file, text, listed[file])


def read_loose_files(folder: Folder) -> None:
    """Such as the APRENDIZADOS.md of an older folder. They stay as they are, and what they gain is read."""
    for place in ("", CONSOLIDATED):
        for file, stamp in sorted(folder.files_in(place).items()):
            name = f"{place}/{file}".lstrip("/")
            if name.lower() in _NOT_MEMORIES or not name.isprintable():
                continue
            with folder.access.read() as tx:
                base = renderings.get(tx, f"./{name}") or Base()
            if base.stamp != stamp and (text := _text(folder, name)) is not None:
                _read_loose(folder, name, text, Base(stamp=stamp, parts=base.parts))


def _text(folder: Folder, name: str) -> str | None:
    data = folder.read(name) if name.lower().endswith(_SUFFIXES) else None
    return None if data is None or folder.is_conflicted(name, text := text_of(data)) else text


def _read_loose(folder: Folder, name: str, text: str, base: Base) -> None:
    access, found = replace(folder.access, origin=Origin.FILE), entries.parse(text).entries
    kind = wording.kind_under(PurePosixPath(name).stem)
    for entry in found:
        if digest(entry.key) not in base.parts and intake.is_allowed(folder, name, entry.agent):
            with access.write(durable=False) as tx:
                if not intake.is_known(tx, entry):
                    intake.add(tx, replace(entry, kind=entry.kind or kind), name)
    with access.write() as tx:
        renderings.put(
            tx, f"./{name}", Base(stamp=base.stamp, parts=tuple(digest(entry.key) for entry in found))
        )


def _read_note(folder: Folder, file: str, text: str, stamp: str) -> None:
    name = f"{SESSIONS}/{file}"
    with folder.access.read() as tx:
        note, base = ledger.of_file(tx, file), renderings.get(tx, file)
        is_ours = bool(note and not note.typed and _names(text, note.session))
        drawn = set(base.parts if base else sessions.line_hashes(notes.draw(tx, note) or "") if note else ())
    document = entries.parse(_typed_lines(text, drawn) if is_ours else text, is_note=True)
    named = document.fields.get("agente") or document.fields.get("agent") or ""
    signer = None if is_ours else wording.agent_named(named)
    found = [replace(entries.without_importance(e), agent=e.agent or signer) for e in document.entries]
    if not all(
        intake.is_allowed(folder, name, agent) for agent in {signer, *(entry.agent for entry in found)}
    ):
        return
    with replace(folder.access, origin=Origin.FILE).write() as tx:
        if note and not note.typed and not is_ours:  # Another session of that minute took the name.
            session = turns.session(tx, note.session)
            started = session.started if session else tx.now
            ledger.put(
                tx,
                note,
                file=notes.free_name(tx, started, lambda other: bool(sessions.found_at(folder, other))),
            )
            note = None
        note = note or Note(f"nota:{PurePosixPath(file).stem}", file, typed=True)
        session = turns.session(tx, note.session)
        started = session.ended if session else _started(document, file, tx.now)
        was_compiled = not session and wording.plain(document.fields.get("consolidada", "")).startswith("sim")
        for entry in found:
            _take(tx, entry, note.session, started, name, was_compiled)
        if found or is_ours:
            ledger.put(tx, note)
        renderings.put(
            tx, file, Base(stamp=stamp, revision=-1, parts=sessions.line_hashes(text) if is_ours else ())
        )


def _names(text: str, session: str) -> bool:
    return sessions.line_hash(notes.id_line(session)) in sessions.line_hashes(text)


def _typed_lines(text: str, drawn: set[str]) -> str:
    """What is new in a note that Soneca wrote, under the sections that give it meaning."""

    def kept(line: str) -> str:
        is_section = wording.is_section(line.lstrip("# "))
        if is_section or not line.strip():
            return line
        return "" if sessions.line_hash(line) in drawn else line.removeprefix(">")

    return "\n".join(map(kept, text.split("\n")))


def _started(document: Document, file: str, now: datetime) -> datetime:
    day, _, hour = PurePosixPath(file).stem.partition("_")
    spellings = document.fields.get("inicio", ""), f"{day} {hour[:5].replace('-', ':')}", day
    signed = (entry.at for entry in document.entries if entry.at)
    return min(next(filter(None, map(marks.moment_in, spellings)), None) or next(signed, now), now)


def _take(tx: Tx, entry: Entry, session: str, started: datetime, name: str, was_compiled: bool) -> None:
    """Everything becomes a turn. What stands in a checklist, or is signed, becomes an item too."""
    old = items.by_ids(tx, [entry.id]).get(entry.id) if entry.id else None
    if (old and intake.says(entry, old)) or tombstones.buried(tx, entry.text, entry.id):
        return
    if entry.id and not old and intake.is_known(tx, entry):
        return
    is_memory = entry.kind is not None or entry.is_signed
    id = notes.TYPED_TURN + key_of(markdown.squashed(entry.text))
    message = Message(
        key=key_of(session, id),
        id=id,
        session=session,
        # The compiler reads a user's turns, and what is already an item must not be compiled again.
        role=Role.TOOL if is_memory or was_compiled else Role.USER,
        text=markdown.FIELD.sub(r"\1: ", entry.text),
        at=min(entry.at or started, tx.now),
        origin=Origin.FILE,
        agent=entry.agent or PERSON,
    )
    for logged in log.append(tx, message):
        if is_memory and isinstance(stored := logged.event.payload, Message):
            edited = old if old and old.status is not Status.DEPRECATED else None
            dated = replace(entry, at=stored.at, kind=entry.kind or Kind.FACT, section="")
            intake.add(tx, dated, name, replaces=edited, turn=stored)
