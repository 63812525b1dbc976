"""Warnings about a survival table's times: they should be durations, known for every row, and in no feature."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.data.table import Column, Table
from doubleloop.data.values.dates import days_of
from doubleloop.data.warnings.blocks import blocks_of
from doubleloop.errors import listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_of
from doubleloop.spec.roles import Roles, target_names
from doubleloop.tasks.problem import Problem

_FEWEST_ROWS = 10
_SAMPLE_ROWS = 2000
_MOST_COLUMNS = 200
# No duration starts as high as a year of the calendar, or its count of days, and then varies as little.
_EARLIEST_YEAR = 1900
# Two times in different units agree only up to their rounding.
_SAME_RATIO = 0.01
_NOTABLE_SHARE = 0.15


def calendar_time(table: Table, roles: Roles, free: Sequence[Column], problem: Problem) -> Iterator[Notice]:
    """A warning if the times are dates: written in digits, or counted from a day long before the study."""
    times = problem.y[:, 1]
    as_dates = days_of(times)
    is_far_from_zero = times.min() >= max(_EARLIEST_YEAR, 2 * np.ptp(times))
    if len(np.unique(times)) < 5 or not (as_dates or is_far_from_zero):
        return
    starts = []
    for column in free[:_MOST_COLUMNS]:
        if as_dates:
            values = table.numbers(column) if column.type == "numeric" else table.coded(column)
            readings = days_of(values) if column.type in ("numeric", "date") else []
            if readings and _could_be_start(readings[0][problem.rows], as_dates[0]):
                starts.append(column.name)
        elif column.type == "numeric" and _could_be_start(table.numbers(column)[problem.rows], times):
            starts.append(column.name)
    message = (
        f"The time {quoted(roles.time)} seems to hold dates, such as {label_of(float(times[0]))}, and not the time "
        "since each row's start. The model would predict when rows were enrolled. Name the column of starts in "
        "elapsed_since"
    )
    message += f", such as {listed(starts)}." if starts else "."
    remedy = {"elapsed_since": {roles.time: starts[0]}} if len(starts) == 1 else None
    yield Notice(code="calendar_time", message=message, remedy=remedy)


def _could_be_start(starts: Floats, ends: Floats) -> bool:
    """Whether these nearly always come first, and not as long before as a birth does."""
    is_known = np.isfinite(starts) & np.isfinite(ends)
    if is_known.mean() < 0.8:
        return False
    elapsed = (ends - starts)[is_known]
    return bool(np.mean(elapsed >= 0) >= 0.95 and 0 < np.median(elapsed) <= 2 * np.ptp(ends[is_known]))


def lacking_times(table: Table, roles: Roles, problem: Problem) -> Iterator[Notice]:
    """A warning if the rows that are left out for lack of a time are mostly the censored, or mostly the events."""
    status = table.labels(table.by_name[target_names(roles)[0]])
    times = table.numbers(table.by_name[str(roles.time)])
    is_event = np.isin(status.codes, [code for code, level in enumerate(status.levels) if level == problem.event])
    competes = np.isin(status.codes, [status.levels.index(level) for level in problem.competing])
    is_censored = (status.codes >= 0) & ~is_event & ~competes
    for words, these, others in (("censored rows", is_censored, is_event), ("events", is_event, is_censored)):
        lacking = these & np.isnan(times)
        share_of_others = np.isnan(times[others]).mean() if others.any() else 0
        if lacking.sum() < 5 or lacking.sum() / these.sum() < share_of_others + 0.3:
            continue
        message = (
            f"{lacking.sum():,} of the {these.sum():,} {words} have no {quoted(roles.time)} and are left out, so the "
            "rest are no fair sample, and every score and risk is biased."
        )
        columns = _holding_the_times(table, roles, times, lacking)
        if columns:
            message += f" Their times seem to be in {listed(columns)}: name that in fill_from."
        else:
            message += " Give each the time at which its follow-up ended."
        remedy = {"fill_from": {roles.time: columns[0]}} if len(columns) == 1 else None
        yield Notice(code="times_missing_by_outcome", message=message, remedy=remedy)


def _holding_the_times(table: Table, roles: Roles, times: Floats, lacking: Array) -> list[str]:
    """The columns that are known where the time is not, and elsewhere are mostly empty or agree with it."""
    names = []
    numeric = [column for column in table.columns if column.type == "numeric" and column.name != roles.time]
    has_time = ~np.isnan(times)
    for block, values in blocks_of(table, numeric):
        fills = np.mean(values[:, lacking] >= 0, axis=1) >= 0.8
        elsewhere = values[:, has_time]
        agrees = np.mean(np.isnan(elsewhere) | (elsewhere == times[has_time]), axis=1) >= 0.5
        names += [block[index].name for index in np.flatnonzero(fills & agrees).tolist()]
    return names


def other_outcomes(table: Table, roles: Roles, problem: Problem) -> Iterator[Notice]:
    """A warning if a feature repeats the time in many rows, in any unit, as the time to another outcome does."""
    times = problem.y[:, 1]
    distinct, counts = np.unique(times, return_counts=True)
    # Rows that are all censored on one day agree with any column that has a common value.
    usable = np.flatnonzero((times > 0) & (times != distinct[counts.argmax()]))
    sample = np.random.RandomState(0).permutation(usable)[:_SAMPLE_ROWS]
    clocks: dict[Column, float] = {}
    for block, values in blocks_of(table, problem.numeric):
        for column, sampled in zip(block, values[:, problem.rows[sample]], strict=True):
            matches, ratio = _commonest_ratio(sampled, times[sample])
            if matches >= max(_FEWEST_ROWS, _NOTABLE_SHARE * np.sum(sampled > 0)):
                by_chance, _ = _commonest_ratio(sampled, np.roll(times[sample], 1))
                if matches >= 3 * by_chance:
                    clocks[column] = ratio
    if not clocks:
        return
    flags = [
        column.name
        for column in problem.features[:_MOST_COLUMNS]
        if any(_is_event_of(table, column, clock, ratio, roles, problem) for clock, ratio in clocks.items())
    ]
    names = [column.name for column in clocks]
    message = (
        f"The feature {listed(names)} repeats the time {quoted(roles.time)} in many rows, as the time to another "
        "outcome would. It is known only once follow-up ends, so every score is too good. Exclude it"
    )
    message += f", and {listed(flags)}, which seems to mark that outcome." if flags else ", and that outcome's event."
    yield Notice(code="other_outcome", message=message, remedy={"exclude": names + flags})


def _commonest_ratio(values: Floats, times: Floats) -> tuple[int, float]:
    """The largest number of values that are one multiple of their times, and that multiple."""
    is_positive = (values > 0) & np.isfinite(values)
    if not is_positive.any():
        return 0, 1.0
    ratios = np.sort(values[is_positive] / times[is_positive])
    within = np.searchsorted(ratios, ratios * (1 + _SAME_RATIO), side="right") - np.arange(len(ratios))
    first = int(within.argmax())
    return int(within[first]), float(ratios[first + within[first] // 2])


def _is_event_of(table: Table, column: Column, clock: Column, ratio: float, roles: Roles, problem: Problem) -> bool:
    """Whether a column of two values tells where `clock` parts from `ratio` times the time, or is named like it."""
    flag = table.labels(column).take(problem.rows)
    if len(flag.levels) != 2:
        return False
    if _words(column.name) & (_words(clock.name) - _words(str(roles.time))):
        return True
    other_times = table.numbers(clock)[problem.rows]
    is_known = np.isfinite(other_times) & (flag.codes >= 0)
    differs = ~np.isclose(other_times, ratio * problem.y[:, 1], rtol=_SAME_RATIO)[is_known]
    codes = flag.codes[is_known]
    if differs.all() or not differs.any() or np.ptp(codes) == 0:
        return False
    return bool(abs(np.corrcoef(codes, differs)[0, 1]) >= max(0.4, 4 / np.sqrt(len(codes))))


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]{2,}", name)}
