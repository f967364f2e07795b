"""The small `sound` tokenizer in other formats, written by the real libraries, and edits to a model's rows."""

import base64
import json
import shutil
from contextlib import contextmanager

import gguf
import pytest
from safetensors.numpy import load_file, save_file

from inspector.engines.kinds.llama_cpp import find_library

needs_llama_cpp = pytest.mark.skipif(not find_library(), reason="llama.cpp is not installed")
needs_llama_programs = pytest.mark.skipif(not shutil.which("llama-tokenize"), reason="llama.cpp is not on PATH")

TEXTS = [
    "Hello world",
    "The user asks 12 times in 2024, doesn't he ?",
    "  two spaces\n\tand a tab ",
    "नमस्ते 👨‍👩‍👧",
    "<|im_start|>user\nHi<|im_end|>",
    "",
]
GPT2_PATTERN = r"""'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"""


def write_gguf(path, tokens, *, model="gpt2", pre="gpt-2", merges=(), control=(), tensors=None, **values):
    """`values` are further keys, with `__` for each dot."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model(model)
    if pre is not None:
        writer.add_tokenizer_pre(pre)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(merges)
    adders = {int: writer.add_uint32, bool: writer.add_bool, str: writer.add_string, list: writer.add_array}
    for key, value in values.items():
        add = writer.add_uint16 if key.startswith("split") else adders[type(value)]
        add(key.replace("__", "."), value)
    for name, (data, kind) in (tensors or {}).items():
        writer.add_tensor(name, gguf.quantize(data, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def gguf_of(folder, path, **options):
    """A byte-level BPE folder's vocabulary, special tokens and template."""
    content, config = folder.json("tokenizer.json"), folder.json("tokenizer_config.json")
    added = {token["content"]: token["id"] for token in content["added_tokens"]}
    ids = content["model"]["vocab"] | added
    defaults = {
        "merges": [merge if isinstance(merge, str) else " ".join(merge) for merge in content["model"]["merges"]],
        "control": added,
        "tokenizer__ggml__eos_token_id": ids[config["eos_token"]],
        "tokenizer__ggml__padding_token_id": ids[config["pad_token"]],
        "tokenizer__chat_template": config["chat_template"],
    }
    return write_gguf(path, sorted(ids, key=ids.get), **defaults | options)


def ranks_of(folder):
    """Bytes to rank, by the gguf package's table of GPT-2's spelling."""
    byte_of = {character: byte for byte, character in gguf.vocab.bytes_to_unicode().items()}
    vocab = folder.json("tokenizer.json")["model"]["vocab"]
    return {bytes(map(byte_of.get, token)): id for token, id in sorted(vocab.items(), key=lambda pair: pair[1])}


def write_ranks(path, ranks):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks.items()))
    return path


def write_tekken(path, ranks, *, reserved=30, unused=0, special=None):
    config = {
        "pattern": GPT2_PATTERN,
        "default_vocab_size": reserved + len(ranks) - unused,
        "default_num_special_tokens": reserved,
    }
    vocab = [{"rank": rank, "token_bytes": base64.b64encode(token).decode()} for token, rank in ranks.items()]
    named = {"special_tokens": [{"rank": n, "token_str": token} for n, token in enumerate(special)]} if special else {}
    path.write_text(json.dumps({"config": config, "vocab": vocab, **named}))
    return path


@contextmanager
def editing_tensors(folder):
    tensors = {name: array.copy() for name, array in load_file(folder / "model.safetensors").items()}
    yield tensors
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
