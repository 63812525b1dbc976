"""Read a cohort's outcome for a model with competing events. Taking those as censored would go unnoticed."""

from collections.abc import Sequence

from doubleloop.errors import listed, quoted
from doubleloop.portable.follow_up import CENSORED, COMPETING, EVENT
from doubleloop.prediction.features import refusal, respelled
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_among
from doubleloop.spec.roles import Roles


def cohort_statuses(
    column: str, levels: Sequence[str], trained: dict[str, float], uploaded: Roles
) -> tuple[dict[str, float], list[Notice]]:
    """The status of each of the cohort's labels, and any warnings. `trained` has those of the model's own labels.

    An upload that names its competing events speaks for itself. Otherwise the labels must mean what the model's do.
    """

    def as_read(label: str) -> str:
        return respelled([label_among(label, levels)], [*levels, *trained])[0]

    of_model = [label for label, status in trained.items() if status == COMPETING]
    event = next(label for label, status in trained.items() if status == EVENT)
    own_event = event if uploaded.positive is None else as_read(uploaded.positive)
    statuses = trained
    if uploaded.competing:
        competing = [as_read(label) for label in uploaded.competing]
        statuses = dict.fromkeys(levels, float(CENSORED)) | dict.fromkeys(competing, float(COMPETING))
        is_unclear = own_event in competing or (uploaded.positive is None and event not in levels)
        statuses[own_event] = EVENT
    else:
        is_unclear = own_event != event or not set(levels) <= trained.keys()
    if is_unclear:
        raise refusal(
            f"The model's event is {quoted(event)}, with {listed(of_model)} competing, and {quoted(column)} holds "
            f"{listed(levels)}. Upload the file with its own event in positive, and its competing events in competing."
        )
    notices = []
    competing = [level for level in levels if statuses[level] == COMPETING]
    if not competing:
        message = (
            f"No row has a competing event, such as {listed(of_model)}. If they are recorded as censored, the observed "
            "risks are too high to compare with the model's."
        )
        notices.append(Notice(code="competing_events", message=message))
    if any(statuses[level] != trained.get(level) for level in levels):
        message = (
            f"In {quoted(column)}, {quoted(own_event)} is taken as the event, and {listed(competing)} as competing."
        )
        notices.append(Notice(code="recoded_target", message=message))
    return statuses, notices
