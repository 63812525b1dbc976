"""The report's section on whether the predicted risks can be trusted."""

from collections.abc import Sequence

from doubleloop.inference.rates import RATE_TITLES
from doubleloop.rendering.document import Block, Details, note
from doubleloop.rendering.typeset import MISSING, figure, with_intervals
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.plain_names import by_the_horizon
from doubleloop.results.risks.calibration import CALIBRATION, FIGURES, CalibrationRow
from doubleloop.results.risks.operating_point import OPERATING_POINT, has_own_threshold
from doubleloop.results.risks.plots import CALIBRATION_PLOT, DECISION_CURVE_PLOT

_CALIBRATED = (
    "Right risks have the intercept 0, the slope 1 and the ratio 1. An intercept above 0 means that the risks are too "
    "low, and a slope under 1 that they are too extreme. The figures of this section are of all test predictions "
    "together, so a row that more splits test weighs more. Their intervals take the fitted models as given, "
    "and with few origins hold for those alone."
)
_WITHIN = " The slope is that within the origins, so their differing prevalence does not bend it."
_MOST_UNFOLDED = 30


def _predicted_risks(draft: Draft) -> list[Block]:
    if reason := CALIBRATION_PLOT.why_not(draft.view):
        if any(entry.problem.times is not None for entry in draft.view.entries):
            draft.omit(PREDICTED_RISKS.title, reason)
        return []
    plot = draft.picture(CALIBRATION_PLOT)
    if not plot:
        return []
    rows = draft.rows(CALIBRATION)
    overall = [row for row in rows if not row["column"]]
    header = ["Dataset", "Method", "Risk of", *FIGURES.values(), "Brier score (null model)"]
    timed = [each for each in draft.view.entries if each.problem.horizon]
    events = {each.name: by_the_horizon(draft.view.words, each.spec, each.problem) for each in timed}
    cells = []
    for row in overall:
        outcome = f"the event {events[row['dataset']]}" if row["dataset"] in events else row["positive"]
        brier = MISSING if row["brier"] is None else f"{figure(row['brier'])} ({figure(row['null_brier'])})"
        cells.append([row["dataset"], row["method"], outcome, *_figures(row), brier])
    return [
        *draft.grid("Calibration, with 95% intervals", header, cells, 3),
        note(_CALIBRATED + (_WITHIN if any(row["slope_within"] is not None for row in overall) else "")),
        *draft.reasons(overall, "method"),
        *plot,
        *_by_origin(draft, [row for row in rows if row["column"]]),
        *draft.picture(DECISION_CURVE_PLOT),
        *_rates(draft),
    ]


def _figures(row: CalibrationRow) -> list[str]:
    slope = "slope" if row["slope_within"] is None else "slope_within"
    return with_intervals(row, ["intercept", slope, "observed_expected"])


def _by_origin(draft: Draft, rows: Sequence[CalibrationRow]) -> list[Block]:
    title = "Calibration by origin"
    cells = [[row["dataset"], row["method"], row["group"] or "", *with_intervals(row, FIGURES)] for row in rows]
    blocks = draft.grid(title, ["Dataset", "Method", "Origin", *FIGURES.values()], cells, 3)
    blocks += draft.folded_reasons(rows, "method", "group")
    return blocks if len(rows) <= _MOST_UNFOLDED else [Details(title, blocks)]


def _rates(draft: Draft) -> list[Block]:
    if draft.threshold is None and not any(map(has_own_threshold, draft.view.tracks())):
        remedy = "They need a threshold: the risk at which you would act, such as 0.3."
        draft.omit(OPERATING_POINT.title, remedy)
        return []
    rows = draft.rows(OPERATING_POINT, threshold=draft.threshold)
    cells = [[row["dataset"], row["method"], *with_intervals(row, RATE_TITLES)] for row in rows]
    caption = "At each fit's own threshold, with 95% intervals"
    if draft.threshold is not None:
        caption = f"Where a risk of {draft.threshold:g} or more counts as positive, with 95% intervals"
    return draft.grid(caption, ["Dataset", "Method", *RATE_TITLES.values()], cells, 2) + draft.reasons(rows, "method")


PREDICTED_RISKS = Section(id="risks", title="Predicted risks", build=_predicted_risks)
