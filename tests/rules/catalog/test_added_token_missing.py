import pytest

from tests.support.models import T5
from tests.support.rules import (
    assert_no_longer_reproduces,
    assert_passes,
    assert_reproduces,
    finding,
    with_a_slow_class,
    with_slow_files,
)

RULE = "added-token-missing"
BOTH = ("tokenizer.json", "tokenizer_config.json")
OLD_TOKENS = {"<|endoftext|>": 400, "<|im_start|>": 401, "<|im_end|>": 402, "<|pad|>": 403}


@pytest.mark.parametrize("has, lacks", [BOTH, BOTH[::-1]])
def test_a_token_in_one_file_only(scratch, has, lacks):
    model = scratch().with_token("<|tool|>", 404, [has])
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("warning", [404]) and found.message.startswith(f"{lacks} lacks")
    assert_reproduces(found, "here it is None")
    assert_passes(RULE, model.with_token("<|tool|>", 404, [lacks]), quick=True)
    assert_no_longer_reproduces(found)


def test_the_engines_that_lack_it_are_named(sound):
    model = with_a_slow_class(sound, faulty=True)
    found = finding(RULE, model, engine="transformers4-slow")
    assert found.severity == "error" and "transformers4-slow load" in found.message
    assert_reproduces(found, "here it is None")
    assert finding(RULE, model, engine="tokenizers").severity == "warning"


def test_a_stale_added_tokens_json(scratch):
    model = with_slow_files(scratch()).with_token("<|a|>", 404).update("added_tokens.json", **OLD_TOKENS)
    assert list(finding(RULE, model, quick=True).ids) == [404]


def test_look_alikes(scratch):
    without_the_list = scratch()
    with without_the_list.editing("tokenizer_config.json") as config:
        del config["added_tokens_decoder"]
    sentinels = scratch(T5).update("tokenizer_config.json", added_tokens_decoder={}, additional_special_tokens=[])
    disputed = scratch().with_token("<a>", 404, ["tokenizer.json"]).with_token("<b>", 404, ["tokenizer_config.json"])
    for model in (without_the_list, sentinels, disputed):
        assert_passes(RULE, model, quick=True)
