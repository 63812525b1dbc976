"""The order of the sections, and the report as one self-contained HTML page."""

import base64

from jinja2 import Environment, PackageLoader

from doubleloop.reports import tripod
from doubleloop.reports.document import Section, Text
from doubleloop.services.experiments import lifecycle
from doubleloop.services.report import clinical, explanation, external, performance, study
from doubleloop.services.report.draft import Draft
from doubleloop.services.results.view import View

ASSETS = PackageLoader("doubleloop.reports.assets", "")


def results(draft: Draft) -> list[Section]:
    """The sections that give the results, after the verdict."""
    return [
        performance.test_scores(draft),
        performance.comparison(draft),
        clinical.by_origin(draft),
        performance.predictions(draft),
        clinical.predicted_risks(draft),
        external.external_validation(draft),
        explanation.used_features(draft),
        explanation.confounding(draft),
        *explanation.analyses(draft),
        performance.tuning(draft),
    ]


def report(view: View, threshold: float | None = None) -> str:
    """The experiment's report, with its plots embedded."""
    draft = Draft(view, lifecycle.get(view.service, view.id), threshold)
    warnings = [Text(each.message) for each in draft.info.warnings if each.code != "poor_choice"]
    sections = [performance.verdict(draft), study.data(draft), study.methods(draft), *results(draft)]
    sections += [Section("Warnings", warnings), draft.not_shown()]
    sections.append(tripod.checklist({section.title for section in sections if section.blocks}))
    templates = Environment(loader=ASSETS, autoescape=True)
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    return templates.get_template("report.html").render(info=draft.info, sections=sections)
