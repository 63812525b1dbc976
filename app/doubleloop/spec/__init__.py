"""What a user may ask for: the experiment, and the catalogue of estimators, steps and metrics."""
