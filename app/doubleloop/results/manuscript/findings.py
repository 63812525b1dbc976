"""The paragraphs on one method's risks, clinics, subgroups and predictors, which both manuscripts share."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from doubleloop.experiment.entry import Entry
from doubleloop.inference.calibration import risks_of
from doubleloop.rendering.document import Grid, Picture
from doubleloop.rendering.typeset import capitalised, figure, in_a_paper, in_words, rounded
from doubleloop.results.base import Plot
from doubleloop.results.comparison.gain import gains_on
from doubleloop.results.draft import Draft
from doubleloop.results.drawing import Drawing
from doubleloop.results.features.selections import Selections
from doubleloop.results.features.stability import STABILITY
from doubleloop.results.features.table import feature_rows
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.participants import MOST_DESCRIBED
from doubleloop.results.origins.forest import FOREST
from doubleloop.results.origins.group_scores import GROUP_SCORES
from doubleloop.results.origins.heterogeneity import HETEROGENEITY
from doubleloop.results.risks.plots import RiskPanel, draw_calibration, draw_decision_curves
from doubleloop.results.scores.performance import has_clinics
from doubleloop.results.subgroups.figures import title_in_a_sentence
from doubleloop.results.subgroups.plot import SUBGROUPS_PLOT, group_name, main_figures
from doubleloop.results.subgroups.section import stored_subgroups, subgroups_grid
from doubleloop.results.subgroups.table import SubgroupRow
from doubleloop.results.surroundings import of_author
from doubleloop.results.view import TrackView, View, main_metric
from doubleloop.tasks.metrics.titles import metric_title

_MOST_PANELS = 4
_MOST_CLINICS_DRAWN = 30
_MOST_GAPS_TOLD = 4
_MOST_STABLE = 20


def only_track(view: View) -> TrackView:
    """The track of a view of one method on one dataset."""
    (track,) = view.tracks()
    return track


def cited_plot(paper: Paper, view: View, plot: Plot[Any], caption: str, covers: str = "", **options: Any) -> str:
    """The citation of a plot, such as " (Figure 2)"; or nothing, if it cannot be drawn."""
    is_minor = options.pop("is_minor", False)
    for picture in Draft(view).picture(plot, caption, **options):
        assert isinstance(picture, Picture)
        return f" ({paper.figure(picture, covers, is_minor=is_minor)})"
    return ""


def risk_figures(paper: Paper, views: Mapping[str, View], of_what: str) -> str | None:
    """The sentence that cites the calibration and decision curves, with a panel for each of these titled views."""
    panels = []
    for title, view in list(views.items())[:_MOST_PANELS]:
        pool = view.pool(only_track(view))
        code = pool.problem.shown_risk
        risks = None if code is None else risks_of(pool, code)
        if risks and not risks.why_unknown:
            panels.append(RiskPanel(title, {"model": risks}))
    if not panels:
        return None

    def cited(draw: Callable[..., None], caption: str) -> str:
        def draw_panels(figure: Figure) -> None:
            draw(figure, panels, columns=2 if len(panels) == _MOST_PANELS else len(panels))

        return paper.figure(
            Picture(caption, "", partial(Drawing(draw_panels).image, next(iter(views.values())))), "23a"
        )

    calibration = cited(draw_calibration, f"Calibration of {of_what}. The diagonal marks perfect calibration.")
    net_benefit = cited(draw_decision_curves, f"Net benefit of {of_what}, beside treating all and treating none.")
    return f"{calibration} shows the calibration, and {net_benefit} the net benefit."


def of_clinics(paper: Paper, view: View) -> str | None:
    """The sentences on how one method's score differs between the clinics."""
    entry = only_track(view).entry
    if not has_clinics(entry):
        return None
    view = view.filtered(metric=main_metric(entry))
    scores = [row["pooled"] for row in GROUP_SCORES.rows(view).as_list() if row["pooled"] is not None]
    if len(scores) < 2:
        return None
    metric = metric_title(main_metric(entry))
    cited = ""
    if len(scores) <= _MOST_CLINICS_DRAWN:
        cited = cited_plot(paper, view, FOREST, f"The {metric} at each origin, with 95% intervals.", "23b")
    text = f"Between origins, the {metric} ranged from {rounded(min(scores))} to {rounded(max(scores))}{cited}."
    (pooled,) = HETEROGENEITY.rows(view).as_list()
    if pooled["prediction_low"] is not None:
        ends = f"{rounded(pooled['prediction_low'])} to {rounded(pooled['prediction_high'])}"
        text += f" The 95% prediction interval for a single new origin was {ends}."
    return text


def subgroups_in_methods(paper: Paper, view: View) -> str | None:
    """The sentence on which subgroups were examined, and how."""
    entry = only_track(view).entry
    columns = [view.words.name(each.by) for each in view.source.subgroups if each.by in entry.table.by_name]
    if not columns:
        return None
    text = f"Performance was compared between subgroups by {in_words(list(dict.fromkeys(columns)))}."
    if entry.resampling.why_no_interval:
        return text
    return (
        f"{text} The interval of each difference was derived from those of the two groups{paper.cite('gaps')}, with no "
        "adjustment for their number."
    )


