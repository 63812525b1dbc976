"""The report's section on what was done: the methods paragraphs, and a picture of the splits."""

from doubleloop.methods.spec import ResolvedMethod
from doubleloop.rendering.document import Block, Text
from doubleloop.resampling.spec import load
from doubleloop.results.base import Section
from doubleloop.results.data.splits_plot import SPLITS_PLOT
from doubleloop.results.draft import Draft
from doubleloop.results.study import methods_text, statistics_text
from doubleloop.results.study.learner_words import with_parameter_titles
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
    return "".join(_of_method(view, method, method.name) for method in view.methods) + _of_all_fits(view)


def _of_method(view: View, method: ResolvedMethod, subject: str) -> str:
    described = (methods_text.describe_method(method, entry.problem, entry.seed, subject) for entry in view.entries)
    return "".join(dict.fromkeys(described))


def _of_all_fits(view: View) -> str:
    run = view.study.run()
    methods = view.methods
    has_origins = any(entry.problem.origins for entry in view.entries)
    text = methods_text.describe_encoding(methods, [entry.problem for entry in view.entries])
    text += methods_text.describe_fitting(methods, run.failed_cells, has_origins=has_origins)
    return text + " ".join(warning.message for warning in run.warnings if warning.code == REPLACED)


def _of_statistics(view: View) -> str:
    return " ".join(filter(None, statistics_text.of_experiment(view)))


def _methods(draft: Draft) -> list[Block]:
    view = draft.view
    of_methods = [Text(with_parameter_titles(each, _of_method(view, each, "It")), each.name) for each in view.methods]
    of_all = [Text(_of_all_fits(view)), Text(_of_statistics(view))]
    return [Text(_of_splits(view)), *of_methods, *of_all, *draft.picture(SPLITS_PLOT)]


METHODS = Section(id="methods", title="Methods", build=_methods, on_page=None)
