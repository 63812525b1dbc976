"""The method itself: splits, selection, scoring and statistics."""
