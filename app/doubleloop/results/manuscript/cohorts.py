"""One method's or model's performance side by side: in its validation, and in each further cohort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from doubleloop.inference.calibration import risks_of
from doubleloop.inference.pooling import Pool
from doubleloop.inference.rates import RATE_TITLES, rates
from doubleloop.inference.row_estimates import RowEstimate
from doubleloop.rendering.document import Grid
from doubleloop.rendering.typeset import MISSING, in_a_paper, in_two_decimals, in_words, rounded
from doubleloop.results.answer.tries import in_a_manuscript
from doubleloop.results.manuscript.findings import only_track
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.participants import follow_up_of, outcomes_in, size_of
from doubleloop.results.risks.calibration import CALIBRATION
from doubleloop.results.risks.operating_point import has_own_threshold
from doubleloop.results.scores.summary import SUMMARY
from doubleloop.results.study.statistics_text import by_interval_method
from doubleloop.results.subgroups.figures import OF_CALIBRATION, title_in_a_sentence, title_of
from doubleloop.results.surroundings import ExternalValidation, of_author
from doubleloop.results.view import View, main_metric

_AT_THE_HORIZON = {"observed_risk": "observed", "brier_at_horizon": "brier", "null_brier": "null_brier"}
# By the code of an evaluation's warning: what it means for the reader.
_DOUBTS = {
    "trained_on_rows": "Some of these rows were used to make the model, so this is no independent validation.",
    "trained_on_origins": "Some of these origins also gave rows to the model's development.",
    "seen_before": "Some of these rows had been analysed before, so this is no wholly independent validation.",
    "below_chance": "The ranking was clearly worse than chance, so the outcome may be coded the other way round.",
}


@dataclass(frozen=True)
class Setting:
    """One set of test predictions: the cross-validation's, or with a `validation`, a cohort's."""

    title: str
    view: View
    # The risk to act at, if the reader gave one.
    threshold: float | None
    validation: ExternalValidation | None = None

    @classmethod
    def of_cohort(cls, title: str, validation: ExternalValidation, threshold: float | None) -> "Setting":
        """The setting of an evaluation."""
        return cls(title, replace(validation.open_view(), for_paper=True), threshold, validation)

    @cached_property
    def pool(self) -> Pool:
        """Its predictions."""
        return self.view.pool(only_track(self.view))

    @property
    def is_cross_validated_update(self) -> bool:
        """Whether its rows are those that updated the model."""
        return bool(self.validation and self.validation.findings.folds)

    @cached_property
    def figures(self) -> dict[str, RowEstimate]:
        """Its scores, calibration and rates, by name."""
        figures = dict(self._scores())
        problem = self.pool.problem
        if problem.shown_risk is None or not self.pool.parts:
            return figures
        if risks_of(self.pool, problem.shown_risk):
            figures |= {name: _estimate(self._calibration, field) for name, field in OF_CALIBRATION.items()}
            if problem.horizon is not None:
                figures |= {name: RowEstimate(self._calibration[field]) for name, field in _AT_THE_HORIZON.items()}
        if self.has_slope_within:
            figures["calibration_slope"] = _estimate(self._calibration, "slope_within")
        if self.has_rates:
            withheld = only_track(self.view).entry.resampling.why_no_interval
            for name, rate in rates(self.pool, problem.shown_risk, self.threshold).items():
                figures.pop(name, None)
                figures[name] = RowEstimate(rate.value) if withheld else rate
        return figures

    @property
    def has_rates(self) -> bool:
        """Whether there is a threshold to give the rates at."""
        has_threshold = self.threshold is not None or has_own_threshold(only_track(self.view))
        return self.pool.problem.shown_risk is not None and has_threshold

    @property
    def has_slope_within(self) -> bool:
        """Whether its calibration slope is the one within clinics."""
        return self.pool.problem.is_binary and self._calibration.get("slope_within") is not None

    @cached_property
    def _calibration(self) -> Mapping[str, Any]:
        if self.validation and self.validation.findings.calibration:
            return self.validation.findings.calibration.model_dump()
        return next(iter(CALIBRATION.rows(self.view).as_list(1)), {})

    def _scores(self) -> Iterator[tuple[str, RowEstimate]]:
        if self.validation:
            for score in self.validation.findings.scores:
                yield score.metric, RowEstimate(score.value, None, score.ci_low, score.ci_high, score.ci_method)
            return
        for row in SUMMARY.rows(self.view).as_list():
            yield row["metric"], RowEstimate(row["value"], None, row["low"], row["high"])

    def of_calibration_by_origin(self) -> str | None:
        """The sentences on how the calibration differs between clinics, which the overall figures hide."""
        if not self.has_slope_within:
            return None
        of_clinics = [row for row in CALIBRATION.rows(self.view).as_list() if row["column"]]
        ranges = []
        for title, field in {"ratio": "observed_expected", "slope": "slope"}.items():
            if values := [row[field] for row in of_clinics if row[field] is not None]:
                ranges.append(f"the {title} from {rounded(min(values))} to {rounded(max(values))}")
        return f"That slope is the common one within origins. Single origins ranged in {' and in '.join(ranges)}."

    def told(self, *names: str) -> str | None:
        """A clause with those of these figures that it has, as in "the AUC was 0.81 (95% interval 0.74 to 0.87)"."""
        clauses: list[str] = []
        for name in names:
            figure = self.figures.get(name)
            if figure and figure.value is not None:
                title = title_in_a_sentence(name)
                ends = (figure.value, figure.low, figure.high)
                clauses.append(
                    f"the {title} {in_two_decimals(*ends)}" if clauses else f"the {title} was {in_a_paper(*ends)}"
                )
        return in_words(clauses) or None

    def told_in_brief(self) -> str | None:
        """The clause with its main score, its calibration in the large, and its two main rates."""
        rates = ("sensitivity", "specificity") if self.has_rates else ()
        metric = main_metric(only_track(self.view).entry)
        return self.told(*dict.fromkeys([metric, "observed_expected", *rates]))


def _estimate(row: Mapping[str, Any], field: str) -> RowEstimate:
    return RowEstimate(row[field], None, row[f"{field}_low"], row[f"{field}_high"])


def are_held_back(settings: Sequence[Setting]) -> bool:
    """Whether all these cohorts were locked away from the study's own table, and so are not quite external."""
    return all(each.validation and each.validation.held_back for each in settings)


