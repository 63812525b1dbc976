"""The manuscript of a comparison of methods on several datasets."""

from doubleloop.rendering.document import Grid, Text
from doubleloop.rendering.typeset import MISSING, capitalised, counted, in_two_decimals
from doubleloop.results.answer.across import enough_ranked, plain_across_datasets
from doubleloop.results.answer.caveats import main_caveat
from doubleloop.results.answer.headline import plain_answer
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.tries import tries_of
from doubleloop.results.comparison.critical_difference import CRITICAL_DIFFERENCE
from doubleloop.results.manuscript import closing, findings, methods, participants
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.plain_names import method_title
from doubleloop.results.study import statistics_text
from doubleloop.results.subgroups.figures import title_of
from doubleloop.results.view import View, main_metric

_SIGNAL = {True: "Yes", False: "Not shown", None: "Not tested"}
_MOST_CAVEATS = 4


def write_for_several(paper: Paper) -> None:
    """Writes the whole manuscript."""
    view = paper.view
    entries = view.entries
    paper.title = f"A comparison of {counted(len(view.methods), 'prediction method')} on {len(entries)} datasets"
    paper.heading("Summary", 1)
    closing.write_alerts(paper)
    if ranking := enough_ranked(view):
        paper.add(Text(plain_across_datasets(view, ranking)["headline"], tone="verdict"), "2")
    else:
        for entry in entries:
            paper.add(Text(plain_answer(view, entry)["headline"], entry.name, "verdict"), "2")
    closing.write_introduction(paper)

    paper.heading("Methods", 1)
    paper.heading("Data")
    paper.leave_to_author("the source of each dataset, and how its outcome and predictors were measured.")
    paper.say(f"{paper.table(_datasets(view), '8a 20a 21')} lists the datasets, and how each was split.", covers="12a")
    paper.heading("Models")
    paper.say(
        f"We compared {methods.listed_methods(paper, view.methods, entries[0])}, on the same splits.",
        "Everything that was fitted here, tuning included, was learned from the training rows alone"
        f"{paper.cite('nested')}.",
        covers="12c",
    )
    paper.heading("Statistics")
    paper.say(*statistics_text.of_experiment(view, paper.cite), closing.of_guideline(paper), covers="12e")

    paper.heading("Results", 1)
    table = paper.table(_answers(view), "23a")
    caption = "The methods' mean ranks over the datasets."
    figure = findings.cited_plot(paper, view, CRITICAL_DIFFERENCE, caption) if ranking else ""
    paper.say(
        f"{table} gives the preferred method for each dataset, and what to expect of it.",
        f"The methods were also ranked over all datasets{figure}." if figure else None,
    )
    for entry in entries:
        if gains := findings.of_gains(view, entry):
            paper.add(Text(" ".join(gains), entry.name), "23a")
    recommendations = [Recommendation.of(view, entry, main_metric(entry)) for entry in entries]
    paper.say(_of_tries(view))
    caveats = {each.entry.name: main_caveat(each) for each in recommendations if each.candidates}
    limitations = [f"{name}: {caveat}" for name, caveat in caveats.items() if caveat]
    closing.write_ending(paper, limitations[:_MOST_CAVEATS])


def _of_tries(view: View) -> str | None:
    tries = tries_of(view)
    repeated = [each for each in tries if each.count > 1]
    if not repeated:
        return "The software has recorded no other try at predicting these outcomes in these rows." if tries else None
    return (
        f"For {len(repeated)} of the datasets, the software has recorded up to "
        f"{max(each.count for each in repeated):,} tries at predicting the outcome, and this one scored best for "
        f"{sum(bool(each.is_best) for each in repeated) or 'none'} of them."
    )


def _datasets(view: View) -> Grid:
    rows = [
        [
            entry.name,
            participants.outcome_of(view.words, entry),
            capitalised(entry.resampling.describe(entry.problem)),
            f"{len(entry.problem.y):,}",
            f"{len(entry.problem.features):,}",
        ]
        for entry in view.entries
    ]
    return Grid("The datasets.", ["Dataset", "Outcome", "Validation", "Rows", "Predictors"], rows, labels=3)


def _answers(view: View) -> Grid:
    titles = {method.name: capitalised(method_title(method)) for method in view.methods}
    rows = []
    for entry in view.entries:
        answer = plain_answer(view, entry)
        expected = in_two_decimals(answer["expected"], answer["expected_low"], answer["expected_high"])
        preferred = titles.get(answer["recommended"] or "", MISSING)
        rows.append([entry.name, _SIGNAL[answer["beats_chance"]], preferred, title_of(main_metric(entry)), expected])
    header = ["Dataset", "Better than chance", "Preferred method", "Measure", "Expected (95% interval)"]
    return Grid("The answer for each dataset.", header, rows, labels=4)
