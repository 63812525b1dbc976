"""Warn of columns whose range, categories or missing values differ from those that a model was trained on."""

from collections.abc import Iterator

import pandas as pd

from doubleloop.arrays import Floats
from doubleloop.errors import listed, quoted
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.shifts import Evidence, outside, unseen_by_chance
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
    "shifted_missingness": ("Missing values have shifted", "The model treats gaps as it learned to in training."),
}

# A warning's code, the size of the shift from 0 to 1, and a few words on it.
_Shift = tuple[str, float, str]


def of_shifts(trained: Problem, old: pd.DataFrame, tested: Problem, new: pd.DataFrame) -> list[Notice]:
    """One warning for each kind of shift, which names its columns, the most shifted first."""
    evidence, found = Evidence(len(trained.features), _weight(trained), _weight(tested)), list[_Shift]()
    for column in trained.features:
        shifts = _of_column(evidence, old[column.name], new[column.name], is_numeric=column.type == "numeric")
        found += [(code, size, f"{quoted(column.name)} {words}") for code, size, words in shifts]
    found.sort(key=lambda shift: -shift[1])
    notices = []
    for code, (opening, closing) in _WORDS.items():
        if columns := [words for kind, _, words in found if kind == code]:
            more = f"; and {len(columns) - _MOST_NAMED:,} more columns" * (len(columns) > _MOST_NAMED)
            notices.append(Notice(code=code, message=f"{opening}: {'; '.join(columns[:_MOST_NAMED])}{more}. {closing}"))
    return notices


def _weight(problem: Problem) -> float:
    return problem.independent_count() / len(problem.y) if why_dependent(problem) else 1.0


def _of_column(evidence: Evidence, old: "pd.Series", new: "pd.Series", *, is_numeric: bool) -> Iterator[_Shift]:
    old_gaps, new_gaps = old.isna().to_numpy(), new.isna().to_numpy()
    before, now = old_gaps.mean(), new_gaps.mean()
    if (now == 1 and before < 0.5) or evidence.share_differs(old_gaps, new_gaps, _NOTABLE_MISSING):
        yield "shifted_missingness", abs(now - before), f"is missing in {now:.0%} of rows ({before:.0%} in training)"
    if now < 1 and before < 1:
        if is_numeric:
            yield from _of_numbers(evidence, old.to_numpy()[~old_gaps], new.to_numpy()[~new_gaps])
        else:
            yield from _of_categories(evidence, old[~old_gaps], new[~new_gaps])


def _of_numbers(evidence: Evidence, old: Floats, new: Floats) -> Iterator[_Shift]:
    if not evidence.numbers_differ(old, new):
        return
    # Means, as the medians of a 0/1 column or a short scale are often equal.
    words = f"has the mean {new.mean():.4g} ({old.mean():.4g} in training)"
    if (beyond := outside(old, new).mean()) >= 0.01:
        words += f", with {beyond:.0%} outside the training range of {old.min():.4g} to {old.max():.4g}"
    moved = abs(new.mean() - old.mean())
    yield "shifted_range", max(beyond, moved / (moved + old.std() or 1)), words


def _of_categories(evidence: Evidence, old: "pd.Series", new: "pd.Series") -> Iterator[_Shift]:
    counts = old.value_counts()
    unseen = new[~new.isin(counts.index)]
    if len(unseen) > unseen_by_chance(counts.to_numpy(), len(new)):
        words = f"holds {listed(unseen.value_counts().index, 3)} in {len(unseen):,} of {len(new):,} rows"
        yield "unseen_categories", len(unseen) / len(new), f"{words} (it knows {listed(counts.index, 5)})"
    before = counts / len(old)
    now = new.value_counts(normalize=True).reindex(before.index, fill_value=0)
    level = str((now - before).abs().idxmax())
    if evidence.share_differs((old == level).to_numpy(), (new == level).to_numpy(), _NOTABLE_SHARE, len(counts)):
        words = f"is {quoted(level)} in {now[level]:.0%} of rows ({before[level]:.0%} in training)"
        yield "shifted_categories", abs(now[level] - before[level]), words
