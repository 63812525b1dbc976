"""How far would a single prediction move, had the sample been another? After Riley and Collins (2023)."""

from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field
from typing_extensions import TypedDict, override

from doubleloop.arrays import Floats, Ints
from doubleloop.errors import Invalid, listed, unknown
from doubleloop.rendering.document import Block, Grid
from doubleloop.rendering.figures import COLOURS, panel_grid
from doubleloop.rendering.typeset import sentences
from doubleloop.results.analyses.base import Analysis
from doubleloop.results.study.references import Cite
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Notice, Request, SpelledLabel
from doubleloop.spec.labels import label_among
from doubleloop.stages.instability import InstabilityStage
from doubleloop.tasks.aggregation import scored_positions

_FEWEST_RESAMPLES = 20
_MOST_PREDICTIONS = 4_000_000
_FEW_ORIGINS = 10
_MOST_DOTS = 50_000
_BANDS = 15


class InstabilityRow(TypedDict):
    """One row's prediction from the fit on all rows, and how it varies over the refits."""

    # The row's number, from 0. Under `aggregate`, that of the first row of its origin.
    row: int
    sample_id: str | None
    origin: str | None
    # The class that the risk is of.
    label: str | None
    # The risk, or without classes the number, from the fit on all rows.
    prediction: float | None
    # The 2.5% point of the refits' predictions.
    low: float | None
    # Their 97.5% point.
    high: float | None
    # Their mean absolute difference from `prediction`.
    mape: float | None
    # The refits that could be made.
    resamples: int
    reason: str | None


class InstabilityOptions(Request):
    """The options of an analysis of instability."""

    resamples: int = Field(200, ge=_FEWEST_RESAMPLES, le=10_000, title="Bootstrap samples")
    label: SpelledLabel | None = Field(
        None, title="Class", description="The class whose risk is followed. Default: the positive one."
    )


