"""Say what a file is, when it is of a kind that holds no table that can be read."""

import re
import zipfile
from pathlib import Path

from doubleloop.data.sheet import unreadable

_COPY = "Copy its table into a spreadsheet, and upload that."
_EXPORT = "Export its table as CSV or Parquet."
_UNPACK = "Unpack it, and upload the table alone or in a zip."

_BY_OPENING = {
    rb"%PDF-": ("a PDF", _COPY),
    rb"\{\\rtf": ("an RTF document", _COPY),
    rb"\x89PNG": ("a PNG picture", _COPY),
    rb"\xff\xd8\xff": ("a JPEG picture", _COPY),
    rb"GIF8[79]a": ("a GIF picture", _COPY),
    rb"II\*\x00|MM\x00\*": ("a TIFF picture", _COPY),
    rb"RIFF.{4}WEBP": ("a WebP picture", _COPY),
    rb".{128}DICM": ("a DICOM picture", "Upload a table of what was measured in it."),
    rb"RD[XA][23]\n|X\n\x00\x00\x00": ("R's own data format", "In R, save the table with write.csv."),
    rb"MATLAB \d": ("a MATLAB file", _EXPORT),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle", _EXPORT),
    rb"ARROW1\x00": ("a Feather file", _EXPORT),
    rb"SQLite format 3\x00": ("an SQLite database", _EXPORT),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _EXPORT),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard archive", _UNPACK),
    rb".{257}ustar(\x00|  \x00)": ("a tar archive", _UNPACK),
    # OpenDocument names its kind in its first member, which is never compressed.
    rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis\.opendocument\.(?!spreadsheet)": ("an OpenDocument text", _COPY),
    rb"\xd0\xcf\x11\xe0.{508}\xec\xa5": ("a Word document", _COPY),
}
_BY_MEMBER = {
    "word/document.xml": ("a Word document", _COPY),
    "ppt/presentation.xml": ("a PowerPoint presentation", _COPY),
    "xl/workbook.bin": ("a binary Excel workbook", "Save it as .xlsx."),
    "Index/Document.iwa": ("an Apple Numbers or Pages document", _EXPORT),
}


def refuse_foreign(path: Path) -> None:
    """Raises Invalid for a document, a picture, or data in a format that is not read."""
    with path.open("rb") as file:
        head = file.read(1024)
    kinds = [kind for opening, kind in _BY_OPENING.items() if re.match(opening, head, re.DOTALL)]
    if head.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            kinds += [_BY_MEMBER[name] for name in archive.namelist() if name in _BY_MEMBER]
    if kinds:
        kind, remedy = kinds[0]
        raise unreadable(f"This is {kind}, and not a table that can be read. {remedy}")
