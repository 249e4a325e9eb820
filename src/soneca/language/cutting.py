"""Cutting a text short for a title, a quotation or an example."""


def cut_at_a_word(text: str, length: int) -> str:
    """The text if it fits, or else at most `length` characters that end in "…".

    The cut falls inside a word only where more than half of the room would otherwise be lost.
    """
    if len(text) <= length:
        return text
    space = text.rfind(" ", length // 2, length)
    return text[: space if space >= 0 else max(0, length - 1)].rstrip() + "…"


def on_one_line(text: str, length: int) -> str:
    return cut_at_a_word(" ".join(text.split()), length)
