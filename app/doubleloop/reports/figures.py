"""What all plots share: style, text that stays text, the mark of a partial result, and the file."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure

ImageFormat = Literal["png", "svg", "pdf"]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777")
ALERT = "#B00020"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E4E4E4",
    "text.parse_math": False,  # A $ in a name is a dollar sign.
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "svg.hashsalt": "doubleloop",
}
_NO_DATE: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MOST_PIXELS = 40_000_000
# matplotlib is not thread-safe.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Look:
    title: str | None = None
    width: float | None = None
    height: float | None = None
    dpi: int = 150


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """Long names often differ only at their end, so it is the middle that gives way."""
    parts = textwrap.wrap(text, width)
    return "\n".join(parts if len(parts) <= lines else [*parts[: lines - 1], "…" + text[1 - width :]])


def render(draw: Callable[[Figure], None], format: ImageFormat, look: Look, *, complete: bool) -> bytes:
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(layout="constrained")
        draw(figure)
        width, height = figure.get_size_inches()
        heading = [wrapped(look.title, int(11 * (look.width or width)))] if look.title else []
        if not complete:
            heading.append("INCOMPLETE: the experiment has unfinished cells")
        if heading:
            figure.suptitle("\n".join(heading), fontsize=11, color="black" if complete else ALERT)
        width, height = look.width or width, look.height or height + 0.25 * len(heading)
        figure.set_size_inches(width, height)
        dpi = min(look.dpi, (_MOST_PIXELS / (width * height)) ** 0.5, 60_000 / max(width, height))
        file = io.BytesIO()
        figure.savefig(file, format=format, dpi=dpi, metadata=_NO_DATE[format])
        return file.getvalue()
