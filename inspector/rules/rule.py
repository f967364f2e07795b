"""What a rule is, and what it is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from inspector.access import Access, Progress, quiet
from inspector.engines import Engine
from inspector.errors import InspectorError
from inspector.model import Model
from inspector.model.vocabulary import Vocabulary
from inspector.rules.findings import Finding

Goal = Literal["serve", "fine-tune", "constrain", "convert"]
GOALS: tuple[Goal, ...] = ("serve", "fine-tune", "constrain", "convert")
Symptom = Literal["crashes", "never-stops", "gibberish", "empty-output", "worse-after-conversion"]


class NotChecked(Exception):
    """Raised by a rule that lacks the evidence to pass or fail. A rule that does not apply simply finds nothing."""


@dataclass(frozen=True)
class Context:
    model: Model
    access: Access
    goal: Goal | None = None
    quick: bool = False
    """No worker may be started."""
    weights: bool = False
    """The rows of the embedding and the head may be read."""
    deployed: str | None = None
    """The engine that the user deploys, whose faults are errors."""
    opened: dict[str, Engine | InspectorError] = field(default_factory=dict)
    """Every engine that was tried, or why it did not open. Empty in a quick check."""
    progress: Progress = quiet

    @property
    def vocabulary(self) -> Vocabulary:
        if self.model.vocabulary.base is None:
            raise NotChecked("there is no readable vocabulary file")
        return self.model.vocabulary

    @property
    def engines(self) -> dict[str, Engine]:
        """Those that opened."""
        return {name: engine for name, engine in self.opened.items() if isinstance(engine, Engine)}

    def require_full_check(self) -> None:
        if self.quick:
            raise NotChecked("it needs an engine, and a quick check starts none")


@dataclass(frozen=True)
class Rule:
    """Each module of `rules.catalog` defines one as `RULE`. The rules reference is generated from these."""

    name: str
    group: Literal["The ID space", "Special tokens and chat", "The pipeline and the files"]
    summary: str
    """The fault, in one sentence."""
    why: str
    """What it does to the user."""
    severity: str
    """When it is an error, a warning or info."""
    not_a_fault: str
    fix: str
    symptoms: tuple[Symptom, ...]
    check: Callable[[Context], Iterable[Finding]]
