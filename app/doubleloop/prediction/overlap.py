"""Warn of rows and origins that a model was trained on, which make its scores on them too good."""

import numpy as np
import pandas as pd

from doubleloop.arrays import Array, Ints
from doubleloop.data.lines import Lines
from doubleloop.errors import listed
from doubleloop.inference.shifts import Evidence
from doubleloop.spec.base import Notice

# A column with so many values is a measurement, and such columns alone must tell this share of the rows apart.
_FEWEST_MEASURED = 20
_TOLD_APART = 0.95


def of_shared_origins(trained: list[str], tested: list[str]) -> list[Notice]:
    """The warning that origins of these names were in training."""
    known = set(trained)
    if not (shared := [name for name in tested if name in known]):
        return []
    message = (
        f"The model was trained on {len(shared):,} of these {len(tested):,} origins: {listed(shared, 5)}. Unless only "
        "the names are the same, the scores do not show how it does on new origins. Remove their rows."
    )
    return [Notice(code="trained_on_origins", message=message)]


def of_shared_rows(old: pd.DataFrame, new: pd.DataFrame, rows: Ints, lines: Lines) -> list[Notice]:
    """The warning that more rows equal a training row than chance explains. `rows` are `new`'s in its table."""
    trained = _keys(old)
    tested = _keys(new)
    shared = np.isin(tested, trained)
    if not shared.any():
        return []
    # A new row equals some training row about as often as one training row equals another.
    twins = pd.Series(trained).duplicated(keep=False).to_numpy()
    is_certain = np.array_equal(np.sort(trained), np.sort(tested)) or _tells_rows_apart(old, trained)
    if not is_certain and not _beyond_chance(twins, shared):
        return []
    if is_certain:
        detail = f": {lines.place(rows[shared])}"
    else:
        detail = f", where chance explains about {twins.mean() * len(new):,.0f}"
    message = (
        f"In every feature, {shared.sum():,} of the {len(new):,} rows equal one of the training rows{detail}. "
        "Scores on training rows are too good, and are no external validation. Remove the copies."
    )
    return [Notice(code="trained_on_rows", message=message)]


def _keys(frame: pd.DataFrame, shuffle: np.random.Generator | None = None) -> Array:
    """A hash of each row; or, with `shuffle`, of rows that take each value from another one."""
    keys = np.zeros(len(frame), np.uint64)
    for _, column in frame.items():
        values = column.to_numpy()
        if values.dtype != object:
            # So that -0 is 0, and all gaps are alike. A copy that went through a text file may differ in its last bits.
            fraction, exponent = np.frexp(np.nan_to_num(values, nan=np.finfo(float).min / 2) + 0.0)
            values = np.ldexp(np.round(np.ldexp(fraction, 36)), exponent - 36)
        hashes = pd.util.hash_array(values)
        keys = keys * np.uint64(1_000_003) + (shuffle.permutation(hashes) if shuffle else hashes)
    return keys


def _tells_rows_apart(old: pd.DataFrame, keys: Array) -> bool:
    """Whether the columns are so many or so fine that equal rows are copies."""
    if np.isin(_keys(old, np.random.default_rng(0)), keys).any():
        return False
    if (distinct := len(np.unique(keys))) == len(keys):
        return True
    # Coarse columns that go together repeat more often than shuffled ones. Measured ones repeat only in copies.
    measured = old.select_dtypes("number")
    measured = measured.loc[:, measured.nunique() >= _FEWEST_MEASURED]
    return len(np.unique(_keys(measured))) >= max(_TOLD_APART * distinct, _FEWEST_MEASURED)


def _beyond_chance(twins: Array, shared: Array) -> bool:
    expected = twins.mean()
    observed = shared.mean()
    # Another population may just have more of the common rows, so the excess must be large.
    is_large = observed > 2 * expected or 1 - observed < (1 - expected) / 4
    # Equal rows come in pairs at least, so each counts as half.
    return bool(is_large) and Evidence(1, 0.5, 0.5).share_differs(twins, shared, 0)
