"""Divide test predictions into the panels of a curve: one for each dataset and class, or for each group of those."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.inference.pooling import Pool
from doubleloop.results.drawing import MOST_PANELS, check_count, datasets_left_out
from doubleloop.results.grouping import Grouping, groupings, pools_by_group
from doubleloop.results.options import ClassAndGroupOptions
from doubleloop.results.plain_names import by_the_horizon
from doubleloop.results.shown_classes import ShownClasses, shown_classes, shown_risks
from doubleloop.results.view import View
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class ClassPanel:
    """Each method's predictions for one panel, and the class that it sets against the rest."""

    title: str
    pools: dict[str, Pool]
    code: int
    planned_splits: int


def class_panels(
    view: View, options: ClassAndGroupOptions, *, of_risks: bool = False
) -> tuple[list[ClassPanel], list[str]]:
    """The panels, and the notes on the datasets that have none. Raises Invalid if there are too many, or none."""
    shown = (shown_risks if of_risks else shown_classes)(view, options.label)
    panels = list(islice(_panels(view, shown, options.by), MOST_PANELS + 1))
    if options.by is None:
        check_count(len(panels), MOST_PANELS, "datasets with classes")
        return panels, shown.left_out
    check_count(len(panels), MOST_PANELS, "groups with test predictions")
    having = {entry.name for entry in view.entries if options.by in entry.table.by_name}
    return panels, shown.left_out + datasets_left_out(view, having, f"the column {quoted(options.by)}")


def _panels(view: View, shown: ShownClasses, by: str | None) -> Iterator[ClassPanel]:
    grouped = {} if by is None else groupings(view, by)
    for entry, codes in shown.codes.items():
        pools = {track.spec.name: view.pool(track) for track in view.tracks() if track.entry is entry}
        for code in codes:
            horizon = entry.problem.horizon
            subject = (
                f"event {by_the_horizon(view.words, entry.spec, entry.problem)}"
                if horizon
                else f"class {entry.problem.classes[code]}"
            )
            whole = ClassPanel(f"{entry.name} ({subject})", pools, code, view.planned_splits(entry))
            if by is None:
                yield whole
            elif entry in grouped:
                yield from _divided(whole, grouped[entry], entry.problem)


def _divided(whole: ClassPanel, grouping: Grouping, problem: Problem) -> Iterator[ClassPanel]:
    by_method = {name: dict(pools_by_group(pool, grouping.groups)) for name, pool in whole.pools.items()}
    for group in sorted({group for groups in by_method.values() for group in groups}):
        pools = {name: groups.get(group, Pool(problem, [])) for name, groups in by_method.items()}
        title = f"{whole.title}, {grouping.column} = {grouping.name_of(group) or '(missing)'}"
        yield ClassPanel(title, pools, whole.code, max(len(pool.parts) for pool in pools.values()))


def refuse_if_nothing_to_draw(curves_or_reasons: Sequence[object]) -> None:
    """Raises Invalid if every method has a reason, which is text, in the place of its curve."""
    reasons = [each for each in curves_or_reasons if isinstance(each, str)]
    if len(reasons) < len(curves_or_reasons):
        return
    remedy = " For probabilities, add calibration to a method." if "no probabilities" in reasons else ""
    raise Invalid.at("kind", f"No method has a curve: {listed(sorted(set(reasons)))}.{remedy}")
