"""An experiment, and its results as DataFrames."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doubleloop.client.analysis import Analysis
from doubleloop.client.evaluation import subgroup_options
from doubleloop.client.external import as_body, as_items
from doubleloop.client.labels import with_typed_labels
from doubleloop.client.manuscripts import WrittenUp
from doubleloop.client.model import Model
from doubleloop.client.notices import tell
from doubleloop.client.plot import Plot
from doubleloop.client.transport import Transport, as_json
from doubleloop.client.waiting import wait_for

# From the training and the test rows of a split to what a model says of the test rows.
FitPredict = Callable[[NDArray[np.intp], NDArray[np.intp]], Any]


def _given(**options: object) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


class Experiment(WrittenUp):
    """An experiment on the service: its status, and its results as DataFrames, plots and files.

    Each table takes the API's filters as keywords, and `wide=True` where it has that layout.
    """

    def __init__(self, transport: Transport, id: str, told: Iterable[str] = ()) -> None:
        super().__init__(transport, id, f"/v1/experiments/{quote(id, safe='')}")
        self._issued_warnings = set(told)

    def wait(self, timeout: float | None = None, *, progress: bool | None = None) -> Self:
        """Block until it succeeds, by default with a progress bar on a terminal or in a notebook.

        Raises ExperimentFailed if it fails or is cancelled, and TimeoutError after `timeout` seconds.
        """
        info = wait_for(self._transport, self._path, timeout, progress)
        self._issued_warnings |= set(tell(info["warnings"], self._issued_warnings))
        return self

    def evaluate(
        self, name: str, fit_predict: FitPredict, dataset: str | None = None, *, replace: bool = False
    ) -> dict[str, Any]:
        """Train the external method `name` on each outer split, and send its predictions.

        `fit_predict(train, test)` gets two arrays of rows, as `iloc` takes them. It returns the test rows' predictions,
        or a DataFrame of their scores with a column for each label, or both as a pair. For survival it may return
        `{"risk": chances}`, the chances of the event by the horizon, with or without `"predicted"`.
        """
        spec = self.info()["spec"]
        items: list[dict[str, Any]] = []
        external = [method["name"] for method in spec["methods"] if method["estimator"] == "external"]
        if name not in external:
            raise ValueError(f'{name!r} is not among the methods with "estimator": "external", which are {external}.')
        if dataset is None and len(spec["datasets"]) > 1:
            raise ValueError("The experiment has several datasets. Name one in dataset.")
        splits = self._transport.items(f"{self._path}/splits", {"inner": False} | _given(dataset=dataset))
        for index, split in enumerate(splits, 1):
            predictions = fit_predict(np.array(split["train"]), np.array(split["test"]))
            items += as_items(split["split"], split["test"], predictions)
            # Each is sent at once, so that a fault shows early and a crash loses little. A replacement is sent whole.
            if not replace or index == len(splits):
                answer = self.send_predictions(name, items, dataset, replace=replace)
                items = []
        return answer | {"splits": len(splits)}

    def send_predictions(
        self,
        method: str,
        rows: pd.DataFrame | list[dict[str, Any]] | str | Path,
        dataset: str | None = None,
        *,
        replace: bool = False,
    ) -> dict[str, Any]:
        """Send an external method's predictions for whole splits: a table, or a CSV or JSON file, as the API takes."""
        params = {"method": method, "replace": replace} | _given(dataset=dataset)
        content, media_type = as_body(rows)
        headers = {"Content-Type": media_type}
        answer = self._transport.json(
            "PUT", f"{self._path}/predictions", content=content, params=params, headers=headers
        )
        self._issued_warnings |= set(tell(answer["warnings"], self._issued_warnings))
        return answer

    def fit(self, method: str, dataset: str | None = None) -> Model:
        """Start to tune and fit a method on all rows."""
        body = {"method": method, "dataset": dataset}
        key = secrets.token_hex(16)
        info = self._transport.post(f"{self._path}/models", body, idempotency_key=key)
        return Model(self._transport, info["id"])

    def write_up(self, **parts: Any) -> Self:
        """Replace its `words` or its `subgroups`, which pages, plots and manuscripts use. None removes one."""
        self._transport.json("PATCH", self._path, content=as_json(parts), headers={"Content-Type": "application/json"})
        return self

    def analyse(self, kind: str, method: str, dataset: str | None = None, **options: Any) -> Analysis:
        """Start a "permutation_test", "learning_curve", "importance" or "instability". `options` are the API's."""
        body = {"kind": kind, "method": method, "dataset": dataset, **options}
        key = secrets.token_hex(16)
        info = self._transport.post(f"{self._path}/analyses", body, idempotency_key=key)
        # Once cells are in, some warnings count them, and would be out of date by the end.
        issued = () if info["progress"]["done"] else tell(info["warnings"])
        return Analysis(self._transport, info["id"], issued)

    def validate_analysis(self, kind: str, method: str, dataset: str | None = None, **options: Any) -> dict[str, Any]:
        """Check what `analyse` would start, and return its `estimated_seconds` and its warnings."""
        body = {"kind": kind, "method": method, "dataset": dataset, **options}
        return self._transport.post(f"{self._path}/analyses/validate", body)

    def analyses(self) -> list[dict[str, Any]]:
        """The description of each of its analyses, oldest first."""
        return self._transport.items(f"{self._path}/analyses", {})

    def models(self) -> list[dict[str, Any]]:
        """The description of each final model that was made from it, oldest first."""
        return self._transport.items(f"{self._path}/models", {})

    def plot(self, kind: str = "boxplot", format: str = "png", **options: Any) -> Plot:
        """Fetch a plot as "png", "svg" or "pdf". `options` are the API's, such as `metric` and `title`."""

        def fetch(format: str) -> bytes:
            return self.file(f"plots/{kind}.{format}", **options)

        return Plot(fetch(format), format, fetch)

    def answer(self, **options: Any) -> pd.DataFrame:
        """Which method leads on the first metric, and whether it is shown to be better."""
        return self.table("answer", **options)

    def characteristics(self, **options: Any) -> pd.DataFrame:
        """The target and each feature, with missing values: in all rows, and by origin."""
        return self.table("characteristics", **options)

    def scores(self, **options: Any) -> pd.DataFrame:
        """The test score of each method on each outer split."""
        return self.table("scores", **options)

    def summary(self, **options: Any) -> pd.DataFrame:
        """Each method's mean score with its corrected 95% interval, and its pooled score."""
        return self.table("summary", **options)

    def best_params(self, **options: Any) -> pd.DataFrame:
        """The hyperparameters that each tuned method chose on each outer split."""
        return self.table("best-params", **options)

    def cv_scores(self, **options: Any) -> pd.DataFrame:
        """The inner score of each candidate, by outer split and inner fold."""
        return self.table("cv-scores", **options)

    def predictions(self, *, as_text: bool = False, **options: Any) -> pd.DataFrame:
        """Each test row's truth, prediction and class scores. Labels have the target's type, unless `as_text`."""
        frame = self.table("predictions", **options)
        if as_text or frame.empty:
            return frame
        entries = {entry["name"]: entry for entry in self.info()["spec"]["datasets"]}
        parts = frame.groupby("dataset", sort=False)
        return pd.concat(with_typed_labels(part, self._transport, self.id, entries[name]) for name, part in parts)

    def confusion(self, **options: Any) -> pd.DataFrame:
        """The confusion matrices of the test predictions."""
        return self.table("confusion", **options)

    def splits(self, **options: Any) -> pd.DataFrame:
        """The rows, origins and class counts on each side of each split and fold."""
        return self.table("splits", **options)

    def comparison(self, **options: Any) -> pd.DataFrame:
        """For each dataset and pair of methods: the difference, its tests, and a verdict."""
        return self.table("comparison", **options)

    def group_scores(self, **options: Any) -> pd.DataFrame:
        """Each origin's score with its 95% interval. `by` names another column to group by."""
        return self.table("group-scores", **options)

    def heterogeneity(self, **options: Any) -> pd.DataFrame:
        """The random-effects mean of the origins' scores, and the prediction interval for a new origin."""
        return self.table("heterogeneity", **options)

    def calibration(self, **options: Any) -> pd.DataFrame:
        """The calibration intercept, slope and observed/expected ratio: overall, and by origin."""
        return self.table("calibration", **options)

    def decision_curve(self, **options: Any) -> pd.DataFrame:
        """The net benefit of each method, and of treating all, by threshold."""
        return self.table("decision-curve", **options)

    def operating_point(self, threshold: float | None = None, **options: Any) -> pd.DataFrame:
        """Sensitivity, specificity, PPV and NPV: at a risk of `threshold`, or else at each method's own threshold."""
        return self.table("operating-point", **_given(threshold=threshold), **options)

    def subgroups(self, by: str | None = None, cuts: Sequence[float] = (), **options: Any) -> pd.DataFrame:
        """Each figure in the groups of a column, or between `cuts` of a number, with the gaps between the groups."""
        return self.table("subgroups", **subgroup_options(by, cuts), **options)

    def features(self, **options: Any) -> pd.DataFrame:
        """For each method and column: the share of the splits that used it, and a linear model's coefficients."""
        return self.table("features", **options)

    def gain(self, **options: Any) -> pd.DataFrame:
        """How much better each method that keeps columns scores than the method on those alone."""
        return self.table("gain", **options)

    def stability(self, **options: Any) -> pd.DataFrame:
        """How alike the splits' choices of columns are, beside what noise would get."""
        return self.table("stability", **options)
