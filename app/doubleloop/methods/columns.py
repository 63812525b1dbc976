"""The columns that one method sees: its own `features`, its `confounds` and its `strata`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from doubleloop.data.table import Table
from doubleloop.errors import Fault, Invalid, quoted, unknown
from doubleloop.methods.spec import Method
from doubleloop.spec.roles import Roles, outcome_names
from doubleloop.tasks.problem import Problem

_MOST_FAULTS = 10


def as_seen_by(method: Method, problem: Problem, table: Table) -> Problem:
    """The problem with only this method's columns. A confound or the strata may be one that the dataset excludes."""
    if not (method.features or method.confounds or method.strata):
        return problem
    wanted = {*(method.features or (column.name for column in problem.features)), *(method.confounds or ())}
    features = [column for column in table.columns if column.name in wanted or column.name == method.strata]
    return replace(problem, features=features, confounds=frozenset(method.confounds or ()), stratum=method.strata)


def as_seen_by_any(methods: Sequence[Method], problem: Problem, table: Table) -> Problem:
    """The problem with the columns that any of these methods sees. A confound is one that none takes as a feature."""
    seen = [as_seen_by(method, problem, table) for method in methods]
    if all(each is problem for each in seen):
        return problem
    wanted = {column.name for each in seen for column in each.features}
    learned_from = {column.name for each in seen for column in each.features if column.name not in each.set_aside}
    features = [column for column in table.columns if column.name in wanted]
    return replace(problem, features=features, confounds=frozenset(wanted - learned_from))


def places_among(part: Problem, whole: Problem) -> list[int]:
    """For each column of one problem's matrix, its place in that of a problem with more columns."""
    places = {column.name: place for place, column in enumerate(whole.columns)}
    return [places[column.name] for column in part.columns]


def check_columns(method: Method, problem: Problem, table: Table, roles: Roles) -> None:
    """Raises Invalid unless the method's columns can serve as it asks."""
    if faults := list(_faults(method, problem, table, roles)):
        raise Invalid(*faults[:_MOST_FAULTS])
    seen = as_seen_by(method, problem, table)
    if len(seen.features) == len(seen.confounds):
        raise Invalid.at("confounds", "Every feature is a confound, so nothing is left to learn from. Name fewer.")


def _faults(method: Method, problem: Problem, table: Table, roles: Roles) -> Iterator[Fault]:
    features = {column.name for column in problem.features}
    for field in ("features", "confounds"):
        names: list[str] = getattr(method, field) or []
        counts = Counter(names)
        for index, name in enumerate(names):
            if name not in table.by_name:
                yield Fault((field, index), unknown("column", name, table.by_name))
            elif counts[name] > 1:
                yield Fault((field, index), f"{quoted(name)} is listed twice. Keep one.")
            elif name not in features:
                why = _why_unusable(name, table, roles, is_confound=field == "confounds")
                if why:
                    yield Fault((field, index), f"{quoted(name)} {why}")


def _why_unusable(name: str, table: Table, roles: Roles, *, is_confound: bool) -> str | None:
    column = table.by_name[name]
    if name in outcome_names(roles):
        return "is the target. Leave it out."
    if name == roles.row_weight:
        return "holds the rows' weights. Leave it out."
    if name == roles.origin:
        return "is the origin. No fit has seen the origin that it is tested on, so it cannot use it. Leave it out."
    if not column.feature:
        return "is no feature, as it holds text, dates or row numbers. Leave it out, or give its type in the upload."
    if column.first_infinite_row is not None:
        return f"is infinite in {table.lines.place([column.first_infinite_row])}. Correct that, or leave it out."
    return None if is_confound else "is excluded from the dataset. Take it out of exclude, or leave it out here."
