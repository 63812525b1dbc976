"""Score an external method's predictions as an outer fit's would be, and store all of them or none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import delete, insert, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from doubleloop.apart import call_apart
from doubleloop.arrays import Floats
from doubleloop.errors import STORAGE_FAILED, Conflict, Invalid, Unavailable, listed, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.inference.pooling import Tested
from doubleloop.portable.survival_scores import RISK
from doubleloop.results.study.methods import REPLACED
from doubleloop.results.view import Filters, TrackView, View
from doubleloop.services import jobs
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import webhooks
from doubleloop.services.experiments.awaiting import awaited
from doubleloop.services.external import doubts, reading
from doubleloop.services.external.columns import gather
from doubleloop.services.external.outputs import output_of
from doubleloop.services.external.rows import in_test_order
from doubleloop.services.queue import ledger
from doubleloop.services.results.stored_cells import StoredCells
from doubleloop.settings import Settings
from doubleloop.spec.base import Notice
from doubleloop.stages.batches import Outcome
from doubleloop.stages.outer import OuterStage
from doubleloop.store.models import Experiment, OuterCell
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import combined, scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at

# A larger body is read in a process of its own, so that the API stays small and prompt.
_SMALL_BYTES = 1_000_000


@dataclass(frozen=True)
class Delivery:
    """A file of predictions, and the method and dataset of an experiment that it is for."""

    experiment: str
    method: str
    dataset: str | None
    body: Path
    is_csv: bool
    replace: bool


class Received(BaseModel):
    """What came of sending predictions."""

    splits: int = Field(description="How many the request held.")
    awaiting: list[int] = Field(description="Those that the method still lacks on this dataset.")
    warnings: list[Notice]


def check_recipient(service: Service, delivery: Delivery, caller: Caller) -> None:
    """Raises unless the predictions are for one external track, which the caller may change. It reads none of them."""
    track, *others = _view(service, delivery).tracks()
    with service.database.read() as session:
        caller.require_owner(jobs.find(session, Experiment, delivery.experiment).owner, "experiment")
    if not track.is_external:
        raise Invalid.at("method", f'{quoted(delivery.method)} is trained here. Name one with "estimator": "external".')
    if others:
        raise Invalid.at("dataset", "The experiment has several datasets. Name the one that these are for.")


def receive(service: Service, delivery: Delivery) -> Received:
    """Raises Invalid for a bad request, and Conflict if it would change a split without `replace`."""
    if delivery.body.stat().st_size <= _SMALL_BYTES:
        return _receive(service, delivery)
    settings = service.settings
    receiving = partial(_receive_apart, settings, delivery)
    return call_apart(
        receiving, settings.read_timeout_seconds, settings.read_memory_mb << 20, "Send fewer splits at once."
    )


def _view(service: Service, delivery: Delivery) -> View:
    return View(StoredCells(service, delivery.experiment), Filters(delivery.dataset, delivery.method))


def _receive_apart(settings: Settings, delivery: Delivery) -> Received:
    try:
        return _receive(Service.open(settings), delivery)
    except OperationalError:
        raise Unavailable(STORAGE_FAILED) from None


def _receive(service: Service, delivery: Delivery) -> Received:
    view = _view(service, delivery)
    track = next(view.tracks())
    entry = track.entry
    sent = gather(entry, reading.from_csv(delivery.body) if delivery.is_csv else reading.from_json(delivery.body))
    by_split = in_test_order(entry, sent)
    output, guesses = output_of(entry, sent, by_split)
    outcomes = {
        split: _scored(entry, split, output.take(indices), sent.risks[indices]) for split, indices in by_split.items()
    }
    of_other_rows = {
        split: doubts.are_of_other_rows(entry.problem, entry.splits[split][1], sent, indices)
        for split, indices in by_split.items()
    }
    of_ranking = doubts.of_ranking(entry.problem, _to_judge(view, track, outcomes))
    with service.database.write() as session:
        experiment = jobs.find(session, Experiment, delivery.experiment, lock=True)
        stored = _store(session, experiment, track, outcomes, replace=delivery.replace)
        lacking = [facts.split for facts in entry.facts if facts.split not in stored]
        all_of_other_rows = _mark_other_rows(session, experiment, track, of_other_rows)
        doubted = _keep_doubt(experiment, track, doubts.OTHER_ROWS, doubts.of_other_rows(all_of_other_rows))
        # A few splits may show that the ranking is reversed, but only all of them that it is no longer.
        if of_ranking or not lacking:
            doubted += _keep_doubt(experiment, track, doubts.BELOW_CHANCE, of_ranking)
    stage = OuterStage(track.track)
    of_scores = [Notice(code=code, message=text) for each in outcomes.values() for code, text in stage.warnings(each)]
    return Received(splits=len(outcomes), awaiting=lacking, warnings=[*doubted, *guesses, *dict.fromkeys(of_scores)])


def _to_judge(view: View, track: TrackView, outcomes: Mapping[int, Outcome]) -> Iterator[Tested]:
    """The new splits; and if they make the track whole, the stored ones too."""
    for split, outcome in outcomes.items():
        yield track.tested(split, outcome.output or b"")
    if len({cell.split for cell in view.outer_cells(track)} | outcomes.keys()) == len(track.entry.facts):
        yield from (tested for tested in view.tested(track) if tested.split not in outcomes)


def _mark_other_rows(session: Session, experiment: Experiment, track: TrackView, sent: Mapping[int, bool]) -> list[int]:
    """Notes on the cell of each sent split whether it is of other rows. Gives all of the track's splits that are."""
    place = {"job": experiment.serial, "entry": track.entry.index, "method": track.method}
    marked = select(OuterCell.split).filter_by(**place).where(OuterCell.notes.is_not(None)).order_by(OuterCell.split)
    were_marked = set(session.scalars(marked))
    for split, is_of_other_rows in sent.items():
        if is_of_other_rows != (split in were_marked):
            notes = [doubts.OTHER_ROWS] if is_of_other_rows else None
            session.execute(update(OuterCell).filter_by(**place, split=split).values(notes=notes))
    return list(session.scalars(marked))


