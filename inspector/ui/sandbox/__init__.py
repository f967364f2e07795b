"""The parts of the Sandbox page."""
