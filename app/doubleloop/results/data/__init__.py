"""The rows that were used, and how they were split."""
