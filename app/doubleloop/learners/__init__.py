"""The estimators and preprocessing steps, and how a pipeline is built from them."""
