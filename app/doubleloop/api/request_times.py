"""How long requests take, counted by project, so that a key's metrics say nothing of the others."""

from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import Histogram, Metric
from prometheus_client.registry import Collector
from typing_extensions import override

_NAME = "doubleloop_request_seconds"
_MEANING = "Time to answer."


def new_histogram() -> Histogram:
    """The request times of one process."""
    return Histogram(_NAME, _MEANING, ["project", "method", "route", "status"], registry=None)


@dataclass(eq=False)
class OfProjects(Collector):
    """The request times of some projects, added up, so that the series keep the labels that were released."""

    histogram: Histogram
    # None stands for all.
    visible: tuple[str, ...] | None

    @override
    def collect(self) -> Iterable[Metric]:
        values: dict[tuple[str, tuple[tuple[str, str], ...]], list[float]] = {}
        (of_all,) = self.histogram.collect()
        for sample in of_all.samples:
            labels = dict(sample.labels)
            project = labels.pop("project")
            if self.visible is None or project in self.visible:
                values.setdefault((sample.name, tuple(labels.items())), []).append(sample.value)
        metric = Metric(_NAME, _MEANING, "histogram")
        for (name, pairs), of_each in values.items():
            metric.add_sample(name, dict(pairs), min(of_each) if name.endswith("_created") else sum(of_each))
        return [metric]
