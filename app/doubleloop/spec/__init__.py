"""What all requests share: names, labels, warnings, and the roles of columns."""
