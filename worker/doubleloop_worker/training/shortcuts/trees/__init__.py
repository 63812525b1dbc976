"""One compiled builder of trees, in `growing.py`, and a file for each criterion that it can split by."""
