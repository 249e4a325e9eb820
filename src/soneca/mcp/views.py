"""What the tools return: one line of JSON, which keeps stored text in its place, without empty fields."""

import json
from typing import Any

from soneca.host.clock import day
from soneca.language.cutting import on_one_line
from soneca.model.item import Authority, Item, Status
from soneca.model.knowledge import Why
from soneca.model.search import Hit
from soneca.model.sleep import SleepReport
from soneca.model.worksheet import Marked

_LONGEST_TITLE = 300
_LONGEST_QUOTE = 400
_MOST_QUOTES = 4
_MOST_CHANGES = 20


def as_json(**fields: Any) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"))


def of_hit(hit: Hit) -> dict[str, Any]:
    """Describe a hit. A turn goes by its key, since its id may be "t1" in every session."""
    return _filled(
        id=hit.id if hit.kind else hit.key,
        title=_title(hit),
        kind=hit.kind or "turn",
        status=hit.status,
        by=hit.author,
        day=day(hit.at),
    )


def of_item(item: Item) -> dict[str, Any]:
    return _filled(
        id=item.id,
        text=item.text,
        kind=item.kind,
        status=item.status,
        by=item.author,
        origin=item.origin if item.authority is Authority.AGENT else None,
        day=day(item.valid_from),
        conflicts=item.conflicts,
        only_on_branch=item.branch if item.unmerged else None,
    )


def of_why(why: Why, text: str) -> dict[str, Any]:
    item = why.item
    current = [
        other for other in why.versions if other.status is not Status.DEPRECATED and other.id != item.id
    ]
    quotes = [
        {"by": quote.author, "day": day(quote.at), "text": on_one_line(quote.text, _LONGEST_QUOTE)}
        for quote in why.evidence[:_MOST_QUOTES]
    ]
    return of_item(item) | _filled(
        title=item.kind,
        text=text,
        replaced_by=of_item(current[-1]) if current and item.status is Status.DEPRECATED else None,
        conflicts=[of_item(other) for other in why.conflicts],
        files=item.files,
        evidence=quotes,
    )


def of_turn(hit: Hit, length: int) -> dict[str, Any]:
    """Describe a turn. `length` is what was asked for, so a passage of that length may have more after it."""
    return _filled(
        id=hit.key,
        title=f"{hit.author}, {day(hit.at)}",
        text=hit.text,
        next_offset=hit.end if hit.end - hit.start == length else None,
    )


def of_marked(marked: Marked) -> str:
    return as_json(
        added=marked.added, already_known=marked.already_known, retired=marked.retired, settled=marked.settled
    )


def of_sleep(report: SleepReport) -> str:
    changes = [
        _filled(action=change.action, id=change.id, text=on_one_line(change.text, _LONGEST_TITLE))
        for change in report.changes[:_MOST_CHANGES]
    ]
    return as_json(sessions=len(report.sessions), changed=len(report.changes), changes=changes)


def _title(hit: Hit) -> str:
    """Shorten a hit's text, but never the note after a turn's passage that says it is stale."""
    if hit.kind:
        is_whole = hit.replaced_by or hit.text.endswith("]")
        return hit.text if is_whole else on_one_line(hit.text, 2 * _LONGEST_TITLE)
    passage, note = hit.text[: hit.end - hit.start], hit.text[hit.end - hit.start :]
    return on_one_line(passage, _LONGEST_TITLE) + note


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
