"""Accept experiments, and follow them to their end."""
