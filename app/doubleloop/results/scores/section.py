"""The report's section on the test scores."""

from doubleloop.rendering.document import Block, note
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.scores.boxplot import BOXPLOT
from doubleloop.results.scores.summary import SUMMARY, for_paper

_MEANS = "Each split counts equally, so a mean can differ from the figure of all test predictions taken together."


def _test_scores(draft: Draft) -> list[Block]:
    rows = draft.rows(SUMMARY)
    table = for_paper(rows, complete=draft.view.complete)
    return [
        *draft.grid(SUMMARY.title, table.header, table.rows, table.labels, "scores"),
        *map(note, table.notes),
        note(_MEANS),
        *draft.folded_reasons(rows, "method", "metric"),
        *draft.picture(BOXPLOT),
    ]


TEST_SCORES = Section(id="scores", title="Test scores", build=_test_scores)