def _keep_doubt(experiment: Experiment, track: TrackView, code: str, notices: list[Notice]) -> list[Notice]:
    """Puts these among the experiment's warnings, in the place of the track's earlier ones with that code."""
    subject = f"Method {track.names['method']!r} on dataset {track.entry.name!r}"
    others = [each for each in experiment.warnings if each["code"] != code or not each["message"].startswith(subject)]
    notices = [notice.about(subject) for notice in notices]
    experiment.warnings = [*(notice.model_dump() for notice in notices), *others]
    return notices


def _scored(entry: Entry, split: int, output: Output, risks: Floats) -> Outcome:
    problem = entry.problem
    train, test = entry.splits[split]
    for metric in entry.metrics if problem.classes else ():
        if METRICS[metric].needs == "probabilities" and output.probability is None:
            raise Invalid.at((), f"{metric} needs probabilities. Send them as scores: from 0 to 1, and summing to 1.")
        if METRICS[metric].needs == "ranking" and output.ranking is None:
            raise Invalid.at((), f"{metric} needs a score for each class. Send scores too.")
    output = problem.task.with_row_terms(output, None, None, problem.y[test], problem.subset(train))
    if output.row_terms is not None:
        output.row_terms[:, RISK] = risks
    output = combined(problem, test, output)
    scored = scored_positions(problem, test)
    try:
        return Outcome(tuple(score_at(m, problem, scored, output) for m in entry.metrics), output=output.to_bytes())
    except ValueError:
        raise Invalid.at((), f"The predictions of split {split} are too large to score. Check their scale.") from None


def _store(
    session: Session, experiment: Experiment, track: TrackView, outcomes: Mapping[int, Outcome], *, replace: bool
) -> set[int]:
    """Gives the splits that the track has now."""
    place: dict[str, Any] = {"job": experiment.serial, "entry": track.entry.index, "method": track.method}
    stored = set(session.scalars(select(OuterCell.split).filter_by(**place)))

    def stored_output(split: int) -> bytes | None:
        return session.scalar(select(OuterCell.output).filter_by(**place, split=split))

    changed = [split for split in outcomes if split in stored and stored_output(split) != outcomes[split].output]
    if changed and not replace:
        raise Conflict(
            f"The split {listed(changed)} has other predictions already. To replace them, add ?replace=true. The "
            "report will say that you did."
        )
    for split in sorted(stored - outcomes.keys())[:1]:
        kept = _kind(stored_output(split))
        new = _kind(next(iter(outcomes.values())).output)
        if kept != new:
            by_kind = "" if "risks" in new else "give score_kind, or "
            remedy = f"Send one kind for all splits: {by_kind}send them all again with ?replace=true."
            raise Invalid.at((), f"These have {new}, and split {split} has {kept}. {remedy}")
    if changed:
        session.execute(delete(OuterCell).filter_by(**place).where(OuterCell.split.in_(changed)))
        subject = f"The predictions of {quoted(track.names['method'])} on {quoted(track.entry.name)}"
        notice = Notice(code=REPLACED, message=f"{subject} were replaced after they had been scored.")
        experiment.warnings = [*experiment.warnings, notice.model_dump()]
        experiment.restarts += 1
    if new_splits := [*changed, *(outcomes.keys() - stored)]:
        stage = OuterStage(track.track)
        rows = [place | {"split": split, "ties": []} | stage.row_of(0, outcomes[split]) for split in new_splits]
        session.execute(insert(OuterCell), rows)
        if experiment.status == "failed" and experiment.done == experiment.total:
            # It failed for lack of any result, and now has one.
            ledger.end(session, experiment, "succeeded")
        if experiment.status == "succeeded" and not any(awaited(session, experiment)):
            webhooks.enqueue(session, experiment, "completed")
    return stored | outcomes.keys()


def _kind(stored: bytes | None) -> str:
    output = Output.from_bytes(stored or b"")
    if output.row_terms is not None:
        # The slice is empty for what release 0.2.0 stored.
        return "risks" if np.isfinite(output.row_terms[:, RISK : RISK + 1]).any() else "no risks"
    return (
        "no scores" if output.ranking is None else "decision values" if output.probability is None else "probabilities"
    )
