"""A final model's page."""

from collections.abc import Generator, Iterator
from itertools import chain, islice
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.predictions import Asking, NewFile
from doubleloop.api.streaming import streamed_in_turns
from doubleloop.dashboard.datasets import latest_datasets
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, page
from doubleloop.errors import Conflict
from doubleloop.experiment.write_up import Words
from doubleloop.prediction.updating import why_not_updated
from doubleloop.rendering.csv_files import csv_chunks
from doubleloop.rendering.document import Block, Details, Grid, Text
from doubleloop.rendering.typeset import in_plain_figures
from doubleloop.results import TABLES, plots_of
from doubleloop.results.plain_names import Reword, plain, reworded
from doubleloop.results.scores.summary import for_paper
from doubleloop.results.study.learner_words import threshold_in_words
from doubleloop.results.study.validation import validation_blocks
from doubleloop.results.view import Filters
from doubleloop.services.context import Service
from doubleloop.services.experiments import lifecycle
from doubleloop.services.models import evaluations, final_models, one_row
from doubleloop.services.models.evaluations import EvaluationInfo
from doubleloop.services.models.final_models import ModelInfo
from doubleloop.services.results.cohort import external_validation, open_evaluation
from doubleloop.services.results.study import open_experiment
from doubleloop.tasks.metrics.titles import metric_title

router = APIRouter(route_class=PageRoute)

_PREDICTIONS_SHOWN = 10
_COLUMNS = {
    "label": "Class",
    "feature": "Column",
    "level": "Category",
    "against_reference": "Coefficient",
    "odds_ratio": "Odds ratio",
    "hazard_ratio": "Hazard ratio",
    "hazard_ratio_low": "95% from",
    "hazard_ratio_high": "To",
    "reference": "Against",
}


def _performance(info: ModelInfo) -> list[Block]:
    """What to expect of the model, with its method's test scores folded away."""
    table = for_paper(info.performance, complete=True)
    rows = [[dataset, method, metric_title(metric), *rest] for dataset, method, metric, *rest in table.rows]
    caption = "Means over the splits, with no allowance for the choice of method"
    update = info.updated_from
    blocks: list[Block] = []
    if info.expected is not None:
        score = in_plain_figures(info.expected, info.expected_low, info.expected_high)
        where = f"On new rows like those of {update.dataset}" if update else "On new data"
        blocks.append(Text(f"{where}, expect its {metric_title(info.expected_metric)} to be {score}.", tone="verdict"))
    if update:
        scale = "logit of the risk" if info.classes else "prediction"
        change = f"The update takes {update.slope:.4g} times the earlier {scale}, and adds {update.intercept:.4g}."
        if update.last_time is not None:
            scaled = f"takes {update.slope:.4g} times the earlier score, and " if update.kind == "slope" else ""
            change = f"The update {scaled}renews the baseline hazard."
        blocks.append(Text(f"{change} It was fitted on {update.rows:,} rows."))
    if info.threshold is not None and info.threshold_rule:
        how = threshold_in_words(info.threshold_rule)
        moved = ", and has moved with the update" if update and info.threshold_rule.is_learned else ""
        decision = f"It predicts the positive class from a {info.threshold_on} of {info.threshold:.4g} on."
        blocks.append(Text(f"{decision} That threshold was {how}{moved}."))
    if not update:
        blocks.append(Details("Its method's test scores", [Grid(caption, table.header, rows, table.labels, "scores")]))
    return blocks


def _coefficients(info: ModelInfo, words: Words) -> Iterator[dict[str, Any]]:
    """The first coefficients, with their columns and categories in the study's words."""
    for each in (info.coefficients or [])[:MOST_ROWS]:
        categories = {name: getattr(each, name) for name in ("level", "reference")}
        named = {name: value and words.value(each.feature, value) for name, value in categories.items()}
        yield {**dict(each), **named, "feature": words.name(each.feature)}


@router.get("/models/{id}")
def model(id: str, service: Services, request: Request) -> Response:
    """A final model's equation and estimated performance, with forms to predict and to validate."""
    info = final_models.get(service, id)
    used = {name for each in info.coefficients or () for name, value in each if value is not None}
    evaluated = evaluations.listing(service, id)
    has_form = info.status == "succeeded" and not info.error and len(info.features) <= one_row.MOST_COLUMNS
    finished = [each for each in evaluated if isinstance(each, EvaluationInfo)]
    view = open_experiment(service, info.experiment, Filters(info.dataset))
    experiment = lifecycle.get(service, info.experiment)
    return page(
        request,
        "model.html",
        info=info,
        columns={name: title for name, title in _COLUMNS.items() if name in used},
        experiment=experiment,
        coefficients=list(_coefficients(info, view.words)),
        words=view.words,
        level="baseline" if view.entries[0].problem.times is not None else "intercept",
        can_be_updated=not why_not_updated(view.entries[0].problem),
        performance=reworded(_performance(info), plain(view)),
        evaluations=[_shown(service, each, plain(view)) for each in finished[:MOST_ROWS]],
        unfinished=[each for each in evaluated if not isinstance(each, EvaluationInfo)],
        datasets=[each for each in latest_datasets(service) if each.project == experiment.project],
        patient_form=one_row.form_of(service, id) if has_form else None,
    )


def _shown(
    service: Service, info: EvaluationInfo, reword: Reword
) -> tuple[EvaluationInfo, list[Block], list[Any], list[Any]]:
    """An evaluation with its blocks, and the further plots and tables that it has."""
    blocks = reworded(list(validation_blocks(external_validation(service, info))), reword)
    try:
        view = open_evaluation(service, info.model, info.id)
    except Conflict:  # One that release 0.2.0 made has only these.
        return info, blocks, [], []
    return info, blocks, plots_of(view), [table for table in TABLES.values() if table.suits(view)]


@router.post("/models/{id}/predictions")
@access("read", upload=True)
async def predict(id: str, form: NewFile, query: Asking, service: Services, request: Request) -> Response:
    """The predictions for a file, as JSON: `html` with the warnings and the first rows, and `csv` with all of them."""

    def as_json() -> Generator[bytes]:
        with form.predicting(service, id, query) as predicting:
            table = predicting.table()
            header, *first_rows = islice(table, 1 + _PREDICTIONS_SHOWN)
            fragment = page(request, "predictions.html", predicting=predicting, header=header, rows=first_rows)
            yield b'{"html":' + to_json(bytes(fragment.body).decode()) + b',"csv":"'
            for chunk in csv_chunks(chain([header], first_rows, table)):
                yield to_json(chunk.decode())[1:-1]
            yield b'"}'

    return await streamed_in_turns(request, "predictions", as_json())
