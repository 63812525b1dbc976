"""Score a fitted final model on another dataset."""

from doubleloop.errors import DoubleloopError
from doubleloop.prediction import fitted
from doubleloop.prediction.findings import Validation, evaluate
from doubleloop.prediction.training import rows_as_frame
from doubleloop.stages.batches import Batch, Outcome
from doubleloop_worker.training.messages import describe_error
from doubleloop_worker.training.workspace import Cells, Workspace


def evaluations(batch: Batch, space: Workspace) -> Cells:
    """The one cell of an evaluation. The workspace holds the rows that the model was fitted on."""
    validation = batch.inputs
    assert isinstance(validation, Validation)
    try:
        with fitted.refusing_failures("dataset"):
            model = fitted.load(validation.model_file)
        outcome = Outcome(columns=evaluate(model, validation, rows_as_frame(space.problem, space.features)).as_cell())
    except DoubleloopError as error:
        outcome = Outcome(error=str(error))
    except Exception as error:
        outcome = Outcome(error=describe_error(error))
    yield (0, 0), outcome, True
