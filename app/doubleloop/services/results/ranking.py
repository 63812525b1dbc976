"""Choose the metric, the methods and the datasets that can be ranked together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.errors import Invalid, listed
from doubleloop.inference import comparing, designs, verdicts
from doubleloop.reports.rows import external_note
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.comparisons import MethodScores, compare_whole, scores_of_all_methods
from doubleloop.services.results.view import View
from doubleloop.tasks import METRICS

Scores = dict[Entry, list[MethodScores]]


@dataclass(frozen=True)
class Ranking:
    """The mean scores of the methods that can be compared, on the datasets where they all have results."""

    metric: str
    methods: list[str]
    # Datasets by methods, with higher better.
    merits: Floats
    # Sentences on what is not ranked, and why.
    left_out: list[str]
    is_whole: bool
    # Why no winner may be named, whatever the numbers say.
    objection: str | None
    external: Sequence[str] = ()

    @property
    def remarks(self) -> str:
        """What follows every verdict."""
        partial = ["Cells are unfinished or failed, so this is incomplete."] * (not self.is_whole)
        marks = [external_note(self.external)] * bool(self.external)
        return "".join(f" {sentence}" for sentence in self.left_out + partial + marks)


def ranking(view: View) -> Ranking:
    """On the metric asked for, or else the one that most datasets list first and that allows a ranking."""
    compare_whole(view)
    names = [method.name or "" for method in view.experiment.methods]
    if len(names) < 2:
        raise Invalid.at("method", "There is only one method, so there is nothing to rank. Add another.")
    metrics = [view.filters.metric] if view.filters.metric else _by_preference(view.entries)
    for metric in metrics:
        having = [entry for entry in view.entries if metric in entry.metrics]
        if len(having) < 2:
            continue
        scores = {entry: scores_of_all_methods(view, entry, entry.metrics.index(metric)) for entry in having}
        if methods := _comparable_methods(scores, len(names)):
            found = _ranking(view, metric, scores, methods, names)
            if view.filters.method not in (None, *found.methods):
                raise Invalid.at("method", f"This method is not ranked. {' '.join(found.left_out)}")
            return replace(found, external=[name for name in found.methods if name in view.external])
    needed = f"two or more distinct datasets on which two or more methods have {' or '.join(metrics[:3])}"
    raise Invalid.at("dataset", f"Ranks need {needed}. Use /comparison.")


def _by_preference(entries: list[Entry]) -> list[str]:
    first = Counter(entry.metrics[0] for entry in entries)
    anywhere = Counter(metric for entry in entries for metric in entry.metrics)
    return sorted(anywhere, key=lambda metric: (-first[metric], -anywhere[metric], metric))


def _common_splits(scores: list[MethodScores], methods: list[int]) -> list[int]:
    return sorted(set.intersection(*(set(scores[method].by_split) for method in methods)))


def _usable(scores: Scores, methods: list[int]) -> list[Entry]:
    """The same table and target twice is one piece of evidence."""
    found: dict[tuple[str, str], Entry] = {}
    for entry in scores:
        if _common_splits(scores[entry], methods):
            found.setdefault((entry.dataset.content_hash, str(entry.spec.target)), entry)
    return list(found.values())


def _comparable_methods(scores: Scores, count: int) -> list[int]:
    """As many as leave enough datasets for a verdict; failing that, those that keep the most results."""
    by_coverage = sorted(range(count), key=lambda method: -len(_usable(scores, [method])))
    best: list[int] = []
    most = 0
    for size in range(count, 1, -1):
        methods = sorted(by_coverage[:size])
        datasets = len(_usable(scores, methods))
        if datasets >= verdicts.FEWEST_DATASETS:
            return methods
        if datasets >= 2 and datasets * size > most:
            best = methods
            most = datasets * size
    return best


def _objection(entries: list[Entry]) -> str | None:
    objections = [designs.one_class_objection(load(entry.outer)) for entry in entries if entry.has_one_class_tests]
    shared = Counter(load(entry.outer).why_no_winner_across_datasets for entry in entries)
    return next(iter(objections + [why for why, count in shared.items() if why and count > 1]), None)


def _ranking(view: View, metric: str, scores: Scores, methods: list[int], names: list[str]) -> Ranking:
    entries = _usable(scores, methods)
    rows = []
    for entry in entries:
        splits = _common_splits(scores[entry], methods)
        rows.append([comparing.mean([scores[entry][m].by_split[split] for split in splits]) for m in methods])
    lacking = [entry for entry in scores if not _common_splits(scores[entry], methods)]
    causes = {
        "Methods left out for lack of results": [name for index, name in enumerate(names) if index not in methods],
        f"Datasets left out, as they are not scored by {metric}": [
            e.name for e in view.asked_entries if e not in scores
        ],
        "Datasets left out for lack of results": [entry.name for entry in lacking],
        "Datasets left out as repeats": [entry.name for entry in scores if entry not in entries + lacking],
    }
    return Ranking(
        metric,
        [names[method] for method in methods],
        np.array(rows) * (-1 if METRICS[metric].loss else 1),
        [f"{cause}: {listed(which)}." for cause, which in causes.items() if which],
        view.complete and not any(each[method].has_failures for each in scores.values() for method in methods),
        _objection(entries) if view.complete else verdicts.UNFINISHED_OBJECTION,
    )
