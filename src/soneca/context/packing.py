"""The pack for one prompt: read it, search, decide how deep to go, and fit what bears on it."""

from collections.abc import Collection, Sequence

from soneca.context import bearings, budgets, choosing, controller, lines, listing, served, standing
from soneca.context.finder import Finder, Finds
from soneca.context.frame import Limits, fit
from soneca.context.plans import plan_for
from soneca.context.reflections import reflection_headings, reflection_lines
from soneca.context.scopes import narrowed
from soneca.context.settings import ContextSettings
from soneca.context.signals import gist, read_grammar, read_signals
from soneca.context.weights import Meaning
from soneca.language.tokens import count_tokens
from soneca.model.pack import Pack, Plan
from soneca.model.turn import Form, Message
from soneca.recall import background, embedding
from soneca.store import turns
from soneca.store.access import Access

_RECENT_TURNS, _TURNS_READ = 16, 4
_IN_SIGHT = 3000  # tokens of a session's last turns, which even a compressed window holds


def pack_for(
    access: Access,
    prompt: str,
    session: str | None,
    budget: int,
    known: Collection[str],
    keywords_only: bool,
    *,
    recorded: bool = True,
) -> Pack:
    asked = gist(prompt)
    if not asked:
        return Pack()
    settings = access.settings.section(ContextSettings)
    meaning = None if keywords_only else _meaning(access, asked)
    with background.snapshot(access, keywords_only=meaning is None) as tx:
        recent = turns.of_session(tx, session, last=_RECENT_TURNS) if session else []
        # A hook may have recorded the prompt already.
        before = recent[:-1] if recent and recent[-1].text.strip() == prompt.strip() else recent
        signals = read_signals(asked, [(turn.role, turn.text) for turn in before[-_TURNS_READ:]])
        grammar = read_grammar(asked)
        finder = Finder(access, tx, _in_sight(recent), keywords_only)
        kinds = listing.kinds_asked_for(asked, signals)
        finds = Finds() if kinds else finder.for_prompt(asked, signals, meaning)
        about = standing.items_by_entity(tx, asked) if finds.bearing else {}
        signals |= {"helps": finds.chance} | standing.graph_signals(about)
        signals |= standing.history_signals(asked, finds.bearing)
        reading = controller.decide(signals | grammar, meaning)
        if reading.depth in (controller.CONCEPTUAL, controller.REPAIR) and before and not finds.bearing:
            finds = finder.for_last_exchange(asked, before) or finds
        if signals["asks_why"] or signals["asks_reasons"]:
            finds = finder.with_the_debate(finds)
        plan = plan_for(reading.depth, reading.intent, settings, risky=bool(signals["risk"]))
        chooser = choosing.Chooser(access, tx, asked, plan, meaning)
        offered = list(chooser.lines(finds.bearing, about))
        offered += listing.listed(tx, kinds) if kinds else ()
        offered += bearings.principles(tx, plan.principles)
        offered += bearings.whereabouts(tx, asked, session, plan, speaking=bool(offered and before))
        if tx.shared or any(entry.item and entry.item.conflicts for entry in finds.bearing):
            offered = narrowed(tx, offered)
    reflected = reflection_lines(access, asked, session, keywords_only)
    fitted = fit(
        [*reflected, *offered], reflection_headings() | lines.headings(), _limits(plan, budget), known
    )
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
        left_out=(*fitted.left_out, *(each for each in finds.left_out if each.id not in fitted.sources)),
    )
    used = [entry.id for entry in finds.bearing if entry.item and entry.id in pack.sources]
    if recorded:
        served.record(access, pack, prompt, session, used, fitted.spans)
    return pack


def _meaning(access: Access, asked: str) -> Meaning | None:
    vector = embedding.query_vector(access, asked)
    return None if vector is None else Meaning(embedding.model_name(access), vector.tolist())


def _in_sight(recent: Sequence[Message]) -> set[str]:
    """The keys of the turns that the model still has: the last few, since its client last compacted."""
    keys, room = set(), _IN_SIGHT
    for turn in reversed(recent):
        keys.add(turn.key)
        room -= len(turn.text) // 3
        if room < 0 or turn.form is Form.SUMMARY:
            break
    return keys


def _limits(plan: Plan, budget: int) -> Limits:
    quotas = {str(block): most for block, most in plan.lines.items()}
    return Limits(
        tokens=budget,
        size=budgets.HOOK_BYTES,
        block_tokens={block: int(share * budget) for block, share in plan.shares.items()},
        quotas=quotas | {choosing.EXCERPTS: plan.excerpts, choosing.EVIDENCE: plan.evidence},
    )
