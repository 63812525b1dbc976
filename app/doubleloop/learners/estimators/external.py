"""The stand-in for a model that is trained elsewhere."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import ANY

# Its parameters only describe it, for the report.
_ANYTHING = Variant("", {}, other_keywords=ANY, takes_weights=True)

EXTERNAL = Learner(
    "A model that you train elsewhere on the same splits, and whose predictions you send here.",
    _ANYTHING,
    _ANYTHING,
    survival=_ANYTHING,
    native_multilabel=True,
    takes_raw_columns=True,
    external=True,
)
