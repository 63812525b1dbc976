"""For whom a method works: its figures in subgroups, and the gaps between them."""
