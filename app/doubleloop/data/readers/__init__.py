"""One reader a format, and how a file's format is recognised. Libraries are imported only for the format at hand."""

import re
import zipfile
from pathlib import Path
from pkgutil import resolve_name

from doubleloop.data.options import Format
from doubleloop.data.readers.text import as_utf8
from doubleloop.data.sheet import Sheet, Source, unreadable
from doubleloop.errors import DoubleloopError

_TEXT_READERS: dict[Format, str] = {
    "delimited": "delimited:read_delimited",
    "arff": "arff:read_arff",
    "libsvm": "libsvm:read_libsvm",
    "json": "json_records:read_json",
    "jsonl": "json_records:read_json_lines",
}
_BINARY_READERS: dict[Format, str] = {
    "xlsx": "workbook:read_workbook",
    "xls": "workbook:read_workbook",
    "ods": "workbook:read_workbook",
    "parquet": "parquet:read_parquet",
    "spss": "statistical:read_spss",
    "stata": "statistical:read_stata",
}
_MAGIC: dict[Format, bytes] = {
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x1f]",
    "spss": rb"\$FL[23]",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
}
_OPENINGS: dict[Format, str] = {
    "arff": r"(?i:@relation)\s",
    "json": r'\[\s*[{\[\]]|\{\s*\n|\{\s*"[^\n]*(\s*\Z|\n\s*[^{\s])',
    "jsonl": r'\{\s*"',
    "libsvm": r"([-+.,\deE]+[ \t]*\n){0,99}[-+.,\deE]+([ \t]+(qid|\d+):[-+.\deE]+)+[ \t]*(#|\n|\Z)",
}


def binary_format(path: Path) -> Format | None:
    """The binary format that the file's first bytes or zip members show, or None if they show none."""
    with path.open("rb") as file:
        head = file.read(16)
    if head.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
        if "xl/workbook.xml" in names:
            return "xlsx"
        return "ods" if {"mimetype", "content.xml"} <= names else None
    return next((format for format, magic in _MAGIC.items() if re.match(magic, head)), None)


def text_format(path: Path) -> Format:
    """The format of a UTF-8 file, judged by how it opens; "delimited" if like no other. HTML and XML are refused."""
    with path.open(encoding="utf-8", errors="replace") as file:
        text = file.read(1 << 20)
    if re.match(r"\s*<(!doctype|html|table\b|\?xml)", text, re.IGNORECASE):
        raise unreadable("This is a web page or XML, not a table. Download the raw file, or save it as CSV or .xlsx.")
    if len(text) >= 1 << 20:
        # A long line may be cut in the middle of a value.
        text = text.rpartition(" ")[0]
    leading_comments = r"\A(\s*[%#].*)*\s*"
    text = re.sub(leading_comments, "", text)
    return next((format for format, opening in _OPENINGS.items() if re.match(opening, text)), "delimited")


def read_sheet(source: Source) -> Sheet:
    """Read an unpacked file with the reader of its format, which is recognised unless the options name it."""
    format = source.options.format or binary_format(source.path)
    if format not in _BINARY_READERS:
        source.path = as_utf8(source)
        format = format or text_format(source.path)
    source.read_as["format"] = format
    if format in _TEXT_READERS:
        return _read(_TEXT_READERS[format], source)
    try:
        return _read(_BINARY_READERS[format], source)
    except (DoubleloopError, MemoryError, ImportError):
        raise
    except Exception as error:
        # These libraries report a damaged file with errors of every kind.
        cause = str(error).replace(str(source.path), "the file")[:200]
        raise unreadable(f"The file cannot be read as {format} ({cause}). Save it again, without a password.") from None


def _read(reader: str, source: Source) -> Sheet:
    sheet: Sheet = resolve_name(f"{__name__}.{reader}")(source)
    return sheet
