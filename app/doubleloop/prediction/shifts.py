"""Warn of columns whose range, categories or missing values differ from those that a model was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from doubleloop.arrays import Floats
from doubleloop.data.lines import Lines
from doubleloop.errors import listed, quoted
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.shifts import Evidence, outside, unseen_by_chance
from doubleloop.prediction.odd_rows import OddRows, is_empty
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

_NOTABLE_MISSING = 0.1
_NOTABLE_SHARE = 0.2
_MOST_NAMED = 8
# What stands before and after the columns in each warning.
_WORDS = {
    "shifted_range": ("Values have shifted", "Check that the units and the way of measuring are the same."),
    "shifted_categories": ("Categories have shifted", "Check that they are recorded in the same way."),
    "unseen_categories": ("There are categories that the model never saw", "It takes them as no category."),
    "shifted_missingness": ("Missing values have shifted", "Missing values are handled as in training."),
}


@dataclass(frozen=True)
class _Shift:
    """One way in which one column differs, with its warning's code, its size from 0 to 1, and a few words on it."""

    column: str
    code: str
    size: float
    words: str


def row_worth(problem: Problem) -> float:
    """What one row is worth as evidence: less than 1 where an origin's rows are dependent."""
    return problem.independent_count() / len(problem.y) if why_dependent(problem) else 1.0


def of_new_rows(
    old: pd.DataFrame, new: pd.DataFrame, evidence: Evidence, odd_rows: OddRows, lines: Lines
) -> list[Notice]:
    """One warning for each kind of shift, which names its columns, the most shifted first; and those of odd rows."""
    # Rows without values have a warning of their own.
    new = new[~is_empty(new)]
    shifts = [shift for name in old for shift in _of_column(evidence, old[name], new[name])] if len(new) else []
    shifts.sort(key=lambda shift: -shift.size)
    notices = []
    for code, (opening, closing) in _WORDS.items():
        if clauses := [f"{quoted(shift.column)} {shift.words}" for shift in shifts if shift.code == code]:
            named = "; ".join(clauses[:_MOST_NAMED])
            if len(clauses) > _MOST_NAMED:
                named += f"; and {len(clauses) - _MOST_NAMED:,} more columns"
            notices.append(Notice(code=code, message=f"{opening}: {named}. {closing}"))
    return notices + odd_rows.notices(lines, {shift.column for shift in shifts if shift.code == "shifted_range"})


def _of_column(evidence: Evidence, old: "pd.Series", new: "pd.Series") -> Iterator[_Shift]:
    name = str(old.name)
    old_gaps = old.isna().to_numpy()
    new_gaps = new.isna().to_numpy()
    before = old_gaps.mean()
    now = new_gaps.mean()
    if (now == 1 and before < 0.5) or evidence.share_differs(old_gaps, new_gaps, _NOTABLE_MISSING):
        words = f"is missing in {now:.0%} of rows ({before:.0%} in training)"
        yield _Shift(name, "shifted_missingness", abs(now - before), words)
    if now == 1 or before == 1:
        return
    if old.dtype == object:
        yield from _of_categories(evidence, name, old[~old_gaps], new[~new_gaps])
    else:
        yield from _of_numbers(evidence, name, old.to_numpy()[~old_gaps], new.to_numpy()[~new_gaps])


def _of_numbers(evidence: Evidence, name: str, old: Floats, new: Floats) -> Iterator[_Shift]:
    if not evidence.numbers_differ(old, new):
        return
    # Means, as the medians of a 0/1 column or a short scale are often equal.
    words = f"has the mean {new.mean():.4g} ({old.mean():.4g} in training)"
    beyond = outside(old, new).mean()
    if beyond >= 0.01:
        words += f", with {beyond:.0%} outside the training range of {old.min():.4g} to {old.max():.4g}"
    moved = abs(new.mean() - old.mean())
    yield _Shift(name, "shifted_range", max(beyond, moved / (moved + old.std() or 1)), words)


def _of_categories(evidence: Evidence, name: str, old: "pd.Series", new: "pd.Series") -> Iterator[_Shift]:
    counts = old.value_counts()
    unseen = new[~new.isin(counts.index)]
    if len(unseen) > unseen_by_chance(counts.to_numpy(), len(new)):
        words = f"holds {listed(unseen.value_counts().index, 3)} in {len(unseen):,} of {len(new):,} rows"
        yield _Shift(name, "unseen_categories", len(unseen) / len(new), f"{words} (it knows {listed(counts.index, 5)})")
    before = counts / len(old)
    now = new.value_counts(normalize=True).reindex(before.index, fill_value=0)
    level = str((now - before).abs().idxmax())
    if evidence.share_differs((old == level).to_numpy(), (new == level).to_numpy(), _NOTABLE_SHARE, len(counts)):
        words = f"is {quoted(level)} in {now[level]:.0%} of rows ({before[level]:.0%} in training)"
        yield _Shift(name, "shifted_categories", abs(now[level] - before[level]), words)
