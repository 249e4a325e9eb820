"""What another memory had already distilled, and so needs no compiling."""

from dataclasses import dataclass

from soneca.model.item import Kind


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A turn that states one thing. A reader gives it just before that turn."""

    turn: str  # the key
    kind: Kind
    text: str
    sole: bool = False  # its file holds one claim, so it replaces what the file said before
