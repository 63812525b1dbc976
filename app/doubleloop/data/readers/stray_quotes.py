"""Find rows of delimited text that vanished into one cell, behind a quote that was meant as inches or as ditto."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.compute as pc

from doubleloop.data.sheet import Cells, Source, is_text, unreadable
from doubleloop.errors import Invalid, quoted

_REMEDY = "If quotes are ordinary characters in this file, set quotes to false."


def check_quotes(columns: Sequence[Cells], path: Path, source: Source) -> None:
    """Refuse, or warn of, a quote that is never closed or a quoted cell whose lines look like rows."""
    last = columns[-1][-1].as_py()
    if isinstance(last, str) and "\n" in last and not _ends_with_quote(path):
        raise unreadable(f"A quote is never closed, and swallows the lines after {quoted(last, 40)}. {_REMEDY}")
    if source.options.quotes is not None:
        return
    of_many_lines = [
        cell
        for cells in filter(is_text, columns)
        for cell in cells.filter(pc.match_substring_regex(cells, "[\r\n]")).to_pylist()
    ]
    # Swallowed rows bring their delimiters with them.
    delimiter = source.read_as["delimiter"]
    delimiters_a_row = len(columns) - 1
    like_rows = [cell for cell in of_many_lines if cell.count(delimiter) == delimiters_a_row * _breaks(cell)]
    if not delimiters_a_row or not like_rows:
        return
    cause = (
        f"A quoted cell runs over {_breaks(like_rows[0]) + 1} lines that look like rows: {quoted(like_rows[0], 60)}."
    )
    if len(like_rows) == len(of_many_lines):
        raise Invalid.at("quotes", f"{cause} {_REMEDY} If it is one cell, set quotes to true.")
    source.warn("quotes_guessed", f"{cause} It is read as one cell. {_REMEDY}", quotes=True)


def _breaks(cell: str) -> int:
    return cell.count("\n") or cell.count("\r")


def _ends_with_quote(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1000, 0))
        return file.read().rstrip().endswith(b'"')
