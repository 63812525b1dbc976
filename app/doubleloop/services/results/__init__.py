"""Open the views that results are computed from: of an experiment, or of an evaluation."""
