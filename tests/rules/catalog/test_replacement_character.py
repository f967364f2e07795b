from tokenizers import Tokenizer

from tests.support.rules import assert_passes, assert_reproduces, finding

RULE = "replacement-character"


def test_a_token_that_holds_it(scratch):
    model = scratch().with_token("a\ufffd", 404)
    found = finding(RULE, model, quick=True)
    assert (found.severity, list(found.ids)) == ("info", [404])
    assert finding(RULE, model, quick=True, goal="constrain").severity == "warning"
    assert_reproduces(found, "404")


def test_parts_of_a_character_only_decode_to_it(sound):
    assert "\ufffd" in Tokenizer.from_file(str(sound / "tokenizer.json")).decode([200, 130])
    assert_passes(RULE, sound, quick=True)
