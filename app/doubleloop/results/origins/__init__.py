"""Scores in each origin, and what to expect in a new one."""
