"""The parts of the ID map page."""
