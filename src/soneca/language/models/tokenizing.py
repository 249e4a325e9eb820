"""Text into a model's token ids."""

from collections.abc import Callable, Sequence
from pathlib import Path

from soneca.language.models import files
from soneca.language.models.protocols import MOST_TOKENS

#: Takes one text or a pair, and gives the token ids and the segment that each belongs to.
Tokenize = Callable[[Sequence[str]], tuple[list[int], list[int]]]

# XLM-RoBERTa's special tokens, which push every other piece one place up.
_START, _END, _UNKNOWN = 0, 2, 3


def load_tokenizer(folder: Path) -> Tokenize:
    # For XLM-RoBERTa both give the same ids, but SentencePiece takes 50 MB where `tokenizers` takes 330.
    if (folder / files.PIECES).is_file():
        return _sentence_piece(folder / files.PIECES)
    return _general(folder / files.TOKENIZER)


def _sentence_piece(file: Path) -> Tokenize:
    from sentencepiece import SentencePieceProcessor

    pieces = SentencePieceProcessor(model_proto=file.read_bytes())

    def tokenize(texts: Sequence[str]) -> tuple[list[int], list[int]]:
        ids: list[int] = []
        for text in texts:
            ids += [_END if ids else _START, *(n + 1 if n else _UNKNOWN for n in pieces.encode(text)), _END]
        ids = [*ids[:-1][: MOST_TOKENS - 1], _END]
        return ids, [0] * len(ids)

    return tokenize


def _general(file: Path) -> Tokenize:
    from tokenizers import Tokenizer, Truncation

    tokenizer, truncation = Tokenizer.from_file(file).compile(), Truncation(MOST_TOKENS)

    def tokenize(texts: Sequence[str]) -> tuple[list[int], list[int]]:
        encoded = tokenizer.encode(texts if len(texts) > 1 else texts[0], padding=None, truncation=truncation)
        return encoded.ids, encoded.type_ids

    return tokenize
