"""How deep the lists and tables of a file that people edit may go."""

from soneca.host.locale import tr

DEEPEST = 50


def too_deep() -> ValueError:
    return ValueError(tr(f"it nests over {DEEPEST} levels", f"há mais de {DEEPEST} níveis de aninhamento"))


def is_too_deep(value: object) -> bool:
    """Level by level, since it is recursion that such a value would break."""
    level = [value]
    for _ in range(DEEPEST):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
        if not level:
            return False
    return any(isinstance(each, dict | list) for each in level)
