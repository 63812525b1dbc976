"""Which candidates the inner loop tries, and which of them wins."""
