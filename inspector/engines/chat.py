"""Rendering chat templates with transformers, in a worker of their own: a template can spin or exhaust memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector import workers
from inspector.engines.worker_engine import SCRIPTS
from inspector.errors import BadInput, WorkerHung, WorkerOutOfMemory, WorkerRaised
from inspector.model import Model
from inspector.settings import settings

Message = Mapping[str, Any]

_SPEC = workers.Spec("The chat template", SCRIPTS / "chat_worker.py", memory_mb=1_000)


class TemplateFailed(BadInput):
    """The template does not compile, raises, spins or exhausts memory."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"The chat template failed: {detail}")
        self.kind = kind
        """The exception's class (`TemplateError` when the template itself refuses), or `hang`."""
        self.detail = detail


@dataclass(frozen=True)
class Rendered:
    text: str
    assistant_spans: tuple[tuple[int, int], ...]
    """The characters inside `{% generation %}` tags."""


def render_chat(
    model: Model,
    messages: Sequence[Message],
    *,
    add_generation_prompt: bool = False,
    tools: Sequence[Mapping[str, Any]] | None = None,
    template: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Rendered:
    """The conversation as `apply_chat_template` writes it, with the model's template unless another is given."""
    if template is None:
        if model.chat_template is None:
            raise BadInput(f"{model.name} has no chat template.", "Use a raw prompt, or the model's instruct version.")
        for_tools = next((other for other in model.templates if tools and other.name == "tool_use"), None)
        template = (for_tools or model.chat_template).text
    params = {
        "template": template,
        "messages": list(messages),
        "tools": tools,
        "add_generation_prompt": add_generation_prompt,
        "variables": {**model.template_variables, **(variables or {})},
        "longest": settings().max_text_characters,
    }
    try:
        text, spans = workers.call(_SPEC, "render", params, cpu_seconds=settings().template_seconds)
    except WorkerRaised as error:
        raise TemplateFailed(error.kind, str(error)) from None
    except (WorkerHung, WorkerOutOfMemory) as error:
        raise TemplateFailed("hang", error.problem) from None
    return Rendered(text, tuple((start, end) for start, end in spans))
