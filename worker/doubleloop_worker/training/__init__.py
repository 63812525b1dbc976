"""Fitting and scoring. This runs in the trainer process, which has no database."""
