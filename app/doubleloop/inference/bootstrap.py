"""A seeded bootstrap of a pool's score, over its rows or its whole origins."""

import math
from collections.abc import Iterator

import numpy as np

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
    if scores is None or 2 * len(defined := scores[~np.isnan(scores)]) < len(scores):
        return None
    return float(defined.std(ddof=1))


def _bootstrap(pool: Pool, metric: str, by_origin: bool, origins_once: bool) -> Floats | None:
    order = np.argsort(pool.positions, kind="stable")
    _, starts, repeats = np.unique(pool.positions[order], return_index=True, return_counts=True)
    units = pool.units(by_origin=by_origin)[order[starts]]
    if (count := int(units.max()) + 1) < (_FEWEST_ORIGINS if by_origin else _FEWEST_ROWS):
        return None
    given = pool.problem.weights_at(pool.positions, origins_once=origins_once)
    weights = repeats * (1.0 if given is None else given[order[starts]])
    draws, values = min(count, max(count * _MOST_DRAWN // len(units), 100)), pool.row_values(metric)
    random, found = np.random.default_rng(0), []
    for size in _sizes(_RESAMPLES if values is None else _QUICK_RESAMPLES, len(order)):
        stop_if_abandoned()
        drawn = random.integers(count, size=(size, draws)) + count * np.arange(size)[:, None]
        times = np.bincount(drawn.ravel(), minlength=size * count).reshape(size, count)[:, units]
        (line, row), chosen = np.nonzero(times), np.zeros((size, len(order)))
        # One of each row's predictions, as an average over its repeats would look surer than any one model is.
        taken = order[starts[row] + (random.random(len(row)) * repeats[row]).astype(int)]
        chosen[line, taken] = times[line, row] * weights[row]
        with np.errstate(invalid="ignore", divide="ignore"):
            found.append(
                _scores(pool, metric, Resamples(chosen)) if values is None else Resamples(chosen).means(values)
            )
    # Scaled, so that their spread is that of the score of all the units.
    return np.concatenate(found) * math.sqrt(draws / (count - 1))


def _sizes(resamples: int, predictions: int) -> Iterator[int]:
    most = max(_WEIGHTS_AT_ONCE // predictions, 1)
    return (min(most, resamples - start) for start in range(0, resamples, most))


def _scores(pool: Pool, metric: str, drawn: Resamples) -> Floats:
    problem, truth = pool.problem, pool.problem.y[pool.positions]
    at_once = problem.task.metrics[metric].of_resamples
    fits = len(truth) * len(problem.classes) <= _WEIGHTS_AT_ONCE
    if at_once and fits and (found := at_once(Predictions(problem, truth, pool.output, None), drawn)) is not None:
        return found

    def one(weights: Floats) -> float | None:
        taken: Ints = np.flatnonzero(weights)
        return score(metric, problem, truth[taken], pool.output.take(taken), weights[taken]).value

    return np.array(list(map(one, drawn.weights)), float)
