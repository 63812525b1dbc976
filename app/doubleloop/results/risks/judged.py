"""Find the predictions and the class whose risks a table judges."""

from collections.abc import Iterator

from doubleloop.inference.pooling import Pool
from doubleloop.results.rows import Key
from doubleloop.results.shown_classes import ShownClasses
from doubleloop.results.view import TrackView, View


def judged_risks(view: View, shown: ShownClasses, after: Key) -> Iterator[tuple[TrackView, Pool, int]]:
    """Each track that has a class to show, with its predictions and that class's code."""
    for track in view.tracks(after):
        if codes := shown.codes.get(track.entry):
            pool = view.pool(track)
            yield from ((track, pool, code) for code in codes)
