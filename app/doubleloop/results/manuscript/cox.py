"""The sentences on a Cox model's baseline, and on whether its hazards are proportional."""

from doubleloop.inference.comparing import ALPHA
from doubleloop.inference.verdicts import shown_p
from doubleloop.prediction.cox_summary import CoxSummary
from doubleloop.rendering.document import Grid
from doubleloop.rendering.typeset import counted, in_digits, in_words
from doubleloop.results.manuscript.final_model import FinalModel
from doubleloop.results.manuscript.paper import Paper


def of_baseline(paper: Paper, model: FinalModel) -> str | None:
    """The sentence that cites the baseline at several times, or in several strata."""
    if model.entry.problem.competing:
        return "A risk also rests on the model of the competing events, so it needs the model's file."
    baseline = model.cox.baseline_survival or []
    if len(baseline) < 2:
        return None
    words = paper.view.words
    header = [words.name(model.entry.spec.time or ""), "Baseline survival"]
    rows = [[f"{each.time:g}", in_digits(each.survival, 8)] for each in baseline]
    if column := model.fitted_method.strata:
        header.insert(0, words.name(column))
        rows = [[words.value(column, each.stratum or ""), *row] for each, row in zip(baseline, rows, strict=True)]
    grid = Grid("The baseline survival.", header, rows, notes=[model.cox.baseline_survival_note or ""])
    where = f" in each stratum of {words.name(column)}" if column else ""
    return f"{paper.table(grid, '22', is_minor=True)} gives the baseline survival over time{where}."


def of_proportional_hazards(paper: Paper, cox: CoxSummary) -> str | None:
    """The sentences on the test, if there was one."""
    if not cox.proportional_hazards:
        return None
    *of_columns, overall = cox.proportional_hazards
    p = "p < 0.001" if overall.p < 0.001 else f"p = {shown_p(overall.p)}"
    text = (
        f"The test of proportional hazards{paper.cite('proportional hazards')} gave a chi-square of "
        f"{overall.chi_square:.2f} on {counted(overall.degrees_of_freedom, 'degree')} of freedom ({p})."
    )
    if cox.proportional_hazards_reason:
        text += " It ignores the weights' design and any dependence between rows, so it is only a guide."
    drifting = [paper.view.words.name(each.feature or "") for each in of_columns if each.p < ALPHA]
    if overall.p < ALPHA and drifting:
        text += f" The hazard ratios of {in_words(drifting, most=6)} changed with time, and are averages over it."
    return text
