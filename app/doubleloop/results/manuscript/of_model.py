"""The manuscript of one final model: its development, its validation, and any update."""

from doubleloop.learners.catalogue import is_baseline
from doubleloop.prediction.lineage import Update
from doubleloop.rendering.document import Text
from doubleloop.rendering.typeset import capitalised, counted, in_digits, in_plain_figures, in_words
from doubleloop.results.answer.expectation import expectation_of
from doubleloop.results.answer.headline import of_signal, where_expected
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import signal_of
from doubleloop.results.answer.tries import in_the_answer
from doubleloop.results.comparison.gain import gains_on
from doubleloop.results.manuscript import closing, cohorts, findings, methods, participants
from doubleloop.results.manuscript.cohorts import Setting
from doubleloop.results.manuscript.final_model import FinalModel
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.participants import Sample
from doubleloop.results.manuscript.specification import write_specification
from doubleloop.results.plain_names import in_study_nouns, method_title
from doubleloop.results.predictions.kaplan_meier import KAPLAN_MEIER
from doubleloop.results.scores.performance import Performance
from doubleloop.results.study import statistics_text
from doubleloop.results.study.learner_words import kind_of, references_of
from doubleloop.results.surroundings import ExternalValidation, of_author
from doubleloop.results.view import View, main_metric
from doubleloop.tasks.metrics.titles import metric_title

_MOST_COHORTS = 3


def _refitted(update: Update) -> str:
    level = "intercept" if update.last_time is None else "baseline hazard"
    return f"{level} and slope" if update.kind == "slope" else level


def model_paper(view: View, method: str, model: FinalModel, threshold: float | None) -> Paper:
    """The manuscript of a model of this method. The view is of its dataset, with all the experiment's methods."""
    paper = Paper(view)
    _OfModel(paper, view.filtered(method=method), model, threshold).write()
    return paper