class Instability(Analysis[InstabilityOptions]):
    """The whole method fitted again on bootstrap samples, and each refit's predictions for the original rows."""

    stage = InstabilityStage
    options = InstabilityOptions
    row_types = {"results": InstabilityRow}
    title = "How stable is one prediction?"
    plot_title = "Prediction instability"

    @classmethod
    @override
    def resolve(
        cls, options: InstabilityOptions, view: View, track: TrackView, metric: str
    ) -> tuple[dict[str, Any], list[Notice]]:
        problem = track.entry.problem
        if problem.task.prediction_kind:
            cause = "This model gives risk scores, which only rank rows and cannot be compared between refits."
            raise Invalid.at("kind", f"{cause} Instability is for classes and numbers.")
        code = _class_code(options.label, view, track)
        most = _MOST_PREDICTIONS // len(scored_positions(problem, np.arange(len(problem.y))))
        if options.resamples > most:
            remedy = f"Ask for at most {most:,}." if most >= _FEWEST_RESAMPLES else "Analyse a sample of the rows."
            raise Invalid.at("resamples", f"Rows times resamples may be {_MOST_PREDICTIONS:,}. {remedy}")
        notices = []
        if problem.origins and problem.independent_count() < _FEW_ORIGINS:
            message = (
                f"The samples are drawn from only {problem.independent_count()} origins. They show how much the choice "
                "of origins matters, and that only roughly. For the instability that comes from the rows, run the "
                'experiment with "origin": null, if its rows are independent.'
            )
            notices.append(Notice(code="few_origins", message=message))
        label = None if code is None else problem.classes[code]
        return {"resamples": options.resamples, "label": label, "class_code": code}, notices

    @cached_property
    def _positions(self) -> Ints:
        return scored_positions(self.entry.problem, np.arange(len(self.entry.problem.y)))

    @cached_property
    def _original(self) -> Floats | None:
        """The predictions of the fit on all rows, once it has succeeded."""
        return next((np.array(cell.scores) for cell in self.cells if cell.item == 0 and not cell.error), None)

    @cached_property
    def _refits(self) -> Floats:
        """A line for each bootstrap sample that could be fitted."""
        return np.array([cell.scores for cell in self.cells if cell.item and not cell.error])

    @cached_property
    def _figures(self) -> Floats:
        """Four lines: each row's prediction, the low and the high end of its refits, and their mean distance."""
        assert self._original is not None
        ends = np.quantile(self._refits, [0.025, 0.975], axis=0)
        return np.vstack([self._original, ends, np.abs(self._refits - self._original).mean(axis=0)])

    @property
    @override
    def has_scores(self) -> bool:
        return self._original is not None and len(self._refits) > 1

    @cached_property
    def _reason(self) -> str | None:
        """What is missing, and why."""
        failed = [cell for cell in self.cells if cell.error]
        if failed and failed[0].item == 0:
            return f"The fit on all rows failed. {failed[0].error}"
        if failed:
            counted = f"{len(failed):,} of the {self.settings['resamples']:,} refits failed and are left out"
            return f"{counted}, which may hide some instability. {failed[0].error}"
        return None if self.has_scores else "Too few fits are finished."

    @override
    def compute_rows(self) -> list[InstabilityRow]:
        problem = self.entry.problem
        ids = self.entry.sample_ids
        origins = problem.origins
        figures = self._figures.T.tolist() if self.has_scores else [[None] * 4] * len(self._positions)
        return [
            {
                "row": int(problem.rows[position]),
                "sample_id": ids.levels[ids.codes[problem.rows[position]]] if ids else None,
                "origin": origins.levels[origins.codes[position]] if origins else None,
                "label": self.settings["label"],
                "prediction": prediction,
                "low": low,
                "high": high,
                "mape": mape,
                "resamples": len(self._refits),
                "reason": self._reason,
            }
            for position, (prediction, low, high, mape) in zip(self._positions, figures, strict=True)
        ]

    @property
    def _quantity(self) -> str:
        label = self.settings["label"]
        return "prediction" if label is None else f"risk of class {label}"

    @property
    def _unit(self) -> str:
        return "origin" if self.entry.problem.aggregate else "row"

    def _text(self, value: float) -> str:
        return f"{value:.4g}" if self.settings["label"] is None else f"{value:.3f}"

    @override
    def verdict(self) -> str:
        if not self.has_scores:
            return self._reason or ""
        _, low, high, mape = self._figures
        overall = np.average(mape, weights=self.entry.problem.weights_at(self._positions))
        text = (
            f"Over {len(self._refits):,} bootstrap refits, the {self._quantity} of one {self._unit} moved by "
            f"{self._text(overall)} on average (the mean absolute prediction error), and for the least stable "
            f"{self._unit} by {self._text(mape.max())}. For the median {self._unit}, 95% of the refits lay within a "
            f"range of {self._text(np.median(high - low))}."
        )
        return sentences(text, self._reason) or ""

    @override
    def for_paper(self, cite: Cite) -> str | None:
        if not self.has_scores:
            return None
        mape = np.average(self._figures[-1], weights=self.entry.problem.weights_at(self._positions))
        moved = f"prediction moved by {mape:.3g}"
        if self.settings["label"] is not None:
            moved = f"predicted risk moved by {100 * mape:.1f} percentage points"
        failed = self.settings["resamples"] - len(self._refits)
        return (
            f"When the whole method was refitted on {len(self._refits):,} bootstrap samples{cite('instability')}, "
            f"a single {self._unit}'s {moved} on average."
            + (f" A further {failed:,} could not be fitted." if failed else "")
        )

    @override
    def describe(self) -> str:
        unit = "whole origins" if self.entry.problem.origins else "the rows"
        return (
            f"The whole method, with any tuning, was fitted again on {self.settings['resamples']:,} bootstrap samples "
            f"of {unit}, and copies stayed in one inner fold. Each refit predicted the original rows, and was compared "
            "with the fit on all of them (Riley and Collins, 2023)."
        )

    def _bands(self, count: int) -> list[Floats]:
        """The figures of the rows, in so many bands of about equal size by their prediction."""
        in_order = self._figures[:, np.argsort(self._figures[0], kind="stable")]
        return np.array_split(in_order, min(count, in_order.shape[1]), axis=1)

    @override
    def blocks(self) -> list[Block]:
        if not self.has_scores:
            return []
        rows = []
        for band in self._bands(5):
            prediction, low, high, mape = map(self._text, band.mean(axis=1))
            rows.append([prediction, f"{band.shape[1]:,}", f"{low} to {high}", mape])
        header = [f"Mean {self._quantity}", f"{self._unit.title()}s", "95% of the refits", "Mean absolute error"]
        return [Grid(f"{self.subject}: means in each fifth, by the fit on all rows", header, rows)]

    @override
    def draw(self, figure: Figure) -> None:
        spread, errors = panel_grid(figure, ["Each refit's prediction", "Mean absolute prediction error"], 4, 3.9)
        original, _, _, mape = self._figures
        shown = self._refits[: max(_MOST_DOTS // len(original), 2)]
        dots: dict[str, Any] = {"linewidths": 0, "rasterized": True, "color": COLOURS[0]}
        alpha = float(np.clip(4000 / shown.size, 0.06, 0.5))
        spread.scatter(np.tile(original, len(shown)), shown.ravel(), 4, alpha=alpha, **dots)
        centre, low, high, _ = np.array([band.mean(axis=1) for band in self._bands(_BANDS)]).T
        spread.plot(centre, low, "k--", centre, high, "k--", linewidth=1)
        ends = [original.min(), original.max()]
        spread.plot(ends, ends, "k", linewidth=0.8)
        errors.scatter(original, mape, 9, alpha=float(np.clip(400 / len(mape), 0.1, 0.7)), **dots)
        label = f"{self._quantity}, by the fit on all rows"
        spread.set(xlabel=label, ylabel=f"{self._quantity}, by a refit")
        errors.set(xlabel=label, ylabel="mean distance of the refits", ylim=(0, None))
        if self.settings["label"] is not None:
            spread.set(xlim=(0, 1), ylim=(0, 1))
            errors.set(xlim=(0, 1))
        drawn = f" The dots are those of the first {len(shown):,}." if len(shown) < len(self._refits) else ""
        remark = f"{self.subject}\nDashed: the 2.5% and 97.5% points of {len(self._refits):,} refits, smoothed.{drawn}"
        figure.supxlabel(remark, fontsize=8)


def _class_code(label: str | None, view: View, track: TrackView) -> int | None:
    """The class whose risk is followed, or None for a numeric target. Raises Invalid."""
    if not track.entry.problem.classes:
        if label is not None:
            raise Invalid.at("label", "The target has no classes. Leave label out.")
        return None
    if any(tested.output.probability is None for tested in view.tested(track)):
        raise Invalid.at("method", "The method gives no risks. Analyse one that does, or give it calibration.")
    problem = track.entry.problem
    if label is None and problem.is_binary:
        return problem.shown_class
    if label is None:
        raise Invalid.at("label", f"Name the class whose risk is to be followed: one of {listed(problem.classes)}.")
    spelled = label_among(label, problem.classes)
    if spelled not in problem.classes:
        raise Invalid.at("label", unknown("class", label, problem.classes))
    return problem.classes.index(spelled)
