"""Read the predictions of a request one by one, from JSON or from CSV."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.base import repeated
from doubleloop.spec.base import Position, Request, without_repeated_keys
from doubleloop.spec.labels import label_of

# The other columns of /predictions and of the long /splits, and R's row names, so that those can be sent back.
_NO_PREDICTION = {"", "method", "origin", "truth", "reason", "time", "row_weight", "external", "fold", "role"}
_BLANK = ("", "NA")


class SentPrediction(Request):
    """What a model that was trained elsewhere says of one test row of one split."""

    split: Position
    row: Position | None = Field(None, description="The row's place in the table, counted from 0.")
    sample_id: str | int | None = Field(None, description="In place of `row`, where the dataset has identifiers.")
    predicted: str | bool | float | int | list[str | int] | None = Field(
        None,
        description="A class, a list of labels, a number, or a risk score. Default: what `scores` imply, or `risk`.",
    )
    risk: float | None = Field(None, ge=0, le=1, description="For survival: the chance of the event by the horizon.")
    scores: dict[str, float | None] | None = Field(None, description="By label: probabilities, or decision values.")
    score_kind: Literal["probability", "decision"] | None = Field(None, description="Default: as the scores look.")
    dataset: str | None = Field(None, description="If it is given, it must be the request's.")


@dataclass(frozen=True)
class Sent:
    """One prediction, where it stands in its request, and the outcome that came with it."""

    index: int
    # Of a CSV, and 0 for JSON.
    line: int
    prediction: SentPrediction
    truth: object
    time: object
    has_decimal_commas: bool

    def refusal(self, field: str, detail: str) -> Invalid:
        """The error for a fault in this prediction."""
        return refusal_at(self.index, self.line, (field,), detail)


def refusal_at(index: int, line: int, path: tuple[str | int, ...], detail: str) -> Invalid:
    """The error for a fault in the prediction with this index. `line` is 0 where there are no lines."""
    place = f"Line {line}" if line else f"Item {index}"
    return Invalid.at((index, *path), f"{place}: {detail}")


def from_json(body: Path) -> Iterator[Sent]:
    """The predictions in a JSON list of objects."""
    try:
        items = json.loads(body.read_bytes(), object_pairs_hook=without_repeated_keys)
    except (ValueError, RecursionError) as error:
        raise Invalid.at((), f"The body is not JSON: {error}. For a CSV, send Content-Type: text/csv.") from None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise Invalid.at((), 'Send a list of objects, such as [{"split": 0, "row": 3, "predicted": "yes"}].')
    return (_checked(index, 0, item, has_decimal_commas=False) for index, item in enumerate(items))


def from_csv(body: Path) -> Iterator[Sent]:
    """The predictions in a CSV: a header and a line for each, with `scores.LABEL` for each label."""
    try:
        with body.open(encoding="utf-8-sig", newline="") as file:
            first_line = file.readline()
            delimiter = _delimiter(first_line)
            reader = csv.reader(chain([first_line], file), delimiter=delimiter, strict=True)
            header = [name.strip() for name in next(reader)]
            if twice := repeated(header):
                raise Invalid.at((), f"The header has {listed(twice)} twice. Keep one.")
            for index, cells in enumerate(filter(any, reader)):
                line = reader.line_num
                if len(cells) != len(header):
                    raise Invalid.at(
                        (), f"Line {line} has {len(cells)} cells, and the header {len(header)}. Correct it."
                    )
                # Where commas do not part the cells, as from R's write.csv2, they may be decimal marks.
                item = _item(dict(zip(header, cells, strict=True)), has_decimal_commas=delimiter != ",")
                yield _checked(index, line, item, has_decimal_commas=delimiter != ",")
    except (UnicodeDecodeError, csv.Error) as error:
        raise Invalid.at((), f"The CSV cannot be read: {error}. Save it as CSV in UTF-8.") from None


def _delimiter(header: str) -> str:
    for delimiter in ",;\t":
        if "split" in (name.strip() for name in next(csv.reader([header], delimiter=delimiter), [])):
            return delimiter
    raise Invalid.at((), f"The header is {quoted(header.strip())}, and needs split. Part its names by commas.")


def _item(cells: dict[str, str], *, has_decimal_commas: bool) -> dict[str, Any]:
    item: dict[str, Any] = {}
    scores = {}
    for name, cell in cells.items():
        # A class or an identifier may really be called NA, and no label at all is a prediction too.
        if cell in _BLANK and name not in ("predicted", "sample_id"):
            continue
        if name.startswith("scores."):
            scores[name.removeprefix("scores.")] = cell.replace(",", ".") if has_decimal_commas else cell
        elif name == "risk" and has_decimal_commas:
            item[name] = cell.strip().replace(",", ".")
        elif name in ("split", "row") and not cell.isdigit():
            item[name] = label_of(cell.strip())  # R writes 100000 as 1e+05.
        else:
            item[name] = cell.strip()
    # The JSON in the column `scores` of the service's own CSV only repeats those columns.
    if any(name.startswith("scores.") for name in cells):
        item["scores"] = scores or None
    return item


def _checked(index: int, line: int, item: dict[str, Any], *, has_decimal_commas: bool) -> Sent:
    fields = {name: value for name, value in item.items() if name not in _NO_PREDICTION}
    try:
        prediction = SentPrediction.model_validate(fields, strict=not line)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][0] == "risk":
            detail = f"risk cannot be {quoted(first['input'])}. Give a chance from 0 to 1; a score goes in predicted."
            raise refusal_at(index, line, ("risk",), detail) from None
        if first["loc"][0] not in ("predicted", "sample_id"):
            raise refusal_at(index, line, first["loc"][:2], first["msg"]) from None
        detail = f"{first['loc'][0]} cannot be {quoted(first['input'])}. Give text or a finite number."
        raise refusal_at(index, line, first["loc"][:1], detail) from None
    return Sent(index, line, prediction, item.get("truth"), item.get("time"), has_decimal_commas)
