"""The sections that a clinical paper needs: each origin and the next one, and whether the risks can be trusted."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from doubleloop.inference.independence import has_large_origins
from doubleloop.reports.document import Block, Details, Section, note
from doubleloop.reports.typeset import span, with_interval
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import origins, risks

CALIBRATION = {"intercept": "Intercept", "slope": "Slope", "observed_expected": "Observed / expected"}
_RATES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
_MOST_IN_A_FOREST = 30
_POOLED = (
    "The pooled score weighs each origin by how sure its own score is, and takes the fitted models as given. So it "
    "differs from the mean over the splits, and its interval is often narrower. The prediction interval is for one new "
    "origin. I\u00b2 is the share of the variation between the origins that chance does not explain."
)
_CALIBRATED = (
    "Right risks have the intercept 0, the slope 1 and the ratio 1. An intercept above 0 means that the risks are too "
    "low, and a slope under 1 that they are too extreme. The figures of this section are of all test predictions "
    "together, so a row that more splits test weighs more. Their intervals take the fitted models as given, "
    "and with few origins hold for those alone."
)


def figures(row: Mapping[str, Any], names: Mapping[str, str]) -> list[str]:
    """These figures of the row, each with its interval."""
    return [with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in names]


def by_origin(draft: Draft) -> Section:
    """The meta-analysis and forest plot where origins are like clinics, and otherwise the plot of their scores."""
    view = draft.view
    clinics = {entry.name: entry.origin_count or 0 for entry in view.entries if has_large_origins(entry.problem)}
    table = partial(origins.heterogeneity, view.narrowed_to_one_metric(), None)
    rows = [row for row in draft.rows("Meta-analysis", table) if row["dataset"] in clinics] if clinics else []
    if not any(row["estimate"] is not None for row in rows):
        return Section("Each origin", draft.picture("origins", "Scores by origin"))
    header = ["Dataset", "Method", "Metric", "Origins", "Pooled (95% interval)", "At a new origin", "I\u00b2"]
    cells = [
        [
            *(str(row[name]) for name in ("dataset", "method", "metric", "groups")),
            with_interval(row["estimate"], row["ci_low"], row["ci_high"]),
            span(row["prediction_low"], row["prediction_high"]),
            "n/a" if row["i2"] is None else f"{row['i2']:.0%}",
        ]
        for row in rows
    ]
    blocks = [*draft.grid("Random-effects meta-analysis", header, cells, 3), note(_POOLED)]
    blocks += draft.reasons(rows, "method")
    kind = "forest" if max(clinics.values()) <= _MOST_IN_A_FOREST else "origins"
    return Section("Each origin, and a new one", blocks + draft.picture(kind, "Scores by origin"))


def predicted_risks(draft: Draft) -> Section:
    """Calibration, decision curves, and the rates at the reader's threshold."""
    has_classes = any(entry.task.has_classes for entry in draft.view.entries)
    if not has_classes or not (plot := draft.picture("calibration", "Calibration plot")):
        return Section("Predicted risks", [])
    rows = draft.rows("Calibration", partial(risks.calibration_table, draft.view, None, None))
    whole, grouped = ([row for row in rows if bool(row["column"]) == wanted] for wanted in (False, True))
    cells = [[row["dataset"], row["method"], row["positive"], *figures(row, CALIBRATION)] for row in whole]
    header = ["Dataset", "Method", "Risk of", *CALIBRATION.values()]
    blocks = draft.grid("Calibration, with 95% intervals", header, cells, 3)
    blocks += [note(_CALIBRATED), *draft.reasons(whole, "method"), *plot]
    if grouped:
        cells = [[row["dataset"], row["method"], row["group"], *figures(row, CALIBRATION)] for row in grouped]
        table = draft.grid("Calibration by origin", ["Dataset", "Method", "Origin", *CALIBRATION.values()], cells, 3)
        reasons = draft.reasons(grouped, "method", "group")
        table += [Details("Why some figures are missing or doubtful", reasons)] * bool(reasons)
        blocks += table if len(grouped) <= _MOST_IN_A_FOREST else [Details("Calibration by origin", table)]
    return Section("Predicted risks", blocks + draft.picture("decision-curve", "Decision curves") + _rates(draft))


def _rates(draft: Draft) -> list[Block]:
    title = "Sensitivity, specificity, PPV and NPV"
    if draft.threshold is None:
        draft.lacks(title, "They need the risk at which you would act. Give it as the option threshold, such as 0.3.")
        return []
    rows = draft.rows(title, partial(risks.operating_point, draft.view, draft.threshold, None))
    cells = [[row["dataset"], row["method"], *figures(row, _RATES)] for row in rows]
    caption = f"Where a risk of {draft.threshold:g} or more counts as positive, with 95% intervals"
    return draft.grid(caption, ["Dataset", "Method", *_RATES.values()], cells, 2) + draft.reasons(rows, "method")
