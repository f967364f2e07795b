"""The parts of the Slow vs fast page. `result.show_diff` draws any comparison of engines."""
