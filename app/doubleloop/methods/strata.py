"""Check a method's `strata`: the column, each of whose values has its own baseline."""

import numpy as np

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import variant_for
from doubleloop.methods.spec import Method
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, outcome_names
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Problem

# A model holds a value for each stratum and each time of an event.
MOST_STRATA = 200


def check_strata(method: Method, problem: Problem, table: Table, roles: Roles, metrics: list[str]) -> list[Notice]:
    """Raises Invalid unless the method can have the strata that it names; otherwise returns their warnings."""
    name = method.strata
    if name is None:
        return []
    if why := _why_refused(method, problem) or _why_unusable(name, problem, table, roles):
        raise Invalid.at("strata", why)
    strata = table.distinct(table.by_name[name]).codes[problem.rows]
    if problem.groups is None or len(np.unique(np.column_stack([strata, problem.groups]), axis=0)) > len(set(strata)):
        return []
    cause = (
        f"Each value of {quoted(name)} belongs to one origin, so no fit has a baseline for the rows that it is tested "
        f"on. There {quoted(method.name)} gives relative risk scores, and no absolute risks."
    )
    if needy := [metric for metric in metrics if METRICS[metric].needs == "probabilities"]:
        raise Invalid.at("strata", f"{cause} Leave out {needy[0]}, or strata.")
    return [Notice(code="strata_never_seen", message=f"{cause} For risks at a new origin, leave strata out.")]


def _why_refused(method: Method, problem: Problem) -> str | None:
    if not variant_for(catalogue.estimators()[method.estimator], problem.task).takes_strata:
        return f"{method.estimator} takes no strata. Leave them out, or for survival choose cox."
    if method.confounds:
        return "A method takes strata or confounds, not both. Make the confounds ordinary features."
    for field in ("features", "keep"):
        if method.strata in problem.columns_in(getattr(method, field)):
            return f"{quoted(method.strata)} can have no coefficient within its own strata. Take it out of {field}."
    return None


def _why_unusable(name: str, problem: Problem, table: Table, roles: Roles) -> str | None:
    if name not in table.by_name:
        return unknown("column", name, table.by_name)
    if name in (*outcome_names(roles), roles.row_weight):
        return f"{quoted(name)} is part of the outcome, or holds the rows' weights. Name another column."
    if name == roles.origin and roles.origin_separator:
        return f"The origins are only a part of {quoted(name)}. Give the strata a column of their own."
    codes = table.distinct(table.by_name[name]).codes[problem.rows]
    if (codes < 0).any():
        where = table.lines.place(problem.rows[codes < 0])
        return f"{quoted(name)} has no value in {where}. Give those rows a stratum, or leave them out."
    if (count := len(np.unique(codes))) > MOST_STRATA:
        return f"{quoted(name)} has {count:,} values, and the limit is {MOST_STRATA}. Group them."
    if all(column.name == name for column in problem.features):
        return f"{quoted(name)} is the only feature, so nothing is left to learn from. Leave strata out."
    return None
