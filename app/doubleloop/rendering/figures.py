"""What all plots share: style, text that stays text, the mark of a partial result, and the file."""

import io
import math
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Floats
from doubleloop.errors import Invalid
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.titles import metric_title

ImageFormat = Literal["png", "svg", "pdf"]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777")
DASHES = ("-", "--", "-.", ":")
DEFAULT_DPI = 150
ALERT = "#B00020"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "figure.constrained_layout.w_pad": 0.08,
    "figure.constrained_layout.h_pad": 0.06,
    "grid.color": "#E4E4E4",
    "text.parse_math": False,  # A $ in a name is a dollar sign.
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "svg.hashsalt": "doubleloop",
}
_EAST_ASIAN_FONTS = (
    *("WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans"),
    *("Droid Sans Fallback", "IPAGothic", "NanumGothic", "Arial Unicode MS", "PingFang SC", "Hiragino Sans"),
    *("Apple SD Gothic Neo", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
_NO_DATE: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MOST_NOTES = 4
_MOST_PIXELS = 40_000_000
# XML has no way to hold these, and matplotlib copies each text into a comment of its SVG.
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
# matplotlib is not thread-safe.
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Look:
    """The title, size in inches and resolution that a user asks of a plot."""

    title: str | None = None
    width: float | None = None
    height: float | None = None
    dpi: int = DEFAULT_DPI


@cache
def _fonts() -> list[str]:
    """The fonts to draw with. A character that one lacks is taken from the next."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _EAST_ASIAN_FONTS if name in installed)]


def wrapped(text: str, width: int, lines: int = 3) -> str:
    """The text in at most so many lines of this width. Long names often differ at their end, so the middle is cut."""
    parts = textwrap.wrap(text, width)
    if len(parts) <= lines:
        return "\n".join(parts)
    if lines == 1:
        return f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return "\n".join([*parts[: lines - 1], "…" + text[1 - width :]])


def legend_label(name: str) -> str:
    """A method's name for a legend, which would leave out one that begins with an underscore."""
    label = wrapped(name, 26, 1)
    return f" {label}" if name.startswith("_") else label


def metric_label(metric: str, positive: str | None) -> str:
    """A metric's axis label, with the positive class and "lower is better" where they apply."""
    lines = [metric_title(metric)]
    if METRICS[metric].needs_positive and positive is not None:
        lines.append(wrapped(f"positive: {positive}", 30, 1))
    if METRICS[metric].loss:
        lines.append("lower is better")
    return "\n".join(lines)


def jitter(count: int, start: float = 0) -> Floats:
    """Offsets from -0.2 to 0.2 for points that share a place. The golden ratio spreads them evenly, and repeatably."""
    return np.asarray(0.4 * ((np.arange(count) * 0.618034 + start) % 1 - 0.5))


def draw_intervals(axes: Axes, middle: Floats, low: Floats, high: Floats) -> None:
    """Draw a dot and an interval on each line of the axes, beside a rule at 0."""
    axes.axvline(0, color="black", linewidth=0.7)
    axes.hlines(range(len(middle)), low, high, color=COLOURS[0], linewidth=1.2)
    axes.plot(middle, range(len(middle)), "o", color=COLOURS[0], markersize=4)


def panel_grid(
    figure: Figure, titles: Sequence[str], width: float, height: float, labels: Sequence[str] = (), columns: int = 0
) -> list[Axes]:
    """Titled panels of about this size in inches. `labels` name the lines of every panel, down the left edge."""
    columns = columns or math.ceil(len(titles) / math.ceil(len(titles) / (4 if width < 3.5 else 3)))
    rows = math.ceil(len(titles) / columns)
    margin = 0.3 + 0.075 * max((len(line) for label in labels for line in label.splitlines()), default=0)
    figure.set_size_inches(margin + max(width * columns, 4.2), rows * height + 0.25)
    grid: list[Axes] = list(figure.subplots(rows, columns, squeeze=False, sharey=bool(labels)).ravel())
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(wrapped(title, int(11 * width) if columns > 1 else 45))
        axes.tick_params(axis="y", left=not labels)
    if labels:
        grid[0].set_yticks(range(len(labels)), labels)
        grid[0].set_ylim(len(labels) - 0.4, -0.6)
    for unused in grid[len(titles) :]:
        unused.remove()
    return grid[: len(titles)]


def _add_notes(figure: Figure, notes: Sequence[str], width: float) -> int:
    """Write the notes below the caption, and give the number of lines that they take."""
    shown = list(notes[:_MOST_NOTES])
    if len(notes) > _MOST_NOTES:
        shown.append(f"And {len(notes) - _MOST_NOTES} more.")
    lines = [line for note in shown for line in textwrap.wrap(note, int(15 * width))]
    if lines:
        figure.supxlabel("\n".join(filter(None, [figure.get_supxlabel(), *lines])), fontsize=8)
    return len(lines)


def _reword(figure: Figure, reword: Callable[[str], str]) -> None:
    """Put every text of the figure in other words. Named ticks are made anew in drawing, so they are set anew."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            labels = [label.get_text() for label in axis.get_ticklabels()]
            if (reworded := list(map(reword, labels))) != labels:
                axis.set_ticks(axis.get_ticklocs(), reworded)
    for text in figure.findobj(Text):
        text.set_text(reword(text.get_text()))


def render(
    draw: Callable[[Figure], None],
    format: ImageFormat,
    look: Look,
    *,
    complete: bool,
    remark: str | None,
    notes: Sequence[str] = (),
    reword: Callable[[str], str] = str,
) -> bytes:
    """The image file of what `draw` draws, with its title and notes, and a mark if the results are incomplete."""
    with (
        _LOCK,
        matplotlib.rc_context(_STYLE | {"font.family": _fonts()}),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        stop_if_abandoned()
        figure = Figure(layout="constrained")
        draw(figure)
        _reword(figure, reword)
        width, height = figure.get_size_inches()
        heading = [wrapped(look.title, int(11 * (look.width or width)))] if look.title else []
        heading += [remark] if remark else []
        if not complete:
            heading.append("INCOMPLETE: some cells are unfinished")
        if heading:
            figure.suptitle("\n".join(heading), fontsize=11, color="black" if complete else ALERT)
        width = look.width or width
        height += 0.25 * len(heading) + 0.14 * _add_notes(figure, list(map(reword, notes)), width)
        height = look.height or height
        figure.set_size_inches(width, height)
        dpi = min(look.dpi, (_MOST_PIXELS / (width * height)) ** 0.5, 60_000 / max(width, height))
        if format == "png" and dpi < look.dpi and look.dpi != DEFAULT_DPI:
            raise Invalid.at("dpi", f"At this size a PNG can have {int(dpi)} dpi at most. Ask for less, or for a PDF.")
        file = io.BytesIO()
        figure.savefig(file, format=format, dpi=dpi, metadata=_NO_DATE[format])
        return _NOT_IN_XML.sub(b" ", file.getvalue()) if format == "svg" else file.getvalue()


def label_ticks(axes: Axes, which: str, labels: Sequence[str], most: int = 16) -> None:
    """Names the positions along the x or y axis, leaving some out where there are over `most`."""
    step = 1 + (len(labels) - 1) // most
    # Names of two lines would run into each other where many stand side by side.
    width, lines = (14, 2) if len(labels) <= 3 else (22, 1)
    shown = [wrapped(label, width, lines) for label in labels[::step]]
    crowded = which == "x" and max(map(len, shown)) * len(shown) > 28
    style: dict[str, Any] = {"rotation": 45 if len(shown) <= 16 else 90, "ha": "right", "rotation_mode": "anchor"}
    getattr(axes, f"set_{which}ticks")(range(0, len(labels), step), shown, fontsize=8, **(style if crowded else {}))
