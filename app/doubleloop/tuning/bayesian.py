"""Bayesian search, with Optuna's tree-structured Parzen estimator."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.errors import Fault
from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task
from doubleloop.tuning.base import History, Round, as_settings
from doubleloop.tuning.ranges import Range, RangeSearch

# Each proposal weighs all the earlier ones.
MOST_CANDIDATES = 1000
_FIRST_ROUND = 8
_LATER_ROUNDS = 3
# Proposals that were tried already, before a random draw takes the place.
_TRIES = 3


class BayesianSearch(RangeSearch):
    """Starts with the first draws of a random search, and then proposes where the inner scores have been good."""

    strategy = "bayesian"
    is_adaptive = True
    libraries = ("optuna",)
    seconds_a_proposal = 0.004

    @override
    def round_sizes(self, seed: int) -> list[int]:
        # From 16 candidates on, the sizes do not depend on the total, so asking for more keeps the earlier ones.
        total = len(self.distinct_draws(seed))
        sizes = [min(_FIRST_ROUND, math.ceil(total / 2))]
        while left := total - sum(sizes):
            sizes.append(min(left, max(min(_LATER_ROUNDS, math.ceil(total / 6)), sum(sizes) // 8)))
        return sizes

    @override
    def propose(self, history: History) -> Round | None:
        sizes = self.round_sizes(history.seed)
        draws = self.distinct_draws(history.seed)
        if len(history.rounds) == len(sizes):
            return None
        if not history.rounds:
            return Round(draws[: sizes[0]])
        tried = {json.dumps(candidate) for round in history.rounds for candidate in round.candidates}
        suggestions = self._suggestions(history)
        proposed = []
        for _ in range(sizes[len(history.rounds)]):
            options = (
                next(suggestions) if attempt < _TRIES else draws[attempt - _TRIES]
                for attempt in range(_TRIES + len(draws))
            )
            proposed.append(next(candidate for candidate in options if json.dumps(candidate) not in tried))
            tried.add(json.dumps(proposed[-1]))
        return Round(proposed)

    @override
    def likely_rounds(self, start: History) -> list[Round]:
        # Random draws stand in for the proposals, which take too long to make.
        draws = iter(self.distinct_draws(start.seed))
        return [Round(list(islice(draws, size))) for size in self.round_sizes(start.seed)]

    @override
    def describe(self, seed: int) -> str:
        sizes = self.round_sizes(seed)
        return (
            f"by a Bayesian search (Optuna's tree-structured Parzen estimator) of {sum(sizes)} candidates in "
            f"{len(sizes)} rounds from {as_settings(self.ranges)}, separately within each training set"
        )

    @override
    def faults(self, pipeline: PipelineSpec, tasks: Sequence[Task]) -> Iterator[Fault]:
        if self.candidates > MOST_CANDIDATES:
            limit = f"A Bayesian search takes at most {MOST_CANDIDATES:,} candidates."
            yield Fault(("candidates",), f'{limit} Ask for fewer, or set strategy to "random".')

    def _suggestions(self, history: History) -> Iterator[Params]:
        """Optuna's proposals, from a study that is made anew from the history, so that every worker gets the same."""
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        spaces = self.parsed()
        # A list is searched by position, since its values may be lists themselves.
        distributions = {key: _distribution(space) for key, space in spaces.items()}
        seed = np.random.RandomState([history.seed, len(history.rounds)]).randint(2**31)
        study = optuna.create_study(
            direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=1)
        )
        merits = np.concatenate(history.merits)
        # A failure counts as the worst score, so that the search moves away from it.
        merits = np.nan_to_num(merits, nan=np.fmin.reduce(merits, initial=0) - 1)
        candidates = (candidate for round in history.rounds for candidate in round.candidates)
        for candidate, merit in zip(candidates, merits.tolist(), strict=True):
            params = {key: _position(space, candidate[key]) for key, space in spaces.items()}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=distributions, value=merit))
        while True:
            asked = study.ask(distributions).params
            yield {
                key: space[asked[key]] if isinstance(space, list) else space.rounded(asked[key])
                for key, space in spaces.items()
            }


def _distribution(space: list[Any] | Range) -> Any:
    from optuna import distributions

    if isinstance(space, list):
        return distributions.CategoricalDistribution(range(len(space)))
    if space.is_whole:
        return distributions.IntDistribution(int(space.low), int(space.high), log=space.log)
    return distributions.FloatDistribution(space.low, space.high, log=space.log)


def _position(space: list[Any] | Range, value: Any) -> Any:
    # As JSON, since 1, 1.0 and true are different values.
    return list(map(json.dumps, space)).index(json.dumps(value)) if isinstance(space, list) else value
