"""The sections about the study as a whole."""
