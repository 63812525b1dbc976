"""The rows of a table of results, whatever they hold. A value that is not defined is None, beside a `reason`."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from doubleloop.rendering.batches import Batch, csv_of_batches, marked_batch, rows_of_batches
from doubleloop.rendering.csv_files import csv_chunks, long_rows
from doubleloop.rendering.paper_tables import PaperTable
from doubleloop.rendering.wide import Wide

# Where a row stands in its table. A page's cursor is the key of its last row.
Key = tuple[int, ...]
# What counts once in a score.
Weight = Literal["row", "origin"]


class Marked(TypedDict):
    """A row about one method or two."""

    # Whether a method was trained elsewhere. Only experiments that have such a method give it.
    external: NotRequired[bool]


class OfMethod(Marked):
    """The dataset and the method that a result row is about."""

    dataset: str
    method: str


@dataclass(frozen=True)
class Rows:
    """A table's rows, which are computed on demand for a page or for a file."""

    row_type: type
    # The rows with their keys, from about the given key on. Earlier ones may be included, as paging drops them.
    keyed: Callable[[Key], Iterator[tuple[Key, Mapping[str, Any]]]]
    # Fields that hold an object, with the keys that get a column of their own in a file.
    spread: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The table for `layout=wide`.
    wide: Callable[[], Wide] | None = None
    # The table for `layout=long`, where that is longer than the default.
    long: Callable[[], "Rows"] | None = None
    # The header and the lines of a file, where a row takes more than one line.
    flat: Callable[[], Iterator[list[object]]] | None = None
    # The lines of a file as Arrow batches, for a table that can be very long.
    batches: Callable[[], Iterator[Batch]] | None = None
    # The rows as a paper prints them, for LaTeX and Markdown.
    for_paper: Callable[[list[Any]], PaperTable] | None = None
    # Keeps a page of large rows to a reasonable size.
    most_per_page: int | None = None

    @classmethod
    def of(cls, row_type: type, rows: Sequence[Any]) -> "Rows":
        """A table whose rows are all in memory."""
        return cls(row_type, lambda _: (((index,), row) for index, row in enumerate(rows)))

    def as_list(self, most: int | None = None) -> list[Any]:
        """The rows without their keys: all, or the first `most`."""
        return [row for _, row in islice(self.keyed(()), most)]

    def file_lines(self) -> Iterator[list[object]]:
        """The header of a file, and then its lines."""
        if self.batches:
            return rows_of_batches(self.batches())
        if self.flat:
            return self.flat()
        return long_rows(fields_of(self.row_type), self.spread, (row for _, row in self.keyed(())))

    def csv(self) -> Iterator[bytes]:
        """The whole table as CSV, in pieces."""
        return csv_of_batches(self.batches()) if self.batches else csv_chunks(self.file_lines())

    def marking(self, external: Collection[str]) -> "Rows":
        """The table with a last field that says whether a row is about one of these methods, if there are any."""
        if not external or "external" not in self.row_type.__annotations__:
            return self

        def is_marked(row: Mapping[Any, Any]) -> bool:
            return any(row.get(name) in external for name in ("method", "a", "b"))

        def keyed(after: Key) -> Iterator[tuple[Key, Mapping[str, Any]]]:
            return ((key, {**row, "external": is_marked(row)}) for key, row in self.keyed(after))

        def flat() -> Iterator[list[object]]:
            lines = self.file_lines()
            header = next(lines)
            marked = ([*line, is_marked(dict(zip(header, line, strict=True)))] for line in lines)
            return chain([[*header, "external"]], marked)

        def batches() -> Iterator[Batch]:
            assert self.batches is not None
            return (marked_batch(batch, external) for batch in self.batches())

        return replace(self, keyed=keyed, flat=flat, batches=batches if self.batches else None)


def resume_at(after: Key, within: Key) -> int:
    """The number that follows `within` in the key `after`, or 0 if that key lies elsewhere."""
    depth = len(within)
    return after[depth] if len(after) > depth and after[:depth] == within else 0


def fields_of(row_type: type) -> list[str]:
    """The fields of a kind of row, less the mark that only some experiments add."""
    return [name for name in row_type.__annotations__ if name not in Marked.__annotations__]


def external_note(names: Sequence[str]) -> str:
    """The sentence that goes with the results of methods that were trained elsewhere."""
    return f"External: {', '.join(names)}. Trained elsewhere, so nothing here shows that the test rows went unseen."
