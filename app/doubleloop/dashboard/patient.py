"""The answer to the form for one patient, on a final model's page."""

from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from scipy import special

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.rendering import PageRoute, page
from doubleloop.data.values.new_rows import Value
from doubleloop.errors import Invalid, quoted
from doubleloop.experiment.write_up import Words
from doubleloop.results.plain_names import by_the_horizon
from doubleloop.services.experiments import write_up
from doubleloop.services.models import one_row

router = APIRouter(route_class=PageRoute)

_MOST_BARS = 15


@dataclass(frozen=True)
class Bar:
    """One line of the chart: a column with its value, its contribution, and that as a share of the largest."""

    name: str
    value: str
    contribution: float
    share: float


@router.post("/models/{id}/patient", dependencies=[in_turn("predictions")])
@access("read")
def patient(id: str, row: dict[str, Value], service: Services, request: Request) -> Response:
    """One row's prediction, its warnings and what raised or lowered it, as a part of a page. Nothing is stored."""
    try:
        answer = one_row.answer(service, id, row)
    except Invalid as error:
        fault = error.faults[0]
        # The page shows only the message, which must then name the field.
        named = f"{quoted(fault.path[2])}: " if len(fault.path) == 3 else ""
        raise Invalid.at(fault.path, named + fault.detail.replace("or null", "or leave it empty")) from None
    item = answer.item
    usual_risk = special.expit(item["baseline"]) if item.get("score_scale") == "log_odds" else None
    words = write_up.words_of_model(service, id)
    bars = _bars(item.get("contributions", {}), row, words)
    training = one_row.form_of(service, id).training
    return page(
        request,
        "patient_answer.html",
        answer=answer,
        item=item,
        bars=bars,
        usual_risk=usual_risk,
        time=words.name(training.roles.time or ""),
        when=training.problem.horizon and by_the_horizon(words, training.roles, training.problem),
    )


def _bars(contributions: Mapping[str, float], row: Mapping[str, Value], words: Words) -> list[Bar]:
    """The largest contributions, and the sum of the others."""
    names = sorted(contributions, key=lambda name: -abs(contributions[name]))
    values = {name: "unknown" if row[name] is None else words.value(name, str(row[name])) for name in names}
    lines = [(words.name(name), values[name], contributions[name]) for name in names]
    if len(lines) > _MOST_BARS:
        rest = lines[_MOST_BARS - 1 :]
        lines[_MOST_BARS - 1 :] = [(f"The other {len(rest)} columns", "", sum(line[2] for line in rest))]
    largest = max((abs(line[2]) for line in lines), default=0) or 1
    return [Bar(name, value, contribution, contribution / largest) for name, value, contribution in lines]
