"""The report's section on what was done: the methods paragraphs, and a picture of the splits."""

from doubleloop.inference.independence import has_large_origins
from doubleloop.rendering.document import Block, Text
from doubleloop.resampling.spec import load
from doubleloop.results.base import Section
from doubleloop.results.data.splits_plot import SPLITS_PLOT
from doubleloop.results.draft import Draft
from doubleloop.results.study import methods_text
from doubleloop.results.view import View

# The code of the warning that each replacement of an external method's predictions leaves.
REPLACED = "predictions_replaced"


def methods_paragraphs(view: View) -> list[str]:
    """How the experiment was run, for a paper: the data and splits, the methods, and the statistics."""
    return [paragraph(view).strip() for paragraph in (_of_splits, _of_fitting, _of_statistics)]


def _of_splits(view: View) -> str:
    is_tuned = any(method.needs_inner_loop for method in view.methods)
    text = "Methods were evaluated by nested (double loop) validation. " if is_tuned else ""
    for entry in view.entries:
        inner = load(entry.inner) if is_tuned else None
        text += methods_text.describe_dataset(
            entry.name, entry.problem, entry.table, entry.spec, entry.resampling, entry.facts, inner, entry.metrics[0]
        )
    return text


def _of_fitting(view: View) -> str:
    run = view.study.run()
    methods = view.methods
    described = (
        methods_text.describe_method(each, entry.problem, entry.seed) for each in methods for entry in view.entries
    )
    text = "".join(dict.fromkeys(described))
    text += methods_text.describe_encoding(methods, [entry.problem for entry in view.entries])
    text += methods_text.describe_fitting(methods, run.failed_cells)
    return text + " ".join(warning.message for warning in run.warnings if warning.code == REPLACED)


def _of_statistics(view: View) -> str:
    statistics = methods_text.describe_statistics(
        {entry.name: entry.resampling for entry in view.entries},
        has_clinics=any(has_large_origins(entry.problem) for entry in view.entries),
        has_risks=any(entry.problem.is_binary for entry in view.entries),
    )
    return statistics + methods_text.describe_software(view.entries[0].seed, view.study.run().versions)


def _methods(draft: Draft) -> list[Block]:
    return [*map(Text, methods_paragraphs(draft.view)), *draft.picture(SPLITS_PLOT)]


METHODS = Section(id="methods", title="Methods", build=_methods, on_page=None)
