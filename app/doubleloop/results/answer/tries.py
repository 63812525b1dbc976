"""The sentence on how many tries there were, as reporting only the best of many makes a result look too good."""

from doubleloop.results.surroundings import Tries
from doubleloop.results.view import View


def tries_of(view: View) -> list[Tries]:
    """The tries on each of the view's datasets, as far as they are recorded."""
    recorded = (view.study.tries(entry.index) for entry in view.entries)
    return [tries for tries in recorded if tries]


def in_the_answer(tries: Tries | None) -> str | None:
    """The short sentence for a headline. There is none for an only try."""
    if tries is None or tries.count == 1:
        return None
    if tries.is_best is False:
        return f"Of {tries.count:,} tries on these rows, this is not the best."
    if tries.is_best and tries.compared == tries.count:
        return f"This is the best of {tries.count:,} tries on these rows, so may flatter."
    if tries.is_best:
        return f"Of {tries.count:,} tries on these rows, this is the best of {tries.compared:,} comparable ones."
    return f"This is one of {tries.count:,} tries on these rows."


def in_a_manuscript(tries: Tries | None) -> str | None:
    """The sentence for a paper, which says so too if there was no other try."""
    if tries is None:
        return None
    if tries.count == 1:
        return "The software has recorded no other try at predicting this outcome in these rows."
    recorded = f"The software has recorded {tries.count:,} tries at predicting this outcome in these rows"
    if tries.is_best is None:
        return f"{recorded}, of which this is one."
    if not tries.is_best:
        return f"{recorded}, and this one did not score best."
    among = "them" if tries.compared == tries.count else f"the {tries.compared:,} that can be compared"
    return f"{recorded}, and this one scored best of {among}, so its figures may be too good."
