"""The files that hold a whole experiment: its report and its bundle."""
