"""The inner loop: each candidate on each fold of each split."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from statistics import fmean
from typing import Any

from typing_extensions import override

from doubleloop.resampling.splits import SplitFacts
from doubleloop.resampling.subsample import subsample
from doubleloop.stages.base import SearchRecords, Stage, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.tasks.metrics.base import Score
from doubleloop.tuning.base import History, Round


class InnerStage(Stage):
    """The tuning stage: a cell is one candidate's score on one fold. Each round waits for the one before."""

    name = "inner"
    product = "scores"
    table = "inner_cells"
    outcome_columns = ("value", "reason", "notes")

    @property
    @override
    def cells(self) -> int:
        return self.track.order.cells

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        return self.track.order.proposable(finished.get(self.name, 0))

    @override
    def group_size(self, position: int) -> int:
        return self.track.order.at(position).size

    @override
    def boundary(self, position: int, *, whole_group: bool) -> int:
        cells = self.track.order.at(position - 1)
        # Where the candidates are still to be proposed, so are their blocks.
        starts = [cells.size] if whole_group or self.track.fixed_blocks is None else self._block_starts
        return cells.start + starts[bisect_left(starts, position - cells.start)]

    @cached_property
    def _block_starts(self) -> list[int]:
        assert self.track.fixed_blocks is not None
        return [0, *accumulate(map(len, self.track.fixed_blocks.numbers))]

    @override
    def work(self, start: int, stop: int, records: SearchRecords) -> Work:
        track = self.track
        work = Work(track.metrics[:1], wants_spare_outputs=track.has_spare_outputs)
        for (number, index), of_split in groupby(track.order.between(start, stop), lambda c: (c.round, c.split)):
            facts = track.splits[index]
            train = records.sides(facts.split)[0]
            folds = records.folds(facts.split)
            blocks = track.fixed_blocks
            share = 1.0
            if blocks is None:
                proposed = self._round(number, facts, records)
                blocks = track.blocks(proposed.candidates, track.order.firsts[number])
                share = proposed.share
            starts = [0, *accumulate(map(len, blocks.numbers))]
            for cells in of_split:
                fit, validation = (train[side] for side in folds[cells.fold])
                if share < 1:
                    fit = fit[subsample(records.problem.subset(fit), share, [track.seed, facts.split, cells.fold])]
                first_block = bisect_left(starts, start - cells.start)
                stop_block = bisect_left(starts, stop - cells.start)
                in_range = blocks.numbers[first_block:stop_block]
                recipes = {candidate: blocks.recipes[candidate] for block in in_range for candidate in block}
                work.groups.append(FitGroup(fit, validation, in_range, recipes))
                work.places.append({"split": facts.split, "fold": cells.fold})
        return work

    def _round(self, number: int, facts: SplitFacts, records: SearchRecords) -> Round:
        """The stored round; or else the tuner's proposal, which is stored first."""
        track = self.track
        rounds = records.rounds(facts.split)
        if number < len(rounds):
            return rounds[number]
        assert track.tuner is not None
        firsts = track.order.firsts[: number + 1]
        merits = records.inner_scores(facts.split, range(firsts[-1]), facts.folds).merits()
        by_round = [merits[first:stop] for first, stop in pairwise(firsts)]
        rows = round(fmean(len(fit) for fit, _ in records.folds(facts.split)))
        proposed = track.tuner.propose(History(track.seed, rounds, by_round, rows, len(records.problem.classes)))
        assert proposed is not None and len(proposed.candidates) == track.round_sizes[number]
        return records.store_round(facts.split, number, proposed)

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        score = outcome.scores[0] if outcome.scores else Score(None, outcome.error)
        return {
            "candidate": candidate,
            "value": score.value,
            "reason": score.reason,
            "failed": outcome.error is not None,
        }

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return Outcome((Score(row["value"], row["reason"]),), notes=tuple(row["notes"] or ()))

    @override
    def warnings(self, outcome: Outcome) -> Iterator[tuple[str, str]]:
        # Among many candidates, some are weak enough for that. It matters only in the one that is chosen.
        for code, message in super().warnings(outcome):
            if code != "calibration_reversed_ranking":
                yield code, message
        for score in outcome.scores:
            if score.value is None:
                yield "undefined_fold", f"{score.reason} Those inner folds count for no candidate."
