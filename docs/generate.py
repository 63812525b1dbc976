"""Write the pages of docs/reference from the code: `make reference`. A test holds them to it."""

import ast
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from doubleloop import client
from doubleloop.cli.main import main
from doubleloop.results import PLOTS, TABLES
from doubleloop.results.analyses import ANALYSES
from doubleloop.services import catalogue
from doubleloop.services.catalogue import ComponentInfo, VariantInfo

FOLDER = Path(__file__).parent / "reference"
_GENERATED = "<!-- docs/generate.py writes this page from the code. -->"
# The columns that mean the same in every table. Any other has its meaning in a comment above its field.
_COMMON_COLUMNS = {
    "dataset": "The dataset's name in the experiment.",
    "method": "The method's name.",
    "metric": "The metric that the scores are in.",
    "split": "The outer split, from 0.",
    "fold": "The inner fold, from 0. It is empty for the outer split itself.",
    "row": "The row's number in the table, from 0.",
    "origin": "The row's origin.",
    "sample_id": "Your own identifier of the row.",
    "column": "The column that divides the rows into groups.",
    "group": "That column's value in this group.",
    "a": "One method of the pair.",
    "b": "The other.",
    "positive": "The positive class, where there is one.",
    "weight": "What counts once in a score: a `row` or an `origin`.",
    "ci_low": "The lower end of its 95% interval.",
    "ci_high": "The upper end.",
    "ci_method": "How the interval was made.",
    "reason": "Why a value is missing, or a doubt about it.",
}


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _meanings(row_type: type) -> dict[str, str]:
    """The meaning of each of a row's columns. Raises KeyError for one that has none."""
    meanings: dict[str, str] = {}
    for base in getattr(row_type, "__orig_bases__", ()):
        if isinstance(base, type):
            meanings |= _meanings(base)
    lines = inspect.getsource(row_type).splitlines()
    for field in ast.walk(ast.parse("\n".join(lines))):
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
            name = field.target.id
            meanings[name] = _comment_above(lines, field.lineno - 1) or _usual_meaning(name, meanings)
    return meanings


def _comment_above(lines: Sequence[str], index: int) -> str:
    comment: list[str] = []
    while lines[index - 1].lstrip().startswith("# "):
        index -= 1
        comment.insert(0, lines[index].lstrip().removeprefix("# "))
    return " ".join(comment)


def _usual_meaning(name: str, earlier: Iterable[str]) -> str:
    estimate, _, end = name.rpartition("_")
    if estimate in earlier and end in ("low", "high"):
        return _COMMON_COLUMNS[f"ci_{end}"]
    return _COMMON_COLUMNS[name]


def _columns(row_type: type) -> str:
    return _table(["Column", "Meaning"], ([f"`{name}`", meaning] for name, meaning in _meanings(row_type).items()))


def _options(model: type[BaseModel]) -> Iterator[str]:
    if not model.model_fields:
        return
    rows = []
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        meaning = field.description or f"{field.title}."
        rows.append([f"`{name}`", meaning if default is None else f"{meaning} Default: `{json.dumps(default)}`."])
    yield _table(["Option", "Meaning"], rows)


def _results() -> Iterator[str]:
    yield "# Every table and plot"
    yield (
        "Look here for what a column means. To fetch the table `summary` as CSV, ask for "
        '`/v1/experiments/{id}/summary?format=csv`, call `experiment.table("summary")`, or run '
        "`doubleloop results ID summary`. [Results](../results.md) explains the filters and the formats."
    )
    yield "## Tables"
    for table in TABLES.values():
        yield f"### `{table.id}`: {table.title}"
        remarks = [
            "It has a wide layout." if table.has_wide_layout and "wide" not in table.description else "",
            _of_cohorts(table.suits_cohorts),
        ]
        yield " ".join(filter(None, [table.description, *remarks]))
        yield from _options(table.options)
        yield _columns(table.row_types[0])
        for long_type in table.row_types[1:]:
            yield "With `layout=long`, it has these columns instead."
            yield _columns(long_type)
    yield "## Plots"
    yield "Each is at `/v1/experiments/{id}/plots/NAME.png`, and also comes as `.svg` or `.pdf`."
    for plot in PLOTS.values():
        yield f"### `plots/{plot.id}`: {plot.title}"
        yield f"{plot.description} {_of_cohorts(plot.suits_cohorts)}".strip()
        yield from _options(plot.options)
    yield "## Analyses"
    yield "[An analysis](../analyses.md) is a job of its own. Its tables are under `/v1/analyses/{id}`."
    for kind, analysis in ANALYSES.items():
        yield f"### `{kind}`: {analysis.title}"
        yield from _options(analysis.options)
        for name, row_type in analysis.row_types.items():
            yield f"The table `{name}` has these columns."
            yield _columns(row_type)


