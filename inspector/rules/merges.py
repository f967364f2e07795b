"""Finding the merges of a BPE file that name a token which it lacks."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import cast

from inspector.formats.records import VocabularyFile, merge_pair

_CHUNK = 20_000

Merge = str | Sequence[str]


def dangling_merges(file: VocabularyFile) -> Iterator[tuple[int, str]]:
    """The rank of each such merge, and the first token that is missing: a half, or the result."""
    tokens, prefix = set(file.tokens) if file.merges else set(), file.spelling.continuation
    for start in range(0, len(file.merges), _CHUNK):
        chunk = file.merges[start : start + _CHUNK]
        if not prefix and _is_sound(chunk, tokens):
            continue
        for rank, merge in enumerate(chunk, start):
            left, right = merge_pair(merge)
            # The library skips a header that was read as a merge.
            if left != "#version:":
                named = (left, right, left + right.removeprefix(prefix))
                yield from [(rank, token) for token in named if token not in tokens][:1]


def _is_sound(merges: Sequence[Merge], tokens: set[str]) -> bool:
    """At C speed, since nearly every file is."""
    if not isinstance(merges[0], str):
        return tokens.issuperset(chain.from_iterable(merges)) and tokens.issuperset(map("".join, merges))
    lines = cast(Sequence[str], merges)
    results = map(str.replace, lines, repeat(" "), repeat(""))
    return tokens.issuperset(" ".join(lines).split(" ")) and tokens.issuperset(results)
