"""The one registry of results. The routes, the dashboard, the bundle and the report all loop over it.

To add a table, a plot or a section, write it in the folder of its subject, and list it here.
"""

from contextlib import suppress
from typing import Any

from doubleloop.errors import Conflict, Invalid
from doubleloop.results.analyses.section import OF_ANALYSES
from doubleloop.results.answer.section import THE_ANSWER
from doubleloop.results.answer.table import ANSWER
from doubleloop.results.base import Plot, ResultTable, Section
from doubleloop.results.comparison.critical_difference import CRITICAL_DIFFERENCE
from doubleloop.results.comparison.differences import DIFFERENCES
from doubleloop.results.comparison.gain import GAIN, GAINED
from doubleloop.results.comparison.pairs import COMPARISON
from doubleloop.results.comparison.ranks import RANK_TESTS, RANKS
from doubleloop.results.comparison.section import COMPARED
from doubleloop.results.data.characteristics import CHARACTERISTICS
from doubleloop.results.data.classes import CLASSES
from doubleloop.results.data.flow import FLOW
from doubleloop.results.data.sample_size import SAMPLE_SIZE
from doubleloop.results.data.section import DATA
from doubleloop.results.data.splits import SPLITS
from doubleloop.results.data.splits_plot import SPLITS_PLOT
from doubleloop.results.features.confounds import CONFOUNDS
from doubleloop.results.features.plot import FEATURES_PLOT
from doubleloop.results.features.section import CONFOUNDING, USED_FEATURES
from doubleloop.results.features.stability import STABILITY
from doubleloop.results.features.table import FEATURES
from doubleloop.results.origins.dots import ORIGINS
from doubleloop.results.origins.forest import FOREST
from doubleloop.results.origins.group_scores import GROUP_SCORES
from doubleloop.results.origins.heterogeneity import HETEROGENEITY
from doubleloop.results.origins.section import EACH_ORIGIN, NEW_ORIGIN
from doubleloop.results.predictions.confusion import CONFUSION
from doubleloop.results.predictions.confusion_plot import CONFUSION_PLOT
from doubleloop.results.predictions.curves import PRECISION_RECALL, ROC
from doubleloop.results.predictions.kaplan_meier import KAPLAN_MEIER
from doubleloop.results.predictions.section import PREDICTION_PLOTS
from doubleloop.results.predictions.table import PREDICTIONS
from doubleloop.results.risks.calibration import CALIBRATION
from doubleloop.results.risks.net_benefit import DECISION_CURVE
from doubleloop.results.risks.operating_point import OPERATING_POINT
from doubleloop.results.risks.plots import CALIBRATION_PLOT, DECISION_CURVE_PLOT
from doubleloop.results.risks.section import PREDICTED_RISKS
from doubleloop.results.rows import Rows
from doubleloop.results.scores.boxplot import BOXPLOT
from doubleloop.results.scores.by_split import SCORES
from doubleloop.results.scores.section import TEST_SCORES
from doubleloop.results.scores.summary import SUMMARY
from doubleloop.results.study.methods import METHODS
from doubleloop.results.study.remarks import NOT_SHOWN
from doubleloop.results.study.validation import EXTERNAL_VALIDATION
from doubleloop.results.subgroups.plot import SUBGROUPS_PLOT
from doubleloop.results.subgroups.section import FOR_WHOM
from doubleloop.results.subgroups.table import SUBGROUPS
from doubleloop.results.tuning.choices import BEST_PARAMS
from doubleloop.results.tuning.diagnosis import DIAGNOSIS
from doubleloop.results.tuning.failures import FAILURES
from doubleloop.results.tuning.inner_scores import CV_SCORES
from doubleloop.results.tuning.plot import TUNING_PLOT
from doubleloop.results.tuning.section import TUNING
from doubleloop.results.view import View

_TABLES: list[ResultTable[Any]] = [
    ANSWER,
    SUMMARY,
    SCORES,
    COMPARISON,
    GAIN,
    RANKS,
    RANK_TESTS,
    GROUP_SCORES,
    HETEROGENEITY,
    CONFUSION,
    CALIBRATION,
    DECISION_CURVE,
    OPERATING_POINT,
    SUBGROUPS,
    FEATURES,
    STABILITY,
    CONFOUNDS,
    BEST_PARAMS,
    CV_SCORES,
    DIAGNOSIS,
    PREDICTIONS,
    SPLITS,
    FAILURES,
    FLOW,
    CLASSES,
    CHARACTERISTICS,
    SAMPLE_SIZE,
]
_PLOTS: list[Plot[Any]] = [
    BOXPLOT,
    DIFFERENCES,
    CRITICAL_DIFFERENCE,
    TUNING_PLOT,
    CONFUSION_PLOT,
    ROC,
    PRECISION_RECALL,
    CALIBRATION_PLOT,
    DECISION_CURVE_PLOT,
    SUBGROUPS_PLOT,
    KAPLAN_MEIER,
    ORIGINS,
    FOREST,
    FEATURES_PLOT,
    SPLITS_PLOT,
]
# In the order of the supplement.
SECTIONS: list[Section] = [
    THE_ANSWER,
    DATA,
    METHODS,
    TEST_SCORES,
    GAINED,
    COMPARED,
    NEW_ORIGIN,
    EACH_ORIGIN,
    PREDICTION_PLOTS,
    PREDICTED_RISKS,
    FOR_WHOM,
    EXTERNAL_VALIDATION,
    USED_FEATURES,
    CONFOUNDING,
    *OF_ANALYSES,
    TUNING,
    NOT_SHOWN,
]

TABLES = {table.id: table for table in _TABLES}
PLOTS = {plot.id: plot for plot in _PLOTS}


def tables_of(view: View) -> dict[str, Rows]:
    """Every table that applies to the view, with its usual options, by its id."""
    tables = {}
    for table in TABLES.values():
        if table.suits(view):
            with suppress(Invalid, Conflict):
                tables[table.id] = table.rows(view)
    return tables


def plots_of(view: View) -> list[Plot[Any]]:
    """The plots that may apply to the view, as far as is known without reading its cells."""
    return [plot for plot in PLOTS.values() if plot.suits(view)]
