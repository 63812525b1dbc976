"""The manuscript of a comparison of methods on one dataset."""

from collections.abc import Sequence

from doubleloop.experiment.entry import Entry
from doubleloop.rendering.document import Grid, Text
from doubleloop.rendering.typeset import MISSING, capitalised, counted, in_two_decimals, in_words, rounded
from doubleloop.results.answer.headline import plain_answer
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.comparison.pairs import COMPARISON, ComparisonRow
from doubleloop.results.manuscript import closing, cohorts, findings, methods, participants
from doubleloop.results.manuscript.cohorts import Setting
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.several_datasets import write_for_several
from doubleloop.results.plain_names import method_title
from doubleloop.results.scores.boxplot import BOXPLOT
from doubleloop.results.scores.performance import Performance
from doubleloop.results.scores.summary import SUMMARY
from doubleloop.results.study import statistics_text
from doubleloop.results.subgroups.figures import title_of
from doubleloop.results.view import View, main_metric
from doubleloop.tasks.metrics.titles import metric_title

_MOST_METRICS = 3
_MOST_COHORTS = 3
_FEWEST_SPLITS_DRAWN = 5


def comparison_paper(view: View, threshold: float | None) -> Paper:
    """The manuscript of an experiment. `threshold` is the risk at which to give the rates, if the reader chose one."""
    paper = Paper(view)
    if len(view.entries) > 1:
        write_for_several(paper)
    else:
        _Comparison(paper, view.entries[0], threshold).write()
    return paper


