"""A seeded bootstrap of a pool's score, over its rows or its whole origins."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Floats, Ints
from doubleloop.inference.pooling import Pool
from doubleloop.tasks.metrics.base import Predictions, Resamples
from doubleloop.tasks.scoring import score

_FEWEST_ROWS = 10
_FEWEST_ORIGINS = 5
_RESAMPLES = 200
_QUICK_RESAMPLES = 1000
# Of more rows than this, a resample draws only a share, and its spread is scaled to match.
_MOST_DRAWN = 5000
_WEIGHTS_AT_ONCE = 500_000


def resampled(pool: Pool, metric: str, *, by_origin: bool, origins_once: bool = False) -> Floats | None:
    """The scores of the resamples, which are the same for any pool of the same rows. None if the units are few."""
    if (key := (metric, by_origin, origins_once)) not in pool.resampled:
        pool.resampled[key] = _bootstrap(pool, *key)
    return pool.resampled[key]


def spread(scores: Floats | None) -> float | None:
    """The standard error that the resamples give, unless most have no score."""
    if scores is None:
        return None
    defined = scores[~np.isnan(scores)]
    if 2 * len(defined) < len(scores):
        return None
    return float(defined.std(ddof=1))


def _bootstrap(pool: Pool, metric: str, by_origin: bool, origins_once: bool) -> Floats | None:
    rows = _Rows(pool, by_origin, origins_once)
    if rows.unit_count < (_FEWEST_ORIGINS if by_origin else _FEWEST_ROWS):
        return None
    draws = min(rows.unit_count, max(rows.unit_count * _MOST_DRAWN // len(pool.rows), 100))
    values = pool.row_values(metric)
    random = np.random.default_rng(0)
    scores = []
    for size in _sizes(_RESAMPLES if values is None else _QUICK_RESAMPLES, len(pool.positions)):
        stop_if_abandoned()
        drawn, resamples = rows.resample(size, draws, random)
        with np.errstate(invalid="ignore", divide="ignore"):
            scores.append(_scores(pool, metric, drawn, resamples) if values is None else resamples.means(values[drawn]))
    # Scaled, so that their spread is that of the score of all the units.
    return np.concatenate(scores) * math.sqrt(draws / (rows.unit_count - 1))


class _Rows:
    """A pool's distinct rows, each with its predictions, its weight and the unit that it is drawn with."""

    def __init__(self, pool: Pool, by_origin: bool, origins_once: bool) -> None:
        self._predictions = np.argsort(pool.positions, kind="stable")
        _, self._starts, self._repeats = np.unique(
            pool.positions[self._predictions], return_index=True, return_counts=True
        )
        first_predictions = self._predictions[self._starts]
        row_weights = pool.problem.weights_at(pool.positions, origins_once=origins_once)
        self._weights = self._repeats * (1.0 if row_weights is None else row_weights[first_predictions])
        units = pool.units(by_origin=by_origin)[first_predictions]
        self.unit_count = int(units.max()) + 1
        self._rows_of_unit = csr_array((np.ones(len(units)), (units, np.arange(len(units)))))

    def resample(self, size: int, draws: int, random: np.random.Generator) -> tuple[Ints, Resamples]:
        """The predictions that any of `size` resamples draws, and the weight of each in each resample."""
        drawn = random.integers(self.unit_count, size=(size, draws))
        units, unit_of_draw = np.unique(drawn, return_inverse=True)
        resample_of_draw = np.repeat(np.arange(size), draws)
        times_by_unit = csr_array((np.ones(drawn.size), (resample_of_draw, unit_of_draw.ravel())))
        times = (times_by_unit @ self._rows_of_unit[units]).sorted_indices().tocoo()
        # One of each row's predictions, as an average over its repeats would look surer than any one model is.
        repeat = (random.random(times.nnz) * self._repeats[times.col]).astype(int)
        predictions, column = np.unique(self._predictions[self._starts[times.col] + repeat], return_inverse=True)
        weights = np.zeros((size, len(predictions)))
        weights[times.row, column] = times.data * self._weights[times.col]
        return predictions, Resamples(weights)


def _sizes(resamples: int, predictions: int) -> Iterator[int]:
    most = max(_WEIGHTS_AT_ONCE // predictions, 1)
    return (min(most, resamples - start) for start in range(0, resamples, most))


def _scores(pool: Pool, metric: str, drawn: Ints, resamples: Resamples) -> Floats:
    problem = pool.problem
    truth = problem.y[pool.positions[drawn]]
    output = pool.output.take(drawn)
    all_at_once = problem.task.metrics[metric].of_resamples
    if all_at_once and len(truth) * len(problem.classes) <= _WEIGHTS_AT_ONCE:
        scores = all_at_once(Predictions(problem, truth, output, None), resamples)
        if scores is not None:
            return scores

    def score_of(weights: Floats) -> float | None:
        taken: Ints = np.flatnonzero(weights)
        return score(metric, problem, truth[taken], output.take(taken), weights[taken]).value

    return np.array([score_of(weights) for weights in resamples.weights], float)
