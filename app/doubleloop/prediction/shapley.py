"""Any model's contributions, as Shapley values from the library shap. Each column counts as one, whatever its type."""

import threading
import time

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Floats
from doubleloop.errors import Invalid, duration
from doubleloop.learners.libraries import installed_version
from doubleloop.prediction.contributions import Contributions
from doubleloop.prediction.scores import Scorer, Scores

MOST_COLUMNS = 100
MOST_VALUES = 1000
_MOST_SECONDS = 60
# Orders of the columns, each of which is walked both ways. One is exact unless three columns interact.
_ORDERS = 4
# A model that was fitted on more columns than this is slow however few it has kept, and gets one order.
_WIDE = 2000
_REFERENCE_ROWS = 100
_FEWEST_REFERENCE_ROWS = 10
_REFERENCE_VALUES = 100_000

# shap draws from NumPy's global generator.
_DRAWING = threading.Lock()


def reference_rows(sample: pd.DataFrame, scores: Scores, width: int) -> pd.DataFrame:
    """The training rows that stand in for unknown values. They are spread evenly over the model's scores."""
    count = min(max(_REFERENCE_VALUES // width, _FEWEST_REFERENCE_ROWS), _REFERENCE_ROWS, len(sample))
    order = np.lexsort((scores.chosen, scores.explained))
    return sample.take(order[((np.arange(count) + 0.5) * len(sample) / count).astype(int)])


def check_size(rows: int, columns: int) -> None:
    """Raises Invalid if shap is missing, or if so many rows and columns are over its limits."""
    cause = "This model is not linear, so its contributions are estimated"
    if columns > MOST_COLUMNS:
        remedy = "Use a linear model, or a method that selects fewer columns."
        raise Invalid.at("explain", f"{cause}, for at most {MOST_COLUMNS} columns. It needs {columns:,}. {remedy}")
    if not installed_version("shap"):
        remedy = 'Install it there: pip install "doubleloop[explain]"'
        raise Invalid.at("explain", f"{cause} by the library shap, which the service lacks. {remedy}")
    if rows * columns > MOST_VALUES:
        remedy = f"Send at most {MOST_VALUES // columns:,} rows at a time."
        raise Invalid.at("explain", f"{cause}, for at most {MOST_VALUES:,} values a request. {remedy}")


def contributions(scorer: Scorer, reference: pd.DataFrame, x: pd.DataFrame, scores: Scores) -> Contributions:
    """The contributions for these rows, against the reference rows. Raises Invalid if that would take too long."""
    _check_time(scorer, reference, x)
    baselines = np.empty(len(x))
    values = np.empty(x.shape)
    for row in range(len(x)):
        baselines[row], values[row] = _of_row(scorer, reference, x.iloc[row], scores.explained[row])
    return Contributions(list(x.columns), baselines, values, scores.scale, scorer.problem.classes, scores.explained)


def _evaluations(scorer: Scorer) -> int:
    orders = 1 if scorer.width > _WIDE else _ORDERS
    return orders * (2 * len(scorer.problem.features) + 1)


def _check_time(scorer: Scorer, reference: pd.DataFrame, x: pd.DataFrame) -> None:
    """Models differ a thousandfold in speed, so no limit on the values alone would do."""
    copies = max(min(2 * x.shape[1], scorer.rows_a_call // len(reference)), 1)
    start = time.thread_time()
    scorer(pd.concat([reference] * copies))
    of_row = (time.thread_time() - start) / copies * _evaluations(scorer)
    if of_row * len(x) > _MOST_SECONDS:
        most = int(_MOST_SECONDS / of_row / 1.5)
        remedy = f"Send at most {most:,} rows at a time." if most else "Use a quicker method, or fewer columns."
        raise Invalid.at("explain", f"Explaining this model takes about {duration(of_row)} for each row. {remedy}")


def _of_row(scorer: Scorer, reference: pd.DataFrame, row: "pd.Series[float]", explained: int) -> tuple[float, Floats]:
    import shap

    def mean_scores(masks: Array) -> Floats:
        """For each mask: the mean score of the reference rows, when they have this row's values in its columns."""
        mixed = {
            name: pd.Series(
                np.where(
                    masks[:, [place]], np.array(row.iloc[place], values.to_numpy().dtype), values.to_numpy()
                ).ravel(),
                dtype=values.dtype,
            )
            for place, (name, values) in enumerate(reference.items())
        }
        return np.asarray(scorer(pd.DataFrame(mixed)).values[:, explained].reshape(len(masks), -1).mean(axis=1))

    # shap's own masker takes only numbers, and takes close ones for equal. So it is left to choose the masks alone.
    def as_it_is(mask: Array, _: Array) -> Array:
        return mask[None].copy()

    evaluations = _evaluations(scorer)
    with _DRAWING:
        # Seeded for each row, so that its answer does not depend on the rows that came with it.
        explainer = shap.PermutationExplainer(mean_scores, as_it_is, seed=0)
        answer = explainer(np.ones((1, len(row))), max_evals=evaluations, batch_size=evaluations, silent=True)
    return float(np.ravel(answer.base_values)[0]), answer.values[0]
