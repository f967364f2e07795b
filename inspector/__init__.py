"""Find out whether the tokenizer is why a model crashes, talks gibberish or never stops."""

from inspector.version import __version__

__all__ = ["__version__"]
