import inspect

import pytest

from inspector.engines.class_tokens import CLASS_DEFAULTS, ROLES, loaded_token

CLASSES = {"codellama": "CodeLlama", "xlmroberta": "XLMRoberta", "gpt2": "GPT2", "mpnet": "MPNet"}
CLASSES |= {"distilbert": "DistilBert"}


@pytest.mark.parametrize("family", sorted(CLASS_DEFAULTS.keys() - {"pretrained", "tokenizersbackend"}))
def test_the_defaults_are_the_real_classes(family):
    import transformers

    real = getattr(transformers, CLASSES.get(family, family.capitalize()) + "Tokenizer")
    parameters = {}
    for parent in reversed(real.__mro__):
        parameters |= inspect.signature(parent.__init__).parameters
    defaults = [parameters[f"{role}_token"].default if f"{role}_token" in parameters else None for role in ROLES]
    assert tuple(defaults) == CLASS_DEFAULTS[family]


@pytest.mark.parametrize("modern", [True, False])
def test_which_file_wins_is_as_in_transformers(scratch, modern):
    from transformers import AutoTokenizer

    model = scratch().update("special_tokens_map.json", eos_token="<|endoftext|>", bos_token="<|im_start|>")
    if not modern:
        with model.editing("tokenizer_config.json") as config:
            del config["added_tokens_decoder"]
    real, ours = AutoTokenizer.from_pretrained(model), model.open()
    for role in ROLES:
        assert getattr(loaded_token(ours, role), "id", None) == getattr(real, f"{role}_token_id")
