"""The JSON configs. Their values are untrusted, so each is fetched with the type that it must have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")

# Where a multimodal or encoder-decoder config keeps its language model's settings.
_NESTS = ("text_config", "llm_config", "language_config", "decoder", "thinker_config")


@dataclass(frozen=True)
class Setting:
    """A value, and where it is written."""

    file: str
    key: str
    value: Any

    @property
    def place(self) -> str:
        return f"{self.file} → {self.key}"


@dataclass(frozen=True)
class Configs:
    files: Mapping[str, Mapping[str, Any]]
    """Every config that could be read, by file name."""

    def __getitem__(self, file: str) -> Mapping[str, Any]:
        """Empty for a file that is absent."""
        return self.files.get(file, {})

    def get(self, file: str, key: str, kind: type[T]) -> T | None:
        value = self[file].get(key)
        return value if type(value) is kind else None

    def language_model(self, *keys: str) -> Setting | None:
        """The first of `keys` that `config.json` sets, in the language model's own section if it has one."""
        for prefix, section in _sections(self["config.json"], ""):
            for key in keys:
                if section.get(key) is not None:
                    return Setting("config.json", prefix + key, section[key])
        return None

    @property
    def model_type(self) -> str | None:
        return self.get("config.json", "model_type", str)

    @property
    def architecture(self) -> str | None:
        names = self.get("config.json", "architectures", list)
        return names[0] if names and isinstance(names[0], str) else None

    @property
    def tokenizer_class(self) -> str | None:
        return self.get("tokenizer_config.json", "tokenizer_class", str) or self.get(
            "config.json", "tokenizer_class", str
        )

    @property
    def family(self) -> str:
        """The tokenizer's class, or else the model's type, in one spelling: `xlmroberta`."""
        name = self.tokenizer_class or self.model_type or ""
        return name.removesuffix("Fast").removesuffix("Tokenizer").lower().replace("-", "").replace("_", "")

    @property
    def has_tokenizer_code(self) -> bool:
        """The repository ships its tokenizer as Python, which only `trust_remote_code` runs."""
        maps = [self[file].get("auto_map") for file in ("tokenizer_config.json", "config.json")]
        return isinstance(maps[0], list) or any(isinstance(m, dict) and "AutoTokenizer" in m for m in maps)


def _sections(config: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for nest in _NESTS:
        if isinstance(config.get(nest), dict):
            yield from _sections(config[nest], f"{prefix}{nest}.")
    yield prefix, config
