"""The stages of the work. To add one, write a `Stage` in a file of its own, list it here, and give it a table."""

from doubleloop.stages.base import Stage
from doubleloop.stages.combination import CombinationStage
from doubleloop.stages.combined_fit import CombinedFitStage
from doubleloop.stages.confound_check import ConfoundCheckStage
from doubleloop.stages.evaluation import EvaluationStage
from doubleloop.stages.final_fit import FinalFitStage
from doubleloop.stages.importance import ImportanceStage
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.instability import InstabilityStage
from doubleloop.stages.learning_curve import LearningCurveStage
from doubleloop.stages.out_of_fold import OutOfFoldStage
from doubleloop.stages.outer import OuterStage
from doubleloop.stages.permutation import PermutationStage

# The stages that each kind of job has for each of its tracks, in order. An analysis has only one.
OF_EXPERIMENT: tuple[type[Stage], ...] = (InnerStage, ConfoundCheckStage, OutOfFoldStage, OuterStage, CombinationStage)
OF_FINAL_MODEL: tuple[type[Stage], ...] = (InnerStage, FinalFitStage, CombinedFitStage)
_OF_ANALYSES: tuple[type[Stage], ...] = (PermutationStage, LearningCurveStage, ImportanceStage, InstabilityStage)
OF_EVALUATION: tuple[type[Stage], ...] = (EvaluationStage,)

STAGES = {stage.name: stage for stage in (*OF_EXPERIMENT, *OF_FINAL_MODEL, *_OF_ANALYSES, *OF_EVALUATION)}
