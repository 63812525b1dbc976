"""Warn where tuning on a ranking metric chose models whose probabilities or classes are poor."""

import json
from collections.abc import Sequence

from doubleloop.errors import quoted
from doubleloop.inference.pooling import Pool
from doubleloop.inference.prevalence import differing_prevalence
from doubleloop.inference.soundness import flaws
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS

# More test predictions would make a status slower to read, and no surer.
_ENOUGH_PREDICTIONS = 20_000


def poor_choice(view: View, track: TrackView) -> str | None:
    """The warning, with its remedy, if the track's choice was poor in a way that its metric cannot see."""
    problem = track.entry.problem
    metric = track.entry.metrics[0]
    had_a_choice = sum(track.track.round_sizes) > 1
    # The flaws are judged from counts of classes, so weighted rows have none.
    if not had_a_choice or not METRICS[metric].is_ranking or not problem.classes or problem.weights is not None:
        return None
    pool, choices = _predictions_and_choices(view, track)
    flawed = flaws(pool, choices)
    faults = []
    cures = []
    if flawed.slope is not None:
        how = "too close to the base rate" if flawed.slope > 1 else "too extreme"
        faults.append(
            f"its probabilities are {how} (for one choice of parameters, "
            f"the calibration slope reaches {flawed.slope:.1f}, where 1 is right)"
        )
        if not track.spec.calibration:
            cures.append("calibration")
    # A tuned threshold gives the classes that the user asked for.
    # And where clinics differ in prevalence, no metric could have found the threshold for a new one.
    if flawed.missed and not track.spec.threshold and not differing_prevalence(problem):
        label, recall = flawed.missed
        faults.append(f"it finds as little as {recall:.0%} of the class {quoted(label)}")
        if problem.is_binary:
            cures.append("threshold")
    if not faults:
        return None
    return (
        f"{metric} sees only the order of the rows, and the model that it chose is poor in other ways: "
        f"{', and '.join(faults)}. {_remedy(pool, cures)}"
    )


def _predictions_and_choices(view: View, track: TrackView) -> tuple[Pool, list[int]]:
    """Enough of the track's splits, and for each a number that is equal where the same parameters won."""
    parts = []
    choices = []
    numbers: dict[str, int] = {}
    size = 0
    for cell in view.outer_cells(track, outputs=True):
        if cell.output is not None:
            parts.append(track.tested(cell.split, cell.output))
            choices.append(numbers.setdefault(json.dumps(view.chosen(track, cell)), len(numbers)))
            size += len(parts[-1].positions)
        if size >= _ENOUGH_PREDICTIONS:
            break
    return Pool(track.entry.problem, parts), choices


def _remedy(pool: Pool, cures: Sequence[str]) -> str:
    if pool.problem.labels:
        return f"Tune on {pool.problem.task.default_metric}, by making it the first metric."
    better = "balanced_accuracy" if pool.output.probability is None else "log_loss or brier_score"
    tune = f"Tune on {better}, by making it the first metric"
    return f"{tune}, or add {' and '.join(cures)} to the method." if cures else f"{tune}."