def heading_of(settings: Sequence[Setting]) -> str:
    """What to call the validation on these cohorts."""
    return "Validation on held-back data" if are_held_back(settings) else "External validation"


def performance_grid(caption: str, settings: Sequence[Setting], notes: Sequence[str | None]) -> Grid:
    """A line for each figure, and a column for each setting."""
    tested = [setting.pool.problem.subset(setting.pool.rows) for setting in settings]
    unit = "Origins" if tested[0].aggregate else "Rows"
    rows = [[unit, *(f"{len(problem.y):,}" for problem in tested)]]
    if tested[0].is_binary:
        rows.append(["With the outcome", *(f"{problem.cases(problem.shown_class).sum():,}" for problem in tested)])
    elif tested[0].event_count is not None:
        rows.append(["Events", *(f"{problem.event_count:,}" for problem in tested)])
    for name in dict.fromkeys(name for setting in settings for name in setting.figures):
        figures = [setting.figures.get(name) for setting in settings]
        rows.append([title_of(name), *(_printed(name, figure) for figure in figures)])
    has_intervals = any(figure.low is not None for setting in settings for figure in setting.figures.values())
    all_notes = ["Brackets hold 95% intervals." if has_intervals else None, *notes]
    if any("calibration_slope" in setting.figures for setting in settings):
        all_notes.append("Perfect calibration has an intercept of 0, and a slope and a ratio of 1.")
    if any(setting.has_rates for setting in settings):
        all_notes.append("PPV and NPV are the positive and negative predictive values.")
    return Grid(caption, ["", *(setting.title for setting in settings)], rows, notes=list(filter(None, all_notes)))


def _printed(name: str, figure: RowEstimate | None) -> str:
    if figure is None or figure.value is None:
        return MISSING
    # A model's Brier score often parts from the null model's only in the third decimal.
    return f"{figure.value:.3f}" if name in _AT_THE_HORIZON else in_two_decimals(figure.value, figure.low, figure.high)


def of_cohort_intervals(paper: Paper, settings: Sequence[Setting]) -> str | None:
    """The sentence on how the intervals in the cohorts, and those of all the rates, were made."""
    made = [
        (
            "the rates" if name in RATE_TITLES and setting.has_rates else f"the {title_in_a_sentence(name)}",
            figure.method,
        )
        for setting in settings
        for name, figure in setting.figures.items()
        if figure.method
    ]
    if made:
        return f"All other intervals take the fitted models as given, with {by_interval_method(made, paper.cite)}."
    ratio = settings[0].figures.get("observed_expected")
    return "All other intervals take the fitted models as given." if ratio and ratio.low is not None else None


def of_cohort(paper: Paper, setting: Setting) -> str:
    """The sentences on one cohort's rows, and on the performance there."""
    assert setting.validation is not None
    findings = setting.validation.findings
    entry = only_track(setting.view).entry
    text = f"The cohort \u201c{findings.dataset}\u201d had {size_of(entry.problem)}"
    if findings.rows_left_out:
        lacking = "an outcome or a weight" if findings.row_weight else "an outcome"
        text += f", after {findings.rows_left_out:,} without {lacking} were left out"
    text += f"; {outcomes_in(paper.view.words, entry, entry.problem)}."
    text += follow_up_of(paper.view.words, entry, entry.problem)
    if clause := setting.told_in_brief():
        text += f" There {clause}."
    if step := setting.validation.held_back:
        rule = step.rule(paper.view.words.name, paper.view.words.value)
        text += f" These rows had been held back from the same data ({rule}), and locked."
    return " ".join(filter(None, [text, in_a_manuscript(setting.validation.tries), *remarks_on(setting)]))


def remarks_on(setting: Setting) -> list[str]:
    """The sentences that follow a cohort's figures: any doubts about them, and the colleague who added them."""
    assert setting.validation is not None
    what = "update" if setting.is_cross_validated_update else "validation"
    return [*doubts_about(setting), *of_author(what, setting.validation.added_by)]


def doubts_about(setting: Setting) -> list[str]:
    """The sentences on what keeps a cohort's figures from meaning what they seem to."""
    warnings = setting.validation.findings.warnings if setting.validation else ()
    return [_DOUBTS[warning.code] for warning in warnings if warning.code in _DOUBTS]
