"""Hand units of work to workers, and commit their cells. It knows stages, and nothing of tasks or tuners."""
