"""The analyses. To add one, write a `Kind` in a file of its own, give it a stage, and list it here."""

from doubleloop.services.analyses.base import Kind
from doubleloop.services.analyses.importance import Importance
from doubleloop.services.analyses.learning_curve import LearningCurve
from doubleloop.services.analyses.permutation_test import PermutationTest

KINDS: dict[str, type[Kind]] = {kind.stage.name: kind for kind in (PermutationTest, LearningCurve, Importance)}
