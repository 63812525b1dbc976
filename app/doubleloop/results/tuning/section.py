"""The report's section on whether each method's tuning was sound."""

from doubleloop.rendering.document import Block, Text
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.tuning.diagnosis import DIAGNOSIS
from doubleloop.results.tuning.plot import TUNING_PLOT


def _tuning(draft: Draft) -> list[Block]:
    verdicts: list[Block] = [Text(row["verdict"], draft.subject(row, "method")) for row in draft.rows(DIAGNOSIS)]
    return verdicts + draft.picture(TUNING_PLOT) if verdicts else []


TUNING = Section(id="tuning", title="Tuning", build=_tuning)
