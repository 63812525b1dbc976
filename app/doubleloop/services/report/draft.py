"""What the sections of one report share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from doubleloop.errors import Invalid
from doubleloop.reports.document import Block, Grid, Picture, Section, Text, note
from doubleloop.reports.plots.figures import Look
from doubleloop.services.experiments.status import ExperimentInfo
from doubleloop.services.results import plots
from doubleloop.services.results.options import Subject
from doubleloop.services.results.table import ResultTable
from doubleloop.services.results.view import View


@dataclass
class Draft:
    """An experiment's results, and the reason for each thing that its report has had to leave out so far."""

    view: View
    info: ExperimentInfo
    # The risk from which a row counts as positive, if the reader gave one.
    threshold: float | None = None
    # Of each table.
    most_rows: int | None = None
    _absent: list[Text] = field(default_factory=list)

    def picture(self, kind: str, title: str) -> list[Block]:
        """The plot, or nothing if it does not apply."""
        try:
            found = plots.drawing(self.view, kind, Subject())
        except Invalid as error:
            self.lacks(title, str(error))
            return []
        svg = partial(plots.image, self.view, found, "svg", Look())
        return [Picture(title, f"/v1/experiments/{self.view.id}/plots/{kind}", svg, found.left_out)]

    def rows(self, title: str, table: Callable[[], ResultTable]) -> list[Any]:
        """The table's rows, or none if it does not apply."""
        try:
            return table().rows(self.most_rows)
        except Invalid as error:
            self.lacks(title, str(error))
            return []

    def grid(
        self, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int, style: str = ""
    ) -> list[Block]:
        """A table whose first column names the dataset. That column is dropped where there is only one."""
        skipped = len(self.view.entries) == 1 and not style
        grid = Grid(caption, header[skipped:], [row[skipped:] for row in rows], labels - skipped, style)
        cut = [note(f"These are the first {len(rows)}. The downloads have all.")] * (len(rows) == self.most_rows)
        return [grid, *cut] if rows else []

    def subject(self, row: Any, *fields: str) -> str:
        """What a remark is about: these fields of the row, after its dataset if there are several."""
        named = ["dataset"] * (len(self.view.entries) > 1) + list(fields)
        return ", ".join(row[name] for name in named if row[name] is not None)

    def reasons(self, rows: Sequence[Any], *fields: str) -> list[Block]:
        """A note for each distinct `reason` among the rows, with those that it is about."""
        subjects: dict[str, list[str]] = {}
        for row in (row for row in rows if row["reason"]):
            subjects.setdefault(row["reason"], []).append(self.subject(row, *fields))
        return [note(why, None if len(own) == len(rows) else "; ".join(own)) for why, own in subjects.items()]

    def lacks(self, title: str, reason: str) -> None:
        """Record why something is not shown."""
        self._absent.append(note(reason, title))

    def not_shown(self) -> Section:
        """What the sections made so far have left out, and why."""
        return Section("Not shown", list(dict.fromkeys(self._absent)))
