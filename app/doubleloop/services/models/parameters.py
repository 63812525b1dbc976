"""What a final model has chosen: its tuned parameters, and its threshold."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, Invalid
from doubleloop.learners.spec import Threshold
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.prediction import fitted
from doubleloop.services.context import Service
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.records import stored_rounds
from doubleloop.services.models import lookup
from doubleloop.store.models import FinalFit
from doubleloop.tuning.base import Proposals


class ModelThreshold(BaseModel):
    """The threshold by which a final model decides, if its method has one."""

    threshold: float | None = Field(None, description="The least score at which it predicts the positive class.")
    threshold_on: Literal["risk", "score"] | None = Field(
        None, description="`score`: a decision value, or a probability before a calibration of probabilities only."
    )
    threshold_rule: Threshold | None = Field(None, description="How it was set.")


def params_of(session: Session, entry: Entry, method: int, cell: FinalFit | None) -> dict[str, Any] | None:
    """The tuned parameters of a final model's fit; or what a combination chose."""
    if cell is None or cell.candidate is None:
        return cell.params if cell else None
    proposals = entry.tracks[method].fixed_proposals or Proposals(stored_rounds(session, entry, method, 0))
    return proposals.candidates[cell.candidate]


def threshold_of(service: Service, id: str, method: ResolvedMethod) -> ModelThreshold:
    """The threshold in a fitted model's file. It is kept, as a model's status is polled."""

    def read() -> ModelThreshold:
        try:
            with fitted.refusing_failures(""):
                model = fitted.load(lookup.skops_file(service, id))
        except (Conflict, Invalid):  # Its predictions say why, and the rest of its description holds.
            return ModelThreshold(threshold_rule=method.threshold)
        is_on_risks = hasattr(model, "predict_proba") and not fitted.has_separate_probabilities(model)
        return ModelThreshold(
            threshold=model.best_threshold_,
            threshold_on="risk" if is_on_risks else "score",
            threshold_rule=method.threshold,
        )

    return service.verdicts.get((id, "threshold"), read) if method.threshold else ModelThreshold()
