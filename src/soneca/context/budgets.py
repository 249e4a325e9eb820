"""What each always-on layer may cost, in tokens, and the refusal of what would cost more."""

from collections.abc import Mapping

from soneca.host.locale import tr
from soneca.language.tokens import count_tokens
from soneca.model.errors import BadInput

IDENTITY = 200
FOCUS = 400
WORKING = 2000
ALWAYS_ON = 2999
#: Clients cut a hook's output at about 10,000 bytes, and the hook wraps the text in JSON.
HOOK_BYTES = 8400


def cost(fields: Mapping[str, str]) -> int:
    """As they stand in the brief, with their labels."""
    return sum(count_tokens(f"- {label}: “{text}”") + 1 for label, text in fields.items() if text)


def within(fields: Mapping[str, str], budget: int, what: str) -> None:
    """Refuses with what to cut. What a person wrote is never cut for them."""
    total = cost(fields)
    if total <= budget:
        return
    label = max(fields, key=lambda label: count_tokens(fields[label]))
    size = count_tokens(fields[label])
    words = max(1, len(fields[label].split()) * (total - budget) // size)
    raise BadInput(
        cause=tr(
            f"{what} would take {total} tokens, and its budget is {budget}. Nothing was changed.",
            f"{what} ocuparia {total} tokens, e o orçamento é {budget}. Nada foi alterado.",
        ),
        remedy=tr(
            f"Cut {total - budget} tokens (about {words} words); the longest field is {label}, with {size}.",
            f"Corte {total - budget} tokens (umas {words} palavras); o maior campo é {label}, com {size}.",
        ),
    )
