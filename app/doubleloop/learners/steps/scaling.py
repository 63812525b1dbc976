"""Steps that rescale columns or rows."""

from typing import Any

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.parameters import BOOLEAN, Parameter, interval, number, one_of
from doubleloop.learners.steps.common import by_column, transformer


def _unscaled(step: Any, weights: Floats) -> Floats:
    return weights if step.scale_ is None else np.asarray(weights / step.scale_)


STANDARDIZE = by_column(
    transformer(
        "Give each column mean 0 and standard deviation 1.",
        "preprocessing:StandardScaler",
        "doubleloop_worker.training.shortcuts.standardize:few_passes",
        with_mean=Parameter(True, BOOLEAN, "Whether to subtract the mean."),
        with_std=Parameter(True, BOOLEAN, "Whether to divide by the standard deviation."),
    ),
    _unscaled,
)

MIN_MAX = by_column(
    transformer(
        "Scale each column to a range.",
        "preprocessing:MinMaxScaler",
        feature_range=Parameter([0, 1], interval(number()), "The range."),
        clip=Parameter(False, BOOLEAN, "Whether test values are kept inside the range."),
    ),
    lambda step, weights: None if step.clip else weights * step.scale_,
)

ROBUST_SCALE = by_column(
    transformer(
        "Scale each column by its median and quartiles.",
        "preprocessing:RobustScaler",
        with_centering=Parameter(True, BOOLEAN, "Whether to subtract the median."),
        with_scaling=Parameter(True, BOOLEAN, "Whether to divide by the range of the quantiles."),
        quantile_range=Parameter([25.0, 75.0], interval(number(least=0, most=100)), "The quantiles, in per cent."),
    ),
    _unscaled,
)

NORMALIZE = transformer(
    "Scale each row to length 1.",
    "preprocessing:Normalizer",
    norm=Parameter("l2", one_of("l1", "l2", "max"), "How length is measured."),
)

POWER_TRANSFORM = by_column(
    transformer(
        "Make each column closer to normal.",
        "preprocessing:PowerTransformer",
        method=Parameter("yeo-johnson", one_of("yeo-johnson", "box-cox"), "Box-Cox needs positive values."),
        standardize=Parameter(True, BOOLEAN, "Whether to standardise the result."),
    )
)
