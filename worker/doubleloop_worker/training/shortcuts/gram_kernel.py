"""An SVM's kernel matrix from one matrix of products, with the very float32 values that libsvm trains on.

The linear and RBF kernels must equal those of LIBSVM (Chang and Lin 2011), as scikit-learn's `SVC` computes them.
A value that rounds the other way can send the solver down another path. So the few that lie near a rounding boundary
are computed again, one by one, in libsvm's own way.
"""

import math

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop_worker.training.shortcuts.compiling import bits_of, compiled, compiled_loosely, float_of

LINEAR = -1.0
# Adding this leaves a small number's nearest integer in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_EXP_ERROR = 1e-13


@compiled
def squares_of(x: Floats) -> Floats:
    """Each row's product with itself, by the BLAS routine that libsvm calls."""
    squares = np.empty(len(x))
    for row in range(len(x)):
        squares[row] = np.dot(x[row], x[row])
    return squares


@compiled
def fill_kernel(
    kernel: Array, first: int, products: Floats, x: Floats, squares: Floats, gamma: float, noise: float
) -> None:
    """Write lines of the float32 kernel among the training rows, from line `first` on, from those rows' products.

    `noise` bounds the error of a product. `gamma` is LINEAR, or that of the RBF kernel.
    """
    values = np.empty(len(x))
    absolute = noise if gamma == LINEAR else 0.0
    relative = 0.0 if gamma == LINEAR else 2 * gamma * noise + _EXP_ERROR
    for i in range(np.uint64(first), np.uint64(first + len(products))):
        of_row = products[i - np.uint64(first)]
        for j in range(len(x)):
            values[j] = of_row[j] if gamma == LINEAR else -gamma * (squares[i] + squares[j] - 2 * of_row[j])
        if gamma != LINEAR:
            _exponentiate(values)
        doubtful = 0
        for j in range(len(x)):
            margin = absolute + relative * values[j]
            kernel[i, j] = values[j] - margin
            doubtful += 1 if kernel[i, j] != np.float32(values[j] + margin) else 0
        if doubtful == 0:
            continue
        for j in range(len(x)):
            if kernel[i, j] != np.float32(values[j] + (absolute + relative * values[j])):
                product = np.dot(x[i], x[j])
                kernel[i, j] = (
                    product if gamma == LINEAR else math.exp(-gamma * (squares[i] + squares[j] - 2 * product))
                )


@compiled_loosely
def _exponentiate(values: Floats) -> None:
    """Replace each value by its exponential, in a loop that is vectorised as the library's `exp` is not.

    It takes out a power of 2, and sums a Taylor series for the rest. What float32 would take for 0 is only roughly so.
    """
    for index in range(len(values)):
        value = values[index] if values[index] > -120.0 else -120.0
        twos = np.rint(value * (1 / math.log(2)))
        rest = value - twos * math.log(2)
        total = 0.0
        for coefficient in _TAYLOR:
            total = total * rest + coefficient
        values[index] = total * float_of((bits_of(twos + _ROUNDER) + 1023) << 52)


@compiled
def exact_test_kernel(x: Floats, test: Floats, gamma: float) -> Floats:
    """The kernel of training rows by test rows, to the last bit as libsvm has it when it predicts."""
    kernel = np.empty((len(x), len(test)))
    gap = np.empty(x.shape[1])
    for i in range(len(x)):
        for j in range(len(test)):
            if gamma == LINEAR:
                kernel[i, j] = np.dot(test[j], x[i])
                continue
            for column in range(len(gap)):
                gap[column] = test[j, column] - x[i, column]
            kernel[i, j] = math.exp(-gamma * np.dot(gap, gap))
    return kernel
