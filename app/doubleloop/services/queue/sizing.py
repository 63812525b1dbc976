"""Size units of work by what earlier ones cost."""

from collections.abc import Sequence

from doubleloop.stages.cells import CellOrder
from doubleloop.store.models import Track, Unit

# Long enough that commits cost little, and short enough that another experiment soon gets its turn.
LONGEST_SECONDS = 2.0
_SHORTEST_SECONDS = 0.08
# A fold shares work among all its blocks, so one this cheap is never parted.
_CHEAP_FOLD_SECONDS = 0.5
_MOST_CELLS = 5000
_MOST_ROW_NUMBERS = 10_000_000
_SUSPECT_LOSSES = 3


def _cell_seconds(track: Track, *, outer: bool) -> float | None:
    inner = track.inner_seconds / track.inner_timed if track.inner_timed else None
    return track.outer_seconds / track.outer_timed if outer and track.outer_timed else inner


def _track_seconds_left(track: Track) -> float | None:
    total = 0.0
    for outer, cells in ((False, track.inner_total - track.inner_done), (True, track.outer_total - track.outer_done)):
        if cells:
            if (each := _cell_seconds(track, outer=outer)) is None:
                return None
            total += cells * each
    return total


def seconds_left(tracks: Sequence[Track]) -> float | None:
    """Of one core."""
    parts = [_track_seconds_left(track) for track in tracks]
    return None if None in parts else sum(part or 0 for part in parts)


def unit_stop(unit: Unit, track: Track, others: Sequence[Track], order: CellOrder, slots: int) -> int:
    """Where to end a unit that is cut from the front of this waiting range."""
    # Units shrink towards the end, so that all slots finish together.
    left = sum(_track_seconds_left(each) or 0 for each in others)
    budget = min(max(left / (2 * max(slots, 1)), _SHORTEST_SECONDS), LONGEST_SECONDS)
    each = _cell_seconds(track, outer=unit.is_outer)
    width = 1 if unit.is_outer else len(order.candidates)
    if unit.losses >= _SUSPECT_LOSSES:
        cells = 1
    elif each is None:
        # Nothing is timed yet: probe with little, and with more while cells turn out to be reused.
        cells = max(track.outer_done if unit.is_outer else track.inner_done, width)
    else:
        cells = max(int(budget / max(each, 1e-6)), 1)
    rows = order.splits[0].train_rows + order.splits[0].test_rows
    stop = unit.start + min(cells, _MOST_CELLS, width * max(_MOST_ROW_NUMBERS // rows, 1))
    if unit.is_outer:
        return min(stop, unit.stop, track.tuned_splits)
    cheap = each is None or each * width <= max(budget, _CHEAP_FOLD_SECONDS)
    whole_fold = cheap and width <= _MOST_CELLS and unit.losses < _SUSPECT_LOSSES
    return min(order.next_boundary(stop, whole_fold=whole_fold), unit.stop)
