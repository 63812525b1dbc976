"""Upload, look up and delete datasets."""
