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
            attributes = element.attrib
            if event == "start" and tag == "table":
                row = 0
                inside = attributes.get(f"{_TABLE}name") == sheet
            elif event == "end" and tag == "table-row":
                row += int(attributes.get(f"{_TABLE}number-rows-repeated", 1))
                column = 0
                element.clear()
            elif event == "end" and tag in ("table-cell", "covered-table-cell"):
                height = int(attributes.get(f"{_TABLE}number-rows-spanned", 1))
                width = int(attributes.get(f"{_TABLE}number-columns-spanned", 1))
                if inside and height > 1:
                    yield (row, column), (row + height - 1, column + width - 1)
                column += int(attributes.get(f"{_TABLE}number-columns-repeated", 1))
