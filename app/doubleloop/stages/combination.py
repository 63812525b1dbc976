"""The outer cells of `best_of` and `ensemble`, which are put together from their members' cells."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from typing_extensions import override

from doubleloop.learners.catalogue import is_ensemble
from doubleloop.learners.terms import Terms
from doubleloop.methods.columns import places_among
from doubleloop.resampling.splits import SplitFacts
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.stages.out_of_fold import OutOfFoldStage
from doubleloop.stages.outer import OuterStage
from doubleloop.tasks.aggregation import scored_positions
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.scoring import score_at
from doubleloop.tuning.combining import Evidence, combine, ensemble_output, held_out, shares_in
from doubleloop.tuning.selection import NoWinner


class CombinationStage(OuterStage):
    """A cell is one split, and is ready once every member has its cells there. No trainer takes part."""

    name = "combination"
    fits = False

    @property
    @override
    def cells(self) -> int:
        return len(self.track.splits) if self.track.members else 0

    @override
    def followed_methods(self) -> list[int]:
        return list(self.track.members)

    @cached_property
    def _out_of_fold(self) -> OutOfFoldStage:
        return OutOfFoldStage(self.track)

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        tested = finished.get(OuterStage.name, 0)
        if OutOfFoldStage.name not in finished:
            return tested
        return min(tested, self._out_of_fold.order.tuned_splits(finished[OutOfFoldStage.name]))

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:  # type: ignore[override]
        work = Work(self.track.metrics)
        recipe = self.track.recipe({})
        for index, facts in enumerate(self.track.splits[start:stop]):
            place: dict[str, Any] = {"split": facts.split, "inner_score": None, "ties": [], "params": None}
            try:
                outcome = self._combined(facts, records)
            except (NoWinner, ValueError, RuntimeError) as reason:
                outcome = Outcome(error=str(reason))
            work.outcomes[index, 0] = outcome
            work.groups.append(FitGroup(*records.sides(facts.split), [[0]], {0: recipe}))
            work.places.append(place | outcome.columns)
        return work

    def _combined(self, facts: SplitFacts, records: Records) -> Outcome:
        track = self.track
        problem = records.problem
        train, test = records.sides(facts.split)
        members = {member.method.name: records.of_method(position) for position, member in track.members.items()}
        tested = {name: member.outer_outcome(facts.split) for name, member in members.items()}
        evidence = {name: _evidence(tested[name], member, facts) for name, member in members.items()}
        averages = is_ensemble(track.method)
        held = held_out(problem, train, records.folds(facts.split))
        combination = combine(
            evidence, problem, held, track.metrics[0], averages=averages, threshold=track.method.threshold
        )

        shares = shares_in(combination.params)
        outputs = [Output.from_bytes(tested[name].output or b"") for name in shares]
        output = ensemble_output(outputs, combination.params, problem) if averages else outputs[0]
        terms = [
            Terms.from_bytes(tested[name].terms or b"").among(places_among(members[name].problem, problem))
            for name in shares
        ]
        scored = scored_positions(problem, test)
        scores = tuple(score_at(metric, problem, scored, output) for metric in track.metrics)
        return Outcome(scores, output=output.to_bytes(), terms=Terms.union(terms).to_bytes(), columns=vars(combination))


def _evidence(tested: Outcome, member: Records, facts: SplitFacts) -> Evidence | None:
    """What a member did in a split's inner loop, or None if any of its winner's fits failed."""
    cells = member.out_of_fold(facts.split)
    if tested.error or any(cell.error for cell in cells):
        return None
    return Evidence(tested.columns["inner_score"], [Output.from_bytes(cell.output or b"") for cell in cells])
