"""Predictions of models that are trained elsewhere: read, checked, scored and stored."""
