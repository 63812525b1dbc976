"""The one answer that a report opens with."""
