"""Read the predictions of a request, from JSON or from CSV."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, ValidationError

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.base import repeated
from doubleloop.spec.base import Position, Request, without_repeated_keys

# The other columns of /predictions and of the long /splits, and R's row names, so that those can be sent back.
_IGNORED = {"", "method", "origin", "truth", "reason", "time", "row_weight", "external", "fold", "role"}
_BLANK = ("", "NA")


class SentPrediction(Request):
    """What a model that was trained elsewhere says of one test row of one split."""

    split: Position
    row: Position | None = Field(None, description="The row's place in the table, counted from 0.")
    sample_id: str | int | None = Field(None, description="In place of `row`, where the dataset has identifiers.")
    predicted: str | bool | float | int | list[str | int] | None = Field(
        None, description="A class, a list of labels, a number, or a risk. Default: what `scores` imply."
    )
    scores: dict[str, float | None] | None = Field(None, description="By label: probabilities, or decision values.")
    score_kind: Literal["probability", "decision"] | None = Field(None, description="Default: as the scores look.")
    dataset: str | None = Field(None, description="If it is given, it must be the request's.")


@dataclass(frozen=True)
class Sent:
    """One prediction, and where it stands in its request."""

    index: int
    # Of a CSV.
    line: int | None
    said: SentPrediction

    def refusal(self, field: str, detail: str) -> Invalid:
        """The error for a fault in this prediction."""
        return _refusal(self.index, self.line, (field,), detail)


def _refusal(index: int, line: int | None, path: tuple[str | int, ...], detail: str) -> Invalid:
    return Invalid.at((index, *path), f"{f'Line {line}' if line else f'Item {index}'}: {detail}")


def from_json(body: bytes) -> list[Sent]:
    """From a list of objects."""
    try:
        items = json.loads(body, object_pairs_hook=without_repeated_keys)
    except (ValueError, RecursionError) as error:
        raise Invalid.at((), f"The body is not JSON: {error}. For a CSV, send Content-Type: text/csv.") from None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Invalid.at((), 'Send a list of objects, such as [{"split": 0, "row": 3, "predicted": "yes"}].')
    return _checked((None, item) for item in items)


def from_csv(body: bytes) -> list[Sent]:
    """From a header and a line for each, with `scores.LABEL` for each label."""
    try:
        reader = csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True)
        header = [name.strip() for name in next(reader, [])]
        lines = [(reader.line_num, cells) for cells in reader if any(cells)]
    except (UnicodeDecodeError, csv.Error) as error:
        raise Invalid.at((), f"The CSV cannot be read: {error}. Save it as CSV in UTF-8.") from None
    if "split" not in header:
        raise Invalid.at((), f"The header is {listed(header) or 'empty'}, and needs split. Part its names by commas.")
    if twice := repeated(header):
        raise Invalid.at((), f"The header has {listed(twice)} twice. Keep one.")
    for line, cells in lines:
        if len(cells) != len(header):
            raise Invalid.at((), f"Line {line} has {len(cells)} cells, and the header {len(header)}. Correct it.")
    return _checked((line, _nested(dict(zip(header, cells, strict=True)))) for line, cells in lines)


def _nested(cells: dict[str, str]) -> dict[str, Any]:
    scores = {name.removeprefix("scores."): cells.pop(name) for name in list(cells) if name.startswith("scores.")}
    if scores:
        cells.pop("scores", None)
    # A class or an identifier may really be called NA, and no label at all is a prediction too.
    kept = ("predicted", "sample_id")
    item: dict[str, Any] = {name: cell.strip() for name, cell in cells.items() if cell not in _BLANK or name in kept}
    return item | {
        "scores": {label: cell for label, cell in scores.items() if cell not in _BLANK} or item.get("scores")
    }


def _checked(items: Iterable[tuple[int | None, dict[str, Any]]]) -> list[Sent]:
    found = []
    for index, (line, item) in enumerate(items):
        fields = {name: value for name, value in item.items() if name not in _IGNORED}
        try:
            found.append(Sent(index, line, SentPrediction.model_validate(fields, strict=line is None)))
        except ValidationError as error:
            first = error.errors()[0]
            is_union = first["loc"][0] in ("predicted", "sample_id")
            detail = f"{first['loc'][0]} cannot be {quoted(first['input'])}. Give text or a finite number."
            raise _refusal(
                index, line, first["loc"][: 1 if is_union else 2], detail if is_union else first["msg"]
            ) from None
    if not found:
        raise Invalid.at((), "There are no predictions. Send those of one or more whole splits.")
    return found