def of_subgroups(paper: Paper, view: View, threshold: float | None, where: str, *, is_minor: bool) -> str | None:
    """The sentences on the gaps between one method's subgroups. `where` says on which predictions."""
    rows = stored_subgroups(view, threshold)
    if not rows:
        return None
    caption = f"Performance in subgroups, {where}."
    table = paper.table(subgroups_grid(view, caption, rows), "14 23a", is_minor=is_minor)
    figure = cited_plot(paper, view, SUBGROUPS_PLOT, caption, threshold=threshold, is_minor=is_minor).strip(" ()")
    cited = f"{table}, {figure}" if figure else table
    metrics = main_figures(rows)
    gaps = [row for row in rows if row["metric"] in metrics and row["gap_low"] is not None]
    clear = [row for row in gaps if not (row["gap_low"] or 0) <= 0 <= (row["gap_high"] or 0)]
    if not gaps:
        return f"{capitalised(where)}, the differences between subgroups have no intervals ({cited})."
    text = f"{capitalised(where)}, {len(clear) or 'none'} of the {len(gaps)} differences between subgroups had a 95% "
    text += f"interval that excluded zero ({cited})."
    clear.sort(key=_sureness, reverse=True)
    # A model that misses the cases of one group matters most.
    clear.sort(key=lambda row: row["metric"] != "sensitivity")
    shown = clear[: 1 if is_minor else _MOST_GAPS_TOLD]
    told = [_of_gap(view, row) for row in shown]
    if len(shown) < len(clear):
        told.append(f"{table} has the others.")
    if any(row["small"] for row in rows):
        told.append("Some groups were small, so differences may have been missed.")
    return " ".join([text, *told])


def _sureness(row: SubgroupRow) -> float:
    return abs(row["gap"] or 0) / ((row["gap_high"] or 0) - (row["gap_low"] or 0) or 1)


def _of_gap(view: View, row: SubgroupRow) -> str:
    assert row["value"] is not None and row["gap"] is not None
    group, reference = (group_name(view, row["column"], each) for each in (row["group"], row["reference"]))
    figure = f"By {view.words.name(row['column'])}, the {title_in_a_sentence(row['metric'])}"
    return (
        f"{figure} was {rounded(row['value'])} for \u201c{group}\u201d and {rounded(row['value'] - row['gap'])} for "
        f"\u201c{reference}\u201d, a difference of {in_a_paper(row['gap'], row['gap_low'], row['gap_high'])}."
    )


def of_gains(view: View, entry: Entry) -> list[str]:
    """What each method gained over its kept columns alone, beginning with the one that the answer speaks of."""
    return [row["verdict"] for row in gains_on(view, entry, main_metric(entry)).values()]


def of_stable_predictors(paper: Paper, view: View) -> str | None:
    """The sentences on which of many predictors one method kept choosing, with their table."""
    selections = Selections(view, only_track(view))
    (stability,) = STABILITY.rows(view).as_list()
    if len(selections.columns) <= MOST_DESCRIBED or stability["stability"] is None:
        return None
    splits = stability["splits"]
    kept = selections.entry.problem.keep
    rows = [row for row in feature_rows(selections) if row["selected"] > 0.5 and row["feature"] not in kept]
    stable = list(dict.fromkeys(row["feature"] for row in rows))
    text = f"A fit kept on average {stability['mean_selected']:,.0f} of the {stability['features']:,} predictors"
    text += " that were open to selection. " if kept else ". "
    cited = f" ({paper.table(_stable_grid(view, rows, stable, splits))})" if stable else ""
    text += f"In all, {len(stable) or 'none'} {'was' if len(stable) == 1 else 'were'} kept in more than half of the "
    text += (
        f"{splits} splits{cited}. The stability index{paper.cite('stability')} was {rounded(stability['stability'])}"
    )
    if stability["by_chance"] is not None:
        text += f", where 1 means the same choice every time, and noise would give {rounded(stability['by_chance'])}"
    return f"{text}."


def _stable_grid(view: View, rows: Sequence[Any], stable: Sequence[str], splits: int) -> Grid:
    by_feature = {row["feature"]: row for row in rows}
    has_one_coefficient = len(rows) == len(stable) and rows[0]["scale"] is not None
    lines = []
    for name in stable[:_MOST_STABLE]:
        row = by_feature[name]
        line = [view.words.name(name), f"{round(row['selected'] * splits)} of {splits}"]
        if has_one_coefficient:
            line.append(f"{figure(row['coefficient_mean'], 1)} ({figure(row['coefficient_sd'], 1)})")
        lines.append(line)
    header = ["Predictor", "Splits that kept it"]
    notes = [f"These are the first {_MOST_STABLE} of {len(stable):,}."] if len(stable) > _MOST_STABLE else []
    if has_one_coefficient:
        header.append("Coefficient, mean (SD)")
        steps = [item.step for item in only_track(view).spec.preprocess]
        unit = "for one standard deviation" if "standardize" in steps else "on the scale that the model saw"
        notes.append(f"Coefficients are {unit}, and count as 0 in a split that left the predictor out.")
    return Grid("The predictors that most splits kept.", header, lines, notes=notes)


def of_analyses(paper: Paper, view: View) -> str | None:
    """The verdict of the first analysis of each kind on one method. The answer has its permutation test."""
    track = only_track(view)
    verdicts: dict[str, str | None] = {}
    for job in view.study.analyses():
        is_here = (job.dataset, job.method) == (track.entry.name, track.spec.name)
        if is_here and job.results and job.kind not in verdicts:
            verdict = job.results.for_paper(paper.cite)
            verdicts[job.kind] = verdict and " ".join([verdict, *of_author("analysis", job.added_by)])
    return " ".join(filter(None, verdicts.values())) or None
