"""Each method's net benefit at every threshold, beside that of treating all."""

from collections.abc import Iterator

import numpy as np

from doubleloop.inference.calibration import risks_of, why_no_risks
from doubleloop.inference.risks import THRESHOLDS
from doubleloop.results.base import ResultTable
from doubleloop.results.options import ClassOptions
from doubleloop.results.risks.judged import judged_risks
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.shown_classes import shown_risks, why_no_risks_here
from doubleloop.results.view import View


class DecisionRow(OfMethod):
    """The net benefit of treating where one method's risk reaches a threshold, and that of treating all."""

    # The risk from which one would treat.
    threshold: float
    # The share of true positives, less that of false ones weighted by the threshold's odds.
    net_benefit: float | None
    # The same if everybody is treated. Treating nobody has 0.
    treat_all: float | None
    # The class, or the event, that the risks are of.
    positive: str
    reason: str | None


def _decision_curve(view: View, options: ClassOptions) -> Rows:
    shown = shown_risks(view, options.label)

    def keyed(after: Key) -> Iterator[tuple[Key, DecisionRow]]:
        for track, pool, code in judged_risks(view, shown, after):
            risks = risks_of(pool, code)
            reason = risks.why_unknown if risks else why_no_risks(pool)
            benefits = [[None, None]] * len(THRESHOLDS)
            if risks and not reason:
                benefits = np.transpose(risks.net_benefit()).tolist()
            for index, (of_method, of_treating_all) in enumerate(benefits):
                row: DecisionRow = {
                    **track.names,
                    "threshold": float(THRESHOLDS[index]),
                    "net_benefit": of_method,
                    "treat_all": of_treating_all,
                    "positive": pool.problem.risk_names[code],
                    "reason": reason,
                }
                yield (*track.key, code, index), row

    return Rows(DecisionRow, keyed)


DECISION_CURVE = ResultTable(
    id="decision-curve",
    title="Net benefit by threshold",
    description="The net benefit of each method, and of treating all, at the thresholds from 0.01 to 0.99.",
    row_types=(DecisionRow,),
    options=ClassOptions,
    suits_cohorts=True,
    why_not=why_no_risks_here,
    build=_decision_curve,
)
