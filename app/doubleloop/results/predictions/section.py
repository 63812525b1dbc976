"""The report's section with the plots of the test predictions."""

from typing import Any

from doubleloop.rendering.document import Block
from doubleloop.results.base import Plot, Section
from doubleloop.results.draft import Draft
from doubleloop.results.predictions.confusion_plot import CONFUSION_PLOT
from doubleloop.results.predictions.curves import PRECISION_RECALL, ROC
from doubleloop.results.predictions.kaplan_meier import KAPLAN_MEIER


def _predictions(draft: Draft) -> list[Block]:
    plots: list[Plot[Any]] = [ROC, PRECISION_RECALL, CONFUSION_PLOT, KAPLAN_MEIER]
    return [block for plot in plots if not plot.why_not(draft.view) for block in draft.picture(plot)]


PREDICTION_PLOTS = Section(id="predictions", title="Predictions", build=_predictions)
