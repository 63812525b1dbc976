"""The columns that the fits used, and the confounds that they were kept from."""
