"""Workers: they claim units, have them fitted in supervised processes, and commit the cells."""
