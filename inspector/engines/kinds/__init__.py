"""One module for each family of engines, which defines `KIND`."""
