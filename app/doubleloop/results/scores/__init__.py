"""Test scores: by split, and summed up."""
