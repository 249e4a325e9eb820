"""Long texts cut into passages, so that an answer deep in a reply is found and quoted alone."""

#: About 150 tokens: one idea, and cheap to embed, since attention costs the square of the length.
LONGEST_PASSAGE = 600
_SHORTEST_PASSAGE = 200

# Where to cut, best first, and how much of the mark stays with the passage before it.
_BREAKS = (
    ("\n#", 0),
    ("\n\n", 0),
    ("\n", 0),
    (". ", 1),
    ("? ", 1),
    ("! ", 1),
    ("。", 1),
    ("; ", 1),
    (", ", 1),
    (" ", 0),
)


def passages(text: str) -> list[tuple[int, int]]:
    """Start and end offsets of each passage, in order. Together they hold all but the whitespace."""
    spans = []
    start, last = 0, len(text.rstrip())
    while start < last:
        end = last if last - start <= LONGEST_PASSAGE else _cut(text, start, last)
        piece = text[start:end]
        if body := piece.strip():
            first = end - len(piece.lstrip())
            spans.append((first, first + len(body)))
        start = end
    return spans


def _cut(text: str, start: int, last: int) -> int:
    # Stopping short of the end keeps the final passage from being a scrap.
    latest = min(start + LONGEST_PASSAGE, last - _SHORTEST_PASSAGE)
    for mark, kept in _BREAKS:
        position = text.rfind(mark, start + _SHORTEST_PASSAGE, latest)
        if position >= 0:
            return position + kept
    return latest
