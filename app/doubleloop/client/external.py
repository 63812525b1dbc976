"""What a user's own model says of a split, as the service takes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from doubleloop.client.transport import as_json


def as_items(split: int, rows: Sequence[int], predictions: Any) -> list[dict[str, Any]]:
    """One split's predictions as the items of a request.

    `predictions` holds the predicted values; or is a DataFrame of scores by label; or both, as a pair or a dict.
    For survival, a dict or a DataFrame may have `risk`, with or without `predicted`.
    """
    parts: dict[str, Any]
    if isinstance(predictions, pd.DataFrame):
        parts = {name: predictions[name] for name in _parts_in(predictions)} or {"scores": predictions}
    elif isinstance(predictions, tuple) and len(predictions) == 2 and np.ndim(predictions[0]):
        parts = {"predicted": predictions[0], "scores": predictions[1]}
    elif isinstance(predictions, Mapping):
        parts = dict(predictions)
    else:
        parts = {"predicted": predictions}
    columns = {name: _values(name, values) for name, values in parts.items() if values is not None}
    for name, values in columns.items():
        if len(values) != len(rows):
            raise ValueError(f"Split {split} has {len(rows)} test rows, and {name} has {len(values)}. Give one each.")
    return [
        {"split": split, "row": row, **{name: values[index] for name, values in columns.items()}}
        for index, row in enumerate(rows)
    ]


def _parts_in(frame: pd.DataFrame) -> list[str]:
    """The parts of a prediction among its columns. Beside other labels, "risk" is a class."""
    parts = [name for name in ("predicted", "scores", "risk") if name in frame]
    return [] if parts == ["risk"] and frame.shape[1] > 1 else parts


def as_body(rows: pd.DataFrame | list[dict[str, Any]] | str | Path) -> tuple[str | bytes, str]:
    """The content of a request that sends these predictions, and its media type."""
    if isinstance(rows, str | Path):
        return Path(rows).read_bytes(), "application/json" if Path(rows).suffix.lower() == ".json" else "text/csv"
    if not isinstance(rows, pd.DataFrame):
        return as_json(rows), "application/json"
    if "scores" not in rows:
        return rows.to_csv(index=False), "text/csv"
    return as_json(rows.astype(object).where(rows.notna(), None).to_dict("records")), "application/json"


def _values(name: str, values: Any) -> list[Any]:
    """The part "predicted" or "scores" as a list with one plain value for each row."""
    if name == "scores" and isinstance(values, pd.DataFrame | Mapping):
        return list(pd.DataFrame(values).rename(columns=str).to_dict("records"))
    if isinstance(values, pd.DataFrame):
        return [list(values.columns[row == 1].astype(str)) for row in values.to_numpy()]
    by_row = values.tolist() if hasattr(values, "tolist") else list(values)
    if getattr(values, "ndim", 1) > 1 or (name == "scores" and not all(isinstance(value, Mapping) for value in by_row)):
        raise ValueError(
            "An array does not say which label each column is for. Give a DataFrame, as in "
            "pd.DataFrame(model.predict_proba(x), columns=model.classes_)."
        )
    return [_with_text_labels(value) if isinstance(value, Mapping) else value for value in by_row]


def _with_text_labels(scores: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(label): score for label, score in scores.items()}
