"""Size units of work by what earlier ones cost."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from doubleloop.stages import STAGES
from doubleloop.stages.base import Stage
from doubleloop.store.models import StageProgress

# Long enough that commits cost little, and short enough that another job soon gets its turn.
LONGEST_SECONDS = 2.0
# The last units are short, so that slots finish together. Many slots would then queue for the job's lock.
_SHORTEST_SECONDS_A_SLOT = 0.03
_SHORTEST_SECONDS = 0.12
# Cells that are fitted on the same rows share work, so a group this cheap is never parted.
_CHEAP_GROUP_SECONDS = 0.5
_MOST_CELLS = 5000
_MOST_ROW_NUMBERS = 10_000_000
_SUSPECT_LOSSES = 3


def _cell_seconds(stages: Sequence[StageProgress | Row[Any]]) -> list[float | None]:
    """The seconds that a cell of each of a job's stages takes. An untimed stage is taken to cost as the one before."""
    latest: dict[tuple[int, int], float] = {}
    costs = []
    for stage in stages:
        if stage.timed:
            latest[stage.entry, stage.method] = stage.seconds / stage.timed
        costs.append(latest.get((stage.entry, stage.method)))
    return costs


def seconds_left(stages: Sequence[StageProgress]) -> float | None:
    """The work that is left of a job on one core; or None until all of it has been timed."""
    seconds = []
    for stage, cell_seconds in zip(stages, _cell_seconds(stages), strict=True):
        cells_left = stage.total - stage.done
        if cells_left and cell_seconds is None and STAGES[stage.stage].fits:
            return None
        seconds.append(cells_left * (cell_seconds or 0))
    return sum(seconds)


def unit_stop(unit: Row[Any], stage: Stage, of_job: Sequence[Row[Any]], slots: int) -> int:
    """Where to end a unit that is cut from the front of this waiting range. `of_job` has its job's stages."""
    costs = list(zip(of_job, _cell_seconds(of_job), strict=True))
    by_stage = {(other.entry, other.method, other.stage): (other, cost) for other, cost in costs}
    progress, cell_seconds = by_stage[unit.entry, unit.method, unit.stage]
    # Units shrink towards the end, so that all slots finish together.
    left = sum((other.total - other.done) * (cost or 0) for other, cost in costs)
    shortest = min(_SHORTEST_SECONDS_A_SLOT * slots, _SHORTEST_SECONDS) if slots > 1 else _SHORTEST_SECONDS
    budget = min(max(left / (2 * max(slots, 1)), shortest), LONGEST_SECONDS)
    width = stage.group_size(unit.start)
    is_suspect = unit.losses >= _SUSPECT_LOSSES
    if is_suspect:
        cells = 1
    elif cell_seconds is None:
        # Nothing is timed yet: probe with little, and with more while cells turn out to be reused.
        cells = max(progress.done, width)
    else:
        cells = max(int(budget / max(cell_seconds, 1e-6)), 1)
    if progress.ready < progress.total and width > 1:
        # Later cells wait for these, so one slot must not take them all.
        cells = min(cells, max((progress.ready - progress.done) // (2 * max(slots, 1)), 1))
    rows = stage.track.splits[0].train_rows + stage.track.splits[0].test_rows
    last = min(unit.stop, progress.ready)
    stop = min(unit.start + min(cells, _MOST_CELLS, width * max(_MOST_ROW_NUMBERS // rows, 1)), last)
    cheap = cell_seconds is None or cell_seconds * width <= max(budget, _CHEAP_GROUP_SECONDS)
    return min(stage.boundary(stop, whole_group=cheap and width <= _MOST_CELLS and not is_suspect), last)
