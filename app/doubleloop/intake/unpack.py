"""Open gzip and zip wrappers, up to a limit on what comes out."""

import gzip
import zlib
from typing import IO

from doubleloop.errors import TooLarge
from doubleloop.intake.sheet import Source, unreadable


def unpack(source: Source) -> None:
    with source.path.open("rb") as file:
        magic = file.read(4)
    try:
        if magic.startswith(b"\x1f\x8b"):
            with gzip.open(source.path) as packed:
                _extract(packed, source, "gzip")
            source.name = source.name.removesuffix(".gz")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(f"The archive is damaged or cut short ({error}). Pack the file again.") from None


def _extract(packed: IO[bytes] | gzip.GzipFile, source: Source, compression: str) -> None:
    path, limit = source.scratch / f"from-{compression}", source.limits.unpacked_bytes
    with path.open("wb") as out:
        while chunk := packed.read(1 << 20):
            if out.tell() + len(chunk) > limit:
                raise TooLarge(f"The file unpacks to more than the limit of {limit:,} bytes. Upload a part of it.")
            out.write(chunk)
    source.path = path
    source.read_as["compression"] = compression
