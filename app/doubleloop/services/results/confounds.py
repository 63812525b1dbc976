"""Whether a method's confounds carry the prediction, and whether removing them has leaked."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean

from doubleloop.errors import Invalid
from doubleloop.inference.estimates import estimate
from doubleloop.reports.analysis_rows import ConfoundRow
from doubleloop.reports.typeset import figure, in_words
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.confound_check import RIVALS
from doubleloop.tasks import METRICS

# Of the better model's gain over the dummy.
_ABOUT_AS_WELL = 0.8
# A lead counts from this size on, which for a loss without bounds is a share; and from so many standard errors on.
_LEAST_LEAD = 0.03
_LEAST_ERRORS = 1.5

Scores = Mapping[int, float]


def confounds(view: View) -> ResultTable:
    """For each method that has confounds: its first metric beside that of three rivals."""
    if view.filters.split is not None:
        raise Invalid.at("split", "Methods are compared over all splits. Leave split out.")
    if not any(track.track.method.confounds for track in view.tracks()):
        raise Invalid.at("method", "No method here has confounds. Name them in a method's confounds.")

    def items(after: Key) -> Iterator[tuple[Key, ConfoundRow]]:
        return ((track.key, _row(view, track)) for track in view.tracks(after) if track.track.method.confounds)

    return ResultTable(ConfoundRow, items)


def confound_warnings(view: View, track: TrackView) -> list[Notice]:
    """What a finished track's rivals show, if that is cause for doubt."""
    return _warnings(_row(view, track)) if track.track.method.confounds else []


def _row(view: View, track: TrackView) -> ConfoundRow:
    entry = track.entry
    metric = track.entry.metrics[0]
    own = {c.split: c.scores[0][0] for c in view.outer_cells(track) if c.scores and c.scores[0][0] is not None}
    rivals: dict[str, dict[int, float]] = {name: {} for name in RIVALS}
    for item, part, scores, _ in view.analysis_cells(track):
        if scores and scores[0] is not None:
            rivals[RIVALS[part]][entry.facts[item].split] = scores[0]
    kept, alone, dummy = (rivals[name] for name in RIVALS)
    gain = _lead(entry, alone, dummy)
    best = max(_lead(entry, each, dummy, shown=False) for each in (own, kept))
    row: ConfoundRow = {
        **track.names,
        "metric": metric,
        "confounds": track.track.method.confounds or [],
        "mean": _mean(own),
        "not_removed": _mean(kept),
        "confounds_alone": _mean(alone),
        "dummy": _mean(dummy),
        "splits": len(own),
        "confounds_predict": gain > 0 and gain >= _ABOUT_AS_WELL * best,
        "removal_raises_score": _lead(entry, own, kept) > 0,
        "verdict": "",
    }
    calm = "The confounds alone do not predict as well as the features, and removing them does not raise the score."
    unknown = f"Some rival has no {metric} on any split, so the confounds are not checked."
    row["verdict"] = " ".join(each.message for each in _warnings(row)) or (calm if all(rivals.values()) else unknown)
    return row


def _mean(scores: Scores) -> float | None:
    return fmean(scores.values()) if scores else None


def _lead(entry: Entry, one: Scores, other: Scores, *, shown: bool = True) -> float:
    """By how much one is better. With `shown`, it is 0 where that is slight, or could well be chance."""
    about = METRICS[entry.metrics[0]]
    common = [facts for facts in entry.facts if facts.split in one.keys() & other]
    gaps = [(one[facts.split] - other[facts.split]) * (-1 if about.loss else 1) for facts in common]
    found = estimate(gaps, common, entry.origin_count, load(entry.outer))
    least = _LEAST_LEAD * (abs(_mean(other) or 0) if math.isinf(about.range[1]) else 1)
    lead = found.mean or 0.0
    return lead if not shown or lead > max(least, _LEAST_ERRORS * (found.standard_error or 0)) else 0.0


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
    found = [Notice(code="confounds_predict_target", message=predict)] * row["confounds_predict"]
    return found + [Notice(code="confound_leakage", message=leak)] * row["removal_raises_score"]
