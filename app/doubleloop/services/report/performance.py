"""The sections that every experiment has: the verdict, scores, comparisons, predictions and tuning."""

from collections.abc import Iterator, Sequence
from functools import partial

from doubleloop.errors import Invalid
from doubleloop.inference.comparing import ALPHA
from doubleloop.inference.verdicts import shown_p
from doubleloop.reports import typeset
from doubleloop.reports.document import Block, Details, Section, Text, note
from doubleloop.reports.rows import ComparisonRow
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import answer, comparisons, diagnosis, ranks, scores
from doubleloop.services.results.these_origins import why_not_at_origins
from doubleloop.tasks import METRICS

_MEANS = "Each split counts equally, so a mean can differ from the figure of all test predictions taken together."
_NEW_DATA = (
    "The difference is A less B. It is paired, so its interval can exclude 0 where those of A and B overlap. Only p is "
    "adjusted for the number of comparisons, and a winner needs p under {}."
)
_THESE_ORIGINS = (
    "This takes the fitted models as given, and so is surer than the comparison above. It cannot show that a method is "
    "better: two equally good methods often give models that differ in this way."
)


def verdict(draft: Draft) -> Section:
    """The one answer, after whatever should make a reader doubt it."""
    info = draft.info
    alerts = [] if draft.view.complete else [typeset.INCOMPLETE]
    alerts += [info.error] if info.error and not info.without_results else []
    alerts += [f"{each.method} has no results on {each.dataset}. {each.reason}" for each in info.without_results]
    answers = [
        Text(row["verdict"], row["dataset"] or "Across datasets", "verdict won" if row["winner"] else "verdict")
        for row in answer.answer(draft.view).rows()
    ]
    poor = [Text(each.message, tone="error") for each in info.warnings if each.code == "poor_choice"]
    return Section("Verdict", [*(Text(text, tone="error") for text in alerts), *answers, *poor])


def test_scores(draft: Draft) -> Section:
    """The summary, and the scores by split."""
    rows = scores.summary(draft.view).marking(draft.view.external).rows(draft.most_rows)
    blocks = draft.grid("Means over the splits", typeset.HEADER, list(typeset.summary_cells(rows)), 3, "scores")
    blocks += map(note, typeset.summary_notes(rows, complete=draft.view.complete))
    blocks.append(note(_MEANS))
    if reasons := draft.reasons(rows, "method", "metric"):
        blocks.append(Details("Why some figures are missing or doubtful", reasons))
    return Section("Test scores", blocks + draft.picture("boxplot", "Scores by split"))


def comparison(draft: Draft) -> Section:
    """Every pair of methods: for new data, at the tested origins, and across the datasets."""
    view = draft.view
    if len(view.experiment.methods) < 2:
        return Section("Comparison", [])
    rows = comparisons.comparison(view, None).rows(draft.most_rows)
    header = ["Dataset", "Metric", "A", "B", "Difference (95% interval)", "Adjusted p"]
    cells = [[*_pair_cells(row), row["winner"] or "not shown"] for row in rows]
    blocks = draft.grid("Which method will do better on new data?", [*header, "Better"], cells, 4)
    blocks.append(note(_NEW_DATA.format(_levels(rows))))
    said = [Text(row["verdict"], draft.subject(row, "metric")) for row in rows]
    # A small p beside no winner needs its reason in view.
    overruled = [text for text, row in zip(said, rows, strict=True) if _is_overruled(row)]
    blocks += [*overruled[:1], Details("The verdict on each pair, in words", said)]
    blocks += draft.picture("differences", "Paired differences")
    are_few = len(view.experiment.methods) <= comparisons.MOST_METHODS_TOLD
    if are_few and any(not why_not_at_origins(entry) for entry in view.entries):
        title = "Did the fitted models differ at these origins?"
        first = view.narrowed_to_one_metric()
        fitted = draft.rows(title, partial(comparisons.comparison, first, None, "these_origins"))
        blocks += [*draft.grid(title, header, list(map(_pair_cells, fitted)), 4), note(_THESE_ORIGINS)]
        blocks += draft.reasons(fitted, "a", "b")
    if len(view.entries) > 1:
        blocks += [*_across_datasets(draft), *draft.picture("critical-difference", "Ranks across datasets")]
    return Section("Comparison", blocks)


def _pair_cells(row: ComparisonRow) -> list[str]:
    metric = row["metric"] + " (lower is better)" * METRICS[row["metric"]].loss
    difference = typeset.with_interval(row["difference"], row["ci_low"], row["ci_high"])
    p = row["p_holm"]
    shown = "n/a" if p is None else "< 0.001" if p < 0.001 else shown_p(p, row["level"])
    return [row["dataset"], metric, row["a"], row["b"], difference, shown]


def _is_overruled(row: ComparisonRow) -> bool:
    return not row["winner"] and row["p_holm"] is not None and row["p_holm"] < row["level"]


def _levels(rows: Sequence[ComparisonRow]) -> str:
    levels = {row["dataset"]: row["level"] for row in rows}
    if len(distinct := set(levels.values())) > 1:
        return typeset.in_words([f"{level:g} for {name}" for name, level in levels.items()])
    level = next(iter(distinct), ALPHA)
    return f"{level:g}" + f", since at {ALPHA:g} such splits raise too many false alarms" * (level < ALPHA)


def _across_datasets(draft: Draft) -> Iterator[Block]:
    try:
        for row in ranks.rank_tests(draft.view).rows(draft.most_rows):
            yield Text(row["verdict"], f"Across datasets, {row['a']} and {row['b']}")
    except Invalid as error:
        yield Text(str(error), "Across datasets")


def predictions(draft: Draft) -> Section:
    """The plots of the test predictions that each task has."""
    plots = {kind: title for entry in draft.view.entries for kind, title in entry.task.plots.items()}
    return Section("Predictions", [block for kind, title in plots.items() for block in draft.picture(kind, title)])


def tuning(draft: Draft) -> Section:
    """Whether each method's tuning was sound."""
    rows = diagnosis.diagnosis(draft.view).rows(draft.most_rows)
    said: list[Block] = [Text(row["verdict"], draft.subject(row, "method")) for row in rows]
    return Section("Tuning", said + draft.picture("tuning", "Tuning surfaces") if rows else [])
