"""The chapter that gives a final model in full: its settings, its equation, and its threshold."""

import math

from doubleloop.data.table import Column
from doubleloop.learners import catalogue
from doubleloop.methods.keeping import PENALTY, is_unpenalised
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.prediction.cox_summary import CoxSummary
from doubleloop.rendering.typeset import counted, in_digits, in_words, rounded
from doubleloop.results.manuscript.cox import of_baseline, of_proportional_hazards
from doubleloop.results.manuscript.equation import Equation
from doubleloop.results.manuscript.final_model import FinalModel
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.manuscript.participants import outcome_of
from doubleloop.results.plain_names import method_title
from doubleloop.results.study.learner_words import notable_settings, settings_in_words
from doubleloop.spec.base import Params
from doubleloop.spec.roles import target_names

# A longer table would fill the manuscript.
_MOST_TERMS = 45


def write_specification(paper: Paper, model: FinalModel, candidates: int) -> None:
    """Writes the chapter. `candidates` is the number of predictors that the model could choose from."""
    used = len(model.entry.problem.features)
    paper.heading("The model")
    paper.say(
        *_of_settings(model),
        f"It uses {used:,} of the {counted(candidates, 'candidate predictor')}." if used < candidates else None,
        f"What follows is the model after its update on \u201c{model.own_updates[-1].dataset}\u201d."
        if model.own_updates
        else None,
        covers="22",
    )
    if model.equation:
        updated = f", as updated on \u201c{model.own_updates[-1].dataset}\u201d" if model.own_updates else ""
        _write_equation(paper, f"The final model{updated}.", model.equation, model.cox)
        paper.say(of_baseline(paper, model), of_proportional_hazards(paper, model.cox))
    else:
        paper.say("No equation is given for this model, so predictions need its file.", covers="22")
        paper.leave_to_author("where the model's file can be had.")
    if model.entry.problem.aggregate:
        paper.say("The model predicts single rows, which must be combined for each origin as in its validation.")
    if model.threshold is not None:
        what = "risk" if model.threshold_is_risk else "score (which is not a calibrated risk)"
        paper.say(f"A row is classed as positive at a {what} of {in_digits(model.threshold, 4)} or more.", covers="15")


def _of_settings(model: FinalModel) -> list[str]:
    entry = model.entry
    by_name = {method.name: method for method in entry.methods}
    params = model.params
    if "tuned" not in params:
        settings = _settings(model, model.fitted_method, params)
        return [f"The final model's settings were: {settings}."] if settings else []
    sentences = []
    if "method" in params:
        sentences.append(f"On all rows, the choice fell on {method_title(model.fitted_method)}.")
    else:
        weights = [f"{rounded(weight)} for {method_title(by_name[name])}" for name, weight in params["weights"].items()]
        sentences.append(f"Fitted on all rows, the weights were {in_words(weights)}.")
    for name, tuned in params["tuned"].items():
        if settings := _settings(model, by_name[name], tuned):
            sentences.append(f"The settings of {method_title(by_name[name])} were: {settings}.")
    return sentences


def _settings(model: FinalModel, method: ResolvedMethod, tuned: Params) -> str:
    entry = model.entry
    if not catalogue.is_installed(method):
        return settings_in_words(method, method.params | tuned)
    recipe = entry.tracks[entry.methods.index(method)].recipe(tuned)
    settings = notable_settings(recipe, entry.task, entry.seed, list(tuned))
    idle = PENALTY if is_unpenalised(method, entry.task) else ()
    return settings_in_words(method, {name: value for name, value in settings.items() if name not in idle})


def _write_equation(paper: Paper, caption: str, equation: Equation, cox: CoxSummary) -> None:
    words = paper.view.words
    entry = equation.entry
    problem = entry.problem
    outcome = outcome_of(words, entry)
    target = target_names(entry.spec)[0]
    labels = [] if problem.is_binary else [words.value(target, name) for name in problem.classes]
    grid = equation.grid(caption, words, labels, cox)
    table = paper.table(grid, "22", is_minor=len(grid.rows) > _MOST_TERMS)
    score = f"A row's score{' for a class' if labels else ''} is the intercept in {table}, plus each coefficient times "
    score += "the value of its predictor."
    if not equation.has_intercept:
        score = f"A row's score is the sum of each coefficient in {table} times the value of its predictor."
    if equation.imputed is None:
        score += " This holds where no number is missing; otherwise the model's file is needed."
    if problem.is_binary:
        formula = f"Risk of {outcome} = 1 / (1 + exp(-score))"
    elif labels:
        formula = "Probability of a class = exp(its score) / the sum of exp(score) over all classes"
    elif problem.times is None:
        formula = f"Predicted {outcome} = score"
    elif equation.log_baseline_hazard is not None:
        hazard = math.exp(equation.log_baseline_hazard)
        formula = f"Risk of {outcome} = 1 - exp(-{in_digits(hazard)} \u00d7 exp(score))"
        score += f" The baseline survival by the horizon, at a score of 0, is {in_digits(math.exp(-hazard))}."
    else:
        hazard_of = "cause-specific hazard" if problem.competing else "hazard"
        formula = (
            f"Relative {hazard_of} = exp(score)" if equation.gives_hazards else "A higher score means an earlier event."
        )
    paper.say(score, _example(equation), covers="15 22", formula=formula)


def _example(equation: Equation) -> str | None:
    scores = equation.typical_scores()
    if scores is None or len(scores) > 1:
        return None
    has_numbers = any(column.type == "numeric" for column in _used(equation))
    has_categories = any(column.type != "numeric" for column in _used(equation))
    at = ["the numbers in the table's last column"] if has_numbers else []
    if has_categories:
        at.append("the reference categories")
    text = f"For example, with {in_words(at)}, the score is {in_digits(scores[0], 4)}"
    risk = equation.risk_of(scores[0])
    return f"{text}." if risk is None else f"{text}, and the risk {risk:.3f}."


def _used(equation: Equation) -> list[Column]:
    return [equation.entry.problem.columns[place] for place in equation.terms.columns.tolist()]
