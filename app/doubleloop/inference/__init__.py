"""Intervals, tests, ranks, curves and verdicts: arrays in, numbers out."""
