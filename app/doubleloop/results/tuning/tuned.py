"""Find the tracks that are tuned, and the parameters that they tune."""

from collections.abc import Iterable, Iterator

from typing_extensions import override

from doubleloop.errors import Invalid
from doubleloop.learners.catalogue import is_ensemble
from doubleloop.results.base import OF_PREDICTIONS
from doubleloop.results.options import Options
from doubleloop.results.rows import Key
from doubleloop.results.view import TrackView, View


class TuningOptions(Options):
    """The options of a result of the inner loop, which has none but computes only the first metric."""

    @override
    def check(self, view: View) -> None:
        tuned_on = [entry.metrics[0] for entry in view.entries]
        if view.filters.metric not in (None, *tuned_on):
            raise Invalid.at(
                "metric", f"The inner loop computes only the first metric, {tuned_on[0]}. Leave metric out."
            )


# The filters that such a result heeds.
OF_TUNING = (*OF_PREDICTIONS, "metric")


def choosing_tracks(view: View, after: Key = ()) -> Iterator[TrackView]:
    """The view's tracks that are tuned or combine others, by the metric asked for if there is one."""
    choosing = (track for track in view.tracks(after) if track.track.tuner or track.spec.members)
    return (track for track in choosing if view.filters.metric in (None, track.entry.metrics[0]))


def tuned_tracks(view: View, after: Key = ()) -> Iterator[TrackView]:
    """Those of them that are tuned, and so have candidates of their own."""
    return (track for track in choosing_tracks(view, after) if track.track.tuner)


def tuned_parameters(tracks: Iterable[TrackView]) -> list[str]:
    """The names of the parameters that any of these tracks chooses."""
    by_method = {track.method: track for track in tracks}
    return list(dict.fromkeys(name for track in by_method.values() for name in _parameters(track)))


def _parameters(track: TrackView) -> Iterable[str]:
    if track.track.tuner:
        return track.track.tuner.parameters()
    return ["weights" if is_ensemble(track.spec) else "method"]
