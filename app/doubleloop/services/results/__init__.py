"""Every result is a view of the committed cells."""
