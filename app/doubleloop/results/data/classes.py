"""The classes of each dataset, as results name them and as the table writes them."""

from collections.abc import Iterator

from typing_extensions import TypedDict

from doubleloop.experiment.entry import Entry
from doubleloop.results.base import DESCRIBES_THE_DATASET, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, Rows
from doubleloop.results.shown_classes import why_no_classes
from doubleloop.results.view import View
from doubleloop.spec.labels import label_of
from doubleloop.spec.roles import front_of, target_names


class ClassRow(TypedDict):
    """A class or a label: its name in the results, its text in the table, and how many rows have it."""

    dataset: str
    # The class as the results name it, such as 1.
    label: str
    # The class as the table writes it, such as 01.
    written: str
    # The rows that have it.
    rows: int
    # Whether it is the positive class.
    is_positive: bool


def _why_not(view: View) -> str | None:
    return "No dataset here has classes. See /characteristics for its target." if why_no_classes(view) else None


def _classes(view: View, options: Options) -> Rows:
    def keyed(_: Key) -> Iterator[tuple[Key, ClassRow]]:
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

    return Rows(ClassRow, keyed)


def _spellings(entry: Entry) -> dict[str, str]:
    """By label, the text that it stands for. Results name a class such as 01 by its number, where that is clear."""
    target = entry.table.by_name[target_names(entry.spec)[0]]
    if target.type == "numeric" or entry.problem.row_classes is None:
        return {}
    texts = entry.table.coded(target).take(entry.problem.rows).levels
    if separator := entry.spec.target_separator:
        texts = [front_of(text, separator, entry.spec.target_parts) for text in texts]
    return {label_of(text): text for text in texts} | {text: text for text in texts}


CLASSES = ResultTable(
    id="classes",
    title="Classes",
    description="Each class with its number of rows, as results name it and as the table writes it.",
    row_types=(ClassRow,),
    options=Options,
    heeds=(),
    refuses=DESCRIBES_THE_DATASET,
    why_not=_why_not,
    build=_classes,
)
