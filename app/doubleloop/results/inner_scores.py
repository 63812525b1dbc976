"""How well each method did within each split's training rows, which is all that a fair choice may go by."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from doubleloop.learners.catalogue import is_ensemble
from doubleloop.results.source import OuterResult
from doubleloop.results.view import TrackView, View
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import why_unsuitable
from doubleloop.tuning.combining import ensemble_output, held_out, mean_score, shares_in

_PREDICTIONS_AT_ONCE = 200_000


def inner_scores(view: View, track: TrackView, metric: str) -> dict[int, float]:
    """The track's mean score over the inner folds, for each split where its cells give one in this metric.

    A tuned method or a combination has the first metric. Stored out-of-fold predictions give any that they allow.
    """
    key = ("inner scores", track.key, metric, view.splits)
    return dict(view.source.remembered(key, lambda: _inner_scores(view, track, metric)))


def _inner_scores(view: View, track: TrackView, metric: str) -> dict[int, float]:
    if why_unsuitable(metric, track.entry.problem):
        return {}
    cells = list(view.outer_cells(track))
    if metric == track.entry.metrics[0] and track.spec.needs_inner_loop:
        return {cell.split: cell.inner_score for cell in cells if cell.inner_score is not None}
    if track.spec.members and not is_ensemble(track.spec):
        by_member = {name: inner_scores(view, member, metric) for name, member in members_of(track).items()}
        chosen = {cell.split: by_member[cell.params["method"]] for cell in cells if cell.params}
        return {split: scores[split] for split, scores in chosen.items() if split in scores}
    if not (track.spec.members or track.track.keeps_out_of_fold):
        return {}
    return dict(_of_predictions(view, track, metric, cells))


def members_of(track: TrackView) -> dict[str, TrackView]:
    """The tracks of a combination's members, by name."""
    return {member.method.name: TrackView(track.entry, position) for position, member in track.track.members.items()}


def _of_predictions(
    view: View, track: TrackView, metric: str, cells: Sequence[OuterResult]
) -> Iterator[tuple[int, float]]:
    """Each split with its mean score, from the out-of-fold predictions of a few splits at a time."""
    entry = track.entry
    step = max(_PREDICTIONS_AT_ONCE // len(entry.problem.y), 1)
    read = _of_ensemble if track.spec.members else _of_member
    for start in range(0, len(cells), step):
        for split, outputs in read(view, track, cells[start : start + step]).items():
            train, _ = entry.splits[split]
            held = held_out(entry.problem, train, entry.folds(split))
            if len(outputs) < len(held):
                continue
            try:
                score = mean_score(metric, entry.problem, held, outputs)
            except ValueError:
                # The model gives no probabilities or no ranking, and the metric needs them.
                continue
            if score is not None:
                yield split, score


def _of_member(view: View, track: TrackView, cells: Sequence[OuterResult]) -> dict[int, list[Output]]:
    """By split, the outputs of the folds whose fits succeeded."""
    splits = {cell.split for cell in cells}
    stored = view.source.out_of_fold_cells(track, range(min(splits), max(splits) + 1))
    return {
        split: [Output.from_bytes(cell.output) for cell in of_split if cell.output is not None]
        for split, of_split in groupby(stored, attrgetter("split"))
        if split in splits
    }


def _of_ensemble(view: View, track: TrackView, cells: Sequence[OuterResult]) -> dict[int, list[Output]]:
    """By split, the weighted mean of the members' outputs for each fold."""
    by_member = {name: _of_member(view, member, cells) for name, member in members_of(track).items()}
    means = {}
    for cell in cells:
        if cell.params:
            shares = shares_in(cell.params)
            by_fold = zip(*(by_member[name][cell.split] for name in shares), strict=True)
            means[cell.split] = [ensemble_output(outputs, cell.params, track.entry.problem) for outputs in by_fold]
    return means
