"""What a paper says of blocks, and of the columns that a method keeps."""

from collections.abc import Callable, Set

from doubleloop.learners import catalogue
from doubleloop.methods.keeping import keeps_all, spares_kept
from doubleloop.methods.spec import Method
from doubleloop.rendering.typeset import counted, in_words
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem

# From a column's name to what the text calls it.
Naming = Callable[[str], str]

_MOST_NAMED = 4
_MOST_LISTED = 12


def columns_in_words(names: Set[str], problem: Problem, name: Naming = str) -> str:
    """Some columns, as the blocks that they hold whole, and then by their names or their number."""
    blocks = [block for block, columns in problem.blocks.items() if columns and names >= set(columns)]
    rest = names - set(problem.columns_in(blocks))
    if len(rest) > _MOST_NAMED:
        return in_words([*blocks, counted(len(rest), "other predictor" if blocks else "predictor")])
    return in_words([*blocks, *(name(column.name) for column in problem.features if column.name in rest)])


def of_blocks(problem: Problem, name: Naming = str) -> str | None:
    """The sentences on what each block held."""
    described = []
    for block, columns in problem.blocks.items():
        if len(columns) > _MOST_LISTED:
            described.append(f"The block \u201c{block}\u201d held {len(columns):,} columns.")
        elif columns:
            listed = in_words(list(map(name, columns)), most=_MOST_LISTED)
            described.append(f"The block \u201c{block}\u201d held {listed}.")
    return " ".join(described) or None


def listed_columns(method: Method) -> list[str]:
    """The columns and blocks of a method that has `features`. It sees the kept ones too."""
    return list(dict.fromkeys([*(method.keep or ()), *(method.features or ())]))


def of_keep(method: Method, task: Task, name: Naming = str) -> str | None:
    """The sentence on what became of the kept columns, which says no more than the estimator honours."""
    if not method.keep or keeps_all(method):
        return None
    steps = catalogue.steps()
    is_narrowed = any(item.step not in steps or not steps[item.step].takes_kept for item in method.preprocess or ())
    text = f"It always kept {in_words(list(map(name, method.keep)))}"
    if is_narrowed:
        text += ", outside any selection or combination of the other predictors"
    if spares_kept(method, task):
        return f"{text}, with no penalty."
    return f"{text}, but the estimator treated all predictors alike, in any penalty too."
