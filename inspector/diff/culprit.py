"""The setting at fault, found by changing one thing in an engine's pipeline until it answers as the other does."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.diff.blame import added_token_in
from inspector.diff.examples import Example
from inspector.diff.result import Stage
from inspector.diff.sides import Question, Side
from inspector.formats.vocabularies.tokenizer_json import steps
from inspector.text import listed, quoted

Step = Mapping[str, Any]
_KEYS: dict[Stage, tuple[str, str]] = {
    "normalizer": ("normalizer", "normalizers"),
    "pre-tokenizer": ("pre_tokenizer", "pretokenizers"),
    "post-processor": ("post_processor", "processors"),
    "decoder": ("decoder", "decoders"),
}
# What slow classes and SentencePiece do in their own code, written as steps.
_USUAL_STEPS: dict[Stage, tuple[Step, ...]] = {
    "normalizer": (
        *({"type": name} for name in ("NFC", "NFKC", "Lowercase")),
        {"type": "Strip", "strip_left": False, "strip_right": True},
        {"type": "Strip", "strip_left": True, "strip_right": True},
    )
}
_CHOICES = {"prepend_scheme": ("always", "first", "never")}


@dataclass(frozen=True)
class Culprit:
    stage: Stage
    setting: str
    evidence: str


@dataclass(frozen=True)
class _Edit:
    stage: Stage
    setting: str
    words: str
    steps: Sequence[Step]

    @property
    def document(self) -> Any:
        return {"type": "Sequence", _KEYS[self.stage][1]: self.steps} if len(self.steps) > 1 else [*self.steps, None][0]


def find_culprit(examples: Sequence[Example], stage: Stage | None) -> Culprit | None:
    """A change counts only if it settles all of these examples, which belong to one pair of engines."""
    first = examples[0]
    if not first.hit.symptom.matters or first.hit.symptom.kind == "raises":
        return None
    if stage == "model":
        return _model_setting(first.a, first.b)
    if stage == "added-tokens" and (flag := _token_flag(first)):
        return flag
    stages = [stage] if stage in ("post-processor", "decoder") else ["normalizer", "pre-tokenizer"]
    for tried in sorted(stages, key=lambda other: other != stage):
        for side, other, theirs in ((first.a, first.b, 1), (first.b, first.a, 0)):
            edits = list(_edits(tried, side, other))  # type: ignore[arg-type]
            wanted = [example.answers[theirs] for example in examples]
            for edit, answers in zip(edits, _answers(side, edits, examples), strict=True):
                if answers == wanted:
                    evidence = f"{side.name} answers as {other.name} does when {edit.words}."
                    return Culprit("added-tokens" if stage == "added-tokens" else edit.stage, edit.setting, evidence)
    return None


def _answers(side: Side, edits: Sequence[_Edit], examples: Sequence[Example]) -> list[Any]:
    question = examples[0].hit.question
    if question.decode:
        sequences = [example.of_a[Question(question.special)] for example in examples]
        # transformers tidies the text after the decoder; where it did, the decoder alone proves nothing.
        own = [example.answers[side is example.b] for example in examples]
        documents = [side.components.get("decoder"), *(edit.document for edit in edits)]
        unchanged, *changed = side.inside("decoded_by", [[document, sequences] for document in documents])
        return changed if unchanged == own else [None] * len(edits)
    texts = [example.text for example in examples]
    return side.inside("swapped", [[{_KEYS[e.stage][0]: e.document}, texts, question.special] for e in edits])


def _edits(stage: Stage, side: Side, other: Side) -> Iterator[_Edit]:
    """The smallest first. Where the other's steps are known, only changes that lead towards them."""
    key = _KEYS[stage][0]
    if key not in side.components:
        return
    own, known = list(steps(side.components[key])), key in other.components
    theirs = list(steps(other.components.get(key)))
    for n, step in enumerate(own):
        twins = [twin for twin in theirs if twin["type"] == step["type"] and step not in theirs]
        for name, value in _other_values(step, twins if known else None):
            shown = json.dumps(value) if isinstance(value, bool | int | str) else f"as in {other.name}"
            words = f"`{name}` of its {step['type']} {stage} is {shown[:60]}"
            yield _Edit(stage, name, words, [*own[:n], {**step, name: value}, *own[n + 1 :]])
    # A byte-level vocabulary means nothing without its ByteLevel step, though ASCII letters would pass.
    for n, step in enumerate(own):
        if step not in theirs and (known or step["type"] not in ("ByteLevel", "Precompiled")):
            yield _Edit(stage, step["type"], f"its {step['type']} {stage} is dropped", own[:n] + own[n + 1 :])
    for step in theirs if known else _USUAL_STEPS.get(stage, ()):
        for n in range(len(own) + 1) if step not in own else ():
            yield _Edit(stage, step["type"], f"it is given a {step['type']} {stage}", [*own[:n], step, *own[n:]])
    if known and own != theirs:
        yield _Edit(stage, key, f"it is given that engine's whole {stage}", theirs)


def _other_values(step: Step, twins: Sequence[Step] | None) -> Iterator[tuple[str, Any]]:
    for name, value in step.items():
        if twins is not None:
            yield from ((name, twin[name]) for twin in twins if twin.get(name, value) != value)
        elif isinstance(value, bool) and name != "use_regex":
            yield name, not value
        else:
            yield from ((name, choice) for choice in _CHOICES.get(name, ()) if choice != value)


def _differing(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    return [name for name in one if name in other and (one[name] or None) != (other[name] or None)]


def _stated(stage: Stage, whose: str, names: list[str], values: Mapping[str, Mapping[str, Any]]) -> Culprit:
    said = (f"{listed(json.dumps(held[name]) for name in names)} in {engine}" for engine, held in values.items())
    return Culprit(stage, ", ".join(names), f"{listed(f'`{name}`' for name in names)} of {whose}: {', '.join(said)}.")


def _model_setting(a: Side, b: Side) -> Culprit | None:
    models = {side.name: side.components.get("model", {}) for side in (a, b)}
    names = _differing(*models.values()) or ["dropout"] * any(model.get("dropout") for model in models.values())
    models = {name: {"dropout": None, **model} for name, model in models.items()}
    return _stated("model", "the model", names, models) if names else None


def _token_flag(example: Example) -> Culprit | None:
    token = added_token_in(example) or ""
    flags = {side.name: side.components.get("added_tokens", {}).get(token, {}) for side in (example.a, example.b)}
    names = [name for name in _differing(*flags.values()) if name != "special"]
    return _stated("added-tokens", quoted(token), names, flags) if names else None
