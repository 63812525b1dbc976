"""Whether predicted risks are right, and whether acting on them helps."""
