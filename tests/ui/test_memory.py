from inspector.model import find_source, read_model
from inspector.ui import memory
from tests.support.models import BERT, GPT2


def opened(name, access):
    source = find_source(str(name), access)
    memory.remembered(source, "model", lambda: read_model(source, access))
    return source


def test_many_small_uploads_do_not_push_out_a_real_model(access, scratch):
    real = opened(GPT2, access)
    for _ in range(12):
        opened(scratch(), access)
    assert memory.is_remembered(real, "model")


def test_past_the_bound_the_least_recently_used_goes_and_the_latest_stays(access, sound, set_limits):
    set_limits(max_open_tokens=90_000)
    gpt2, bert = opened(GPT2, access), opened(BERT, access)
    opened(GPT2, access)
    small = opened(sound, access)
    assert [memory.is_remembered(source, "model") for source in (gpt2, bert, small)] == [True, False, True]
    set_limits(max_open_tokens=10)
    assert memory.is_remembered(opened(GPT2, access), "model")
    assert not memory.is_remembered(small, "model")