class _OfModel:
    def __init__(self, paper: Paper, of_method: View, model: FinalModel, threshold: float | None) -> None:
        self._paper = paper
        self._view = paper.view
        self._model = model
        self._threshold = threshold
        self._track = findings.only_track(of_method)
        self._entry = self._track.entry.seen_by(self._track.method)
        self._recommendation = Recommendation.of(self._view, self._track.entry, main_metric(self._entry))
        self._performance = self._recommendation.performances[self._track.method]
        self._internal = Setting("Internal validation", of_method, threshold)
        # The first ones, so that further tries cannot improve the paper; but always the update that made this model.
        of_last_update = [update.evaluation for update in model.own_updates[-1:]]
        shown = sorted(model.validations, key=lambda each: each.id not in of_last_update)[:_MOST_COHORTS]
        self._cohorts = [
            Setting.of_cohort(self._title_of(each), each, threshold) for each in model.validations if each in shown
        ]
        self._updated = [each for each in self._cohorts if each.is_cross_validated_update]
        self._external = [each for each in self._cohorts if not each.is_cross_validated_update]

    def write(self) -> None:
        paper = self._paper
        self._write_summary()
        closing.write_introduction(paper)
        paper.heading("Methods", 1)
        methods.write_data(paper, self._entry)
        is_too_small = methods.write_sample_size(paper, self._internal.view)
        self._write_development()
        self._write_statistics()
        paper.heading("Results", 1)
        self._write_participants()
        write_specification(paper, self._model, len(self._entry.problem.features))
        paper.say(findings.of_stable_predictors(paper, self._internal.view))
        self._write_performance()
        self._write_subgroups()
        limitations = closing.limitations_of(
            self._recommendation, self._performance, self._cohorts, is_too_small=is_too_small
        )
        if self._updated and not any(each.validation and each.validation.updated_on for each in self._external):
            limitations.append("The update was tested only by cross-validation in the cohort that made it.")
        closing.write_ending(paper, limitations)

    def _update_of(self, setting: Setting) -> Update:
        assert setting.validation is not None
        return self._model.updates[setting.validation.model]

    def _title_of(self, validation: ExternalValidation) -> str:
        name = validation.findings.dataset
        update = self._model.updates.get(validation.model)
        if update is None:
            return f"{'Held back' if validation.held_back else 'External validation'}: {name}"
        where = "" if validation.findings.folds else f" on {update.dataset}"
        return f"{name}, {_refitted(update)} updated{where}"

    def _write_summary(self) -> None:
        paper = self._paper
        entry = self._entry
        words = self._view.words
        outcome = participants.outcome_of(words, entry)
        stages = ["Development", "internal validation"]
        if self._external:
            stages[1] = "validation" if cohorts.are_held_back(self._external) else "external validation"
        if self._model.updates:
            stages.append("updating")
        paper.title = f"{in_words(stages)} of a model to predict {outcome}"
        signal = signal_of(self._recommendation)
        sentences = [
            f"We developed {kind_of(self._model.fitted_method, entry.task)} to predict {outcome} in "
            f"{participants.size_of(entry.problem)}.",
            None if signal.beats_chance and not signal.is_near_the_line else of_signal(entry, signal),
            self._of_expectation(),
            self._of_gain(),
            in_the_answer(self._view.study.tries(entry.index)),
        ]
        for setting in self._external[:1]:
            assert setting.validation is not None
            if clause := setting.told_in_brief():
                whose = " of the updated model" if setting.validation.updated_on else ""
                size = participants.size_of(setting.pool.problem)
                sentences += [
                    f"In a validation{whose} on {size} (\u201c{setting.validation.findings.dataset}\u201d), {clause}."
                ]
                sentences += cohorts.remarks_on(setting)
        if not self._external and self._internal.has_rates:
            rates = self._internal.told("sensitivity", "specificity")
            sentences.append(rates and f"{self._at_threshold}, {rates}.")
        for setting in self._updated[-1:]:
            update = self._update_of(setting)
            if clause := setting.told("observed_expected") or setting.told_in_brief():
                sentences.append(f"After updating the {_refitted(update)} on \u201c{update.dataset}\u201d, {clause}.")
                assert setting.validation is not None
                sentences += of_author("update", setting.validation.added_by)
        paper.heading("Summary", 1)
        closing.write_alerts(paper)
        paper.add(Text(in_study_nouns(self._view)(" ".join(filter(None, sentences))), tone="verdict"), "2")

    @property
    def _at_threshold(self) -> str:
        return "At the decision threshold" if self._threshold is None else f"At a risk of {self._threshold:g}"

    @property
    def _is_corrected(self) -> bool:
        return self._recommendation.expected(self._performance) != self._performance.value

    def _of_expectation(self) -> str | None:
        expectation = expectation_of(self._recommendation, self._performance, signal_of(self._recommendation))
        if expectation.value is None:
            return None
        score = in_plain_figures(expectation.value, expectation.low, expectation.high)
        metric = metric_title(self._performance.metric)
        return f"{where_expected(self._performance)}, its {metric} is expected to be {score}."

    def _of_gain(self) -> str | None:
        """What its method gained over the kept columns alone, if it kept some."""
        gain = gains_on(self._view, self._entry, self._performance.metric).get(self._track.method)
        return gain["verdict"] if gain else None

    def _write_development(self) -> None:
        paper = self._paper
        entry = self._entry
        method = self._track.spec
        rivals = [each for each in self._view.methods if each.name != method.name and not is_baseline(each)]
        paper.heading("Development")
        paper.say(
            f"The method was {kind_of(method, entry.task)}{paper.cite(*references_of(method))}.",
            f"It was one of {len(self._view.methods)} methods compared on the same splits (see the supplement)."
            if rivals
            else None,
            self._of_preference(),
            *methods.fitting_of(paper, method, entry),
            "The final model was made in the same way from all rows.",
            covers=methods.items_covered_by(method),
        )
        if self._model.fitted_method.name != method.name:
            chosen = self._model.fitted_method
            member = entry.seen_by([each.name for each in entry.methods].index(chosen.name))
            paper.say(f"There it took {kind_of(chosen, entry.task)}.", *methods.fitting_of(paper, chosen, member)[:-1])
        paper.heading("Validation")
        paper.say(*methods.validation_of(paper, entry, [method]), covers="12a 12c")
        names = [f"\u201c{each.validation.findings.dataset}\u201d" for each in self._external if each.validation]
        if names:
            text = f"The model was then applied to {in_words(list(dict.fromkeys(names)))} without any refitting, and "
            text += "with the same handling of missing values."
            paper.say(text, covers="12g")
            paper.leave_to_author(
                "the source of each cohort, and how it differs in setting, eligibility and measurement."
            )
        for setting in self._updated:
            paper.say(*self._of_updating(setting), covers="12f")

    def _of_preference(self) -> str | None:
        recommendation = self._recommendation
        if len(recommendation.candidates) < 2:
            return None
        if recommendation.chosen is self._performance:
            return "It was the simplest of those that scored about as well as the best."
        return f"That comparison preferred {method_title(recommendation.chosen.track.spec)}."

    def _of_updating(self, setting: Setting) -> list[str | None]:
        assert setting.validation is not None
        update = self._update_of(setting)
        source = "updating" if update.last_time is None else "updating a baseline"
        moves = self._model.threshold is not None and self._model.fitted_method.threshold
        return [
            f"The {_refitted(update)} {'was' if update.kind == 'intercept' else 'were'} refitted on "
            f"\u201c{update.dataset}\u201d{self._paper.cite(source)}, and this update was tested there by "
            f"{setting.validation.findings.folds}-fold cross-validation.",
            "The threshold moved with the risks, so that it classed the same rows as positive."
            if moves and moves.is_learned
            else None,
        ]

    def _write_statistics(self) -> None:
        paper = self._paper
        entry = self._entry
        recommendation = self._recommendation
        performances = [Performance.of(self._view, self._track, metric) for metric in entry.metrics]
        paper.heading("Statistics")
        paper.say(
            statistics_text.of_intervals(performances, paper.cite),
            cohorts.of_cohort_intervals(paper, [self._internal, *self._cohorts]),
            statistics_text.of_correction(recommendation) if self._is_corrected else None,
            statistics_text.of_chance(recommendation, paper.cite),
            statistics_text.of_gains(self._view, paper.cite) if self._of_gain() else None,
            statistics_text.of_risks(performances, paper.cite),
            covers="12e",
        )
        closing.write_further_statistics(paper, self._internal.view)

    def _write_participants(self) -> None:
        paper = self._paper
        entry = self._entry
        samples = {"": participants.whole_sample("Development", entry)}
        if len(entry.problem.features) > participants.MOST_DESCRIBED:
            samples[""] = participants.whole_sample("Development", self._model.entry)
        described = samples[""].predictors
        for setting in self._cohorts if described is not None else ():
            assert setting.validation is not None and described is not None
            name = setting.validation.findings.dataset
            if name not in samples:
                predictors = self._model.predictors_of(setting.validation)
                samples[name] = Sample(name, setting.pool.problem, predictors)
        grid = participants.characteristics(self._view, entry, list(samples.values()))
        paper.heading("Rows")
        beside = ", beside those of the other cohorts" if len(samples) > 2 else ", beside those of the other cohort"
        covers = "20b 20c" if len(samples) > 1 else "20b"
        cited = f"{paper.table(grid, covers)} describes the rows{beside if len(samples) > 1 else ''}." if grid else None
        paper.say(participants.flow_of(self._view.words, entry), cited, covers="11 20a 21")

    def _write_performance(self) -> None:
        paper = self._paper
        internal = self._internal
        settings = [internal, *self._cohorts]
        paper.heading("Internal validation")
        table = paper.table(cohorts.performance_grid("Performance.", settings, self._notes()), "21 23a")
        metric = self._performance.metric
        score = internal.told(metric)
        calibration = internal.told("observed_expected", "calibration_slope")
        rates = internal.told("sensitivity", "specificity") if internal.has_rates else None
        paper.say(
            f"{table} gives the performance.",
            score and f"{capitalised(score)}.",
            "The summary expects a worse figure, because it allows for the choice among methods."
            if self._is_corrected
            else None,
            of_signal(self._entry, signal_of(self._recommendation)),
            calibration and f"Over all test predictions, {calibration}.",
            internal.of_calibration_by_origin(),
            rates and f"{self._at_threshold}, {rates}.",
            findings.risk_figures(paper, {each.title: each.view for each in settings}, "the model"),
            self._of_risk_groups(),
            covers="23a",
        )
        paper.say(self._of_gain())
        paper.say(findings.of_clinics(paper, internal.view), covers="23b")
        paper.say(findings.of_analyses(paper, internal.view))
        if self._external:
            paper.heading(cohorts.heading_of(self._external))
        for setting in self._external:
            assert setting.validation is not None
            update = self._model.updates.get(setting.validation.model)
            which = f"This is of the model as updated on \u201c{update.dataset}\u201d." if update else None
            paper.say(cohorts.of_cohort(paper, setting), which, covers="23a")
        if self._updated:
            paper.heading("Updating")
        for setting in self._updated:
            paper.say(*self._of_update(setting), covers="24")
        if (count := len(self._model.validations)) > len(self._cohorts):
            paper.say(f"These are {len(self._cohorts)} of {counted(count, 'evaluation')}. The supplement has them all.")

    def _of_risk_groups(self) -> str | None:
        curves = "Cumulative incidence" if self._entry.problem.competing else "Kaplan-Meier curves"
        caption = f"{curves} by predicted risk, in internal validation."
        cited = findings.cited_plot(self._paper, self._internal.view, KAPLAN_MEIER, caption, "23a")
        return f"{cited.strip(' ()')} shows the outcome in groups of predicted risk." if cited else None

    def _notes(self) -> list[str | None]:
        internal = self._internal
        statistic = "of all test predictions together" if self._performance.is_pooled else "means over the splits"
        has_risks = "calibration_slope" in internal.figures
        return [
            f"In internal validation, the scores are {statistic}."
            + (" The other figures are of all test predictions together." if has_risks or internal.has_rates else ""),
            "Its calibration slope is that within origins." if internal.has_slope_within else None,
            "There, each training set determined its own threshold."
            if internal.has_rates and self._threshold is None
            else None,
            f"The rates are at a risk of {self._threshold:g}."
            if internal.has_rates and self._threshold is not None
            else None,
            "Figures after an update on the same cohort are cross-validated." if self._updated else None,
        ]

    def _of_update(self, setting: Setting) -> list[str | None]:
        assert setting.validation is not None
        update = self._update_of(setting)
        problem = setting.pool.problem
        scale = "logit of the risk" if problem.classes else "prediction"
        change = f"added {in_digits(update.intercept)} to the {scale}"
        if update.kind == "slope":
            change = f"multiplied the {scale} by {in_digits(update.slope)}, and added {in_digits(update.intercept)}"
        if update.last_time is not None:
            scaled = f"multiplied the score by {in_digits(update.slope)}, and " if update.kind == "slope" else ""
            change = f"{scaled}estimated the baseline hazard anew"
        figures = setting.told("observed_expected", "calibration_slope") or setting.told_in_brief()
        threshold = setting.validation.findings.threshold
        is_other_model = setting.validation.model != self._model.id
        return [
            f"On the {participants.size_of(problem)} of \u201c{update.dataset}\u201d, the update {change}.",
            f"The threshold is then a risk of {in_digits(threshold, 4)}." if threshold and is_other_model else None,
            figures and f"In cross-validation, {figures}.",
            *cohorts.remarks_on(setting),
        ]

    def _write_subgroups(self) -> None:
        paper = self._paper
        paper.heading("Subgroups")
        internal = findings.of_subgroups(
            paper, self._internal.view, self._threshold, "in internal validation", is_minor=False
        )
        paper.say(internal)
        for setting in self._external:
            assert setting.validation is not None
            after = " after the update" if setting.validation.updated_on else ""
            where = f"in \u201c{setting.validation.findings.dataset}\u201d{after}"
            paper.say(findings.of_subgroups(paper, setting.view, self._threshold, where, is_minor=True))
        if not paper.chapters[-1].blocks:
            paper.chapters.pop()
