"""The demonstration: an SVM against a random forest, on data that scikit-learn ships."""

from collections.abc import Iterator
from typing import Any

_LOADERS = {"demo iris": "load_iris", "demo wine": "load_wine", "demo breast cancer": "load_breast_cancer"}

TARGET = "target"
SPEC: dict[str, Any] = {
    "name": "SVM against random forest",
    "datasets": [{"dataset": name, "name": name.removeprefix("demo ")} for name in _LOADERS],
    "methods": [
        {"name": "random forest", "estimator": "random_forest"},
        {"name": "svm", "estimator": "svm", "grid": {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}},
    ],
}


def frames() -> Iterator[tuple[str, Any]]:
    """The name and the DataFrame of each of the demonstration's datasets."""
    from sklearn import datasets

    return ((name, getattr(datasets, loader)(as_frame=True).frame) for name, loader in _LOADERS.items())
