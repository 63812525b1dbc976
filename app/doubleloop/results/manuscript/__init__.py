"""The manuscripts: one for a comparison of methods, and one for a final model. Each has a supplement."""
