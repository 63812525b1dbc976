"""What a model's manuscript is told of the model, beyond its experiment."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from doubleloop.experiment.entry import Entry
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.prediction.cox_summary import CoxSummary
from doubleloop.prediction.lineage import Update
from doubleloop.results.manuscript.equation import Equation
from doubleloop.results.surroundings import ExternalValidation
from doubleloop.spec.base import Params


@dataclass(frozen=True)
class FinalModel:
    """A fitted model, with the other models of its line: those that it was updated from, and into."""

    id: str
    # With only the columns that it needs.
    entry: Entry
    # Its method; or the member that `best_of` chose.
    fitted_method: ResolvedMethod
    params: Params
    equation: Equation | None
    cox: CoxSummary
    threshold: float | None
    threshold_is_risk: bool
    # The updates that made it, oldest first.
    own_updates: Sequence[Update]
    # By the id of each updated model of its line: the update that made that one.
    updates: Mapping[str, Update]
    # Those of all the models of its line, oldest first.
    validations: Sequence[ExternalValidation]
    # A cohort's predictors as the model read them, or None if its dataset is gone.
    predictors_of: Callable[[ExternalValidation], pd.DataFrame | None]
