"""A long table of cue phrases."""

from soneca.language.cues import CueMatch, Phrases, Words, occurrences


class Table(Phrases):
    """Phrases written one to a line or separated by " / ". A negated one hides no other that overlaps it."""

    def __init__(self, *, en: str = "", pt: str = "") -> None:
        super().__init__(f"{en}\n{pt}".replace(" / ", "\n").splitlines())

    def find(self, words: Words) -> CueMatch | None:
        """The first occurrence that is not negated, and of those that start together, the longest."""
        if not (patterns := self.patterns_for(words)):
            return None
        found = (match for each in patterns for match in occurrences([each], words) if not match.negated)
        return min(found, key=lambda match: (match.first, -match.stop), default=None)
