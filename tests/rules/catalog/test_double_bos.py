import pytest

from tests.support import chat
from tests.support.chat import END_OF_TEXT, WITH_BOS, adding_bos, with_template
from tests.support.rules import assert_no_longer_reproduces, assert_passes, assert_reproduces, finding

RULE = "double-bos"


def test_both_write_it(scratch):
    model = with_template(adding_bos(scratch()), WITH_BOS)
    found = finding(RULE, model)
    assert (found.severity, list(found.ids)) == ("info", [END_OF_TEXT])
    assert_reproduces(found, "BOS twice: [400, 400, 401")
    assert {finding(RULE, model, goal=goal, quick=True).severity for goal in ("fine-tune", "convert")} == {"warning"}

    with_template(model, chat.CHATML)
    assert_no_longer_reproduces(found)
    assert_passes(RULE, model)


@pytest.mark.slow
def test_a_template_that_starts_with_bos_for_a_tokenizer_that_adds_none(scratch):
    assert_passes(RULE, scratch().update("tokenizer_config.json", bos_token="<|im_start|>"))


def test_a_gguf(scratch):
    found = finding(RULE, chat.as_gguf(scratch(), WITH_BOS, bos_token_id=END_OF_TEXT, add_bos_token=True))
    assert_reproduces(found, "the template writes BOS")
    assert_passes(RULE, chat.as_gguf(scratch(), WITH_BOS, bos_token_id=END_OF_TEXT, add_bos_token=False))
