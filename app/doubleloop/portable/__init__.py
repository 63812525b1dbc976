"""What fitting needs beyond the libraries' own classes.

Every bundle carries a copy of this package, so it imports nothing else of doubleloop. What it fits is made of the
libraries' classes alone, so a final model needs none of it.
"""
