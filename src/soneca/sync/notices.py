"""What a person is told of the entries that the team server did not take whole."""

from collections.abc import Sequence

from soneca.host.locale import tr
from soneca.sync.wire import Change, Entry, Erasure, Verdict

_NAMED_IN_A_NOTICE = 5


def notices_of(verdicts: Sequence[tuple[Entry, Verdict]]) -> list[str]:
    """Describe the entries that the server did not take whole. Only by id: notices are not in the store."""
    grouped: dict[str, list[str]] = {}
    for entry, verdict in verdicts:
        if matter := _matter(entry, verdict):
            grouped.setdefault(matter, []).append(entry.item.id if isinstance(entry, Change) else entry.id)
    return [
        f"{matter} ({len(ids)}: {', '.join(ids[:_NAMED_IN_A_NOTICE])}{'…' * (len(ids) > _NAMED_IN_A_NOTICE)})"
        for matter, ids in grouped.items()
    ]


def _matter(entry: Entry, verdict: Verdict) -> str:
    if isinstance(entry, Erasure) and verdict is not Verdict.APPLIED:
        return tr(
            "The server still holds some of what was erased: a token with `--role administer` can erase it",
            "O servidor ainda guarda parte do que foi apagado: um token com `--role administer` pode apagar",
        )
    return {
        Verdict.LIMITED: tr(
            "The server took these only as proposals: the token lacks the authority or the right",
            "O servidor só aceitou estes como propostas: falta ao token a autoridade ou o direito",
        ),
        Verdict.REFUSED: tr(
            "The server refused these: the token only reads, or they are too large",
            "O servidor recusou estes: o token só lê, ou são grandes demais",
        ),
        Verdict.ERASED: tr(
            "The server refused these, which the team has erased",
            "O servidor recusou estes, que a equipe apagou",
        ),
    }.get(verdict, "")
