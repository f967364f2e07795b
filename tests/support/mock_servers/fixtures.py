from contextlib import ExitStack

import pytest

from tests.support.mock_servers.dialects import DIALECTS
from tests.support.mock_servers.hosting import hosting
from tests.support.mock_servers.toy import Toy


@pytest.fixture
def mock(sound):
    """mock("vllm", bos="<|im_start|>") serves the tiny model, with that fault, until the test ends. See `Toy`."""
    with ExitStack() as stack:

        def start(kind, **faults):
            toy = Toy(sound.path, **faults)
            hosted = stack.enter_context(hosting(DIALECTS[kind](toy) if kind else {}))
            hosted.toy = toy
            return hosted

        yield start


@pytest.fixture(scope="session")
def tiny(sound):
    return sound.open()
