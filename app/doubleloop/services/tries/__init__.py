"""The record of every try: each experiment and evaluation, against the rows and the target that it tested."""
