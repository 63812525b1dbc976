"""A method as people who name only its estimator get it, on the dashboard and the command line."""

from collections.abc import Iterable
from typing import Any

from doubleloop.spec import catalogue
from doubleloop.spec.metrics import METRICS

# Their default grids and step sizes suit only a standardised target.
_SENSITIVE_TO_UNITS = ("svm", "mlp", "elastic_net")


def usual_method(estimator: str, metrics: Iterable[str] = ()) -> dict[str, Any]:
    method: dict[str, Any] = {"estimator": estimator, "grid": "default"}
    if estimator in _SENSITIVE_TO_UNITS:
        method["scale_target"] = True
    component = catalogue.estimators().get(estimator)
    wanted = any(name in METRICS and METRICS[name].needs == "probabilities" for name in metrics)
    if wanted and component and not component.probabilities:
        method["calibration"] = {"method": "sigmoid", "probabilities_only": True}
    return method
