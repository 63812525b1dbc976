"""How well each method did within each split's training rows, which is all that a fair choice may go by."""

from doubleloop.results.view import TrackView, View


def inner_scores(view: View, track: TrackView, metric: str) -> dict[int, float]:
    """The track's mean score over the inner folds, for each split where its cells hold one in this metric."""
    if metric != track.entry.metrics[0]:
        return {}
    return {cell.split: cell.inner_score for cell in view.outer_cells(track) if cell.inner_score is not None}
