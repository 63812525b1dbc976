"""Turn a claimed unit into a batch for a trainer, and the trainer's outcomes into cells."""

import hashlib
import json
from dataclasses import dataclass

from doubleloop.resampling.splits import digest
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.experiments.records import TrackRecords
from doubleloop.services.queue import ledger, reuse
from doubleloop.services.queue.ledger import Claim, Finished
from doubleloop.stages.base import Stage, Work
from doubleloop.stages.batches import Batch, CellId, Outcome
from doubleloop.stages.spare_outputs import SpareOutputs
from doubleloop.stages.versions import Versions, relevant

# A worker can vanish for many innocent reasons, so this is generous. It only ends a loop of crashes.
MAX_LOSSES = 10


@dataclass(frozen=True)
class Assignment:
    """A unit's fits, and the outcomes so far, to which a supervisor adds."""

    claim: Claim
    entry: Entry
    stage: Stage
    work: Work
    batch: Batch
    keys: dict[CellId, bytes]
    reused: set[CellId]
    # The cells that had their outcomes before any fit.
    unfitted: set[CellId]

    def finished(self, seconds: float) -> Finished:
        """The whole blocks at the front of the unit that have their outcomes."""
        result = Finished(seconds=seconds)
        for index, group in enumerate(self.batch.groups):
            for block in group.blocks:
                if any((index, cell) not in self.work.outcomes for cell in block):
                    return result
                for cell in block:
                    self._add(result, (index, cell))
        return result

    def _add(self, result: Finished, cell: CellId) -> None:
        claimed = self.claim
        outcome = self.work.outcomes[cell]
        track = {"job": claimed.job.serial, "entry": claimed.entry, "method": claimed.method}
        shared = {"notes": list(outcome.notes) or None, "key": None if outcome.error else self.keys[cell]}
        result.rows.append({**track, **self.work.places[cell[0]], **self.stage.row_of(cell[1], outcome), **shared})
        if cell in self.reused:
            result.reused += 1
        if cell not in self.unfitted:
            result.timed += 1
        if outcome.error:
            result.errors.append(outcome.error)
        for code, message in self.stage.warnings(outcome):
            result.notes[f"{code}:{message}"] += 1


def prepare(service: Service, claimed: Claim, versions: Versions, spares: SpareOutputs | None = None) -> Assignment:
    """Has the stage lay out the unit's fits, and looks up the cells that need none."""
    job = definition.load(service, claimed.job.serial)
    entry = job.entries[claimed.entry].seen_by(claimed.method)
    stage = job.stage(claimed.entry, claimed.method, claimed.stage)
    records = TrackRecords(service.database, entry, claimed.method, lambda: ledger.holding(service, claimed))
    work = stage.work(claimed.start, claimed.stop, records)
    batch = Batch(
        work.groups,
        stage.product,
        work.metrics,
        job.seed,
        job.shortcuts,
        work.options,
        work.table,
        work.inputs,
        work.wants_spare_outputs,
    )
    keys = _cell_keys(batch, entry.problem_key, relevant(versions, stage.distributions()))
    wanted = {cell: key for cell, key in keys.items() if cell not in work.outcomes}
    reused = reuse.find(service, stage, wanted) if job.reuse else {}
    work.outcomes |= reused
    if spares:
        work.outcomes = spares.take(claimed.track, batch) | work.outcomes
    if claimed.losses >= MAX_LOSSES:
        error = f"The worker vanished {claimed.losses} times while fitting this cell. Check its memory and its log."
        work.outcomes = dict.fromkeys(keys, Outcome(error=error)) | work.outcomes
    return Assignment(claimed, entry, stage, work, batch, keys, set(reused), set(work.outcomes))


def _cell_keys(batch: Batch, problem_key: str, versions: Versions) -> dict[CellId, bytes]:
    """A hash of everything that can change each cell."""
    common = [problem_key, batch.product, batch.metrics, batch.seed, batch.shortcuts, batch.options, versions]
    prefix = hashlib.sha256(json.dumps(common, sort_keys=True).encode()).digest()
    keys = {}
    for index, group in enumerate(batch.groups):
        rows = prefix + digest(group.train, group.test)
        for cell, recipe in group.recipes.items():
            identity = recipe.key + (json.dumps(group.details[cell], sort_keys=True) if group.details else "")
            keys[index, cell] = hashlib.blake2b(rows + identity.encode(), digest_size=16).digest()
    return keys
