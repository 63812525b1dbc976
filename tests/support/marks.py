"""Marks that several test files share."""

import pytest

# A ResourceWarning comes whenever garbage is collected, so it may be about a socket of an earlier test.
warnings_are_errors = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
