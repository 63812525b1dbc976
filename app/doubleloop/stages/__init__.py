"""The stages of the work."""
