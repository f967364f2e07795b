"""Turning IDs back into text, for a server that takes no IDs."""

from collections.abc import Sequence

from inspector.model.vocabulary import Vocabulary


def spellings(vocabulary: Vocabulary, ids: Sequence[int]) -> list[str]:
    """The texts that may encode to `ids`, likeliest first. Empty if they end inside a character."""
    pieces = [vocabulary.bytes_of(id) or b"" for id in ids]
    variants = [pieces]
    if vocabulary.spelling.style == "metaspace":
        # SentencePiece puts a space before the text, and some versions put one after each special token too.
        fresh = [index == 0 or vocabulary.kind_of(ids[index - 1]) == "special" for index in range(len(ids))]
        first = [piece.removeprefix(b" ") for piece in pieces[:1]] + pieces[1:]
        every = [piece.removeprefix(b" ") if starts else piece for piece, starts in zip(pieces, fresh, strict=True)]
        variants = [first, every, pieces]
    try:
        return list(dict.fromkeys(b"".join(variant).decode() for variant in variants))
    except UnicodeDecodeError:
        return []
