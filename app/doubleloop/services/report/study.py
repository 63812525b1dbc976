"""The sections on what was done: the data, and the methods."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from doubleloop.inference.independence import has_large_origins, why_dependent
from doubleloop.reports import methods_text
from doubleloop.reports.document import Block, Details, Grid, Section, Text, note
from doubleloop.reports.rows import CharacteristicRow, FlowRow
from doubleloop.reports.typeset import in_words
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.awaiting import REPLACED
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.status import ExperimentInfo
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import characteristics, flow
from doubleloop.services.results.view import View
from doubleloop.spec.roles import outcome_names, role_names

_STEPS = {
    "read": "Read from the file",
    "no_target": "Left out, as they have no target",
    "no_weight": "Left out, as their weight is 0",
    "used": "Used",
    "in_no_split": "In no split that was run",
    "only_trained": "Trained on, but never tested",
    "tested": "Tested at least once",
}
_MOST_GROUPS = 8
_MOST_VARIABLES = 30
_MOST_LEVELS = 8
_MOST_UNFOLDED = 2


def data(draft: Draft) -> Section:
    """For each dataset: the flow of its rows, and their characteristics."""
    view = draft.view
    steps = flow.flow(draft.view).rows()
    blocks: list[Block] = []
    for entry in view.entries:
        own = [*_flow(entry, [row for row in steps if row["dataset"] == entry.name]), *_characteristics(entry)]
        blocks += own if len(view.entries) <= _MOST_UNFOLDED else [Details(entry.name, own)]
    return Section("Data", blocks)


def _flow(entry: Entry, steps: Sequence[FlowRow]) -> Iterator[Block]:
    problem = entry.problem
    classes = problem.classes if len(problem.classes) <= _MOST_GROUPS else []
    header = ["", "Rows", *["Origins"] * bool(problem.origins), *(f"Rows of class {name}" for name in classes)]
    rows = []
    are_people = bool(why_dependent(problem))
    for step in (step for step in steps if step["rows"]):
        counts = [step["rows"], *[step["origins"]] * bool(problem.origins)]
        cells = ["" if count is None else f"{count:,}" for count in counts]
        cells += [_of_class(step, name, with_origins=are_people) for name in classes]
        rows.append([_STEPS[step["step"]], *cells])
    yield Grid(f"The rows of {entry.name}", header, rows)
    for warning in entry.dataset.description["warnings"]:
        if warning["code"] == "lines_skipped":
            yield note(warning["message"])
    used = {*role_names(entry.spec), *(column.name for column in problem.features)}
    if unused := [column.name for column in entry.table.columns if column.name not in used]:
        yield note(f"Columns that are no features: {in_words(unused)}.")


def _of_class(step: FlowRow, name: str, *, with_origins: bool) -> str:
    rows = step["classes"]
    origins = step["origins_by_class"]
    return (f"{rows[name]:,}" if rows else "") + (f" (origins: {origins[name]:,})" if origins and with_origins else "")


def _characteristics(entry: Entry) -> Iterator[Block]:
    grouping = characteristics.usual_grouping(entry, _MOST_GROUPS)
    variables = [list(rows) for rows in islice(characteristics.by_variable(entry, grouping), _MOST_VARIABLES)]
    sizes = {_group_name(row): row["rows"] for row in variables[0] if row["column"]}
    header = [
        "",
        *(f"{name} (n\u00a0=\u00a0{size:,})" for name, size in [("All", len(entry.problem.y)), *sizes.items()]),
    ]
    shown = [rows for rows in variables if not grouping or rows[0]["variable"] != grouping.column]
    by = f", by {grouping.column}" if grouping else ""
    yield Grid(f"Characteristics of {entry.name}{by}", header, [line for rows in shown for line in _lines(rows)])
    text = "Numbers are given as the median (quartiles), and categories as the count (share of the known values)."
    text += " They are of rows, and an origin has several." * bool(why_dependent(entry.problem))
    text += " They are not weighted." * (entry.problem.weights is not None)
    text += " No feature has a missing value." * (not any(column.missing for column in entry.problem.features))
    if (total := len(entry.problem.features) + len(outcome_names(entry.spec))) > _MOST_VARIABLES:
        text += f" These are the first {_MOST_VARIABLES} of {total:,} columns. /characteristics has all."
    yield note(text)


def _group_name(row: CharacteristicRow) -> str:
    name = row["group"] or ""
    return name if any(map(str.isalpha, name)) else f"{row['column']} = {name}"


def _lines(rows: Sequence[CharacteristicRow]) -> Iterator[list[str]]:
    """One variable's lines: a line for its spread or for each level, and one for its missing values."""
    name = rows[0]["variable"]
    groups = [list(own) for _, own in groupby(rows, lambda r: (r["column"], r["group"]))]
    levels = list(zip(*groups, strict=True))
    commonest = sorted(range(len(levels)), key=lambda index: -(levels[index][0]["count"] or 0))[:_MOST_LEVELS]
    for cells in (levels[index] for index in sorted(commonest)):
        yield [name if cells[0]["level"] is None else f"{name} = {cells[0]['level']}", *map(_cell, cells)]
    if len(levels) > _MOST_LEVELS:
        yield [f"{name}: {len(levels) - _MOST_LEVELS:,} rarer values", *[""] * len(groups)]
    if rows[0]["missing"]:
        yield [f"{name} missing", *(f"{row['missing']:,} ({row['missing'] / row['rows']:.0%})" for row in levels[0])]


def _cell(row: CharacteristicRow) -> str:
    if not (known := row["rows"] - row["missing"]):
        return "n/a"
    if row["count"] is not None:
        return f"{row['count']:,} ({row['count'] / known:.0%})"
    values = [row["median"] or 0, row["q1"] or 0, row["q3"] or 0]
    median, q1, q3 = (f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}" for value in values)
    return f"{median} ({q1} to {q3})"


def methods(draft: Draft) -> Section:
    """The methods paragraphs, and a picture of the splits."""
    return Section(
        "Methods", [*map(Text, methods_paragraphs(draft.view, draft.info)), *draft.picture("splits", "The splits")]
    )


def methods_paragraphs(view: View, info: ExperimentInfo) -> list[str]:
    """How the experiment was run, for a paper: the data and splits, the methods, and the statistics."""
    seed = view.experiment.seed
    methods = view.experiment.methods
    tuned = any(method.tuner() for method in methods)
    splits = "Methods were evaluated by nested (double loop) validation. " * tuned
    for entry in view.entries:
        splits += methods_text.describe_dataset(
            entry.name,
            entry.problem,
            entry.table,
            entry.spec,
            load(entry.outer),
            entry.facts,
            load(entry.inner) if tuned else None,
            entry.metrics[0],
        )
    described = (methods_text.describe_method(each, entry.problem, seed) for each in methods for entry in view.entries)
    fitting = "".join(dict.fromkeys(described))
    fitting += methods_text.describe_encoding(methods, [entry.problem for entry in view.entries])
    fitting += methods_text.describe_fitting(methods, info.failed_cells)
    fitting += " ".join(each.message for each in info.warnings if each.code == REPLACED)
    statistics = methods_text.describe_statistics(
        {entry.name: load(entry.outer) for entry in view.entries},
        has_clinics=any(has_large_origins(entry.problem) for entry in view.entries),
        has_risks=any(entry.problem.is_binary for entry in view.entries),
    )
    return [
        text.strip() for text in (splits, fitting, statistics + methods_text.describe_software(seed, info.versions))
    ]
