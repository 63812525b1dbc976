"""The shortcuts for a time to an event. Each stands in for an estimator of scikit-survival."""
