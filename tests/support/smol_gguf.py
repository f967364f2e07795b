"""SmolLM2 as a GGUF file, written with the `gguf` package, because llama.cpp's programs come without a converter."""

import hashlib
import json
from pathlib import Path

import platformdirs
from filelock import FileLock

from tests.support.models import SMOL

_LAYER_TENSORS = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def smol_gguf(kind="F16"):
    """Its path, at `F16`, `Q8_0` or `Q4_0`. It is kept between runs, and rewritten when this recipe changes."""
    recipe = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    folder = Path(platformdirs.user_cache_dir("tokenizer-inspector-tests"))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"smol-{kind}-{recipe}.gguf"
    with FileLock(folder / "smol.lock"):
        if not path.exists():
            for stale in folder.glob(f"smol-{kind}-*"):
                stale.unlink()
            _write(path.with_suffix(".part"), kind)
            path.with_suffix(".part").rename(path)
    return path


def _download(name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(SMOL, name))


def _write(path, kind):
    import gguf

    config = json.loads(_download("config.json").read_bytes())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("SmolLM2-135M-Instruct")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    _add_tokenizer(writer, config)

    stored = gguf.GGMLQuantizationType[kind]
    for name, values in _tensors(config):
        if values.ndim == 1:
            writer.add_tensor(name, values)
        else:
            writer.add_tensor(name, gguf.quants.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer, config):
    from gguf import TokenType

    tokenizer = json.loads(_download("tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType.CONTROL if token in special else TokenType.NORMAL for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(json.loads(_download("tokenizer_config.json").read_bytes())["chat_template"])


def _tensors(config):
    import numpy
    import safetensors

    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for name, tensor in sorted(safetensors.deserialize(_download("model.safetensors").read_bytes())):
        assert tensor["dtype"] == "BF16"
        widened = numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16
        values = widened.view(numpy.float32).reshape(tensor["shape"])
        _, group, *rest = name.removesuffix(".weight").split(".", 3)
        if group != "layers":
            yield {"embed_tokens": "token_embd.weight", "norm": "output_norm.weight"}[group], values
            continue
        layer, part = rest[0], _LAYER_TENSORS[rest[1]]
        if part in heads:
            # transformers rotates a head's two halves together; llama.cpp rotates neighbouring rows.
            values = values.reshape(heads[part], 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        yield f"blk.{layer}.{part}.weight", values
