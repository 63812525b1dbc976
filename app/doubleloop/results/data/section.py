"""The report's section on the data: the flow of each dataset's rows, and their characteristics."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from doubleloop.data.deriving.history import STEP_TITLES
from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import why_dependent
from doubleloop.rendering.document import Block, Details, Grid, Text, note
from doubleloop.rendering.typeset import in_three_digits, in_words, percentage
from doubleloop.results.base import Section
from doubleloop.results.data.characteristics import CharacteristicRow, by_variable, usual_grouping
from doubleloop.results.data.flow import FLOW, FlowRow
from doubleloop.results.data.sample_size import SAMPLE_SIZE, in_a_sentence
from doubleloop.results.draft import Draft
from doubleloop.spec.roles import outcome_names, role_names
from doubleloop.spec.sample_size import FOR_REGRESSION_MODELS

_STEPS = {
    "read": "Read from the file",
    **STEP_TITLES,
    "no_target": "Left out, as they have no target",
    "never_at_risk": "Left out, as their follow-up ended when they entered",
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


def _data(draft: Draft) -> list[Block]:
    entries = draft.view.entries
    steps = FLOW.rows(draft.view).as_list()
    blocks: list[Block] = []
    sizes = [in_a_sentence(row) for row in SAMPLE_SIZE.rows(draft.view).as_list()]
    for entry, size in zip(entries, sizes, strict=True):
        of_entry = [*_flow(entry, [row for row in steps if row["dataset"] == entry.name])]
        # A page shows the first of many columns. To a paper's reader they would be an arbitrary choice.
        if not draft.view.for_paper or len(entry.problem.features) < _MOST_VARIABLES:
            of_entry += _characteristics(entry)
        if size:
            of_entry.append(Text(size))
        blocks += of_entry if len(entries) <= _MOST_UNFOLDED else [Details(entry.name, of_entry)]
    if any(sizes):
        blocks.append(note(FOR_REGRESSION_MODELS))
    return blocks


def _flow(entry: Entry, steps: Sequence[FlowRow]) -> Iterator[Block]:
    problem = entry.problem
    classes = problem.classes if len(problem.classes) <= _MOST_GROUPS else []
    counted = ["Rows", "Origins"] if problem.origins else ["Rows"]
    are_people = bool(why_dependent(problem))
    rows = []
    for step in steps:
        if step["rows"] or step["rule"]:
            counts = [step["rows"], step["origins"]][: len(counted)]
            cells = ["" if count is None else f"{count:,}" for count in counts]
            cells += [_of_class(step, name, with_origins=are_people) for name in classes]
            rows.append([_STEPS[step["step"]].format(rule=step["rule"]), *cells])
    yield Grid(f"The rows of {entry.name}", ["", *counted, *(f"Class {name}" for name in classes)], rows)
    yield from (note(warning.message) for warning in entry.reading_warnings if warning.code == "lines_skipped")
    used = {*role_names(entry.spec), *(column.name for column in problem.features)}
    if unused := [column.name for column in entry.table.columns if column.name not in used]:
        yield note(f"Columns that were not used: {in_words(unused)}.")


def _of_class(step: FlowRow, name: str, *, with_origins: bool) -> str:
    if not step["classes"]:
        return ""
    rows = f"{step['classes'][name]:,}"
    origins = step["origins_by_class"]
    return f"{rows} (origins: {origins[name]:,})" if origins and with_origins else rows


def _characteristics(entry: Entry) -> Iterator[Block]:
    problem = entry.problem
    grouping = usual_grouping(entry, _MOST_GROUPS)
    variables = list(islice(by_variable(entry, grouping), _MOST_VARIABLES))
    sizes = {_group_name(row): row["rows"] for row in variables[0] if row["column"]}
    header = [f"{name} (n\u00a0=\u00a0{size:,})" for name, size in [("All", len(problem.y)), *sizes.items()]]
    caption = f"Characteristics of {entry.name}"
    if grouping:
        caption += f", by {grouping.column}"
        variables = [rows for rows in variables if rows[0]["variable"] != grouping.column]
    yield Grid(caption, ["", *header], [line for rows in variables for line in _lines(rows)])

    text = "Numbers are given as the median (quartiles), and categories as the count (share of the known values)."
    if why_dependent(problem):
        text += " They are of rows, and an origin has several."
    if problem.weights is not None:
        text += " They are not weighted."
    if not any(column.missing for column in problem.features):
        text += " No predictor has a missing value."
    total = len(problem.features) + len(outcome_names(entry.spec))
    if total > _MOST_VARIABLES:
        text += f" These are the first {_MOST_VARIABLES} of {total:,} columns. /characteristics has all."
    yield note(text)


def _group_name(row: CharacteristicRow) -> str:
    name = row["group"] or ""
    return name if any(map(str.isalpha, name)) else f"{row['column']} = {name}"


def _lines(rows: Sequence[CharacteristicRow]) -> Iterator[list[str]]:
    """One variable's lines: a line for its spread or for each level, and one for its missing values."""
    name = rows[0]["variable"]
    groups = [list(of_group) for _, of_group in groupby(rows, itemgetter("column", "group"))]
    levels = list(zip(*groups, strict=True))
    commonest = sorted(range(len(levels)), key=lambda index: -(levels[index][0]["count"] or 0))[:_MOST_LEVELS]
    for cells in (levels[index] for index in sorted(commonest)):
        yield [name if cells[0]["level"] is None else f"{name} = {cells[0]['level']}", *map(_cell, cells)]
    if len(levels) > _MOST_LEVELS:
        yield [f"{name}: {len(levels) - _MOST_LEVELS:,} rarer values", *[""] * len(groups)]
    if rows[0]["missing"]:
        yield ["\u2003missing", *(percentage(row["missing"], row["rows"]) for row in levels[0])]


def _cell(row: CharacteristicRow) -> str:
    known = row["rows"] - row["missing"]
    if not known:
        return "n/a"
    if row["count"] is not None:
        return percentage(row["count"], known)
    values = [row["median"] or 0, row["q1"] or 0, row["q3"] or 0]
    median, q1, q3 = map(in_three_digits, values)
    return f"{median} ({q1} to {q3})"


DATA = Section(id="data", title="Data", build=_data, on_page="end")
