"""Where a manuscript covers each item of TRIPOD+AI, and what only its author can add."""

from typing import NamedTuple

from doubleloop.rendering.document import FOR_AUTHOR, Grid
from doubleloop.results.manuscript.paper import Paper


class _Item(NamedTuple):
    number: str
    topic: str
    # What the author must add in any case.
    for_author: str = ""
    # What to say where the manuscript does not cover it, because it does not apply.
    if_absent: str = ""
    # Whether `for_author` is needed only where the item with this number is covered.
    only_with: str = ""


_NO_COHORT = "Not applicable: there was no external validation."
_NO_UPDATE = "Not applicable: no update is reported."
_NO_CLUSTERS = "Not applicable: no differences between clusters were estimated."
_NO_MODEL = "Not applicable: this manuscript compares methods, and presents no one model."
_ITEMS = (
    _Item("1", "Title", "the target population"),
    _Item("2", "Abstract", "the background, aims and setting"),
    _Item("3a-c, 4", "Background and objectives", "the context, the users, known inequalities and the aims"),
    _Item("5a, 5b", "Sources and dates of the data", "both, for each cohort"),
    _Item("6a-c", "Participants", "the setting, the eligibility criteria and any treatment"),
    _Item("7", "Data preparation", "any cleaning before the analysis"),
    _Item("8a", "Outcome", "its definition and time of assessment"),
    _Item("8b, 8c", "Assessment of the outcome", "who judged it, and with what blinding"),
    _Item("9a", "Choice of predictors", "why these were the candidates"),
    _Item("9b, 9c", "Measurement of the predictors", "how, when and by whom"),
    _Item("10", "Sample size", "how the size of the study was arrived at"),
    _Item("11", "Missing data", "why values were missing, if any were"),
    _Item("12a", "Use of the data"),
    _Item("12b", "Handling of the predictors", if_absent="The supplement, under Methods"),
    _Item("12c", "Model, tuning and internal validation"),
    _Item("12d", "Heterogeneity between clusters: methods", if_absent=_NO_CLUSTERS),
    _Item("12e", "Measures of performance"),
    _Item("12f", "Updating: methods", if_absent=_NO_UPDATE),
    _Item("12g", "Predictions in evaluation", if_absent=_NO_COHORT),
    _Item("13", "Class imbalance", "why it was offset", "Not applicable to the method in the main text.", "13"),
    _Item("14", "Fairness", "which groups matter, and why"),
    _Item("15", "Model output and thresholds", "the reason for any threshold", _NO_MODEL, "15"),
    _Item("16", "Training against evaluation data", "differences in setting and measurement", _NO_COHORT, "12g"),
    _Item("17", "Ethical approval", "the committee, and consent"),
    _Item("18a-f", "Open science", "funding, interests, protocol, registration, data and code"),
    _Item("19", "Patients and the public", "how they were involved"),
    _Item("20a", "Flow of participants", "any exclusions before the analysis"),
    _Item("20b", "Their characteristics", "any that were not predictors"),
    _Item("20c", "Evaluation against development data", if_absent="Not applicable: no cohort is described."),
    _Item("21", "Participants and events in each analysis"),
    _Item("22", "Model specification", if_absent=_NO_MODEL),
    _Item("23a", "Performance, with intervals and subgroups"),
    _Item("23b", "Heterogeneity between clusters: results", if_absent=_NO_CLUSTERS),
    _Item("24", "Updating: results", if_absent=_NO_UPDATE),
    _Item("25", "Interpretation", "the results beside other work"),
    _Item("26", "Limitations", "those of the design and the data"),
    _Item("27a-c", "Use in care", "poor input, the users' skills, and the next steps"),
)


def checklist(paper: Paper) -> Grid:
    """The checklist of a manuscript that has been written."""
    rows = []
    for item in _ITEMS:
        places = ["Title"] if item.number == "1" else paper.places.get(item.number, [])
        is_asked = bool(item.for_author) and (not item.only_with or bool(paper.places.get(item.only_with)))
        where = "; ".join(places) or ("" if is_asked else item.if_absent)
        rows.append([item.number, item.topic, where, f"{FOR_AUTHOR}{item.for_author}.]" if is_asked else ""])
    notes = ["The item numbers are those of TRIPOD+AI (Collins et al., BMJ 2024;385:e078378)."]
    return Grid("Where each item is reported.", ("Item", "Topic", "Where", "Still to add"), rows, labels=4, notes=notes)
