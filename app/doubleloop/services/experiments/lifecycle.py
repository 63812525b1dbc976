"""Describe experiments: their status, and their webhook deliveries."""

from collections.abc import Callable, Sequence

from sqlalchemy.orm import Session

from doubleloop.services import jobs
from doubleloop.services.context import Service
from doubleloop.services.experiments import review, webhooks
from doubleloop.services.experiments.status import OF_MISSING_RESULTS, ExperimentInfo, describe
from doubleloop.services.experiments.webhooks import DeliveryInfo
from doubleloop.store.models import Experiment


def get(service: Service, id: str) -> ExperimentInfo:
    """The description of one experiment."""
    (info,) = described(service, lambda session: [jobs.find(session, Experiment, id)]).values()
    return info


def described(service: Service, fetch: Callable[[Session], Sequence[Experiment]]) -> dict[int, ExperimentInfo]:
    """The description of each experiment that `fetch` gives whole, by its serial number."""
    with service.database.read() as session:
        experiments = fetch(session)
        infos = describe(session, experiments)
    for experiment, info in zip(experiments, infos, strict=True):
        # After those that say that results are missing, and before all others.
        first = sum(warning.code in OF_MISSING_RESULTS for warning in info.warnings)
        info.warnings[first:first] = review.review_of(service, experiment)
    return {experiment.serial: info for experiment, info in zip(experiments, infos, strict=True)}


def owner_of(service: Service, id: str) -> str | None:
    """The name of the key that submitted the experiment."""
    with service.database.read() as session:
        return jobs.find(session, Experiment, id).owner


def deliveries(service: Service, id: str) -> list[DeliveryInfo]:
    """The experiment's webhook deliveries, oldest first."""
    with service.database.read() as session:
        return list(webhooks.deliveries(session, jobs.find(session, Experiment, id)))
