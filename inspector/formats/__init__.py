"""Bytes to typed records, one file a format."""
