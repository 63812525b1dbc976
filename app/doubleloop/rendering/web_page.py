"""A document as one self-contained HTML page."""

import base64

from jinja2 import Environment

from doubleloop.rendering.document import ASSETS, Document, Picture
from doubleloop.rendering.figures import Look


def as_web_page(document: Document) -> bytes:
    """The page, with its plots embedded."""
    templates = Environment(loader=ASSETS, autoescape=True)
    templates.filters["embedded"] = _embedded
    return templates.get_template("report.html").render(document=document).encode()


def _embedded(picture: Picture) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.image('svg', Look())).decode()}"
