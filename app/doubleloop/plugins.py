"""What a plug-in imports to describe and check its estimators and steps. docs/plugins.md shows how."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import (
    ANY,
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    TEXT,
    WEIGHT_BY_LABEL,
    Parameter,
    Values,
    interval,
    list_of,
    number,
    one_of,
    whole,
)
from doubleloop.methods.estimator_checks import check_estimator

# Its name in release 0.1.0.
Component = Learner

__all__ = [
    "ANY",
    "BOOLEAN",
    "NOT_NEGATIVE",
    "NULL",
    "POSITIVE",
    "RANDOM_STATE",
    "SHARE",
    "TEXT",
    "WEIGHT_BY_LABEL",
    "Component",
    "Learner",
    "Parameter",
    "Values",
    "Variant",
    "check_estimator",
    "interval",
    "list_of",
    "number",
    "one_of",
    "whole",
]
