"""The report as one self-contained HTML page."""

import base64

from jinja2 import Environment

from doubleloop.rendering.document import ASSETS
from doubleloop.results import SECTIONS
from doubleloop.results.draft import Draft
from doubleloop.results.view import View
from doubleloop.services.context import Service
from doubleloop.services.experiments import lifecycle


def report(service: Service, view: View, threshold: float | None = None) -> str:
    """The experiment's report, with its plots embedded."""
    sections = Draft(view, threshold).write(SECTIONS)
    templates = Environment(loader=ASSETS, autoescape=True)
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return templates.get_template("report.html").render(
        info=lifecycle.get(service, view.source.version.id), sections=sections
    )
