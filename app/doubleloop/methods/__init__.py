"""A method is a pipeline and the way to tune it. Here are its defaults and its checks."""
