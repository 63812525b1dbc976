"""The metrics, one file a family. A task lists those that it takes in its `metrics`."""
