"""A fitted survival model's absolute risks."""

from typing import Any

from .rows import Array
from .survival_scores import survival_at


def risk_at(times: Array, model: Any, x: Any) -> Array | None:
    """Each row's chance of the event by each of the times, or None if the model gives no curves."""
    surviving = survival_at(times, model, x)
    return None if surviving is None else 1 - surviving
