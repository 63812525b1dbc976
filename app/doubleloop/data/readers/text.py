"""Text files as UTF-8."""

import math
import re
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from doubleloop.data.sheet import Source, unreadable
from doubleloop.errors import Invalid, listed, quoted

# Among all code pages, a table's few accents are too little to choose by.
_GUESSED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_REMEDY = 'give encoding, such as "cp1251" or "shift_jis", or save the file again as UTF-8 CSV'
_SAMPLE = 100_000


def as_utf8(source: Source) -> Path:
    """A copy of the file in UTF-8, without a byte order mark."""
    data = source.path.read_bytes()
    given = source.options.encoding
    copy = source.scratch / "utf-8"
    encoding = given or _guess(data, source)
    source.read_as["encoding"] = encoding
    try:
        copy.write_bytes(data.decode(encoding).removeprefix("\ufeff").encode())
    except LookupError:
        raise Invalid.at("encoding", f'Unknown encoding {quoted(given)}. Give one such as "cp1252".') from None
    except UnicodeError as error:
        raise unreadable(f"The file is not {encoding} text ({error}). Instead, {_REMEDY}.") from None
    return copy


def _guess(data: bytes, source: Source) -> str:
    # The library's own ranking is made for prose, and takes valid UTF-8 that is full of symbols for a mess.
    matches = from_bytes(data, cp_isolation=_GUESSED, threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=_unlike_a_table, default=None)
    if match is None or (match.encoding != "utf_8" and not re.search(r"[\r\n]", str(match))):
        raise unreadable(f"The file is no known format, nor UTF-8, UTF-16 or cp1252. If it is text, {_REMEDY}.")
    if match.encoding == "cp1252":
        start = re.search(rb"[\x80-\xff]|$", data).start()  # type: ignore[union-attr]
        words = [
            word for word in re.split(r"[\s,;|\"]", str(match)[max(start - 20, 0) :][:_SAMPLE]) if not word.isascii()
        ]
        cause = f"The file is not Unicode, and as cp1252 it reads {listed(dict.fromkeys(words), 4)}"
        if re.search(rb"[\xc2\xc3][\x80-\xbf]", data):
            raise Invalid.at("encoding", f"{cause}. It seems to mix UTF-8 with other bytes: {_REMEDY}.")
        source.warn("encoding_guessed", f"{cause}. If that is garbled, {_REMEDY}.", encoding="cp1252")
    return match.encoding.replace("_", "-")


def _unlike_a_table(match: CharsetMatch) -> tuple[bool, bool, int]:
    head = str(match)[:_SAMPLE]
    return "\0" in head, not re.search(r"[\r\n,;\t]", head), _GUESSED.index(match.encoding)
