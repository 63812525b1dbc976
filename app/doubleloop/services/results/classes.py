"""The classes of each dataset, as results name them and as the table writes them."""

from collections.abc import Iterator

from doubleloop.errors import Invalid
from doubleloop.reports.rows import ClassRow
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.flow import refuse_method_and_split
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View
from doubleloop.spec.labels import label_of
from doubleloop.spec.roles import front_of, target_names


def classes(view: View) -> ResultTable:
    """A row for each class or label of each dataset that has some."""
    refuse_method_and_split(view)
    if not any(entry.problem.classes for entry in view.entries):
        raise Invalid.at("dataset", "No dataset here has classes. See /characteristics for its target.")

    def items(_: Key) -> Iterator[tuple[Key, ClassRow]]:
        for entry in view.entries:
            problem = entry.problem
            written = _spellings(entry)
            for code, (label, rows) in enumerate(zip(problem.classes, problem.class_counts().tolist(), strict=True)):
                row: ClassRow = {
                    "dataset": entry.name,
                    "label": label,
                    "written": written.get(label, label),
                    "rows": rows,
                    "is_positive": code == problem.positive,
                }
                yield (entry.index, code), row

    return ResultTable(ClassRow, items)


def _spellings(entry: Entry) -> dict[str, str]:
    """By label, the text that it stands for. Results name a class such as 01 by its number, where that is clear."""
    target = entry.table.by_name[target_names(entry.spec)[0]]
    if target.type == "numeric" or not entry.task.has_one_class_a_row:
        return {}
    texts = entry.table.coded(target).take(entry.problem.rows).levels
    if separator := entry.spec.target_separator:
        texts = [front_of(text, separator, entry.spec.target_parts) for text in texts]
    return {label_of(text): text for text in texts} | {text: text for text in texts}
