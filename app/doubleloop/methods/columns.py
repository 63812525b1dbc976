"""The columns that one method sees: its `features`, its `keep`, its `confounds` and its `strata`."""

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
    if not (method.features or method.keep or method.confounds or method.strata):
        return problem
    confounds = frozenset(problem.columns_in(method.confounds))
    keep = frozenset(problem.columns_in(method.keep))
    wanted = predictors_of(method, problem) | confounds
    features = [column for column in table.columns if column.name in wanted or column.name == method.strata]
    return replace(problem, features=features, confounds=confounds, stratum=method.strata, keep=keep)


def predictors_of(method: Method, problem: Problem) -> set[str]:
    """The names of the columns that the method learns from, among those of the whole problem."""
    listed = problem.columns_in(method.features) if method.features else [each.name for each in problem.features]
    return {*listed, *problem.columns_in(method.keep)} - {*problem.columns_in(method.confounds), method.strata}


def with_columns_named(method: Method, problem: Problem) -> Method:
    """The method with the columns of each block in place of its name, in `keep` and in `confounds`."""
    named = {field: problem.columns_in(getattr(method, field)) or None for field in ("keep", "confounds")}
    return method.model_copy(update=named)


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
    if method.keep and method.confounds:
        cause = "Regressing confounds out would mix them into the kept columns."
        raise Invalid.at("confounds", f"{cause} To adjust for them, put them in keep instead.")
    seen = as_seen_by(method, problem, table)
    if len(seen.features) == len(seen.confounds):
        raise Invalid.at("confounds", "Every feature is a confound, so nothing is left to learn from. Name fewer.")


def _faults(method: Method, problem: Problem, table: Table, roles: Roles) -> Iterator[Fault]:
    features = {column.name for column in problem.features}
    for field in ("features", "keep", "confounds"):
        names: list[str] = getattr(method, field) or []
        counts = Counter(problem.columns_in(names))
        for index, given in enumerate(names):
            path = (field, index)
            if given not in table.by_name and given not in problem.blocks:
                what = "column or block" if problem.blocks else "column"
                yield Fault(path, unknown(what, given, [*problem.blocks, *table.by_name]))
                continue
            if not problem.columns_in([given]):
                yield Fault(path, f"All that {quoted(given)} matches is excluded, or in another block. Leave it out.")
            for name in problem.columns_in([given]):
                if counts[name] > 1:
                    yield Fault(path, f"{quoted(name)} is listed twice. Keep one.")
                elif name not in features:
                    why = _why_unusable(name, table, roles, is_confound=field == "confounds")
                    if why:
                        yield Fault(path, f"{quoted(name)} {why}")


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
