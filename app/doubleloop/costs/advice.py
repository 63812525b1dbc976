"""Warnings of a job that will take long, or of fits that will need too much memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from doubleloop.costs.catalogue import formula_of
from doubleloop.costs.cost import Cost
from doubleloop.errors import duration, quoted
from doubleloop.spec.base import Notice
from doubleloop.stages.track import Track

LONG_SECONDS = 600
# They are of no use once the job has ended.
FORECASTS = ("long_run", "memory_limit", "over_budget")


@dataclass(frozen=True)
class CostedTrack:
    """One method on the dataset of this name, with its cost."""

    dataset: str
    track: Track
    cost: Cost


def long_run(tracks: Sequence[CostedTrack], seconds: float, fewer: str, *, are_all: bool) -> Iterator[Notice]:
    """A warning if these tracks take long. `fewer` says how to ask for less of this kind of job, after "or"."""
    if seconds <= LONG_SECONDS:
        return
    by_method: dict[str, float] = {}
    for each in tracks:
        by_method[each.track.method.name] = by_method.get(each.track.method.name, 0) + each.cost.seconds
    name = max(by_method, key=lambda name: by_method[name])
    track = next(each.track for each in tracks if each.track.method.name == name)
    share = by_method[name] / sum(by_method.values())
    if not are_all:
        subject = (
            f"The methods of known cost will take about {duration(seconds)}, and {quoted(name)} {share:.0%} of that."
        )
    elif len(by_method) == 1:
        subject = f"The method {quoted(name)} will take about {duration(seconds)}."
    else:
        subject = f"This will take about {duration(seconds)}, and the method {quoted(name)} {share:.0%} of that."
    cheaper = _cheaper(track)
    remedy = f"For a quicker one, use {cheaper}. Or {fewer}." if cheaper else f"To wait less, {fewer}."
    yield Notice(code="long_run", message=f"{subject} {remedy}")


def memory_limit(tracks: Sequence[CostedTrack], limit_bytes: int) -> Iterator[Notice]:
    """A warning for each method whose fits will pass the limit, about the dataset where they need most."""
    over = sorted((each for each in tracks if each.cost.memory > limit_bytes), key=lambda each: each.cost.memory)
    for name, each in {each.track.method.name: each for each in over}.items():
        message = (
            f"A fit of the method {quoted(name)} on dataset {quoted(each.dataset)} needs about "
            f"{float(f'{each.cost.memory / 2**20:.2g}'):,.0f} MB, and fails past the memory limit of "
            f"{limit_bytes >> 20:,} MB. Use {_cheaper(each.track) or 'fewer columns'}; or exclude columns of many "
            "categories, or raise DOUBLELOOP_FIT_MEMORY_MB."
        )
        yield Notice(code="memory_limit", message=message)


def _cheaper(track: Track) -> str | None:
    """The advice of the first of its steps that has any, as such a step outweighs the estimator; or else of that."""
    names = [*(item.step for item in track.method.preprocess), track.method.estimator]
    formulas = (formula_of(name, track.task.variant) for name in names)
    return next((formula.cheaper for formula in formulas if formula and formula.cheaper), None)
