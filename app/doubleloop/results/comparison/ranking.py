"""Choose the metric, the methods and the datasets that can be ranked together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.errors import Invalid, listed
from doubleloop.experiment.entry import Entry
from doubleloop.inference import comparing, designs
from doubleloop.inference.verdicts import FEWEST_DATASETS, UNFINISHED_OBJECTION
from doubleloop.results.rows import external_note
from doubleloop.results.view import TrackView, View, main_metric
from doubleloop.tasks import METRICS

# By dataset, and then for each method: its score on each split that has one.
Scores = dict[Entry, list[dict[int, float]]]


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
    external: Sequence[str]

    def with_remarks(self, verdict: str) -> str:
        """A verdict, followed by what must be said of every one."""
        remarks = list(self.left_out)
        if not self.is_whole:
            remarks.append("Cells are unfinished or failed, so this is incomplete.")
        if self.external:
            remarks.append(external_note(self.external))
        return " ".join([verdict, *remarks])


def rank_methods(view: View) -> Ranking:
    """The ranking on the metric asked for, or else on the one that most datasets list first and that allows one."""
    if len(view.methods) < 2:
        raise Invalid.at("method", "There is only one method, so there is nothing to rank. Add another.")
    metrics = [view.filters.metric] if view.filters.metric else _by_preference(view.entries)
    for metric in metrics:
        entries = [entry for entry in view.entries if metric in view.metrics(entry)]
        if len(entries) < 2:
            continue
        everyone = range(len(view.methods))
        scores = {entry: [view.split_scores(TrackView(entry, each), metric) for each in everyone] for entry in entries}
        if methods := _comparable_methods(scores, len(view.methods)):
            ranking = _ranking(view, metric, scores, methods)
            if view.filters.method not in (None, *ranking.methods):
                raise Invalid.at("method", f"This method is not ranked. {' '.join(ranking.left_out)}")
            return ranking
    needed = f"two or more distinct datasets on which two or more methods have {' or '.join(metrics[:3])}"
    raise Invalid.at("dataset", f"Ranks need {needed}. Use /comparison.")


def _by_preference(entries: list[Entry]) -> list[str]:
    first = Counter(main_metric(entry) for entry in entries)
    anywhere = Counter(metric for entry in entries for metric in entry.metrics)
    return sorted(anywhere, key=lambda metric: (-first[metric], -anywhere[metric], metric))


def _common_splits(scores: list[dict[int, float]], methods: list[int]) -> list[int]:
    return sorted(set.intersection(*(set(scores[method]) for method in methods)))


def _usable(scores: Scores, methods: list[int]) -> list[Entry]:
    """The datasets on which all these methods have scores. The same table and target twice counts once."""
    distinct: dict[tuple[str, str], Entry] = {}
    for entry in scores:
        if _common_splits(scores[entry], methods):
            distinct.setdefault((entry.content_hash, str(entry.spec.target)), entry)
    return list(distinct.values())


def _comparable_methods(scores: Scores, count: int) -> list[int]:
    """The methods to rank: those without gaps, as many as leave enough datasets, or those with the most results."""
    # A few methods' failures must not take a dataset from all the others.
    mostly_scored = [of_entry for of_entry in scores.values() if 2 * sum(map(bool, of_entry)) > count]
    whole = [method for method in range(count) if all(of_entry[method] for of_entry in mostly_scored)]
    if len(whole) > 1 and len(_usable(scores, whole)) >= FEWEST_DATASETS:
        return whole
    by_coverage = sorted(range(count), key=lambda method: -len(_usable(scores, [method])))
    best: list[int] = []
    most = 0
    for size in range(count, 1, -1):
        methods = sorted(by_coverage[:size])
        datasets = len(_usable(scores, methods))
        if datasets >= FEWEST_DATASETS:
            return methods
        if datasets >= 2 and datasets * size > most:
            best = methods
            most = datasets * size
    return best


def _objection(entries: list[Entry]) -> str | None:
    objections = [designs.one_class_objection(entry.resampling) for entry in entries if entry.has_one_class_tests]
    shared = Counter(entry.resampling.why_no_winner_across_datasets for entry in entries)
    return next(iter(objections + [why for why, count in shared.items() if why and count > 1]), None)


def _ranking(view: View, metric: str, scores: Scores, methods: list[int]) -> Ranking:
    entries = _usable(scores, methods)
    means = []
    for entry in entries:
        splits = _common_splits(scores[entry], methods)
        means.append([comparing.mean([scores[entry][method][split] for split in splits]) for method in methods])
    names = [view.methods[method].name for method in methods]
    without_metric = [entry for entry in view.asked_entries if entry not in scores]
    without_results = [entry for entry in scores if not _common_splits(scores[entry], methods)]
    repeats = [entry for entry in scores if entry not in entries + without_results]
    causes = {
        "Methods left out for lack of results": [method.name for method in view.methods if method.name not in names],
        f"Datasets left out, as they are not scored by {metric}": [entry.name for entry in without_metric],
        "Datasets left out for lack of results": [entry.name for entry in without_results],
        "Datasets left out as repeats": [entry.name for entry in repeats],
    }
    has_failures = any(view.source.has_failures(TrackView(entry, method)) for entry in scores for method in methods)
    return Ranking(
        metric,
        names,
        merits=-np.array(means) if METRICS[metric].loss else np.array(means),
        left_out=[f"{cause}: {listed(which)}." for cause, which in causes.items() if which],
        is_whole=view.complete and not has_failures,
        objection=_objection(entries) if view.complete else UNFINISHED_OBJECTION,
        external=[name for name in names if name in view.external],
    )
