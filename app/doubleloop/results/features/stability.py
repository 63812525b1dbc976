"""How stable each method's choice of columns was, beside what noise would get on the same splits."""

from collections.abc import Iterator

from doubleloop.inference.stability import by_chance, nogueira
from doubleloop.results.base import ResultTable
from doubleloop.results.features.selections import NOT_RECORDED, Selections
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.view import View


class StabilityRow(OfMethod):
    """How alike one method's choices of columns were: Nogueira's index, which is 1 for equal choices."""

    # Nogueira's index, which is 1 if every split kept the same columns.
    stability: float | None
    # How many columns a split kept, on average.
    mean_selected: float | None
    # How many there were to choose from.
    features: int
    # The splits that have a fit.
    splits: int
    # The index that pure noise would get, as the training sets overlap.
    by_chance: float | None
    # The index with that as its 0. This is the one to report.
    beyond_chance: float | None
    reason: str | None


def _stability(view: View, options: Options) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, StabilityRow]]:
        return ((track.key, _row(Selections(view, track))) for track in view.tracks(after))

    return Rows(StabilityRow, keyed)


def _row(selections: Selections) -> StabilityRow:
    problem = selections.entry.problem
    # A kept column is in every fit by decree, which would pass for a stable choice.
    kept = {place for place, column in enumerate(problem.columns) if column.name in problem.keep}
    columns = [place for place in selections.columns if place not in kept]
    selected = selections.selected()[:, columns]
    has_fits = selections.is_recorded and len(selected) > 0
    row: StabilityRow = {
        **selections.track.names,
        "stability": None,
        "mean_selected": float(selected.sum(axis=1).mean()) if has_fits else None,
        "features": len(columns),
        "splits": len(selected),
        "by_chance": None,
        "beyond_chance": None,
        "reason": None,
    }
    if not selections.is_recorded:
        is_external = selections.track.is_external
        return row | {
            "reason": "It was trained elsewhere, so its columns are unknown." if is_external else NOT_RECORDED
        }
    if len(selected) < 2:
        return row | {"reason": "It takes two splits with a fit."}
    if not columns:
        return row | {"reason": "Every column is kept, so there is no choice to judge."}
    index = nogueira(selected)
    if index is None:
        used = "every" if selected.any() else "no"
        return row | {"reason": f"Every fit uses {used} column, so there is no choice to judge."}
    training_sets = [selections.entry.splits[split][0] for split in selections.by_split]
    chance = by_chance(training_sets, float(selected.mean()))
    row |= {"stability": index, "by_chance": chance}
    if chance is None or chance >= 1:
        return row | {"reason": "The splits share all their training rows."}
    return row | {"beyond_chance": (index - chance) / (1 - chance)}


STABILITY = ResultTable(
    id="stability",
    title="Stability of the choice of columns",
    description="How alike the splits' choices of columns are, by Nogueira's index, beside what noise would get.",
    row_types=(StabilityRow,),
    options=Options,
    build=_stability,
)
