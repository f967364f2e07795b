"""Every copy of the chat template."""

from dataclasses import dataclass
from typing import Any

from inspector.formats import catalog
from inspector.formats.reader import Reader
from inspector.formats.records import VocabularyFile
from inspector.model.configs import Configs

DEFAULT = "default"
_GGUF_KEY = "tokenizer.chat_template"


@dataclass(frozen=True)
class ChatTemplate:
    file: str
    name: str
    text: str


def read_templates(reader: Reader, configs: Configs, base: VocabularyFile | None) -> tuple[ChatTemplate, ...]:
    """In the order in which transformers prefers them."""
    found = []
    for file in reader.source.files:
        if file.endswith(".jinja"):
            name = file.removeprefix(catalog.NAMED_TEMPLATES).removesuffix(".jinja") if "/" in file else DEFAULT
            with reader.tolerating(file):
                found.append(ChatTemplate(file, name, reader.text(file)))
    for file in ("tokenizer_config.json", "chat_template.json", "processor_config.json"):
        found += _from_config(file, configs[file].get("chat_template"))
    if base and base.format == "gguf":
        for key, text in base.settings.items():
            if key.startswith(_GGUF_KEY) and isinstance(text, str):
                found.append(ChatTemplate(base.file, key.removeprefix(_GGUF_KEY).lstrip(".") or DEFAULT, text))
    return tuple(found)


def _from_config(file: str, value: Any) -> list[ChatTemplate]:
    if isinstance(value, list):
        named = [(entry.get("name"), entry.get("template")) for entry in value if isinstance(entry, dict)]
    else:
        named = list(value.items()) if isinstance(value, dict) else [(DEFAULT, value)]
    return [ChatTemplate(file, str(name), text) for name, text in named if isinstance(text, str) and text]
