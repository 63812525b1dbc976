"""What to expect of a final model: the figure of its experiment's answer."""

from pydantic import BaseModel, Field

from doubleloop.errors import NotFound
from doubleloop.prediction.lineage import Update
from doubleloop.results.answer.expectation import expectation_of
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import signal_of
from doubleloop.results.scores.summary import SUMMARY, SummaryRow
from doubleloop.results.view import Filters, main_metric
from doubleloop.services.context import Service
from doubleloop.services.results.cohort import open_evaluation
from doubleloop.services.results.study import open_experiment


class Expected(BaseModel):
    """A method's score on new data, allowing for its having been chosen among others, with the 95% interval."""

    expected_metric: str
    expected: float | None = Field(description="On new data, allowing for the choice among the experiment's methods.")
    expected_low: float | None
    expected_high: float | None


def after_update(service: Service, model: str, update: Update, metric: str) -> tuple[list[SummaryRow], Expected]:
    """An updated model's cross-validated scores on the rows of its update, and what to expect of it there."""
    try:
        view = open_evaluation(service, model, update.evaluation)
    except NotFound:  # Someone has deleted that evaluation.
        return [], Expected(expected_metric=metric, expected=None, expected_low=None, expected_high=None)
    rows: list[SummaryRow] = service.verdicts.get((update.evaluation, "summary"), lambda: SUMMARY.rows(view).as_list())
    main = next((row for row in rows if row["metric"] == metric), rows[0])
    ends = {"expected_low": main["low"], "expected_high": main["high"]}
    return rows, Expected(expected_metric=main["metric"], expected=main["value"], **ends)


def expected_of(service: Service, experiment: str, dataset: str, method: int) -> Expected:
    """What to expect of the method at this position. It is kept, as a model's status is polled."""
    view = open_experiment(service, experiment, Filters(dataset))
    (entry,) = view.entries

    def work_out() -> Expected:
        recommendation = Recommendation.of(view, entry, main_metric(entry))
        expectation = expectation_of(recommendation, recommendation.performances[method], signal_of(recommendation))
        return Expected(
            expected_metric=recommendation.metric,
            expected=expectation.value,
            expected_low=expectation.low,
            expected_high=expectation.high,
        )

    finished_analyses = sum(job.results is not None for job in view.study.analyses())
    return service.verdicts.get((view.source.version, dataset, method, finished_analyses), work_out)
