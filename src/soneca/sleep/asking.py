"""Whether a prompt orders a sleep. A hook imports this, so it must stay light."""

from soneca.language.cues import Phrases, Words

_ORDERS = Phrases(
    en=("consolidate [the|your|my|our|all] memories|memory",),
    pt=("consolidar|consolide|consolida|consolidem [as|a|suas|sua|minhas|nossas|essas] memórias|memória",),
)
#: Just before the phrase, these make it the subject of a question or of some work, and not an order.
_TALK = Phrases(
    en=("how|what|when|why|whether ... consolidate", "function|command|feature|implement* ... consolidate"),
    pt=(
        "como|quando|significa|faz|função|comando|implement*|frase|gatilho ... consolid*",
        "por que ... consolid*",
    ),
)
_READ = 2000  # characters


def asks_for_sleep(prompt: str) -> bool:
    if "consolid" not in prompt[:_READ].lower():
        return False
    words = Words(prompt[:_READ])
    order = _ORDERS.find(words)
    return order is not None and not any(
        talk.stop == order.first + 1
        and not {",", ".", "!", "?", ";"} & set(words.words[talk.first : talk.stop])
        for talk in _TALK.matches(words)
    )
