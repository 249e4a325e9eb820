"""The `[search]` table. Only the user's own settings count, since they name what is fetched and called."""

from typing import ClassVar

from soneca.host.settings import Section
from soneca.language.models import DEFAULT_EMBEDDER, MULTILINGUAL_RERANKER

NO_MODEL = "none"


class SearchSettings(Section, frozen=True, kw_only=True):
    table: ClassVar[str] = "search"

    embedder: str = DEFAULT_EMBEDDER  # a name on the hub, an absolute path to a folder, or "none"
    embedder_url: str = ""  # an OpenAI-compatible endpoint that serves `embedder`
    reranker: str = MULTILINGUAL_RERANKER

    @property
    def uses_vectors(self) -> bool:
        return self.embedder.strip().lower() not in (NO_MODEL, "")
