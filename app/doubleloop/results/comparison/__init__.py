"""Which method is better: on each dataset, and across datasets."""
