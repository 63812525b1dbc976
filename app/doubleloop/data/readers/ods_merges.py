"""The merged cells of an OpenDocument sheet, which calamine does not report."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

# The row and column of the first cell, and of the last.
Range = tuple[tuple[int, int], tuple[int, int]]


def merged_ranges(path: Path, sheet: str) -> Iterator[Range]:
    """The ranges of the sheet's merged cells that span several rows."""
    row = 0
    column = 0
    inside = False
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in iterparse(content, ("start", "end")):
            tag = element.tag.removeprefix(_TABLE)
            own = element.attrib
            if event == "start" and tag == "table":
                row = 0
                inside = own.get(f"{_TABLE}name") == sheet
            elif event == "end" and tag == "table-row":
                row = row + int(own.get(f"{_TABLE}number-rows-repeated", 1))
                column = 0
                element.clear()
            elif event == "end" and tag in ("table-cell", "covered-table-cell"):
                height, width = (int(own.get(f"{_TABLE}number-{each}-spanned", 1)) for each in ("rows", "columns"))
                if inside and height > 1:
                    yield (row, column), (row + height - 1, column + width - 1)
                column += int(own.get(f"{_TABLE}number-columns-repeated", 1))
