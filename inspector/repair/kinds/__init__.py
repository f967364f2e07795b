"""One module for each kind of repair, which defines `REPAIR`."""
