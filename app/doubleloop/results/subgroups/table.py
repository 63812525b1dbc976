"""Each method's figures in each subgroup, with the gap to a reference group."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import override

from doubleloop.errors import Invalid, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Cuts, Subgrouping
from doubleloop.inference.gaps import gap_between
from doubleloop.inference.row_estimates import RowEstimate
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import ResultTable
from doubleloop.results.grouping import check_hides_outcomes, pools_by_group
from doubleloop.results.origins.group_scores import why_no_intervals
from doubleloop.results.risks.operating_point import ThresholdOptions
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.shown_classes import shown_classes
from doubleloop.results.subgroups.dividing import Subgroups, divided
from doubleloop.results.subgroups.figures import figures_of, why_small
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import ColumnName

_CUTS: TypeAdapter[list[float]] = TypeAdapter(Cuts, config={"allow_inf_nan": False})


class SubgroupRow(OfMethod):
    """One figure of the test predictions in one group. `group` is None for the rows that lack the column's value."""

    column: str
    group: str | None
    # The group's rows that were tested.
    rows: int
    # The name of the figure: a score, a measure of calibration, or a rate.
    metric: str
    # That figure in the group.
    value: float | None
    ci_low: float | None
    ci_high: float | None
    # The group that it is compared with.
    reference: str | None
    # The value less that of the reference. The reference itself has 0, without an interval.
    gap: float | None
    gap_low: float | None
    gap_high: float | None
    # The rows with the class that is judged, or with an event.
    cases: int | None
    # Whether the group is too small to say much.
    small: bool
    reason: str | None


class SubgroupOptions(ThresholdOptions):
    """The options of the subgroups."""

    by: ColumnName | None = Field(None, title="Group by", description="The column to group by.")
    cuts: str | None = Field(
        None, max_length=500, title="Cut points", description="For a number, as in `50,65`. Each begins a group."
    )
    reference: ColumnName | None = Field(
        None, title="Compare with", description="The group that gaps are taken from. Default: the largest."
    )

    @override
    def check(self, view: View) -> None:
        super().check(view)
        self.subgroups(view)

    @override
    def without_effect(self, view: View) -> list[str]:
        return ["threshold"] if self.threshold is not None and not self.codes(view) else []

    def codes(self, view: View) -> dict[Entry, int]:
        """The class whose risks are judged, for each dataset that has one."""
        if self.label is None:
            return {entry: entry.problem.shown_risk for entry in view.entries if entry.problem.shown_risk is not None}
        return {entry: codes[0] for entry, codes in shown_classes(view, self.label).codes.items()}

    def subgroups(self, view: View) -> dict[Entry, list[Subgroups]]:
        """Each dataset's subgroups: those that are asked for, or else the experiment's own. Raises Invalid."""
        if self.by is None:
            if self.cuts or self.reference or not view.source.subgroups:
                raise Invalid.at("by", "Name the column to divide the rows by, as in ?by=sex or ?by=age&cuts=50,65.")
            return {entry: list(_stored_subgroups(view, entry)) for entry in view.entries}
        wanted = Subgrouping(by=self.by, cuts=self._cut_points(), reference=self.reference)
        having = [entry for entry in view.entries if self.by in entry.table.by_name]
        if not having:
            raise Invalid.at("by", unknown("column", self.by, view.entries[0].table.by_name))
        return {entry: [_subgroups_of(view, entry, wanted)] for entry in having}

    def _cut_points(self) -> list[float] | None:
        try:
            return None if self.cuts is None else _CUTS.validate_python(self.cuts.split(","))
        except ValidationError:
            raise Invalid.at("cuts", "Give up to 20 rising numbers with commas between them, as in 50,65.") from None


def _stored_subgroups(view: View, entry: Entry) -> Iterator[Subgroups]:
    for wanted in view.source.subgroups:
        # They were checked on the experiment's tables. A cohort may lack the column, or the reference group.
        with suppress(Invalid):
            if wanted.by in entry.table.by_name:
                yield _subgroups_of(view, entry, wanted)


def _subgroups_of(view: View, entry: Entry, wanted: Subgrouping) -> Subgroups:
    subgroups = divided(entry.table, entry.problem, wanted)
    check_hides_outcomes(view, entry, subgroups)
    return subgroups


def subgroup_rows(view: View, options: SubgroupOptions) -> Rows:
    """The table of subgroups."""
    by_entry = options.subgroups(view)
    codes = options.codes(view)

    def keyed(after: Key) -> Iterator[tuple[Key, Any]]:
        for track in view.tracks(after):
            for number, subgroups in enumerate(by_entry.get(track.entry, ())):
                rows = _rows(view, track, subgroups, codes.get(track.entry), options.threshold)
                yield from (((*track.key, number, index), row) for index, row in enumerate(rows))

    return Rows(SubgroupRow, keyed)


def _rows(
    view: View, track: TrackView, subgroups: Subgroups, code: int | None, threshold: float | None
) -> Iterator[SubgroupRow]:
    pools = dict(pools_by_group(view.pool(track), subgroups.groups))
    if not pools:
        return
    reference = subgroups.reference
    if reference is None:
        reference = max(pools, key=lambda group: (subgroups.name_of(group) is not None, len(pools[group].rows)))
    withheld = why_no_intervals(track.entry, subgroups)
    figures = {group: figures_of(view, track, pool, code, threshold) for group, pool in pools.items()}
    for group, pool in pools.items():
        tested = pool.problem.subset(pool.rows)
        smallness = why_small(pool)
        for metric, figure in figures[group].items():
            estimate = RowEstimate(figure.value) if withheld else figure
            gap = gap_between(estimate, figures.get(reference, {}).get(metric, RowEstimate(None)))
            if group == reference:
                gap = RowEstimate(gap.value)
            yield {
                **track.names,
                "column": subgroups.column,
                "group": subgroups.name_of(group),
                "rows": len(pool.rows),
                "metric": metric,
                "value": estimate.value,
                "ci_low": estimate.low,
                "ci_high": estimate.high,
                "reference": subgroups.name_of(reference),
                "gap": gap.value,
                "gap_low": gap.low,
                "gap_high": gap.high,
                "cases": int(tested.cases(code).sum()) if code is not None and tested.classes else tested.event_count,
                "small": smallness is not None,
                "reason": sentences(smallness, figure.reason, withheld),
            }


SUBGROUPS = ResultTable(
    id="subgroups",
    title="Subgroups",
    description="Discrimination, calibration and the rates at a threshold in each subgroup, with their gaps.",
    row_types=(SubgroupRow,),
    options=SubgroupOptions,
    heeds=("method", "split", "metric"),
    suits_cohorts=True,
    build=subgroup_rows,
)
