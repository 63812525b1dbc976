"""What applying a final model needs to know of the table that it was fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from doubleloop.data.table import Table
from doubleloop.spec.roles import Roles, outcome_names
from doubleloop.tasks.problem import Features, Problem, features_of

_SAMPLED_ROWS = 5000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Training:
    """How a final model's table was read and posed. It holds no feature's values, and can go to another process."""

    # With only the features that the model needs.
    problem: Problem
    roles: Roles
    read_as: Mapping[str, Any]
    metrics: Sequence[str]
    categories: Mapping[str, list[str]]
    column_names: Sequence[str]
    # For each column of the outcome, the code of each of its labels. None for a column of quantities.
    outcome_codes: Sequence[dict[str, float] | None]

    @classmethod
    def of(
        cls, table: Table, problem: Problem, roles: Roles, read_as: Mapping[str, Any], metrics: Sequence[str]
    ) -> Self:
        """The description of a model's table, where the model was fitted on all the rows of this problem."""
        categories = {column.name: table.coded(column).take(problem.rows).levels for column in problem.categorical}
        outcome_codes: list[dict[str, float] | None] = []
        for name, (values, are_codes) in zip(outcome_names(roles), problem.task.outcomes(problem.y), strict=True):
            if not are_codes:
                outcome_codes.append(None)
                continue
            labels = table.cut(table.by_name[name], roles.target_separator, roles.target_parts, "", problem.rows)
            code_of_label = np.empty(len(labels.levels))
            code_of_label[labels.codes] = values
            outcome_codes.append(dict(zip(labels.levels, code_of_label.tolist(), strict=True)))
        return cls(problem, roles, read_as, metrics, categories, list(table.by_name), outcome_codes)


def rows_as_frame(problem: Problem, features: Features) -> pd.DataFrame:
    """A problem's feature matrix as a final model takes it: with the columns' names, and categories as text."""
    columns: dict[str, Any] = {column.name: features.matrix[:, index] for index, column in enumerate(problem.numeric)}
    coded = zip(problem.categorical, features.levels, features.matrix.T[features.numeric :], strict=True)
    for column, levels, codes in coded:
        named = np.array([*levels, np.nan], object)[np.nan_to_num(codes, nan=-1).astype(int)]
        columns[column.name] = pd.Series(named, dtype=object)
    return pd.DataFrame({column.name: columns[column.name] for column in problem.features})


def sample_of_columns(table: Table, problem: Problem) -> pd.DataFrame:
    """Evenly spaced values of each feature, which keep its range, its distribution and its share of gaps.

    Each column is sorted by itself, so the frame's rows are no rows of the table.
    """
    ranks = np.linspace(0, len(problem.y) - 1, min(len(problem.y), _SAMPLED_ROWS)).round().astype(int)
    step = max(_VALUES_AT_ONCE // table.rows, 1)
    blocks = []
    for start in range(0, len(problem.features), step):
        block = replace(problem, features=problem.features[start : start + step])
        features = features_of(table, block)
        sampled = np.sort(features.matrix, axis=0)[ranks]
        # Gaps sort last, so the largest value may lie between two ranks. It takes the place of the one before it.
        last_known = np.isfinite(sampled).sum(axis=0) - 1
        has_values = last_known >= 0
        sampled[last_known[has_values], has_values] = np.nanmax(features.matrix[:, has_values], axis=0)
        blocks.append(rows_as_frame(block, replace(features, matrix=sampled)))
    return pd.concat(blocks, axis=1)
