"""The comparison with `scope=these_origins`: of the fitted models, and not of the methods."""

from collections.abc import Iterator
from itertools import combinations

from doubleloop.errors import Invalid, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.inference import comparing
from doubleloop.inference.at_origins import difference_at_origins
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.scales import Scale
from doubleloop.inference.verdicts import UNFINISHED_OBJECTION, FittedPair
from doubleloop.results.grouping import pools_by_group
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS


def why_not_at_origins(entry: Entry) -> str | None:
    """Why the fitted models cannot be compared within this dataset's origins, if so."""
    problem = entry.problem
    if problem.independent_count() == len(problem.y):
        return f"{quoted(entry.name)} has no origins of several rows."
    if cause := why_dependent(problem):
        return f"This needs independent rows, and in {quoted(entry.name)} {cause}."
    return entry.resampling.why_no_interval


def entries_with_origins(view: View) -> list[Entry]:
    """The datasets that allow this comparison. Raises Invalid if none does."""
    if entries := [entry for entry in view.entries if not why_not_at_origins(entry)]:
        return entries
    raise Invalid.at("scope", f"{why_not_at_origins(view.entries[0])} Leave scope out.")


class AtOrigins:
    """Every method's predictions on one dataset, by origin."""

    def __init__(self, view: View, entry: Entry) -> None:
        origins = entry.problem.origins
        assert origins is not None
        self._entry = entry
        self._objection = None if view.complete else UNFINISHED_OBJECTION
        pools = (view.pool(TrackView(entry, method)) for method in range(len(entry.methods)))
        self._pools = [dict(pools_by_group(pool, origins)) for pool in pools]

    @classmethod
    def of(cls, view: View, entry: Entry) -> "AtOrigins":
        """The predictions, divided only once for all the metrics."""
        return view.source.remembered(("at origins", entry.index), lambda: cls(view, entry))

    def pairs(self, metric: str, rope: float | None) -> Iterator[tuple[tuple[int, int], FittedPair]]:
        """The comparison of each pair of methods, by their positions."""
        problem = self._entry.problem
        names = [method.name for method in self._entry.methods]
        all_pairs = list(combinations(range(len(names)), 2))
        differences = [difference_at_origins(self._pools[a], self._pools[b], metric) for a, b in all_pairs]
        tests = [comparing.paired_test(difference, rope or 0) for difference, _ in differences]
        adjusted = comparing.holm([test.p if test else None for test in tests])
        for (a, b), (difference, origins), test, p_holm in zip(all_pairs, differences, tests, adjusted, strict=True):
            pair = FittedPair(
                names[a],
                names[b],
                metric,
                METRICS[metric].loss,
                difference,
                test,
                p_holm,
                rope,
                self._objection,
                tests=sum(each is not None for each in tests),
                scale=Scale(*METRICS[metric].range_for(problem)),
                origins=origins,
                all_origins=problem.independent_count(),
            )
            yield (a, b), pair

    def splits(self, a: int, b: int) -> int:
        """How many splits both methods have predictions for."""
        one, other = ({part.split for pool in self._pools[each].values() for part in pool.parts} for each in (a, b))
        return len(one & other)
