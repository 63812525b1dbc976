"""What the manuscripts and the result page are made of. `assets/blocks.html` turns it into HTML."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from jinja2 import PackageLoader

from doubleloop.rendering.figures import ImageFormat, Look

ASSETS = PackageLoader("doubleloop.rendering.assets", "")
# How a text begins that marks a place for the author to fill in.
FOR_AUTHOR = "[Author: "


@dataclass(frozen=True)
class Text:
    """A paragraph, which may begin with its subject in bold."""

    kind: ClassVar = "text"
    text: str
    subject: str | None = None
    tone: Literal["", "quiet", "error", "verdict", "verdict won", "open", "equation", "reference"] = ""


def note(text: str, subject: str | None = None) -> Text:
    """A remark on the table or picture before it."""
    return Text(text, subject, "quiet")


@dataclass(frozen=True)
class Grid:
    """A table of text. The first `labels` columns hold words, and the others figures."""

    kind: ClassVar = "grid"
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    style: str = ""
    # Footnotes, which go wherever the table does.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Picture:
    """A plot. A page links to its `route`, which lacks the extension, and a manuscript embeds its `image`."""

    kind: ClassVar = "picture"
    title: str
    route: str
    image: Callable[[ImageFormat, Look], bytes]
    left_out: Sequence[str] = ()
    # The filters and options of its route, as the text of a query.
    query: str = ""


@dataclass(frozen=True)
class Details:
    """Blocks that stay folded away until the reader asks."""

    kind: ClassVar = "details"
    title: str
    blocks: Sequence["Block"]
    # Whether they only repeat a table, and so stay out of a paper.
    is_only_for_pages: bool = False


Block = Text | Grid | Picture | Details


@dataclass(frozen=True)
class Chapter:
    """A heading and what stands under it. Code and links refer to it by its `id`."""

    id: str
    title: str
    blocks: Sequence[Block]
    level: int = 1


@dataclass(frozen=True)
class Document:
    """A manuscript or a supplement. `web_page.py` and `word.py` turn it into files."""

    title: str
    chapters: Sequence[Chapter]
