"""Give a survival problem the times at which its rows came under observation."""

from dataclasses import replace

import numpy as np

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted
from doubleloop.portable.follow_up import hazards
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

# An event among so few rows at risk moves every later risk by a tenth or more.
_FEW_AT_RISK = 10


def at_risk_only(problem: Problem, table: Table, name: str, field: str = "entry") -> Problem:
    """The problem with the entries in this column, and without the rows that lack one or are never at risk.

    Raises Invalid, at `field`.
    """
    column = table.by_name[name]
    if column.type != "numeric":
        raise Invalid.at(field, f"{quoted(name)} holds text or dates. Give entry as a number, on the scale of time.")
    entries = table.numbers(column)[problem.rows]
    times = problem.y[:, 1]
    for fault, wrong in (("negative", entries < 0), ("later than the time", entries > times)):
        if wrong.any():
            where = f"The entry {quoted(name)} is {fault} in {table.lines.place(problem.rows[wrong])}."
            raise Invalid.at(field, f"{where} Count both from one start: with age at entry, the time is age at exit.")
    notices = []
    idle = problem.rows[entries == times]
    if len(idle):
        message = f"Rows that end as they enter are never at risk, and are left out: {table.lines.place(idle, 8)}."
        notices.append(Notice(code="never_at_risk", message=message))
    kept = np.flatnonzero(entries < times)
    # Where all enter at 0, nobody is late, and every method and metric applies.
    y = np.column_stack([problem.y, entries]) if entries[kept].any() else problem.y
    problem = replace(problem, y=y, never_at_risk=tuple(idle.tolist())).subset(kept)
    return replace(problem, notices=problem.notices + notices + _of_few_at_risk(problem))


def _of_few_at_risk(problem: Problem) -> list[Notice]:
    """The warning that an event came before enough rows had entered."""
    if problem.entries is None:
        return []
    times, at_risk, of_event, of_competing = hazards(problem.y, None)
    is_early = times <= np.median(problem.entries)
    thin = np.flatnonzero(is_early & (at_risk < _FEW_AT_RISK) & (of_event + of_competing > 0))
    if not len(thin):
        return []
    message = (
        f"At the time {times[thin[-1]]:g} an event happened with only {at_risk[thin[-1]]:.0f} at risk, as most rows "
        "enter later. Every absolute risk after that rests on those few. Start later: raise the earliest entries to a "
        "time when more are at risk, and leave out the rows that end before it."
    )
    return [Notice(code="few_at_risk", message=message)]
