"""Settle how a loop splits a problem: fill in the defaults, and refuse what cannot be done."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.spec import SplitKind, SplitSpec
from doubleloop.resampling.splitters import training_size
from doubleloop.tasks.problem import Problem

OUTER_FOLDS = 10
INNER_FOLDS = 5
_FEW_ORIGINS = range(2, 11)

_FIELDS: dict[SplitKind, set[str]] = {
    "holdout": {"repeats", "test_fraction"},
    "kfold": {"folds", "repeats"},
    "leave_one_origin_out": set(),
    "leave_one_out": set(),
    "predefined": {"column", "test", "splits"},
}


def resolve_outer(given: SplitSpec | None, problem: Problem, table_rows: int) -> SplitSpec:
    spec = (given or SplitSpec()).model_copy()
    few_origins = problem.origins is not None and problem.independent_count() in _FEW_ORIGINS
    default: SplitKind = "leave_one_origin_out" if few_origins and spec.repeats is None else "holdout"
    _resolve_kind(spec, default, problem, table_rows, holdout_repeats=10)
    if spec.kind == "kfold" and spec.folds is None:
        spec.folds = _outer_folds(problem)
    check_feasible(spec, problem, "The data")
    return spec


def resolve_inner(given: SplitSpec | None, problem: Problem, table_rows: int) -> SplitSpec:
    """All but an omitted number of folds, which depends on the training sets."""
    spec = (given or SplitSpec()).model_copy()
    if spec.only is not None:
        raise Invalid.at("only", "only chooses outer splits. Move it to outer.")
    _resolve_kind(spec, "kfold", problem, table_rows, holdout_repeats=1)
    return spec


def most_folds(training: Problem, *, stratify: bool) -> int:
    """The most folds that can each hold every class."""
    if not stratify or not training.task.has_one_class_a_row:
        return training.independent_count()
    # A class of one row or one origin cannot be on both sides of any folds, so it sets no limit.
    counts = training.independent_class_counts()
    divisible = counts[counts >= 2]
    return int(divisible.min()) if len(divisible) >= 2 else 1


def why_no_folds(training: Problem) -> str:
    if training.independent_count() < 2:
        return f"only the origin {listed(training.origin_names())}" if training.origins else "only one row"
    scarce = [training.classes[code] for code in np.flatnonzero(training.independent_class_counts() == 1)]
    return f"the class {listed(scarce)} in only one {_unit(training)}"


def check_feasible(spec: SplitSpec, problem: Problem, subject: str) -> None:
    count, unit = problem.independent_count(), _unit(problem)
    if count < 2:
        remedy = 'Add origins, or set "origin": null.' if problem.origins else "Add rows."
        raise Invalid.at((), f"{subject} has only {count} {unit}, which cannot be split. {remedy}")
    if spec.folds is not None and spec.folds > count:
        raise Invalid.at(
            "folds", f"{subject} has {count} {unit}s, too few for {spec.folds} folds. Use at most {count}."
        )
    if spec.test_fraction is not None and problem.origins is None:
        train = training_size(count, spec.test_fraction)
        if not 0 < train < count:
            raise Invalid.at(
                "test_fraction",
                f"{subject} has {count} rows, so {spec.test_fraction} leaves {train} to train on and {count - train} "
                "to test. Choose a fraction nearer 0.3.",
            )


def _unit(problem: Problem) -> str:
    return "row" if problem.origins is None else "origin"


def _resolve_kind(spec: SplitSpec, default: SplitKind, problem: Problem, table_rows: int, holdout_repeats: int) -> None:
    given = {name for name in set().union(*_FIELDS.values()) if getattr(spec, name) is not None}
    implied = [kind for kind, fields in _FIELDS.items() if fields & (given - {"repeats"})]
    kind = spec.kind = spec.kind or (implied[0] if implied else default)
    for name in sorted(given - _FIELDS[kind]):
        takers = " or ".join(f'"{other}"' for other, fields in _FIELDS.items() if name in fields)
        raise Invalid.at(name, f'{name} does not apply to "{kind}". Leave it out, or set kind to {takers}.')
    _refuse_repeated("only", spec.only or ())
    _refuse_repeated("test", spec.test or ())
    if kind in ("holdout", "kfold"):
        spec.stratify = problem.task.stratifies_by_default if spec.stratify is None else spec.stratify
        spec.repeats = spec.repeats or (holdout_repeats if kind == "holdout" else 1)
    else:
        spec.stratify = None
    if kind == "holdout":
        spec.test_fraction = spec.test_fraction or 0.3
    elif kind == "leave_one_origin_out" and problem.origins is None:
        raise Invalid.at("kind", "There are no origins to leave out. Name the dataset's origin column.")
    elif kind == "leave_one_out" and problem.independent_count() < len(problem.y):
        raise Invalid.at(
            "kind", 'Leaving one row out would train on the rest of its origin. Use "leave_one_origin_out".'
        )
    elif kind == "predefined":
        _check_predefined(spec, table_rows)


def _check_predefined(spec: SplitSpec, table_rows: int) -> None:
    if (spec.column is None) == (spec.splits is None):
        raise Invalid.at("column", "Predefined splits come from a column or from a list of splits. Give one of them.")
    if spec.splits is not None and spec.test is not None:
        raise Invalid.at("test", "test chooses values of a column. With a list of splits, leave it out.")
    for index, given in enumerate(spec.splits or ()):
        for side, rows in (("train", given.train), ("test", given.test)):
            if max(rows) >= table_rows:
                path = ("splits", index, side, rows.index(max(rows)))
                raise Invalid.at(path, f"There is no row {max(rows)}. Rows run from 0 to {table_rows - 1}.")
            if len(set(rows)) < len(rows):
                raise Invalid.at(("splits", index, side), f"Rows {listed(_repeated(rows))} repeat. List each once.")
        if shared := sorted(set(given.train) & set(given.test)):
            raise Invalid.at(("splits", index), f"Rows {listed(shared)} are on both sides. Keep each on one.")


def _repeated(values: Iterable[object]) -> list[object]:
    return [value for value, count in Counter(values).items() if count > 1]


def _refuse_repeated(field: str, values: Iterable[object]) -> None:
    if repeated := _repeated(values):
        raise Invalid.at(field, f"{field} lists {listed(repeated)} more than once. List each once.")


def _outer_folds(problem: Problem) -> int:
    folds = min(OUTER_FOLDS, max(problem.independent_count(), 2))
    counts = problem.independent_class_counts()
    if problem.task.has_several_targets:
        counts = counts[counts >= 2]
    elif len(counts) and counts.min() < 2 <= problem.independent_count():
        raise Invalid.at(
            "folds",
            f"The class {quoted(problem.classes[counts.argmin()])} has only one {_unit(problem)}, so no number of "
            "folds gives each a share of it. Give folds yourself, or merge or remove the class.",
        )
    return min(folds, max(int(counts.min()), 2)) if len(counts) else folds
