"""`AutoTokenizer`, of any release of transformers."""

import sys
from collections.abc import Callable
from typing import Any

ROLES = ("bos", "eos", "pad", "unk", "sep", "cls", "mask")
SETTINGS = ("model_max_length", "legacy", "add_prefix_space", "add_bos_token", "add_eos_token", "padding_side")


class Service:
    each: Callable[..., list[Any]]

    def __init__(self, folder: str, slow: bool, trust_remote_code: bool) -> None:
        if not trust_remote_code:
            # A tokenizer needs no torch, and finding it costs seconds. A repository's own code may import it.
            sys.modules["torch"] = None  # type: ignore[assignment]
        import transformers

        transformers.logging.set_verbosity_error()
        self.version = transformers.__version__
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, use_fast=not slow, trust_remote_code=trust_remote_code
        )
        if self.tokenizer is False:
            raise ValueError("AutoTokenizer returned False instead of a tokenizer")
        self.description = self._describe()

    def describe(self) -> dict[str, Any]:
        return self.description

    def _describe(self) -> dict[str, Any]:
        tokenizer = self.tokenizer
        named = {role: getattr(tokenizer, f"{role}_token", None) for role in ROLES}
        details = {key: getattr(tokenizer, key, None) for key in (*SETTINGS, "clean_up_tokenization_spaces")}
        return {
            "library": "transformers",
            "version": self.version,
            "class_name": type(tokenizer).__name__,
            "is_fast": bool(getattr(tokenizer, "is_fast", False)),
            "size": len(tokenizer),
            "added_tokens": getattr(tokenizer, "get_added_vocab", dict)(),
            "special_tokens": {role: [str(t), self.ids([str(t)])[0]] for role, t in named.items() if t is not None},
            "details": {key: value for key, value in details.items() if isinstance(value, bool | int | float | str)},
        }

    def encode(self, texts: list[str], special: bool) -> list[Any]:
        # One at a time, as users call it: some classes treat a batch differently.
        return self.each(lambda text: self.tokenizer.encode(text, add_special_tokens=special), texts)

    def decode(self, sequences: list[list[int]], skip_special: bool) -> list[Any]:
        return self.each(lambda ids: self.tokenizer.decode(ids, skip_special_tokens=skip_special), sequences)

    def tokens(self, ids: list[int]) -> list[str | None]:
        tokens = self.each(self.tokenizer.convert_ids_to_tokens, ids)
        return [token if isinstance(token, str) else None for token in tokens]

    def ids(self, tokens: list[str]) -> list[int | None]:
        """A token that it lacks converts to the ID of UNK, which is not that token's ID."""
        unk = getattr(self.tokenizer, "unk_token", None)
        unk_id = None if unk is None else self.tokenizer.unk_token_id
        ids = self.each(self.tokenizer.convert_tokens_to_ids, tokens)
        return [
            id if isinstance(id, int) and (id != unk_id or token == str(unk)) else None
            for token, id in zip(tokens, ids, strict=True)
        ]

    def offsets(self, text: str, special: bool) -> Any:
        if not self.description["is_fast"]:
            return None
        return self.tokenizer(text, add_special_tokens=special, return_offsets_mapping=True)["offset_mapping"]

    def pipeline(self) -> Any:
        return self.tokenizer.backend_tokenizer.to_str()
