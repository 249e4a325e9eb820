"""The names of keys, however a person or a program spells them."""

import unicodedata

_LONGEST = 100


def bare(name: object) -> str:
    """Normalise a key, so that `nivel_risco`, `nivelRisco` and "Nível risco" are equal."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", str(name)[:_LONGEST]).casefold()))
