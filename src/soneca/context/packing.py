"""The pack for one prompt: read it, search, decide how deep to go, and fit what bears on it."""

from collections.abc import Collection

from soneca.context import choosing, controller, lines, relevance, served, standing
from soneca.context.found import resolve
from soneca.context.frame import Limits, fit
from soneca.context.neighbours import Neighbours
from soneca.context.plans import plan_for
from soneca.context.settings import ContextSettings
from soneca.context.signals import gist, read_grammar, read_signals
from soneca.context.weights import Meaning
from soneca.language.tokens import count_tokens
from soneca.model.pack import Pack, Plan
from soneca.model.search import Query
from soneca.model.turn import Message
from soneca.recall import embedding
from soneca.recall.search import search
from soneca.store import turns
from soneca.store.access import Access
from soneca.store.transaction import Tx

_HITS = 12
_RECENT_TURNS, _TURNS_READ = 16, 4


def pack_for(
    access: Access, prompt: str, session: str | None, budget: int, known: Collection[str], keywords_only: bool
) -> Pack:
    asked = gist(prompt)
    if not asked:
        return Pack()
    meaning = None if keywords_only else _meaning(access, asked)
    with access.read() as tx:
        recent = _recent(tx, session)
        before = [turn for turn in recent if turn is not recent[-1] or turn.text.strip() != prompt.strip()]
        signals = read_signals(asked, [(turn.role, turn.text) for turn in before[-_TURNS_READ:]])
        grammar = read_grammar(asked)
        hits = search(access, Query(text=asked, limit=_HITS, history=True, keywords_only=keywords_only))
        signals["helps"] = relevance.chance_of_helping(signals, hits, meaning)
        pool = resolve(tx, hits) if signals["helps"] > 0.1 else []
        bearing = [e for e in pool if e.hit.score > 0.2 * hits[0].score]
        about = standing.items_by_entity(tx, asked)
        signals |= standing.graph_signals(about) | standing.history_signals(asked, bearing)
        reading = controller.decide(signals | grammar, meaning)
        settings = access.settings.section(ContextSettings)
        plan = plan_for(reading.depth, reading.intent, settings.plans, settings.profiles)
        chooser = choosing.Chooser(access, tx, asked, plan, Neighbours(tx, pool))
        offered = list(chooser.lines(bearing))
    fitted = fit(offered, lines.headings(), _limits(plan, budget), known)
    pack = Pack(
        text=fitted.text,
        tokens=count_tokens(fitted.text),
        sources=fitted.sources,
        depth=reading.depth,
        intent=reading.intent,
        plan=plan,
        update_request=controller.update_request(reading, signals),
        needs=reading.needs,
        signals={name: round(value, 2) for name, value in signals.items() if value},
        left_out=fitted.left_out,
    )
    served.record(access, pack, prompt, session, [e.id for e in bearing if e.item and e.id in pack.sources])
    return pack


def _meaning(access: Access, asked: str) -> Meaning | None:
    vector = embedding.query_vector(access, asked)
    return None if vector is None else Meaning(embedding.model_name(access), vector.tolist())


def _recent(tx: Tx, session: str | None) -> list[Message]:
    return turns.of_session(tx, session, last=_RECENT_TURNS) if session else []


def _limits(plan: Plan, budget: int) -> Limits:
    quotas = {str(block): most for block, most in plan.lines.items()}
    return Limits(
        tokens=budget,
        block_tokens={block: int(share * budget) for block, share in plan.shares.items()},
        quotas=quotas | {choosing.EXCERPTS: plan.excerpts, choosing.EVIDENCE: plan.evidence},
    )
