"""What each column adds to the scores of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from doubleloop.arrays import Floats, Ints
from doubleloop.prediction.scores import Scale


@dataclass(frozen=True)
class Contributions:
    """For each row, a baseline and a value for each column, which add up to its score."""

    columns: Sequence[str]
    baselines: Floats
    values: Floats
    scale: Scale
    classes: Sequence[str]
    # The code of each row's explained class.
    explained: Ints

    def fields(self, row: int) -> dict[str, Any]:
        """What one row's prediction gains."""
        return {
            "score": float(self.baselines[row] + self.values[row].sum()),
            "score_scale": self.scale,
            "score_class": self.classes[self.explained[row]] if self.classes else None,
            "baseline": float(self.baselines[row]),
            "contributions": dict(zip(self.columns, self.values[row].tolist(), strict=True)),
        }
