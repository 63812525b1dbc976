"""Make a table from stored ones, with no file to read."""
