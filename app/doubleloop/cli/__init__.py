"""The `doubleloop` command."""
