"""What every plot shares: its limits, its notes on what it leaves out, and its image."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from doubleloop.errors import Invalid, listed
from doubleloop.rendering.figures import ImageFormat, Look, render
from doubleloop.results.plain_names import plain
from doubleloop.results.rows import Rows, external_note
from doubleloop.results.view import View

MOST_TRACKS = 600
MOST_PANELS = 60
_MOST_LINES = 120


@dataclass(frozen=True)
class Drawing:
    """A plot that is ready to be drawn, and a sentence on each thing that it leaves out."""

    draw: Callable[[Figure], None]
    left_out: Sequence[str] = ()

    def image(self, view: View, format: ImageFormat, look: Look) -> bytes:
        """The image file, with all that a reader must know of the view that it was made from."""
        notes = list(view.source.captions)
        if view.external_shown:
            notes.append(external_note(view.external_shown))
        if weights := dict.fromkeys(entry.spec.row_weight for entry in view.entries if entry.spec.row_weight):
            notes.append(f"Rows are weighted by {listed(weights)}.")
        remark = "Each origin counts once." if view.filters.origins_once else None
        notes += self.left_out
        return render(self.draw, format, look, complete=view.complete, remark=remark, notes=notes, reword=plain(view))


def check_count(count: int, most: int, what: str) -> None:
    """Raises Invalid if there is nothing to plot, or too much."""
    if count == 0:
        raise Invalid.at("kind", f"There are no {what} to plot.")
    if count > most:
        raise Invalid.at("kind", f"This plot holds at most {most} {what}. Filter it, or fetch the table.")


def left_out(names: Sequence[str], lacking: str) -> list[str]:
    """The note on what a plot leaves out for lack of something, as a list that is empty without names."""
    return [f"Left out, for lack of {lacking}: {listed(names)}."] if names else []


def datasets_left_out(view: View, shown: Container[str], lacking: str) -> list[str]:
    """The note on the view's datasets that are not among those shown."""
    return left_out([entry.name for entry in view.entries if entry.name not in shown], lacking)


def rows_by_dataset(rows: Rows, what: str, most: int = _MOST_LINES) -> dict[str, list[Any]]:
    """A table's rows for a panel a dataset. Raises Invalid as soon as a panel would hold over `most`."""
    by_dataset: dict[str, list[Any]] = {}
    for _, row in rows.keyed(()):
        panel = by_dataset.setdefault(row["dataset"], [])
        panel.append(row)
        check_count(len(panel), most, what)
    check_count(len(by_dataset), MOST_PANELS, f"datasets with {what}")
    return by_dataset
