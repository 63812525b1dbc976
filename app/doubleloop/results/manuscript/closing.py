"""The frame that the manuscripts share: the alerts, the places for the author, the software and the limitations."""

import re
from collections.abc import Sequence
from itertools import islice

from doubleloop.rendering.document import Text
from doubleloop.rendering.typeset import INCOMPLETE
from doubleloop.results.answer.caveats import caveats_about
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.manuscript.cohorts import Setting
from doubleloop.results.manuscript.findings import subgroups_in_methods
from doubleloop.results.manuscript.for_readers import without_advice
from doubleloop.results.manuscript.paper import Paper
from doubleloop.results.plain_names import plain
from doubleloop.results.scores.performance import Performance
from doubleloop.results.study import statistics_text
from doubleloop.results.view import View

_MOST_CAVEATS = 4


def write_alerts(paper: Paper) -> None:
    """What has gone so wrong that a reader must know it before any figure."""
    view = paper.view
    alerts = list(view.study.run().alerts)
    for alert in alerts if view.complete else [INCOMPLETE, *alerts]:
        paper.add(Text(plain(view)(without_advice(alert)), tone="error"))


def write_introduction(paper: Paper) -> None:
    """The place for the background and the aims."""
    paper.heading("Introduction", 1)
    paper.leave_to_author("the need for a model, who would use it and for whom, known inequalities, and the aims.")


def write_further_statistics(paper: Paper, of_method: View) -> None:
    """The last paragraphs of the methods: on clinics, subgroups and software."""
    paper.say(statistics_text.of_clinics(of_method, paper.cite), covers="12d")
    paper.say(subgroups_in_methods(paper, of_method), covers="14")
    software = statistics_text.of_software(of_method.entries[0].seed, of_method.study.run().versions, paper.cite)
    paper.say(software, of_guideline(paper))


def limitations_of(
    recommendation: Recommendation, performance: Performance, cohorts: Sequence[Setting], *, is_too_small: bool
) -> list[str]:
    """The limitations that the service can see, gravest first."""
    caveats = islice(caveats_about(recommendation, performance), _MOST_CAVEATS)
    # They are written to follow a sentence on the method.
    sentences = [re.sub(r"^It\b", "The method", caveat) for caveat in caveats]
    if is_too_small:
        sentences.append("The sample is smaller than the criteria ask for, so single predictions may be unstable.")
    if not any(
        each.validation and each.validation.is_independent and not each.is_cross_validated_update for each in cohorts
    ):
        sentences.append("No final model has been validated on an independent cohort.")
    return sentences


def write_ending(paper: Paper, limitations: Sequence[str]) -> None:
    """The discussion with its limitations, the declarations, and the references."""
    paper.heading("Discussion", 1)
    paper.leave_to_author("what the results mean beside other work, and how the model would be used.")
    if limitations:
        paper.heading("Limitations")
        paper.say(*limitations, covers="26")
    paper.heading("Declarations", 1)
    paper.leave_to_author(
        "ethical approval, funding, interests, protocol, registration, the sharing of data and code, and the "
        "involvement of patients and the public."
    )
    paper.list_references()


def of_guideline(paper: Paper) -> str:
    """The sentence that points to the checklist."""
    return f"The supplement has further methods and results, and a checklist by TRIPOD+AI{paper.cite('tripod')}."
