"""The context that is handed to a model."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Pack:
    """`sources` lists exactly the items and turns that `text` quotes; with none, the text is empty."""

    text: str = ""
    tokens: int = 0
    sources: tuple[str, ...] = ()
