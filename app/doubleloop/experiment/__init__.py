"""An experiment as it is asked for, and each of its datasets as it uses it."""
