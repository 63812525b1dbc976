"""The report's section on the test scores."""

from doubleloop.rendering.document import Block, note
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.scores.boxplot import BOXPLOT
from doubleloop.results.scores.summary import SUMMARY, SummaryRow, for_paper

_MEANS = "Each split counts equally in a mean, and the intervals are for new data. A dummy only guesses."


def _has_a_gap(row: SummaryRow) -> bool:
    return row["low"] is None or row["splits"] < row["planned_splits"]


def _test_scores(draft: Draft) -> list[Block]:
    rows = draft.main_metric_first(draft.rows(SUMMARY))
    table = for_paper(rows, complete=draft.view.complete)
    return [
        *draft.grid(SUMMARY.title, table.header, table.rows, table.labels, "scores"),
        *map(note, table.notes),
        note(_MEANS),
        *draft.folded_reasons([row for row in rows if _has_a_gap(row)], "method", "metric"),
        *draft.picture(BOXPLOT),
    ]


TEST_SCORES = Section(id="scores", title="Test scores", build=_test_scores)
