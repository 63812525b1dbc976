"""From the bytes of a file to a typed table, and the warnings about it."""
