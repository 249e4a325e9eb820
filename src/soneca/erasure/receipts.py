"""The proof of an erasure: reading the database again, and naming the copies that are out of reach."""

from collections.abc import Iterator

import msgspec

from soneca.erasure import deciding
from soneca.erasure.files import Sweep
from soneca.erasure.orders import Order
from soneca.erasure.planning import Plan
from soneca.erasure.request import Request
from soneca.host import clock
from soneca.host.locale import tr
from soneca.language.terms import fold
from soneca.language.topics import Topic
from soneca.model.privacy import Receipt
from soneca.store import purging
from soneca.store.access import Access
from soneca.store.withholding import rules_of

_MOST_NEEDLES, _NEEDLE_LENGTH = 20, 48


def receipt_for(access: Access, order: Order, request: Request, plans: list[Plan], sweep: Sweep) -> Receipt:
    size, matches = purging.scan(access.database, _needles(request, plans))
    if matches and not sweep.remaining and _is_still_held(access, request):
        sweep.remaining.append(
            tr("the database: it was said again meanwhile", "o banco: foi dito de novo nesse meio-tempo")
        )
    return Receipt(
        id=order.id,
        at=clock.now(),
        amounts=deciding.amounts_of(plans),
        files=tuple(dict.fromkeys(sweep.changed)),
        scanned_bytes=size + sweep.scanned,
        remaining=tuple(sweep.remaining),
        # The count would tell an end user what others have said.
        elsewhere=0 if access.user or sweep.remaining else matches,
        out_of_reach=tuple(_out_of_reach(access, sweep, plans[0].topic)),
        complete=not sweep.remaining,
    )


def _needles(request: Request, plans: list[Plan]) -> set[bytes]:
    """The topic as it was typed and folded, or else how some erased texts start in the log."""
    words = {form for topic in request.topics for form in (topic, topic.lower(), topic.title(), fold(topic))}
    if words:
        return {word.encode().lower() for word in words}
    texts = [item.text for plan in plans for item in plan.items.values()]
    texts += [turn.text for plan in plans for turn in plan.turns.values()]
    long = [text for text in texts if len(text) >= _NEEDLE_LENGTH // 2][:_MOST_NEEDLES]
    return {msgspec.json.encode(text)[1:-1][:_NEEDLE_LENGTH].lower() for text in long}


def _is_still_held(access: Access, request: Request) -> bool:
    """Whether this memory's log still has it. After compacting, other matches are not its content."""
    with access.read() as tx:
        return any(plan.changes for plan in deciding.plans_for(tx, request))


def _out_of_reach(access: Access, sweep: Sweep, topic: Topic) -> Iterator[str]:
    yield tr("git history and other people's clones", "o histórico do git e os clones de outras pessoas")
    yield tr("the clients' own transcripts", "as transcrições dos próprios clientes")
    yield tr(
        "exports, disk backups, and what was sent to a server or a model",
        "exportações, cópias do disco e o que foi enviado a um servidor ou a um modelo",
    )
    if access.database.path is None:
        yield tr("PostgreSQL's write-ahead log and replicas", "o log de escrita e as réplicas do PostgreSQL")
    for file in dict.fromkeys(sweep.theirs):
        yield tr(f"your own text in {file}, which names it", f"o seu próprio texto em {file}, que o cita")
    with access.read() as tx:
        is_excluded = any(rules_of(tx, personal=personal).mentions(topic) for personal in (False, True))
    if is_excluded:
        yield tr(
            "an exclusion that names it: `soneca exclude --remove`, then erase again",
            "uma exclusão que o cita: `soneca exclude --remove`, e apague de novo",
        )
