import pytest


@pytest.fixture(scope="session")
def model(sound):
    return sound.open()


@pytest.fixture(scope="session")
def plain(sound):
    """The same weights, loaded by transformers with none of the sandbox in between."""
    from tests.support.sandbox import reference

    return reference(sound)
