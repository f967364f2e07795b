"""The parts of the Chat template page."""
