"""The inner loop: its scores, its choices and its failures."""
