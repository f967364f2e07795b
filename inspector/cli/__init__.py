"""The command line. It presents results, and analyses nothing itself."""

from inspector.cli.app import main

__all__ = ["main"]
