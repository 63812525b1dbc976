"""Logistic regression by the very steps of scikit-learn's L-BFGS, without its overhead for each fit and each step.

The solver is that of Byrd, Lu, Nocedal and Zhu (1995). The decision values must equal those of
`LogisticRegression(solver="lbfgs")` to the last bit.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.rows import Rows
from doubleloop.spec.base import Params
from doubleloop.tasks.classification import class_output
from doubleloop.tasks.outputs import Output, finite
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts.bare_lbfgs import Limits, minimise
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.logistic_kernel import row_losses


def same_steps(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for logistic regression. An outer cell is left alone, as its coefficients are recorded."""
    fold = data.fold
    params = data.arguments(recipes[0])
    if fold.needs_model or params["solver"] != "lbfgs" or not params["fit_intercept"] or not kernel_is_trusted():
        return None
    x, seen, codes = data.shared("by rows", lambda: _by_rows(data.rows))
    if len(seen) < 2:
        return None
    scores = _decisions(Rows(x, codes, _weights(data.rows, params, seen, codes)), len(seen), params, data.test)
    return lambda _: logistic_output(scores, seen, fold)


def logistic_output(scores: Floats, seen: Ints, fold: Fold) -> Output:
    """The output of a logistic model of the classes `seen`, from its decision values."""
    predicted = seen[(scores > 0).astype(np.intp) if len(seen) == 2 else scores.argmax(axis=1)]
    if not fold.with_scores:
        return Output(predicted)
    finite(scores, "decision values")
    probability = np.column_stack([1 - expit(scores), expit(scores)]) if len(seen) == 2 else softmax(scores, axis=1)
    return class_output(predicted, scores, probability, seen, fold.problem)


def _by_rows(rows: Rows) -> tuple[Floats, Ints, Ints]:
    return np.ascontiguousarray(rows.x), *np.unique(rows.y, return_inverse=True)


def _weights(rows: Rows, params: Params, seen: Ints, codes: Ints) -> Floats:
    weights = np.ones(len(codes)) if rows.weights is None else rows.weights
    if params["class_weight"] is None:
        return weights
    of_class = compute_class_weight(params["class_weight"], classes=seen, y=rows.y, sample_weight=weights)
    return np.asarray(weights * of_class[codes])


def _decisions(rows: Rows, classes: int, params: Params, test: Floats) -> Floats:
    """Fit the model on the rows, and give the test rows' decision values.

    Each product has the shape and the layout that it has in scikit-learn, since BLAS rounds by those.
    """
    assert rows.weights is not None
    x = rows.x
    total = float(rows.weights.sum())
    outputs = 1 if classes == 2 else classes
    weights = rows.weights
    strength = 1.0 / (params["C"] * total)
    add = np.add.reduce
    gradient = np.empty((x.shape[1] + 1) * outputs)

    def loss(point: Floats) -> tuple[float, Floats]:
        flat = point[:-outputs]
        intercepts = point[-outputs:]
        slopes = x @ (flat if outputs == 1 else flat.reshape(-1, outputs))
        losses = row_losses(slopes.reshape(-1, outputs), intercepts, rows.y, weights, total)
        gradient[:-outputs] = (x.T @ slopes if outputs == 1 else (slopes.T @ x).T.ravel()) + strength * flat
        gradient[-outputs:] = add(slopes)
        return float(add(losses) / total + 0.5 * strength * (flat @ flat)), gradient

    limits = Limits(params["tol"], flat_in_epsilons=64.0, steps=params["max_iter"], line_steps=50)
    reached = minimise(loss, np.zeros(len(gradient)), limits)
    if reached.ending == "stuck":
        raise ArithmeticError("The line search failed.")
    if reached.ending == "out of steps":
        message = f"lbfgs failed to converge after {params['max_iter']} iteration(s) (status=1):"
        warnings.warn(message, ConvergenceWarning, stacklevel=1)
    by_column = reached.point.reshape(-1, outputs)
    scores: Floats = test @ by_column[:-1] + by_column[-1]
    return scores[:, 0] if outputs == 1 else scores


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the installed scikit-learn's decision values to the last bit, for 2 and 3 classes."""
    rows, test = probe_rows()
    model = LogisticRegression(C=30)
    return all(
        np.array_equal(
            _decisions(Rows(rows.x, rows.y % classes, np.ones(len(rows.y))), classes, model.get_params(), test),
            model.fit(rows.x, rows.y % classes).decision_function(test),
        )
        for classes in (2, 3)
    )
