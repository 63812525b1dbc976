"""The report's section on external validation: each final model's results on each other dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from doubleloop.inference.rates import RATE_TITLES
from doubleloop.rendering.document import Block, Grid, Text, note
from doubleloop.rendering.typeset import figure, in_words, sentences, with_interval, with_intervals
from doubleloop.results.answer.tries import in_the_answer
from doubleloop.results.base import Plot, Section
from doubleloop.results.draft import Draft
from doubleloop.results.predictions.curves import ROC
from doubleloop.results.predictions.kaplan_meier import KAPLAN_MEIER
from doubleloop.results.risks.calibration import FIGURES
from doubleloop.results.risks.plots import CALIBRATION_PLOT, DECISION_CURVE_PLOT
from doubleloop.results.subgroups.section import subgroup_blocks
from doubleloop.results.surroundings import SPOILT_VALIDATION, ExternalValidation, of_author

_MOST_CLASSES_DRAWN = 8
# The warnings that change what the scores mean.
_GRAVE = (*SPOILT_VALIDATION, "below_chance", "seen_before")


def _external_validation(draft: Draft) -> list[Block]:
    view = draft.view
    names = [entry.name for entry in view.entries]
    validations = [each for each in view.study.validations() if each.trained_on in names]
    return [block for each in validations for block in validation_blocks(each, for_paper=view.for_paper)]


def validation_blocks(validation: ExternalValidation, *, for_paper: bool = False) -> Iterator[Block]:
    """What was evaluated, with its warnings, scores and plots."""
    findings = validation.findings
    subject = f"{validation.method}{', updated,' if validation.updated_on else ''} on {findings.dataset}"
    yield Text(" ".join([_what_was_done(validation), *of_author("validation", validation.added_by)]), subject)
    # An update's rows are those of the validation before it, and differ from the training rows as those did.
    for warning in (each for each in findings.warnings if not findings.folds or each.code in _GRAVE):
        yield Text(warning.message, tone="error" if warning.code in _GRAVE else "")
    rows = [[score.metric, with_interval(score.value, score.ci_low, score.ci_high)] for score in findings.scores]
    reasons = [score.reason for score in findings.scores]
    if calibration := findings.calibration:
        for name, value in zip(FIGURES.values(), with_intervals(calibration.model_dump(), FIGURES), strict=True):
            rows.append([f"Calibration: {name.lower()}", value])
        if calibration.brier is not None and not findings.classes:
            rows.append(["Brier score at the horizon", figure(calibration.brier)])
            rows.append(["The same of the null model", figure(calibration.null_brier)])
        reasons.append(calibration.reason)
    for rate in findings.rates:
        rows.append(
            [f"{RATE_TITLES[rate.metric]} at its threshold", with_interval(rate.value, rate.ci_low, rate.ci_high)]
        )
        reasons.append(rate.reason)
    yield Grid(subject, ["Measure", "Value (95% interval)"], rows)
    yield from map(note, dict.fromkeys(filter(None, reasons)))
    of_cohort = Draft(replace(validation.open_view(), for_paper=for_paper))
    if not for_paper:  # A manuscript has them where it cites them.
        yield from subgroup_blocks(of_cohort, subject)
    if len(findings.classes) <= _MOST_CLASSES_DRAWN:
        plots: list[Plot[Any]] = [ROC, CALIBRATION_PLOT, DECISION_CURVE_PLOT, KAPLAN_MEIER]
        for plot in [CALIBRATION_PLOT] if findings.folds else plots:
            yield from of_cohort.picture(plot, f"{plot.title}, {subject}")


def _what_was_done(validation: ExternalValidation) -> str:
    findings = validation.findings
    updated = f", updated on {in_words(validation.updated_on)}" if validation.updated_on else ""
    how = (
        f"its update was tested by {findings.folds}-fold cross-validation on"
        if findings.folds
        else "applied unchanged to"
    )
    text = f"It was fitted on all rows of {validation.trained_on}{updated}, and {how} {findings.rows:,} rows"
    if (findings.origins or 0) > 1:
        text += f" of {findings.origins:,} origins"
    if findings.row_weight:
        text += f", weighted by {findings.row_weight}"
    if findings.aggregate:
        text += ", with one prediction for each origin"
    if findings.positive:
        text += f", of which {findings.classes[findings.positive]:,} have the class {findings.positive}"
    if findings.rows_left_out:
        lacking = "target or weight" if findings.row_weight else "target"
        text += f". {findings.rows_left_out:,} more rows have no {lacking}"
    if validation.held_back:
        text += f". They had been held back and locked ({validation.held_back.rule()})"
    return sentences(f"{text}.", in_the_answer(validation.tries)) or ""


EXTERNAL_VALIDATION = Section(id="validation", title="External validation", build=_external_validation)
