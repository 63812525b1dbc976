"""Final models: a method tuned and fitted on all rows."""
