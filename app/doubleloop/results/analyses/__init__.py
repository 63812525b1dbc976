"""The analyses. To add one, write an `Analysis` in a file of its own, give it a stage, and list it here."""

from typing import Any

from doubleloop.results.analyses.base import Analysis
from doubleloop.results.analyses.importance import Importance
from doubleloop.results.analyses.instability import Instability
from doubleloop.results.analyses.learning_curve import LearningCurve
from doubleloop.results.analyses.permutation_test import PermutationTest

_ALL: tuple[type[Analysis[Any]], ...] = (PermutationTest, LearningCurve, Importance, Instability)
ANALYSES = {analysis.stage.name: analysis for analysis in _ALL}
