"""One file a family of plots. Each draws plain data on a figure."""