def _of_cohorts(suits_cohorts: bool) -> str:
    return "An evaluation has it too." if suits_cohorts else ""


def _methods() -> Iterator[str]:
    yield "# Every estimator, step and metric"
    yield (
        "Look here for the names and the parameters that a method may have. For example, "
        '`{"estimator": "svm", "params": {"kernel": "linear"}, "grid": {"C": [0.1, 1, 10]}}` fixes one parameter of '
        "`svm`, and tunes another. [Choosing methods](../methods.md) helps you to pick. The service lists "
        "the same, with its plug-ins, at `/v1/estimators`, `/v1/steps` and `/v1/metrics`."
    )
    for title, components in (("Estimators", catalogue.estimators()), ("Steps", catalogue.steps())):
        yield f"## {title}"
        for component in components:
            if component.plugin is None:
                yield from _component(component)
    yield "## Metrics"
    rows = (
        [f"`{each.name}`", each.description, ", ".join(each.tasks), "Lower" if each.lower_is_better else "Higher"]
        for each in catalogue.metrics()
    )
    yield _table(["Metric", "Meaning", "Tasks", "Better"], rows)


def _component(component: ComponentInfo) -> Iterator[str]:
    yield f"### `{component.name}`"
    sentences = [component.description, f"It suits these tasks: {', '.join(component.tasks)}."]
    if component.preprocess:
        sentences.append(f"By default, `{'`, `'.join(component.preprocess)}` comes before it.")
    sentences += [f"`{alias}` is another name for `{name}`." for alias, name in component.aliases.items()]
    yield " ".join(sentences)
    described = list(_variant(component))
    yield from described
    for task, variant in (("regression", component.regression), ("survival", component.survival)):
        if variant and list(_variant(variant)) != described:
            yield f"For {task}, it has these instead."
            yield from _variant(variant)


def _variant(variant: VariantInfo) -> Iterator[str]:
    rows = [
        [f"`{each.name}`", each.description, each.accepts, f"`{json.dumps(each.default)}`"]
        for each in variant.parameters
    ]
    yield _table(["Parameter", "Meaning", "Accepts", "Default"], rows) if rows else "It has no parameters."
    if variant.default_grid:
        yield f"The default grid is `{json.dumps(variant.default_grid)}`."


def _client() -> Iterator[str]:
    yield "# The Python client"
    yield (
        "Look here for what each object of the client can do. You get a `Client` with "
        '`Client("http://127.0.0.1:8000")`, after `from doubleloop.client import Client`, and the other objects from '
        "its methods. [Three ways in](../clients.md#python) has a worked example."
    )
    classes = filter(inspect.isclass, (getattr(client, name) for name in client.__all__))
    for documented in sorted(classes, key=lambda each: (issubclass(each, Exception), each is not client.Client)):
        yield f"## `{documented.__name__}`"
        yield inspect.getdoc(documented) or ""
        if documented is client.Client:
            yield f"`Client{_arguments(documented.__init__)}`"
        for name, function in inspect.getmembers(documented, inspect.isfunction):
            if not name.startswith("_"):
                yield f"**`{name}{_arguments(function)}`**  \n{' '.join((inspect.getdoc(function) or '').split())}"


def _arguments(function: Callable[..., Any]) -> str:
    _, *parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def _commands() -> Iterator[str]:
    yield "# The commands"
    yield (
        "Look here for each command's options, which `--help` prints too. For example, "
        "`doubleloop compare data.csv --target disease` goes from a file to a manuscript. "
        "[Three ways in](../clients.md#the-command-line) explains how they find the service, and their exit codes."
    )
    yield from _command(main, "doubleloop")


def _command(command: click.Command, name: str) -> Iterator[str]:
    if isinstance(command, click.Group):
        for word, each in sorted(command.commands.items()):
            yield from _command(each, f"{name} {word}")
        return
    yield f"## `{name}`"
    text = command.get_help(click.Context(command, info_name=name, terminal_width=110, max_content_width=110))
    yield f"```text\n{text}\n```"


def pages() -> dict[str, str]:
    """The text of each page, by the name of its file."""
    writers = {"results": _results, "methods": _methods, "client": _client, "commands": _commands}
    return {f"{name}.md": "\n\n".join([_GENERATED, *write()]) + "\n" for name, write in writers.items()}


if __name__ == "__main__":
    for file, page in pages().items():
        (FOLDER / file).write_text(page)
