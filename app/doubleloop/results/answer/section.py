"""The section that a report opens with: the one answer, after whatever should make a reader doubt it."""

from doubleloop.rendering.document import Block, Text
from doubleloop.rendering.typeset import INCOMPLETE
from doubleloop.results.answer.table import ANSWER
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft


def _verdict(draft: Draft) -> list[Block]:
    run = draft.view.study.run()
    alerts = list(run.alerts) if draft.view.complete else [INCOMPLETE, *run.alerts]
    blocks: list[Block] = [Text(alert, tone="error") for alert in alerts]
    for row in ANSWER.rows(draft.view).as_list():
        blocks.append(
            Text(row["verdict"], row["dataset"] or "Across datasets", "verdict won" if row["winner"] else "verdict")
        )
    return blocks + [Text(warning.message, tone="error") for warning in run.warnings if warning.code == "poor_choice"]


VERDICT = Section(id="answer", title="Verdict", build=_verdict, on_page="top")
