"""What the built-in steps share."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import Parameter


def transformer(description: str, path: str, **parameters: Parameter) -> Learner:
    """A step that is the same class for every task. `path` is its `module:Class` within scikit-learn."""
    variant = Variant(f"sklearn.{path}", parameters)
    return Learner(description, variant, variant)
