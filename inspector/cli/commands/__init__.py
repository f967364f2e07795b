"""One module for each command, which defines `COMMAND`. They import the core late, to keep `--help` quick."""
