"""Open gzip and zip wrappers, up to a limit on what comes out."""

import gzip
import lzma
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from doubleloop.errors import Invalid, TooLarge, listed, unknown
from doubleloop.intake.readers import binary_format
from doubleloop.intake.sheet import Source, unreadable

_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, ValueError)
_NOTES = ("readme", "license", "licence", "index")
_MOST_LAYERS = 3


def is_packed(source: Source) -> bool:
    return _magic(source).startswith((b"\x1f\x8b", b"PK\x03\x04"))


def unpack(source: Source) -> None:
    try:
        for layer in range(_MOST_LAYERS):
            if not is_packed(source):
                return
            if _magic(source).startswith(b"\x1f\x8b"):
                with gzip.open(source.path) as packed:
                    _extract(packed, source, "gzip", layer)
                continue
            with zipfile.ZipFile(source.path) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()), source)
                if binary_format(source.path):
                    return  # A workbook is a zip archive too.
                name = source.read_as["member"] = _member(archive, source.options.member)
                with archive.open(name) as member:
                    _extract(member, source, "zip", layer)
    except _DAMAGE as error:
        raise unreadable(f"The archive is damaged, locked or cut short ({error}). Pack the file again.") from None


def _magic(source: Source) -> bytes:
    with source.path.open("rb") as file:
        return file.read(4)


def _member(archive: zipfile.ZipFile, given: str | None) -> str:
    paths = [PurePosixPath(member.filename) for member in archive.infolist() if not member.is_dir()]
    files = [path for path in paths if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    if given is not None and given not in archive.namelist():
        raise Invalid.at("member", unknown("file in the archive:", given, map(str, files)))
    tables = [p for p in files if p.stem.lower() not in _NOTES and p.suffix.lower() not in (".md", ".names", ".pdf")]
    if given is None and len(tables) != 1:
        raise Invalid.at(
            "member", f"The archive holds {listed(map(str, files)) or 'nothing'}. Name the table in member."
        )
    return given or next(name for name in archive.namelist() if PurePosixPath(name) == tables[0])


def _check_size(size: int, source: Source) -> None:
    if size > (limit := source.limits.unpacked_bytes):
        raise TooLarge(f"The file unpacks to more than the limit of {limit:,} bytes. Upload a part of it.")


def _extract(packed: IO[bytes] | gzip.GzipFile, source: Source, compression: str, layer: int) -> None:
    path = source.scratch / f"unpacked-{layer}"
    with path.open("wb") as out:
        while chunk := packed.read(1 << 20):
            _check_size(out.tell() + len(chunk), source)
            out.write(chunk)
    source.path = path
    source.read_as["compression"] = compression
