"""What a job will take in time and memory, worked out before any fit. Start at `jobs.py`."""
