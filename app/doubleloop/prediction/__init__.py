"""Apply a fitted final model to new rows: read them as its own were read, predict, score, and warn."""