class _Comparison:
    def __init__(self, paper: Paper, entry: Entry, threshold: float | None) -> None:
        self._paper = paper
        self._view = paper.view
        self._entry = entry
        self._threshold = threshold
        self._recommendation = Recommendation.of(self._view, entry, main_metric(entry))

    def write(self) -> None:
        paper = self._paper
        self._write_summary()
        if not self._recommendation.candidates:
            return
        chosen = self._recommendation.chosen
        internal = Setting("Internal validation", self._view.filtered(method=chosen.track.spec.name), self._threshold)
        external = [
            Setting.of_cohort(f"{each.findings.dataset}: {self._title_of(each.method)}", each, self._threshold)
            for each in self._view.study.validations()
            if not each.updated_on
        ]
        closing.write_introduction(paper)
        paper.heading("Methods", 1)
        methods.write_data(paper, self._entry)
        is_too_small = methods.write_sample_size(paper, self._view)
        self._write_methods(internal, external)
        paper.heading("Results", 1)
        self._write_participants()
        self._write_comparison()
        if gains := findings.of_gains(self._view, self._entry):
            paper.heading("Added value")
            paper.say(*gains, covers="23a")
        self._write_preferred(internal)
        self._write_external(external)
        limitations = closing.limitations_of(self._recommendation, chosen, external, is_too_small=is_too_small)
        closing.write_ending(paper, limitations)

    def _title_of(self, method: str) -> str:
        return next(method_title(each) for each in self._view.methods if each.name == method)

    def _write_summary(self) -> None:
        paper = self._paper
        entry = self._entry
        words = self._view.words
        outcome = participants.outcome_of(words, entry)
        count = len(self._view.methods)
        what = f"a comparison of {count} methods" if count > 1 else "the validation of one method"
        paper.title = f"Predicting {outcome}: {what}"
        paper.heading("Summary", 1)
        closing.write_alerts(paper)
        paper.add(Text(plain_answer(self._view, entry)["headline"], tone="verdict"), "2")
        paper.say(*findings.of_gains(self._view, entry)[:1])
        paper.say(
            f"We {f'compared {count} methods' if count > 1 else 'validated one method'} of predicting {outcome} from "
            f"{counted(len(entry.problem.features), 'candidate predictor')}, in {participants.size_of(entry.problem)}; "
            f"{participants.outcomes_in(words, entry, entry.problem)}."
        )

    def _write_methods(self, internal: Setting, external: Sequence[Setting]) -> None:
        paper = self._paper
        entry = self._entry
        recommendation = self._recommendation
        chosen = recommendation.chosen.track
        paper.heading("Models")
        listed = methods.listed_methods(paper, self._view.methods, entry)
        has_rivals = len(self._view.methods) > 1
        paper.say(
            f"We compared {listed}, on the same splits." if has_rivals else f"We validated {listed}.", covers="12c"
        )
        if fitting := list(filter(None, methods.fitting_of(paper, chosen.spec, entry.seen_by(chosen.method)))):
            which = f"The following holds for {method_title(chosen.spec)}; the supplement describes every method."
            paper.say(which if has_rivals else None, *fitting, covers=methods.items_covered_by(chosen.spec))
        paper.heading("Validation")
        paper.say(*methods.validation_of(paper, entry, self._view.methods), covers="12a 12c")
        if external:
            purpose = cohorts.heading_of(external).lower()
            text = f"For {purpose}, a final model was made in the same way from all rows, and applied unchanged."
            paper.say(text, covers="12g")
        paper.heading("Statistics")
        shown = [Performance.of(self._view, chosen, metric) for metric in self._metrics]
        paper.say(
            statistics_text.of_intervals(shown, paper.cite),
            cohorts.of_cohort_intervals(paper, [internal, *external]),
            statistics_text.of_chance(recommendation, paper.cite),
            statistics_text.of_pairs(self._view, paper.cite),
            statistics_text.of_gains(self._view, paper.cite),
            statistics_text.of_choice(recommendation),
            statistics_text.of_risks(shown, paper.cite),
            covers="12e",
        )
        closing.write_further_statistics(paper, internal.view)

    @property
    def _metrics(self) -> list[str]:
        return list(dict.fromkeys([self._recommendation.metric, *self._entry.metrics]))[:_MOST_METRICS]

    def _write_participants(self) -> None:
        paper = self._paper
        words = self._view.words
        grid = participants.characteristics(self._view, self._entry, participants.samples_by_group(words, self._entry))
        paper.heading("Rows")
        cited = f"{paper.table(grid, '20b')} describes them." if grid else None
        paper.say(participants.flow_of(words, self._entry), cited, covers="11 20a 21")

    def _write_comparison(self) -> None:
        paper = self._paper
        chosen = self._recommendation.chosen.track.spec
        metric = metric_title(self._recommendation.metric)
        pairs = []
        if len(self._view.methods) > 1:
            of_metric = self._view.filtered(metric=self._recommendation.metric)
            # A pair with the dummy has no conclusion: the test against chance answers for it.
            rows = COMPARISON.rows(of_metric).as_list()
            pairs = [row for row in rows if chosen.name in (row["a"], row["b"]) and row["conclusion"]]
        paper.heading("Comparison" if pairs else "Performance")
        table = paper.table(self._scores_grid(pairs), "23a")
        is_drawn = len(self._entry.facts) >= _FEWEST_SPLITS_DRAWN and not self._recommendation.chosen.is_pooled
        caption = f"Each method's {metric} on each test set."
        view = self._view.filtered(metric=self._recommendation.metric)
        figure = findings.cited_plot(paper, view, BOXPLOT, caption) if is_drawn else ""
        best = self._recommendation.best
        has_rivals = len(self._recommendation.candidates) > 1
        paper.say(
            f"{table} gives the test scores{figure and ', which varied between the splits' + figure}.",
            f"The best {metric} was that of {method_title(best.track.spec)}." if has_rivals else None,
            self._of_correction(),
            self._of_tested_pairs([row for row in pairs if row["p_adjusted"] is not None]),
        )

    def _of_correction(self) -> str | None:
        chosen = self._recommendation.chosen
        expected = self._recommendation.expected(chosen)
        if expected is None or expected == chosen.value:
            return None
        return (
            f"Picking among methods flatters the pick. Allowing for that gave {rounded(expected)}, which we expect of "
            f"{method_title(chosen.track.spec)}."
        )

    def _of_tested_pairs(self, pairs: Sequence[ComparisonRow]) -> str | None:
        chosen = self._recommendation.chosen.track.spec
        title = method_title(chosen)
        if not pairs:
            return None
        beaten = [row["b"] if row["a"] == chosen.name else row["a"] for row in pairs if row["better"] == chosen.name]
        better = [row["better"] for row in pairs if row["better"] and row["better"] != chosen.name]
        sentences = []
        if beaten:
            sentences.append(f"{capitalised(title)} was shown to be better than {self._titles(beaten)}.")
        if better:
            sentences.append(f"{capitalised(title)} was shown to be worse than {self._titles(better)}.")
        return " ".join(sentences) or f"No method that uses the predictors was shown to differ from {title}."

    def _titles(self, names: Sequence[str]) -> str:
        return in_words(list(map(self._title_of, names)))

    def _scores_grid(self, pairs: Sequence[ComparisonRow]) -> Grid:
        chosen = self._recommendation.chosen
        scores = {(row["method"], row["metric"]): row for row in SUMMARY.rows(self._view).as_list()}
        differences = {name: _difference(row, name) for row in pairs for name in (row["a"], row["b"])}
        differences[chosen.track.spec.name] = ""
        rows = []
        for method in self._view.methods:
            of_method = [scores[method.name, metric] for metric in self._metrics]
            cells = [in_two_decimals(row["value"], row["low"], row["high"]) for row in of_method]
            rows.append([capitalised(method_title(method)), *cells, differences.get(method.name, "")])
        header = ["Method", *map(title_of, self._metrics)]
        statistic = "of all test predictions together" if chosen.is_pooled else "means over the splits"
        notes = [f"Scores are {statistic}{'' if self._entry.resampling.why_no_interval else ', with 95% intervals'}."]
        if len(self._recommendation.candidates) > 1:
            notes.append("They do not allow for choosing among the methods.")
        if losses := [metric_title(name) for name in self._metrics if self._entry.task.metrics[name].loss]:
            notes.append(f"A lower {in_words(losses, 'or')} is better.")
        if not pairs:
            return Grid("Test scores.", header, [row[:-1] for row in rows], notes=notes)
        header.append(f"Difference in {metric_title(chosen.metric)}")
        notes.append(
            f"A difference is the method's score less that of {method_title(chosen.track.spec)}, split by split."
        )
        return Grid("Test scores of each method.", header, rows, notes=notes)

    def _write_preferred(self, internal: Setting) -> None:
        paper = self._paper
        title = method_title(self._recommendation.chosen.track.spec)
        paper.heading(f"{capitalised(title)} in detail")
        calibration = internal.told("observed_expected", "calibration_slope")
        rates = internal.told("sensitivity", "specificity") if internal.has_rates else None
        at = "At its threshold" if self._threshold is None else f"At a risk of {self._threshold:g}"
        paper.say(
            calibration and f"Over all test predictions, {calibration}.",
            internal.of_calibration_by_origin(),
            rates and f"{at}, {rates}.",
            findings.risk_figures(paper, {internal.title: internal.view}, title),
            covers="15 23a" if rates else "23a",
        )
        paper.say(findings.of_clinics(paper, internal.view), covers="23b")
        paper.say(findings.of_stable_predictors(paper, internal.view))
        paper.say(
            findings.of_subgroups(paper, internal.view, self._threshold, "in internal validation", is_minor=False)
        )
        paper.say(findings.of_analyses(paper, internal.view))
        if not paper.chapters[-1].blocks:
            paper.chapters.pop()

    def _write_external(self, external: Sequence[Setting]) -> None:
        if not external:
            return
        paper = self._paper
        first = external[:_MOST_COHORTS]
        paper.heading(cohorts.heading_of(external))
        table = paper.table(cohorts.performance_grid(f"{cohorts.heading_of(external)}.", first, []), "21 23a")
        for setting in first:
            assert setting.validation is not None
            subject = f"The final model of {self._title_of(setting.validation.method)} was validated ({table})."
            paper.say(subject, cohorts.of_cohort(paper, setting))
        if len(external) > len(first):
            paper.say(f"These are the first {len(first)} of {len(external)} validations. The supplement has them all.")


def _difference(row: ComparisonRow, method: str) -> str:
    """The method's score less the other's."""
    if row["difference"] is None:
        return MISSING
    sign = 1 if row["a"] == method else -1
    if row["ci_low"] is None or row["ci_high"] is None:
        return in_two_decimals(sign * row["difference"])
    low, high = sorted([sign * row["ci_low"], sign * row["ci_high"]])
    return in_two_decimals(sign * row["difference"], low, high)
