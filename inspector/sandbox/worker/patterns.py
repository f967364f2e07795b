"""What a pattern allows, with no model: the next tokens, and where it would admit a given text."""

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import llguidance

from .grammar import Tokens, allowed_next, from_hex, matcher_for
from .refusal import Refused

_MOST_STEPS = 150_000
# Letters first, so that examples read well.
_BYTES = sorted(range(256), key=lambda byte: (not bytes([byte]).islower(), not 32 < byte < 127, byte))


class Service:
    def __init__(self, tokenizer_file: str) -> None:
        self._file = Path(tokenizer_file)
        self._by_bytes = Tokens([bytes([byte]) for byte in range(256)]).compiled()
        self._vocabulary: llguidance.LLTokenizer | None = None

    def matching(self, pattern: str, texts: list[str]) -> list[int]:
        try:
            search = re.compile(pattern).search
        except (re.error, OverflowError, RecursionError) as error:
            raise Refused(f"The pattern to watch is not a regular expression: {error}.") from None
        return [place for place, text in enumerate(texts) if search(text)]

    def knows_vocabulary(self) -> bool:
        return self._vocabulary is not None

    def learn_vocabulary(self, texts: list[str | None]) -> None:
        self._vocabulary = Tokens(from_hex(texts), self._file).compiled()

    def next_tokens(self, constraint: Mapping[str, Any], prefix: str, stop_ids: list[int]) -> list[int]:
        assert self._vocabulary
        matcher = matcher_for(self._vocabulary, constraint)
        ids = self._vocabulary.tokenize_str(prefix)
        if self._vocabulary.decode_bytes(ids) != prefix.encode() or matcher.try_consume_tokens(ids) < len(ids):
            raise Refused("No text that fits the pattern starts like that.")
        return [id for id, allowed in enumerate(allowed_next(matcher, stop_ids)) if allowed]

    def admitted(self, constraint: Mapping[str, Any], texts: list[str]) -> list[tuple[bool | None, str | None]]:
        """For each text: whether the pattern admits it anywhere (None if that is not known), and after what."""
        start = matcher_for(self._by_bytes, constraint)
        wanted = [bytes.fromhex(text) for text in texts]
        decided = {text: self._contains(constraint, text) for text in wanted}
        found, exhausted = _search(start, [text for text in wanted if decided[text] is not False])
        return [
            (True, found[text].hex()) if text in found else (False if exhausted else decided[text], None)
            for text in wanted
        ]

    def _contains(self, constraint: Mapping[str, Any], text: bytes) -> bool | None:
        """Exact for a regular expression: whether it intersects the texts that hold `text`."""
        if constraint["kind"] != "regex" or text.decode(errors="ignore").encode() != text:
            return None
        literal = "".join(f"\\x{{{ord(character):x}}}" for character in text.decode())
        pattern = llguidance.regex_to_lark(constraint["text"], "")
        grammar = llguidance.LLMatcher.grammar_from_lark(f"start: BOTH\nBOTH: /{pattern}/ & /(?s:.*){literal}(?s:.*)/")
        matcher = llguidance.LLMatcher(self._by_bytes, grammar, log_level=0)
        matcher.compute_logit_bias()
        if matcher.is_error():
            return False if matcher.get_error().startswith("NoExtension") else None
        return True


def _search(start: llguidance.LLMatcher, texts: Sequence[bytes]) -> tuple[dict[bytes, bytes], bool]:
    """Walks the pattern byte by byte. Also says whether it saw every text that fits.

    llguidance shows no states, so places are told apart by what they allow next. A step that seems to lead nowhere
    new, because it allows what its parent or a sibling does, is a detour, and paths with few detours come first.
    """
    found: dict[bytes, bytes] = {}
    missing = {text: list(text) for text in texts}
    order, steps, whole = itertools.count(), 0, True
    visits: Counter[bytes] = Counter()
    places = [(0, next(order), 0, b"", start, start.compute_logit_bias())]
    while places and missing and steps < _MOST_STEPS:
        _, _, detours, before, matcher, allowed = heapq.heappop(places)
        visits[allowed] += 1
        for text in [text for text in missing if allowed[text[0]]]:
            steps += 1
            if matcher.validate_tokens(missing[text]) == len(text):
                found[text] = before
                del missing[text]
        following = [byte for byte in _BYTES if allowed[byte]]
        alike = Counter([allowed] if len(following) > 1 else [])
        for byte in following:
            steps += 1
            child = matcher.deep_copy()
            child.consume_token(byte)
            mask = child.compute_logit_bias()
            if child.is_error():
                whole = False
                continue
            cost = detours + alike[mask]
            alike[mask] += 1
            # Among equals, the less familiar kind of place, so that one endless branch cannot starve the others.
            heapq.heappush(places, (cost + visits[mask], next(order), cost, before + bytes([byte]), child, mask))
    return found, whole and not places
