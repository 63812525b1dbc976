"""Whether a method's confounds carry the prediction, and whether removing them has leaked."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean

from doubleloop.errors import Invalid
from doubleloop.experiment.entry import Entry
from doubleloop.inference.estimates import Estimate
from doubleloop.rendering.typeset import figure, in_words
from doubleloop.results.base import COMPARES_ALL_SPLITS, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.scores.summary import over_splits
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.confound_check import RIVALS
from doubleloop.tasks import METRICS

# Of the better model's gain over the dummy.
_ABOUT_AS_WELL = 0.8

# A lead counts from this size on, which for a loss without bounds is a share; and from so many standard errors on.
_LEAST_LEAD = 0.03

_LEAST_ERRORS = 1.5

_NO_DOUBT = "The confounds alone do not predict as well as the features, and removing them does not raise the score."

# A score for each split that has one.
Scores = Mapping[int, float]


class ConfoundRow(OfMethod):
    """A method's mean score with its confounds removed, beside three rivals on the same splits."""

    metric: str
    # The columns that were regressed out of the others.
    confounds: list[str]
    # The method's mean score.
    mean: float | None
    # That of the same method without the removal.
    not_removed: float | None
    # That of a model of the confounds alone.
    confounds_alone: float | None
    # That of a model with no columns.
    dummy: float | None
    # The splits that all four have.
    splits: int
    # Whether the confounds alone do nearly as well as the features.
    confounds_predict: bool
    # Whether the removal raised the score, which suggests a leak.
    removal_raises_score: bool
    # A sentence on both.
    verdict: str


def _confounds(view: View, options: Options) -> Rows:
    if not any(track.spec.confounds for track in view.tracks()):
        raise Invalid.at("method", "No method here has confounds. Name them in a method's confounds.")

    def keyed(after: Key) -> Iterator[tuple[Key, ConfoundRow]]:
        return ((track.key, _row(view, track)) for track in view.tracks(after) if track.spec.confounds)

    return Rows(ConfoundRow, keyed)


def confound_warnings(view: View, track: TrackView) -> list[Notice]:
    """What a finished track's rivals show, if that is cause for doubt."""
    return _warnings(_row(view, track)) if track.spec.confounds else []


def _row(view: View, track: TrackView) -> ConfoundRow:
    entry = track.entry
    metric = entry.metrics[0]
    removed = view.split_scores(track, metric)
    rivals: list[dict[int, float]] = [{} for _ in RIVALS]
    for cell in view.source.confound_cells(track):
        if cell.scores and cell.scores[0] is not None:
            rivals[cell.part][entry.facts[cell.item].split] = cell.scores[0]
    not_removed, alone, dummy = rivals
    gain_of_confounds = _clear_lead(entry, alone, dummy)
    gain_of_features = max(_lead(entry, scores, dummy).mean or 0 for scores in (removed, not_removed))
    row: ConfoundRow = {
        **track.names,
        "metric": metric,
        "confounds": track.spec.confounds or [],
        "mean": _mean(removed),
        "not_removed": _mean(not_removed),
        "confounds_alone": _mean(alone),
        "dummy": _mean(dummy),
        "splits": len(removed),
        "confounds_predict": gain_of_confounds > 0 and gain_of_confounds >= _ABOUT_AS_WELL * gain_of_features,
        "removal_raises_score": _clear_lead(entry, removed, not_removed) > 0,
        "verdict": _NO_DOUBT,
    }
    if warnings := _warnings(row):
        row["verdict"] = " ".join(warning.message for warning in warnings)
    elif not all(rivals):
        row["verdict"] = f"Some rival has no {metric} on any split, so the confounds are not checked."
    return row


def _mean(scores: Scores) -> float | None:
    return fmean(scores.values()) if scores else None


def _lead(entry: Entry, one: Scores, other: Scores) -> Estimate:
    """By how much the first is better, on the splits that both have."""
    sign = -1 if METRICS[entry.metrics[0]].loss else 1
    return over_splits(entry, {split: sign * (one[split] - other[split]) for split in one if split in other})


def _clear_lead(entry: Entry, one: Scores, other: Scores) -> float:
    """By how much the first is better; or 0 where that is slight, or could well be chance."""
    lead = _lead(entry, one, other)
    is_unbounded = math.isinf(METRICS[entry.metrics[0]].range[1])
    least = _LEAST_LEAD * abs(_mean(other) or 0) if is_unbounded else _LEAST_LEAD
    if lead.mean is None or lead.mean <= max(least, _LEAST_ERRORS * (lead.standard_error or 0)):
        return 0.0
    return lead.mean


def _warnings(row: ConfoundRow) -> list[Notice]:
    removed, kept, alone = (figure(value) for value in (row["mean"], row["not_removed"], row["confounds_alone"]))
    predict = (
        f"The confounds alone ({in_words(row['confounds'])}) predict the target about as well as the features do: "
        f"their {row['metric']} is {alone}, against {kept} for the features, and {removed} with the confounds removed. "
        "So the features may add little to them. A method with only the confounds as its features gives a paired test."
    )
    leak = (
        f"Removing the confounds improves the {row['metric']} from {kept} to {removed}. That is a known sign of "
        "leakage: the removal can write the confounds into the features, where a non-linear model finds them. Do not "
        "report this score as free of them."
    )
    warnings = []
    if row["confounds_predict"]:
        warnings.append(Notice(code="confounds_predict_target", message=predict))
    if row["removal_raises_score"]:
        warnings.append(Notice(code="confound_leakage", message=leak))
    return warnings


CONFOUNDS = ResultTable(
    id="confounds",
    title="Scores with and without confounds",
    description=(
        "For each method with confounds: its score beside that without their removal, and that of the confounds alone."
    ),
    row_types=(ConfoundRow,),
    options=Options,
    refuses=COMPARES_ALL_SPLITS,
    build=_confounds,
)
