"""Turn a claimed unit into a batch for a trainer, and the trainer's outcomes into cells."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np
from sqlalchemy import select

from doubleloop.learners import catalogue
from doubleloop.resampling.splits import digest
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.queue import reuse
from doubleloop.services.queue.ledger import Claim, Finished
from doubleloop.stages.batches import Batch, CellId, FitGroup, Outcome, ReversedRanking
from doubleloop.stages.versions import relevant
from doubleloop.store.models import InnerCell
from doubleloop.tasks.metrics.base import Score
from doubleloop.tuning.selection import Choice, NoWinner, choose

# A worker can vanish for many innocent reasons, so this is generous. It only ends a loop of crashes.
MAX_LOSSES = 10


@dataclass(frozen=True)
class _Place:
    split: int
    fold: int | None = None
    choice: Choice | None = None


class Assignment:
    def __init__(self, service: Service, claimed: Claim, versions: dict[str, str]) -> None:
        experiment = definition.load(service, claimed.experiment)
        self._service, self._claim = service, claimed
        self.entry = experiment.entries[claimed.entry]
        self._order = self.entry.orders[claimed.method]
        # Cells that need no fit: at first those that are reused or have no winner.
        self.outcomes: dict[CellId, Outcome] = {}
        placed = list(self._outer_trials() if claimed.is_outer else self._inner_trials())
        self._places, groups = [place for place, _ in placed], [group for _, group in placed]
        spec, final = experiment.spec, experiment.is_final_model and claimed.is_outer
        self.batch = Batch(
            groups,
            {cell: self._order.recipes[cell] for group in groups for block in group.blocks for cell in block},
            self.entry.metrics if claimed.is_outer else self.entry.metrics[:1],
            spec.seed,
            claimed.is_outer,
            spec.shortcuts,
            final,
            self._missing_codes() if final else {},
        )
        self._keys = self._cell_keys(relevant(versions, catalogue.plugins_of(self._order.method)))
        wanted = {cell: key for cell, key in self._keys.items() if cell not in self.outcomes}
        self._reused = reuse.find(service, wanted, outer=claimed.is_outer) if spec.reuse else {}
        self.outcomes |= self._reused
        if claimed.losses >= MAX_LOSSES:
            error = f"The worker vanished {claimed.losses} times while fitting this cell. Check its memory and its log."
            self.outcomes = dict.fromkeys(self._keys, Outcome(error=error)) | self.outcomes
        self._known = set(self.outcomes)

    def _missing_codes(self) -> dict[str, list[str]]:
        read_as = self.entry.dataset.description["read_as"]
        own = read_as.get("missing", {})
        shared = [*read_as["missing_codes"], *own.get("*", ())]
        return {c.name: shared + own[c.name] if c.name in own else shared for c in self.entry.problem.features}

    def _inner_trials(self) -> Iterator[tuple[_Place, FitGroup]]:
        cells = self._order.folds_in(self._claim.start, self._claim.stop)
        for split, of_split in groupby(cells, lambda item: item.split):
            train, folds = self.entry.splits[split][0], self.entry.folds(split)
            for item in of_split:
                fit, validation = folds[item.fold]
                yield _Place(split, item.fold), FitGroup(train[fit], train[validation], item.blocks)

    def _outer_trials(self) -> Iterator[tuple[_Place, FitGroup]]:
        for index, facts in enumerate(self.entry.facts[self._claim.start : self._claim.stop]):
            choice = None
            try:
                choice = self._choose(facts.split, facts.folds) if self._order.candidates else None
            except NoWinner as reason:
                self.outcomes[index, 0] = Outcome(error=str(reason))
            train, test = self.entry.splits[facts.split]
            yield _Place(facts.split, choice=choice), FitGroup(train, test, [[choice.candidate if choice else 0]])

    def _choose(self, split: int, folds: int) -> Choice:
        claimed, order = self._claim, self._order
        query = select(InnerCell.candidate, InnerCell.fold, InnerCell.value, InnerCell.failed).filter_by(
            experiment=claimed.experiment, entry=claimed.entry, method=claimed.method, split=split
        )
        values = np.full((len(order.candidates), folds), np.nan)
        # A cell can be missing only if the experiment was deleted or restarted, and then nothing will be committed.
        failed = np.ones(values.shape, bool)
        with self._service.database.read() as session:
            for candidate, fold, value, has_failed in session.connection().execute(query):
                values[candidate, fold], failed[candidate, fold] = value, has_failed
        return choose(order.method, order.task, order.candidates, self.entry.metrics[0], values, failed)

    def _cell_keys(self, versions: dict[str, str]) -> dict[CellId, bytes]:
        """Everything that can change a cell."""
        batch = self.batch
        common = [
            self.entry.problem_key,
            batch.metrics,
            batch.seed,
            batch.outer,
            batch.final,
            batch.shortcuts,
            versions,
        ]
        if batch.final:
            common += [batch.missing_codes, version("skops")]
        prefix = json.dumps(common, sort_keys=True).encode()
        recipes = {
            cell: hashlib.sha256(prefix + recipe.key.encode()).digest() for cell, recipe in batch.recipes.items()
        }
        rows = [digest(group.train, group.test) for group in batch.groups]
        return {
            (i, cell): hashlib.blake2b(rows[i] + recipes[cell], digest_size=16).digest() for i, cell in batch.cells()
        }

    def finished(self, seconds: float) -> Finished:
        """The whole blocks at the front of the unit that have their outcomes."""
        result = Finished(seconds=seconds)
        for index, group in enumerate(self.batch.groups):
            for block in group.blocks:
                if any((index, cell) not in self.outcomes for cell in block):
                    return result
                for cell in block:
                    self._add(result, (index, cell))
        return result

    def _add(self, result: Finished, cell: CellId) -> None:
        claimed, outcome, place = self._claim, self.outcomes[cell], self._places[cell[0]]
        row: dict[str, Any] = {
            "experiment": claimed.experiment,
            "entry": claimed.entry,
            "method": claimed.method,
            "split": place.split,
            "notes": list(outcome.notes) or None,
            "key": None if outcome.error else self._keys[cell],
        }
        if claimed.is_outer:
            row |= {
                "candidate": place.choice and place.choice.candidate,
                "inner_score": place.choice and place.choice.inner_score,
                "ties": place.choice.ties if place.choice else [],
                "scores": [[score.value, score.reason] for score in outcome.scores] or None,
                "error": outcome.error,
                "output": outcome.output,
            }
        else:
            score = outcome.scores[0] if outcome.scores else Score(None, outcome.error)
            row |= {"fold": place.fold, "candidate": cell[1], "value": score.value, "reason": score.reason}
            row["failed"] = outcome.error is not None
        result.rows.append(row)
        result.reused += cell in self._reused
        result.timed += cell not in self._known
        if outcome.error:
            result.errors.append(outcome.error)
        for note in _notes(outcome, outer=claimed.is_outer):
            result.notes[note] += 1


def _notes(outcome: Outcome, *, outer: bool) -> Iterator[str]:
    """Each is a warning's code, a colon and its message."""
    for note in outcome.notes:
        category, _, message = note.partition(": ")
        if category != ReversedRanking.__name__:
            yield f"fit_warning:{note}"
        elif outer:
            yield f"calibration_reversed_ranking:{message}"
    for score in dict.fromkeys(score for score in outcome.scores if score.reason):
        if score.value is not None:
            yield f"score_by_convention:{score.reason}"
        elif outer:
            yield f"undefined_score:{score.reason} Those splits are left out of its mean."
        else:
            yield f"undefined_fold:{score.reason} Those inner folds count for no candidate."
