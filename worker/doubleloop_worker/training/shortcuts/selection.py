"""Score the features once for every number of them that is kept."""

from collections.abc import Sequence
from typing import Any

from doubleloop.learners.recipes import Part
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.shortcuts.interface import Prepared


def one_scoring(data: Prepared, step: Part, selector: Any) -> tuple[Any, Sequence[str]]:
    """The shortcut for univariate selection."""

    def scored() -> tuple[Any, list[str]]:
        with noting() as notes:
            return selector.score_func(data.train, data.y), notes

    scores, notes = data.shared(step.params["score_func"], scored)
    return selector.set_params(score_func=lambda *_: scores), notes
