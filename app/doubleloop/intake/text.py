"""Text files as UTF-8."""

import codecs
import shutil
from pathlib import Path

from doubleloop.errors import Invalid, quoted
from doubleloop.intake.sheet import Source, unreadable

_CHUNK = 1 << 20


def as_utf8(source: Source) -> Path:
    """The file itself, or a copy of it in UTF-8 without a byte order mark."""
    encoding = source.read_as["encoding"] = source.options.encoding or _encoding_of(source.path)
    if encoding == "utf-8" and source.options.encoding is None:
        return source.path
    copy = source.scratch / "utf-8"
    try:
        with (
            source.path.open(encoding=encoding, newline="") as text,
            copy.open("w", encoding="utf-8", newline="") as out,
        ):
            out.write(text.read(1).removeprefix("\ufeff"))
            shutil.copyfileobj(text, out, _CHUNK)
    except LookupError:
        raise Invalid.at("encoding", f'Unknown encoding {quoted(encoding)}. Give one such as "cp1252".') from None
    except UnicodeError as error:
        raise unreadable(
            f"The file is not {encoding} text ({error}). Name its encoding in encoding, or save it as UTF-8 CSV."
        ) from None
    return copy


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(200)
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > 0.8 * len(high_bytes):
            return encoding
    # The whole file decides, as its only accent may be in the last row.
    try:
        with path.open(encoding="utf-8", newline="") as text:
            while text.read(_CHUNK):
                pass
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"
