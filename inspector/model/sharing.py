"""Most folders hold their vocabulary twice, and one copy of its text in memory is enough."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice, repeat

from inspector.formats.records import VocabularyFile

_LONGEST_SHIFT = 200


def sharing_text(files: list[VocabularyFile]) -> list[VocabularyFile]:
    """Equal files, whose tokens and merges are the first file's own objects wherever they are the same."""
    return files[:1] + [
        replace(
            file,
            tokens=_shared(file.tokens, files[0].tokens),
            merges=files[0].merges if file.merges == files[0].merges else file.merges,
        )
        for file in files[1:]
    ]


def _shared(tokens: Sequence[str], known: Sequence[str]) -> Sequence[str]:
    # A converter may have put a few tokens before a SentencePiece file's.
    middle = len(tokens) // 2
    try:
        shift = known.index(tokens[middle], middle, middle + _LONGEST_SHIFT) - middle
    except (ValueError, IndexError):
        return tokens
    aligned = chain(islice(known, shift, None), repeat(""))
    return [twin if twin == token else token for token, twin in zip(tokens, aligned, strict=False)]
