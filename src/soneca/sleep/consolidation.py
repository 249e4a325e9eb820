"""From sessions to items: each is read and scored, and its score decides what is kept of it."""

from dataclasses import dataclass, replace
from datetime import timedelta

from soneca.context.session import SessionView, scratch_of
from soneca.context.window import close_session
from soneca.folder import notes
from soneca.folder.layout import Folder
from soneca.folder.notes import found_at
from soneca.judges.findings import Draft, Finding
from soneca.knowledge import pipeline, understanding
from soneca.knowledge.understanding import Extraction
from soneca.language.entities import entities_in
from soneca.model.item import Authority, Kind
from soneca.model.sleep import Scored, Stage
from soneca.model.turn import Session
from soneca.sleep import forgetting, scoring
from soneca.store import ledger, turns
from soneca.store.access import Access
from soneca.store.ledger import SessionNote
from soneca.store.transaction import Tx

_STILL_OPEN = timedelta(minutes=30)


@dataclass(frozen=True)
class ScoredSession:
    session: Session
    score: float
    findings: list[Finding]
    turns: int
    extraction: Extraction


def read(access: Access, id: str, all_uses: int | None) -> ScoredSession | None:
    """Nothing is written, so capture does not wait for it."""
    findings, count = pipeline.read_session(access, id)
    extraction = understanding.extract(access, id)
    drafts = [f for f in (*findings, *extraction.findings) if isinstance(f, Draft) and not f.is_doubtful]
    with access.read() as tx:
        session = turns.session(tx, id)
        if session is None:
            return None
        # From when it was recorded, so that imported history is consolidated and not at once forgotten.
        score = scoring.Scorer(tx, all_uses).session(SessionView.of(tx, id), session.recorded_at, drafts)
        return ScoredSession(session, score, findings, count, extraction)


def consolidate(access: Access, folder: Folder | None, reading: ScoredSession) -> Scored:
    session, found = reading.session, (reading.findings, reading.extraction.findings)
    by_rules, by_model = ([finding for finding in some if _is_kept(finding, reading.score)] for some in found)
    pipeline.store_session_findings(access, session.id, by_rules, reading.turns)
    understanding.store_extraction(access, replace(reading.extraction, findings=by_model))
    passed_over = sum(map(len, found)) - len(by_rules) - len(by_model)
    with access.read() as tx:
        is_at_work = tx.now - session.ended < _STILL_OPEN and scratch_of(access, tx, session.id)
    if not is_at_work:  # Closing would clear its scratch.
        close_session(access, session.id)
    with access.read() as tx:
        view = SessionView.of(tx, session.id)
    tags = scoring.tags_of(view)
    with access.write(durable=False) as tx:
        since = session.recorded_at
        slept = {
            "seq": session.last_seq,
            "slept": tx.now,
            "since": since,
            "due": since + forgetting.FIRST_STEP,
        }
        ledger.put(
            tx, note_of(tx, folder, session), stage=Stage.WHOLE, score=reading.score, tags=tags, **slept
        )
    return Scored(session.id, reading.score, len(view.current()), passed_over)


def note_of(tx: Tx, folder: Folder | None, session: Session) -> SessionNote:
    def is_taken(file: str) -> bool:
        return bool(folder and found_at(folder, file))

    return ledger.of_session(tx, session.id) or SessionNote(
        session.id, notes.free_name(tx, session.started, is_taken)
    )


def _is_kept(finding: Finding, score: float) -> bool:
    """What a person said or a check proved is always kept. Under review, a claim must be about something."""
    if (
        not isinstance(finding, Draft)
        or finding.authority is not Authority.AGENT
        or finding.kind in (Kind.CORRECTION, Kind.MILESTONE)
        or score >= scoring.CONSOLIDATE
    ):
        return True
    return score >= scoring.REVIEW and bool(finding.files or finding.documents or entities_in(finding.text))
