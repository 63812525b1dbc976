"""Open gzip, bzip2, xz and zip wrappers, up to a limit on what comes out."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from doubleloop.data.readers import binary_format
from doubleloop.data.readers.foreign import refuse_foreign
from doubleloop.data.sheet import Source, unreadable
from doubleloop.errors import NO_ROOM, Invalid, TooLarge, listed, unknown

_STREAMS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
}
_DAMAGE = (OSError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, RuntimeError, ValueError)
_NOTES = ("readme", "license", "licence", "index")
_MOST_LAYERS = 3


def is_packed(source: Source) -> bool:
    """Whether the file is compressed, or an archive."""
    return _magic(source).startswith(b"PK\x03\x04") or _stream(source) is not None


def unpack(source: Source) -> None:
    """Point the source at the table inside any wrappers."""
    try:
        for layer in range(_MOST_LAYERS):
            refuse_foreign(source.path)
            if not is_packed(source):
                return
            if stream := _stream(source):
                compression, opener = stream
                with opener(source.path) as packed:
                    _extract(packed, source, compression, layer)
                continue
            with zipfile.ZipFile(source.path) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()), source)
                if binary_format(source.path):
                    return  # A workbook is a zip archive too.
                name = source.read_as["member"] = _member(archive, source.options.member)
                with archive.open(name) as member:
                    _extract(member, source, "zip", layer)
    except _DAMAGE as error:
        if getattr(error, "errno", None) in NO_ROOM:
            raise
        raise unreadable(f"The archive is damaged, locked or cut short ({error}). Pack the file again.") from None


def _magic(source: Source) -> bytes:
    with source.path.open("rb") as file:
        return file.read(10)


def _stream(source: Source) -> tuple[str, Callable[..., Any]] | None:
    head = _magic(source)
    return next((stream for opening, stream in _STREAMS.items() if re.match(opening, head)), None)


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
    limit = source.limits.unpacked_bytes
    if size > limit:
        raise TooLarge(f"The file unpacks to more than the limit of {limit:,} bytes. Upload a part of it.")


def _extract(packed: IO[bytes], source: Source, compression: str, layer: int) -> None:
    path = source.scratch / f"unpacked-{layer}"
    with path.open("wb") as out:
        while chunk := packed.read(1 << 20):
            _check_size(out.tell() + len(chunk), source)
            out.write(chunk)
    source.path = path
    source.read_as["compression"] = compression
