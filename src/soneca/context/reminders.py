"""The ways of working that bear on a shell command, found from their own words."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from soneca.context import render, served
from soneca.context.help import lines_of
from soneca.context.render import Limits, fit
from soneca.host.triggers import invocations, triggers_of
from soneca.language.terms import STOP_WORDS, fold, terms
from soneca.language.text import count_tokens
from soneca.model.item import Item, Kind, Status, details_of
from soneca.model.pack import Intent, Pack
from soneca.store import items
from soneca.store.access import Access

_ORDERS = (Kind.PREFERENCE, Kind.RULE)
_KINDS = (*_ORDERS, Kind.PATTERN, Kind.PROCEDURE, Kind.CORRECTION)
_ITEMS_READ = 500
_LIMITS = Limits(tokens=300, quotas={"reminder": 3})

# The function words that give the rest of their clause a role.
_BANNED, _WHEN, _PLAIN, _REQUIRED = "banned", "when", "plain", "required"
_ROLES = {
    **dict.fromkeys(("never", "not", "don't", "dont", "avoid", "stop", "instead", "rather"), _BANNED),
    **dict.fromkeys(("nunca", "jamais", "nao", "nem", "nada", "evite", "vez", "inves"), _BANNED),
    **dict.fromkeys(("before", "after", "when", "whenever", "antes", "depois", "apos", "quando"), _WHEN),
    **dict.fromkeys(("without", "unless", "until", "sem"), _REQUIRED),
    **dict.fromkeys(("but", "always", "only", "mas", "sempre", *",;:.!?()—"), _PLAIN),
}
_TOKEN = re.compile(r"(?<!\w)--?\w[\w-]*|\w+(?:['.-]\w+)*|[,;:.!?()—]")
_CODE = re.compile(r"`([^`]+)`")
#: Commands that are also everyday words, or that only look. They count only when spelled out.
_AMBIGUOUS = frozenset(
    terms(
        "add api branch build cd change check code config create date diff do echo edit env file find fix "
        "get gh git go head help info list log ls make new open read remove run set show sort start status "
        "test time touch type update use version view work write"
    )
)


class _Triggers(NamedTuple):
    words: frozenset[str]
    prescribed: frozenset[str]  # A command that one of these runs already follows the rule.


def reminders_for(access: Access, command: str, told: Collection[str]) -> tuple[Pack, set[str]]:
    """The reminder for a command, and the triggers of every way of working that was not yet `told`."""
    run = [(each[0], triggers_of(*each)) for each in invocations(command)]
    with access.read() as tx:
        held = items.where(tx, kinds=_KINDS, statuses=[Status.VALIDATED], limit=_ITEMS_READ)
        rules = [
            (item, _triggers(item.text, _is_order(item)))
            for item in held
            if item.id not in told and render.may_be_served(item) and not details_of(item).corrects
            if item.pinned or not details_of(item).dismissed  # The person took it out of the brief.
        ]
        bearing = [
            item
            for item, own in rules
            if any(words & own.words and program not in own.prescribed for program, words in run)
        ]
        bearing.sort(key=lambda item: (not _is_order(item), -item.salience))
        fitted = fit(list(lines_of(tx, bearing, "reminder")), render.block_headings(), _LIMITS, told)
    pack = Pack(
        text=fitted.text, tokens=count_tokens(fitted.text), sources=fitted.sources, intent=Intent.EXECUTION
    )
    if pack.text:
        served.record(access, pack, command, None, list(pack.sources))
    return pack, {word for _, own in rules for word in own.words}


def _is_order(item: Item) -> bool:
    return item.kind in _ORDERS or details_of(item).label in ("rule", "ask")


@lru_cache(2 * _ITEMS_READ)
def _triggers(text: str, is_order: bool) -> _Triggers:
    """A program counts where it is forbidden or is the occasion. So does a subcommand, or in a bare order."""
    words = list(_with_roles(text))
    acts = {_BANNED, _WHEN}
    subjects = acts | {_PLAIN} if is_order and all(role != _WHEN for _, role in words) else acts
    code = {span.strip() for span in _CODE.findall(fold(text))}
    found = set()
    for (word, role), (following, _) in pairwise([*words, ("", _PLAIN)]):
        if role in acts:
            found.add(f"* {word}" if word.startswith("--") else f"{word} {following}")
        if word.startswith("-") or following.startswith("-"):  # "rm -rf" is not any "rm".
            continue
        if role in subjects and (word in code or _AMBIGUOUS.isdisjoint(terms(word)[-1:])):
            found |= {f"* {form}" for form in _forms(word)}
            found |= {
                f"{form} *" for form in _forms(word.removesuffix(".sh").rstrip("0123456789.")) if role in acts
            }
    named = {role: {word for word, own in words if own == role} for role in (_BANNED, _WHEN, _PLAIN)}
    prescribed = named[_PLAIN] - named[_WHEN] - named[_BANNED] - {"git", "gh"} if named[_BANNED] else ()
    return _Triggers(frozenset(found), frozenset(prescribed))


def _with_roles(text: str) -> Iterator[tuple[str, str]]:
    role, is_empty = _PLAIN, True
    for word in _TOKEN.findall(fold(text).replace("’", "'")):
        if word in _ROLES:
            role, is_empty = _ROLES[word], True
        elif terms(word) == ["use"]:  # "Never use pip" goes on, and "when installing use uv" starts anew.
            role = role if is_empty else _PLAIN
        elif word not in STOP_WORDS:
            is_empty = False
            yield word, role


def _forms(word: str) -> set[str]:
    """How a command may spell a word: "commit" for "committing", "merge" for "merging"."""
    starts = (word[:end] for end in range(3, len(word) + 1))
    guesses = (start + ending for start in starts for ending in ("", "e", start[-1]))
    return {word, *(guess for guess in guesses if terms(guess) == terms(word))}
