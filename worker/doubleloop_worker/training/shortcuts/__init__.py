"""Ways to share work among the cells of a block. None changes a prediction, beyond rounding at an exact tie."""

from doubleloop_worker.training.shortcuts.boosting import staged_boosting
from doubleloop_worker.training.shortcuts.forest import one_forest
from doubleloop_worker.training.shortcuts.interface import Shortcut
from doubleloop_worker.training.shortcuts.neighbours import one_query
from doubleloop_worker.training.shortcuts.svm import shared_kernel

BY_ESTIMATOR: dict[str, Shortcut] = {
    "svm": shared_kernel,
    "knn": one_query,
    "random_forest": one_forest,
    "extra_trees": one_forest,
    "gradient_boosting": staged_boosting,
}
