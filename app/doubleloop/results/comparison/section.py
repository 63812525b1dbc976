"""The report's section on every pair of methods: for new data, at the tested origins, and across the datasets."""

from collections.abc import Iterator, Sequence

from doubleloop.errors import Invalid
from doubleloop.inference.comparing import ALPHA
from doubleloop.inference.verdicts import shown_p
from doubleloop.learners.catalogue import is_baseline
from doubleloop.rendering.document import Block, Details, Text, note
from doubleloop.rendering.typeset import in_words, with_interval
from doubleloop.results.base import Section
from doubleloop.results.comparison.critical_difference import CRITICAL_DIFFERENCE
from doubleloop.results.comparison.differences import DIFFERENCES
from doubleloop.results.comparison.new_data import MOST_METHODS_TOLD
from doubleloop.results.comparison.pairs import COMPARISON, ComparisonRow
from doubleloop.results.comparison.ranks import RANK_TESTS
from doubleloop.results.comparison.these_origins import why_not_at_origins
from doubleloop.results.draft import Draft
from doubleloop.tasks import METRICS

_NEW_DATA = (
    "The difference is A less B. It is paired, so its interval can exclude 0 where those of A and B overlap. Only p is "
    "adjusted for the number of comparisons, and a winner needs p under {}."
)

_THESE_ORIGINS = (
    "This takes the fitted models as given, and so leaves out how they vary with their training rows. It cannot show "
    "that a method is better: two equally good methods often give models that differ in this way."
)
_HEADER = ("Dataset", "Metric", "A", "B", "Difference (95% interval)", "Adjusted p")
_MOST_UNFOLDED = 12


def _comparison(draft: Draft) -> list[Block]:
    methods = draft.view.methods
    # Whether any method beats the dummy is the answer's first question.
    has_rivals = sum(not is_baseline(method) for method in methods) > 1
    on_each_dataset = [*_for_new_data(draft), *_at_these_origins(draft)] if has_rivals else []
    return [*on_each_dataset, *_across_datasets(draft)] if len(methods) > 1 else []


def _for_new_data(draft: Draft) -> Iterator[Block]:
    rows = draft.main_metric_first([row for row in draft.rows(COMPARISON) if row["conclusion"]])
    cells = [[*_cells(row), row["better"] or "not shown"] for row in rows]
    yield from _folded_if_long(draft, "Which method will do better on new data?", [*_HEADER, "Better"], cells)
    yield note(_NEW_DATA.format(_levels(rows)))
    verdicts = [Text(row["conclusion"], draft.subject(row, "metric")) for row in rows]
    # A small p beside no winner needs its reason in view.
    overruled = [verdict for verdict, row in zip(verdicts, rows, strict=True) if _is_overruled(row)]
    yield from overruled[:1]
    yield Details("The verdict on each pair, in words", verdicts, is_only_for_pages=True)
    yield from draft.picture(DIFFERENCES)


def _at_these_origins(draft: Draft) -> Iterator[Block]:
    view = draft.view
    if len(view.methods) > MOST_METHODS_TOLD or all(why_not_at_origins(entry) for entry in view.entries):
        return
    rows = [row for row in draft.rows(COMPARISON, one_metric=True, scope="these_origins") if row["conclusion"]]
    yield from _folded_if_long(
        draft, "Did the fitted models differ at these origins?", _HEADER, list(map(_cells, rows))
    )
    yield note(_THESE_ORIGINS)
    yield from draft.reasons(rows, "a", "b")


def _across_datasets(draft: Draft) -> Iterator[Block]:
    if len(draft.view.entries) < 2:
        return
    try:
        for row in RANK_TESTS.rows(draft.view).as_list(draft.most_rows):
            yield Text(row["conclusion"], f"Across datasets, {row['a']} and {row['b']}")
    except Invalid as error:
        yield Text(str(error), "Across datasets")
    yield from draft.picture(CRITICAL_DIFFERENCE)


def _folded_if_long(draft: Draft, caption: str, header: Sequence[str], cells: Sequence[Sequence[str]]) -> list[Block]:
    table = draft.grid(caption, header, cells, 4)
    return table if len(cells) <= _MOST_UNFOLDED else [Details(f"{caption} All {len(cells)} comparisons", table)]


def _cells(row: ComparisonRow) -> list[str]:
    metric = f"{row['metric']} (lower is better)" if METRICS[row["metric"]].loss else row["metric"]
    difference = with_interval(row["difference"], row["ci_low"], row["ci_high"])
    return [row["dataset"], metric, row["a"], row["b"], difference, _p_cell(row["p_adjusted"], row["level"])]


def _p_cell(p: float | None, level: float) -> str:
    if p is None:
        return "n/a"
    return "< 0.001" if p < 0.001 else shown_p(p, level)


def _is_overruled(row: ComparisonRow) -> bool:
    return not row["better"] and row["p_adjusted"] is not None and row["p_adjusted"] < row["level"]


def _levels(rows: Sequence[ComparisonRow]) -> str:
    """What p must fall below, in words: for each dataset, if they differ in that."""
    levels = {row["dataset"]: row["level"] for row in rows}
    if len(set(levels.values())) > 1:
        return in_words([f"{level:g} for {name}" for name, level in levels.items()])
    level = next(iter(levels.values()), ALPHA)
    return f"{level:g}, since at {ALPHA:g} such splits raise too many false alarms" if level < ALPHA else f"{level:g}"


COMPARED = Section(id="comparison", title="Comparison", build=_comparison)
