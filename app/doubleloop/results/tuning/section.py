"""The report's section on whether each method's tuning was sound."""

from doubleloop.rendering.document import Block, Text
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.study.learner_words import with_parameter_titles
from doubleloop.results.tuning.diagnosis import DIAGNOSIS
from doubleloop.results.tuning.plot import TUNING_PLOT


def _tuning(draft: Draft) -> list[Block]:
    methods = {method.name: method for method in draft.view.methods}
    verdicts: list[Block] = []
    for row in draft.rows(DIAGNOSIS):
        verdict = (
            with_parameter_titles(methods[row["method"]], row["verdict"]) if draft.view.for_paper else row["verdict"]
        )
        verdicts.append(Text(verdict, draft.subject(row, "method")))
    return verdicts + draft.picture(TUNING_PLOT) if verdicts else []


TUNING = Section(id="tuning", title="Tuning", build=_tuning)
