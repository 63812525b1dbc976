"""A table of results, whatever it holds."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from doubleloop.reports.batches import Batch, csv_of_batches, marked_batch, rows_of_batches
from doubleloop.reports.csv_files import csv_chunks, long_rows
from doubleloop.reports.rows import fields_of
from doubleloop.reports.wide import Wide

# Where an item stands in its table. A page's cursor is the key of its last item.
Key = tuple[int, ...]


@dataclass(frozen=True)
class ResultTable:
    """A table of results whose rows are computed on demand, for paging or for a file."""

    row_type: type
    # The items from about this key on. Earlier ones may be included, as paging drops them.
    items: Callable[[Key], Iterator[tuple[Key, Mapping[str, Any]]]]
    # Fields that hold an object, with the keys that get a column of their own in a file.
    spread: Mapping[str, Sequence[str]] = field(default_factory=dict)
    wide: Callable[[], Wide] | None = None
    # The rows of a file, where they are not one an item.
    flat: Callable[[], Iterator[list[object]]] | None = None
    # The same as flat Arrow batches, for a table that can be very long.
    batches: Callable[[], Iterator[Batch]] | None = None
    # Keeps a page of large items to a reasonable size.
    most_per_page: int | None = None

    def rows(self, most: int | None = None) -> list[Any]:
        """The rows without their keys: all, or the first `most`."""
        return [item for _, item in islice(self.items(()), most)]

    def file_rows(self) -> Iterator[list[object]]:
        """The header, and then every row."""
        if self.batches:
            return rows_of_batches(self.batches())
        items = (item for _, item in self.items(()))
        return self.flat() if self.flat else long_rows(fields_of(self.row_type), self.spread, items)

    def csv(self) -> Iterator[bytes]:
        """The whole table, in pieces."""
        return csv_of_batches(self.batches()) if self.batches else csv_chunks(self.file_rows())

    def marking(self, external: Collection[str]) -> "ResultTable":
        """With a last field that says whether a row is about any of these methods, if there are some."""
        if not external or "external" not in self.row_type.__annotations__:
            return self

        def is_marked(row: Mapping[Any, Any]) -> bool:
            return any(row.get(name) in external for name in ("method", "a", "b"))

        def items(after: Key) -> Iterator[tuple[Key, Mapping[str, Any]]]:
            return ((key, {**row, "external": is_marked(row)}) for key, row in self.items(after))

        def flat() -> Iterator[list[object]]:
            header = next(rows := self.file_rows())
            marked = ([*row, is_marked(dict(zip(header, row, strict=True)))] for row in rows)
            return chain([[*header, "external"]], marked)

        batches = (own := self.batches) and (lambda: (marked_batch(batch, external) for batch in own()))
        return replace(self, items=items, flat=flat, batches=batches)
