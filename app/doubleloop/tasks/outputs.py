"""What a fitted model says about some rows, and its stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.stored_arrays import arrays_from_bytes, arrays_to_bytes


@dataclass(frozen=True)
class Output:
    """A model's predictions for some rows, and its class scores if it has any.

    Scores have one column for each class of the dataset. A class that the model never saw has probability 0 and the
    decision value NaN.
    """

    predicted: Array
    decision: Floats | None = None
    probability: Floats | None = None
    # What a task's metrics need of each row and only its fit can work out, such as the weight for censoring.
    row_terms: Floats | None = None

    @property
    def _extras(self) -> tuple[Floats | None, ...]:
        return self.decision, self.probability, self.row_terms

    @property
    def nbytes(self) -> int:
        """The size of its arrays."""
        return sum(array.nbytes for array in (self.predicted, *self._extras) if array is not None)

    @property
    def ranking(self) -> Floats | None:
        """The scores that order the rows: decision values, or else probabilities, which can saturate and tie."""
        return self.probability if self.decision is None else self.decision

    def class_scores(self, needs: str) -> Floats:
        """The "ranking" or the "probabilities" that a metric needs. A class that the model never saw ranks last."""
        scores = self.ranking if needs == "ranking" else self.probability
        if scores is None:
            raise ValueError(f"The model gives no {needs} of the classes, which a metric needs. Add calibration.")
        return np.nan_to_num(scores, nan=np.nanmin(scores) - 1) if np.isnan(scores).any() else scores

    def take(self, positions: Ints) -> "Output":
        """The output for only the rows at these positions."""
        return Output(
            self.predicted[positions], *(None if extra is None else extra[positions] for extra in self._extras)
        )

    @classmethod
    def joining(cls, outputs: Sequence["Output"]) -> "Output":
        """The outputs end to end. A kind of score is kept only if all of them have it."""

        def join(parts: Sequence[Floats | None]) -> Floats | None:
            present = [part for part in parts if part is not None]
            return np.concatenate(present) if len(present) == len(parts) else None

        extras = map(join, zip(*(output._extras for output in outputs), strict=True))
        return cls(np.concatenate([output.predicted for output in outputs]), *extras)

    def to_bytes(self) -> bytes:
        """The stored form: .npy arrays in a zlib stream. An empty one stands for None, and so does a missing fourth."""
        arrays = [self.predicted, self.decision, self.probability]
        if self.row_terms is not None:
            arrays.append(self.row_terms)
        return arrays_to_bytes(np.zeros(0) if array is None else array for array in arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Output":
        """The output that `to_bytes` stored."""
        arrays = arrays_from_bytes(data)
        return cls(arrays[0], *(array if array.size else None for array in arrays[1:]))


def widen(scores: Floats, seen: Ints, width: int, filler: float) -> Floats:
    """Scores of the classes `seen`, in their columns among those of all classes."""
    wide = np.full((len(scores), width), filler)
    wide[:, np.asarray(seen, dtype=np.intp)] = scores
    return wide


def finite(values: Any, what: str) -> Floats:
    """A model's answer as floats. Raises ValueError if any is not finite."""
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"The model's {what} are not finite. Look for constant or huge columns, or standardise.")
    return array
