"""Class labels, which the service spells as text, in the types that they had in the user's table."""

from typing import Any

import pandas as pd

from doubleloop.client.transport import Transport


def with_typed_labels(frame: pd.DataFrame, transport: Transport, entry: dict[str, Any]) -> pd.DataFrame:
    """Predictions for one of a spec's datasets, with numbers or booleans as labels where the target held those."""
    # Other tasks predict numbers, or lists of labels.
    if frame.empty or not isinstance(frame["predicted"].iloc[0], str):
        return frame
    names = [name for name in ("truth", "predicted") if name in frame]
    labels, target = set(frame[names].stack()), entry["target"]
    columns = transport.json("GET", f"/v1/datasets/{entry['dataset']}")["columns"]
    typed: dict[Any, Any]
    if {str(label).lower() for label in labels} <= {"true", "false"}:
        typed = {label: str(label).lower() == "true" for label in labels}
    elif any(column["type"] == "numeric" and target in (column["name"], [column["name"]]) for column in columns):
        typed = {label: int(label) if label.lstrip("-").isdigit() else float(label) for label in map(str, labels)}
    else:
        return frame
    return frame.assign(**{name: frame[name].map(typed) for name in names})
