"""The comparison with `scope=these_origins`: of the fitted models, and not of the methods."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

from doubleloop.errors import Invalid, quoted
from doubleloop.inference import comparing, verdicts
from doubleloop.inference.at_origins import difference_at_origins
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Pool
from doubleloop.inference.scales import Scale
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.grouping import pools_by_group
from doubleloop.services.results.view import TrackView, View


def why_not_at_origins(entry: Entry) -> str | None:
    """Why the fitted models cannot be compared within this dataset's origins, if so."""
    problem = entry.problem
    if problem.independent_count() == len(problem.y):
        return f"{quoted(entry.name)} has no origins of several rows."
    if cause := why_dependent(problem):
        return f"This needs independent rows, and in {quoted(entry.name)} {cause}."
    return load(entry.outer).why_no_interval


def entries_with_origins(view: View) -> list[Entry]:
    """The datasets that allow this comparison. Raises Invalid if none does."""
    if found := [entry for entry in view.entries if not why_not_at_origins(entry)]:
        return found
    raise Invalid.at("scope", f"{why_not_at_origins(view.entries[0])} Leave scope out.")


class AtOrigins:
    """Every method's predictions on one dataset, by origin."""

    def __init__(self, view: View, entry: Entry) -> None:
        self._view = view
        self._entry = entry

    @cached_property
    def _pools(self) -> list[dict[int, Pool]]:
        origins = self._entry.problem.origins
        tracks = range(len(self._entry.tracks))
        assert origins is not None
        return [dict(pools_by_group(self._view.pool(TrackView(self._entry, each)), origins)) for each in tracks]

    def pairs(self, metric: str, rope: float | None) -> Iterator[tuple[tuple[int, int], verdicts.FittedPair]]:
        """The comparison of each pair of methods, by their positions."""
        problem = self._entry.problem
        names = [track.method.name for track in self._entry.tracks]
        about = problem.task.metrics[metric]
        indices = list(combinations(range(len(names)), 2))
        found = [difference_at_origins(self._pools[a], self._pools[b], metric) for a, b in indices]
        tests = [comparing.paired_test(difference, rope or 0) for difference, _ in found]
        adjusted = comparing.holm([test.p if test else None for test in tests])
        for (a, b), (difference, origins), test, p_holm in zip(indices, found, tests, adjusted, strict=True):
            yield (
                (a, b),
                verdicts.FittedPair(
                    names[a],
                    names[b],
                    metric,
                    about.loss,
                    difference,
                    test,
                    p_holm,
                    rope,
                    None if self._view.complete else verdicts.UNFINISHED_OBJECTION,
                    tests=sum(each is not None for each in tests),
                    scale=Scale(*about.range_for(problem)),
                    origins=origins,
                    all_origins=problem.independent_count(),
                ),
            )

    def splits(self, a: int, b: int) -> int:
        """How many splits both methods have predictions for."""
        one, other = ({part.split for pool in self._pools[each].values() for part in pool.parts} for each in (a, b))
        return len(one & other)
