"""The stages of the work. To add one, write a `Stage` in a file of its own, list it here, and give it a table."""

from doubleloop.stages.base import Stage
from doubleloop.stages.final_fit import FinalFitStage
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.outer import OuterStage

STAGES: dict[str, type[Stage]] = {stage.name: stage for stage in (InnerStage, OuterStage, FinalFitStage)}

# The stages that each kind of job has for each of its tracks, in order.
OF_EXPERIMENT: tuple[type[Stage], ...] = (InnerStage, OuterStage)
OF_FINAL_MODEL: tuple[type[Stage], ...] = (InnerStage, FinalFitStage)
