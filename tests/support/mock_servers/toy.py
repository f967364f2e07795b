"""The model behind every mock server: a real tokenizer and template, and made-up probabilities."""

import json
import math
import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2
from tokenizers import Tokenizer

LETTERS = range(64, 90)
"""The IDs of a to z in the tiny model's vocabulary."""


@dataclass
class Toy:
    """The fields after `folder` plant faults."""

    folder: Path
    lowercases: bool = False
    bos: str | None = None
    template: str | None = None
    weights: int = 0
    drift: float = 0.0
    """Noise on every logit past the first position."""
    blur: float = 0.0
    """Noise on every logit."""
    stops: tuple[str, ...] = ("<|im_end|>",)
    image_tokens: int = 9

    @cached_property
    def tokenizer(self):
        return Tokenizer.from_file(str(Path(self.folder) / "tokenizer.json"))

    def encode(self, text, special=True):
        ids = self.tokenizer.encode(text.lower() if self.lowercases else text).ids
        return [self.tokenizer.token_to_id(self.bos), *ids] if special and self.bos else ids

    def decode(self, ids, skip_special=False):
        return self.tokenizer.decode(ids, skip_special_tokens=skip_special)

    def render(self, messages):
        own = json.loads((Path(self.folder) / "tokenizer_config.json").read_bytes())["chat_template"]
        flat = [{**message, "content": self._flat(message["content"])} for message in messages]
        return jinja2.Template(self.template or own).render(messages=flat, add_generation_prompt=True)

    def _flat(self, content):
        if isinstance(content, str):
            return content
        return "".join(part.get("text", "<|pad|>" * self.image_tokens) for part in content)

    def logprobs(self, ids, bias=None, temperature=1.0):
        """Best first. It writes letters, and ends its turn after a full stop."""
        own, noise = random.Random(f"{self.weights} {ids[-2:]}"), random.Random(len(ids) + ids[-1])
        spread = self.blur + (self.drift if len(ids) > 1 else 0)
        logits = dict.fromkeys(range(self.tokenizer.get_vocab_size()), -20.0)
        logits |= {id: own.gauss(0, 2) + noise.gauss(0, spread) for id in LETTERS}
        if self.decode(ids[-1:]) == ".":
            logits[self.tokenizer.token_to_id("<|im_end|>")] = 12.0
        for id, value in (bias or {}).items():
            logits[int(id)] += value
        total = math.log(sum(math.exp(value / temperature) for value in logits.values()))
        return dict(sorted(((id, value / temperature - total) for id, value in logits.items()), key=lambda p: -p[1]))

    def generate(self, ids, count, *, bias=None, temperature=0, raw=True):
        """Each ID, the reported log-probabilities, and `stop`, `length` or None. It always takes the likeliest."""
        ids = list(ids)
        for index in range(count):
            processed = self.logprobs(ids, bias, temperature or 1.0)
            reported, id = self.logprobs(ids) if raw else processed, next(iter(processed))
            ids.append(id)
            stops = self.tokenizer.id_to_token(id) in self.stops
            yield id, reported, "stop" if stops else "length" if index == count - 1 else None
            if stops:
                return

    def score(self, ids):
        """The log-probabilities before each ID, None for the first."""
        return [self.logprobs(ids[:index]) if index else None for index in range(len(ids))]


def best(logprobs, count):
    return list(logprobs.items())[:count]
