"""The embedder and the reranker. Each is loaded once for the process, when it is first asked for."""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from soneca.host.paths import cache_dir
from soneca.language.models import files
from soneca.language.models.files import DEFAULT_EMBEDDER, ENGLISH_RERANKER, MULTILINGUAL_RERANKER
from soneca.language.models.local import LocalEmbedder, LocalReranker
from soneca.language.models.protocols import Embedder, ModelUnavailable, Reranker

__all__ = [
    "DEFAULT_EMBEDDER",
    "MULTILINGUAL_RERANKER",
    "Embedder",
    "ModelUnavailable",
    "Reranker",
    "load_embedder",
    "load_reranker",
]

_Model = TypeVar("_Model")
_loaded: dict[tuple[object, Path, str], Any] = {}
_loading: dict[str, threading.Lock] = {}


def load_embedder(name: str = DEFAULT_EMBEDDER, url: str = "", *, fetch: bool = True) -> Embedder:
    """A model of the hub, one in a folder (an absolute path), or with `url` one behind that endpoint."""
    return _remote(name, url) if url else _load(LocalEmbedder, name, fetch)


def load_reranker(name: str = MULTILINGUAL_RERANKER) -> Reranker:
    """A cross-encoder of the hub or in a folder. If the default cannot be had, an English one stands in."""
    try:
        return _load(LocalReranker, name, fetch=True)
    except ModelUnavailable:
        if name != MULTILINGUAL_RERANKER:
            raise
    # It stands in for the rest of the process, or every search would try the download again.
    stand_in = _loaded[LocalReranker, cache_dir(), name] = _load(LocalReranker, ENGLISH_RERANKER, fetch=True)
    return stand_in


@cache
def _remote(name: str, url: str) -> Embedder:
    from soneca.language.models.remote import RemoteEmbedder

    return RemoteEmbedder(name, url)


def _load(kind: Callable[[str, Path], _Model], name: str, fetch: bool) -> _Model:
    key = kind, cache_dir(), files.version_of(name)
    if key not in _loaded:
        # Outside the lock, so that a search does not wait for another thread's download.
        folder = files.prepared(name, fetch=fetch)
        with _loading.setdefault(name, threading.Lock()):
            if key not in _loaded:
                _loaded[key] = kind(name, folder)
    model: _Model = _loaded[key]
    return model
