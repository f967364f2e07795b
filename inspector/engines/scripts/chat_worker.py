"""transformers' own template renderer, without a tokenizer."""

import sys
from typing import Any


class Service:
    def __init__(self) -> None:
        sys.modules["torch"] = None  # type: ignore[assignment]
        from transformers.utils import chat_template_utils

        self.render_jinja_template = chat_template_utils.render_jinja_template

    def render(
        self,
        template: str,
        messages: list[Any],
        tools: list[Any] | None,
        add_generation_prompt: bool,
        variables: dict[str, Any],
        longest: int,
    ) -> Any:
        (text,), (spans,) = self.render_jinja_template(
            [messages],
            tools=tools,
            chat_template=template,
            return_assistant_tokens_mask=True,
            add_generation_prompt=add_generation_prompt,
            **variables,
        )
        if len(text) > longest:
            raise OverflowError(f"it wrote {len(text):,} characters, past the limit of {longest:,}")
        return text, spans
