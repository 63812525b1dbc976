"""Class labels, which the service spells as text, as they were in the user's table."""

from typing import Any

import pandas as pd

from doubleloop.client.transport import Transport


def with_typed_labels(
    frame: pd.DataFrame, transport: Transport, experiment: str, entry: dict[str, Any]
) -> pd.DataFrame:
    """Predictions for one of a spec's datasets, with each label in the type and the spelling that the target had."""
    # Other tasks predict numbers, or lists of labels.
    if frame.empty or not isinstance(frame["predicted"].iloc[0], str):
        return frame
    classes = transport.items(f"/v1/experiments/{experiment}/classes", {"dataset": entry["name"]})
    written = {row["label"]: row["written"] for row in classes}
    typed: dict[str, Any] = dict(written)
    if {label.lower() for label in written} <= {"true", "false"}:
        typed = {label: label.lower() == "true" for label in written}
    elif _has_numeric_target(transport, entry):
        typed = {label: int(label) if label.lstrip("-").isdigit() else float(label) for label in written}
    changed = {name: frame[name].map(typed) for name in ("truth", "predicted", "score_class") if name in frame}
    if any(label != text for label, text in written.items()):
        changed["scores"] = frame["scores"].map(
            lambda scores: {written[label]: score for label, score in scores.items()}, na_action="ignore"
        )
    return frame.assign(**changed)


def _has_numeric_target(transport: Transport, entry: dict[str, Any]) -> bool:
    columns = transport.json("GET", f"/v1/datasets/{entry['dataset']}")["columns"]
    return any(
        column["type"] == "numeric" and entry["target"] in (column["name"], [column["name"]]) for column in columns
    )
