"""What the sections of one report share while it is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from urllib.parse import urlencode

from doubleloop.errors import Invalid
from doubleloop.rendering.document import Block, Chapter, Details, Grid, Picture, Text, note
from doubleloop.results.base import Plot, ResultTable, Section
from doubleloop.results.view import View, main_metric


@dataclass
class Draft:
    """A view that is being written up, with the sections so far and the reason for each thing that they lack."""

    view: View
    # The risk from which a row counts as positive, if the reader gave one.
    threshold: float | None = None
    # The most rows to show of each table.
    most_rows: int | None = None
    chapters: list[Chapter] = field(default_factory=list)
    omissions: list[Text] = field(default_factory=list)

    def write(self, sections: Iterable[Section]) -> list[Chapter]:
        """These sections in order, less the empty ones."""
        for section in sections:
            chapter = section.written(self)
            if chapter.blocks:
                self.chapters.append(chapter)
        return self.chapters

    def picture(self, plot: Plot[Any], title: str | None = None, **options: Any) -> list[Block]:
        """The plot as a list of one block, or of none if it does not apply."""
        title = title or plot.title
        try:
            asked = plot.asked(self.view, options)
            drawing = plot.drawing(asked)
        except Invalid as error:
            self.omit(title, str(error))
            return []
        filters = self.view.filters
        given = {"dataset": filters.dataset, "method": filters.method, **options}
        query = urlencode({name: value for name, value in given.items() if value is not None})
        route = f"{self.view.source.route}/plots/{plot.id}"
        return [Picture(title, route, partial(drawing.image, asked.view), drawing.left_out, query)]

    def rows(self, table: ResultTable[Any], *, one_metric: bool = False, **options: Any) -> list[Any]:
        """The table's first rows, or none if it does not apply."""
        view = self.view.narrowed_to_one_metric() if one_metric else self.view
        try:
            return table.rows(view, **options).as_list(self.most_rows)
        except Invalid as error:
            self.omit(table.title, str(error))
            return []

    def main_metric_first(self, rows: Sequence[Any]) -> list[Any]:
        """The rows, beginning with those in the metric that the answer is given in."""
        main = {entry.name: main_metric(entry) for entry in self.view.entries}
        return sorted(rows, key=lambda row: row["metric"] != main[row["dataset"]])

    def grid(
        self, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], labels: int, style: str = ""
    ) -> list[Block]:
        """A table whose first column names the dataset. A plain one drops that column where there is one dataset."""
        if not rows:
            return []
        first = 1 if len(self.view.entries) == 1 and not style else 0
        blocks: list[Block] = [Grid(caption, header[first:], [row[first:] for row in rows], labels - first, style)]
        if len(rows) == self.most_rows:
            blocks.append(note(f"These are the first {len(rows)}. The downloads have all."))
        return blocks

    def subject(self, row: Any, *fields: str) -> str:
        """What a remark is about: these fields of the row, after its dataset if there are several."""
        if len(self.view.entries) > 1:
            fields = ("dataset", *fields)
        return ", ".join(row[name] for name in fields if row[name] is not None)

    def reasons(self, rows: Sequence[Any], *fields: str) -> list[Block]:
        """A note for each distinct `reason` among the rows, which names those that have it unless all do."""
        subjects_by_reason: dict[str, list[str]] = {}
        for row in rows:
            if row["reason"]:
                subjects_by_reason.setdefault(row["reason"], []).append(self.subject(row, *fields))
        return [
            note(reason, None if len(subjects) == len(rows) > 1 else "; ".join(subjects))
            for reason, subjects in subjects_by_reason.items()
        ]

    def folded_reasons(self, rows: Sequence[Any], *fields: str) -> list[Block]:
        """The rows' reasons, folded away under one heading."""
        reasons = self.reasons(rows, *fields)
        return [Details("Why some figures are missing or doubtful", reasons)] if reasons else []

    def omit(self, title: str, reason: str) -> None:
        """Record why something is not shown."""
        self.omissions.append(note(reason, title))
