"""Running model servers: finding out what is at an address, and asking it in its own dialect."""
