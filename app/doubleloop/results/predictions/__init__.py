"""The test predictions themselves, and the curves and matrices that they make."""
