"""Score an external method's predictions as an outer fit's would be, and store all of them or none."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, Invalid, listed, quoted
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.services.experiments import lookup, webhooks
from doubleloop.services.experiments.awaiting import REPLACED, awaited
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.external.outputs import OutputReader
from doubleloop.services.external.reading import Sent
from doubleloop.services.external.rows import in_test_order
from doubleloop.services.queue import ledger
from doubleloop.services.results.view import Filters, TrackView, View
from doubleloop.spec.base import Notice
from doubleloop.stages.batches import Outcome
from doubleloop.stages.outer import OuterStage
from doubleloop.store.models import Experiment, OuterCell
from doubleloop.tasks import METRICS
from doubleloop.tasks.aggregation import combined, scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at


class Received(BaseModel):
    """What came of sending predictions."""

    splits: int = Field(description="How many the request held.")
    awaiting: list[int] = Field(description="Those that the method still lacks on this dataset.")
    warnings: list[Notice]


def external_track(service: Service, id: str, method: str, dataset: str | None, caller: Caller) -> TrackView:
    """The track that predictions are for. Raises unless it is external, and the caller may change it."""
    track, *others = View(service, id, Filters(dataset, method)).tracks()
    with service.database.read() as session:
        caller.require_owner(lookup.find(session, id).owner, "experiment")
    if not track.is_external:
        raise Invalid.at("method", f'{quoted(method)} is trained here. Name one with "estimator": "external".')
    if others:
        raise Invalid.at("dataset", "The experiment has several datasets. Name the one that these are for.")
    return track


def receive(service: Service, id: str, track: TrackView, sent: Sequence[Sent], *, replace: bool) -> Received:
    """Raises Invalid for a bad request, and Conflict if it would change a split without `replace`."""
    entry, reader = track.entry, OutputReader(track.entry.problem)
    by_split = in_test_order(entry, sent)
    outputs = reader.outputs(by_split, {split: entry.splits[split][0] for split in by_split})
    outcomes = {split: _scored(entry, split, output) for split, output in outputs.items()}
    with service.database.write() as session:
        stored = _store(session, lookup.find(session, id, lock=True), track, outcomes, replace=replace)
    stage = OuterStage(track.track)
    of_scores = dict.fromkeys(Notice(code=c, message=m) for each in outcomes.values() for c, m in stage.warnings(each))
    lacking = [facts.split for facts in entry.facts if facts.split not in stored]
    return Received(splits=len(outcomes), awaiting=lacking, warnings=[*reader.notices, *of_scores])


def _scored(entry: Entry, split: int, output: Output) -> Outcome:
    problem, (train, test) = entry.problem, entry.splits[split]
    for metric in entry.metrics if problem.task.has_classes else ():
        if METRICS[metric].needs == "probabilities" and output.probability is None:
            raise Invalid.at((), f"{metric} needs probabilities. Send them as scores: from 0 to 1, and summing to 1.")
        if METRICS[metric].needs == "ranking" and output.ranking is None:
            raise Invalid.at((), f"{metric} needs a score for each class. Send scores too.")
    output = problem.task.with_row_terms(output, None, None, problem.y[test], problem.subset(train))
    output, scored = combined(problem, test, output), scored_positions(problem, test)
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

    def output_of(split: int) -> bytes | None:
        return session.scalar(select(OuterCell.output).filter_by(**place, split=split))

    changed = [split for split in outcomes if split in stored and output_of(split) != outcomes[split].output]
    if changed and not replace:
        raise Conflict(
            f"The split {listed(changed)} has other predictions already. To replace them, add ?replace=true. The "
            "report will say that you did."
        )
    for split in sorted(stored - outcomes.keys())[:1]:
        if (kept := _kind(output_of(split))) != (new := _kind(next(iter(outcomes.values())).output)):
            remedy = "Send one kind for all splits: give score_kind, or send them all again with ?replace=true."
            raise Invalid.at((), f"These have {new}, and split {split} has {kept}. {remedy}")
    if changed:
        session.execute(delete(OuterCell).filter_by(**place).where(OuterCell.split.in_(changed)))
        subject = f"The predictions of {quoted(track.names['method'])} on {quoted(track.entry.name)}"
        notice = Notice(code=REPLACED, message=f"{subject} were replaced after they had been scored.")
        experiment.warnings = [*experiment.warnings, notice.model_dump()]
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
    return (
        "no scores" if output.ranking is None else "decision values" if output.probability is None else "probabilities"
    )
