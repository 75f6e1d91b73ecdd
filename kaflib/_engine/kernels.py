"""Kernel evaluation. Sets of points are stored one to a column, so that loops vectorise."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .arrays import Shape
from .jit import Array, Matrix, compiled, helper, inlined
from .vectors import copy, fill

# (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2, in ten terms: Taylor's would need twelve.
_TAYLOR = Polynomial([1 / math.factorial(n) for n in range(2, 18)])
_SERIES = tuple(_TAYLOR.convert([-0.35, 0.35], Chebyshev).truncate(10).convert(kind=Polynomial))
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves an integer plus the exponent bias in low bits
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_NEGLIGIBLE = -300.0  # below this exponent the kernel is zero, which keeps subnormals away


NAMES = ("gaussian", "exponential", "matern", "linear", "polynomial")
_GAUSSIAN, _EXPONENTIAL, _MATERN, _POLYNOMIAL = range(4)


class Kernel(NamedTuple):
    """A function of a weighted sum over the features: of squared differences, or of products."""

    kind: int
    gamma: float
    weights: Annotated[Array, Shape("features")]
    plain: bool  # whether the sum is just the squared distance
    degree: int
    coef0: float


def make_kernel(
    features: int, name: str = "gaussian", gamma: Any = None, degree: int = 1, coef0: float = 0.0
) -> Kernel:
    """The kernel that a filter's parameters describe. `gamma` may be one for each feature."""
    kind, power = min(NAMES.index(name), _POLYNOMIAL), 2 if name in ("exponential", "matern") else 1
    gamma = features ** (-1 / power) if gamma is None else gamma
    degree, coef0 = (degree, coef0) if name == "polynomial" else (1, 0.0)
    if not hasattr(gamma, "__len__"):
        return Kernel(kind, gamma, np.ones(features), kind != _POLYNOMIAL, degree, coef0)
    if len(gamma) != features:
        raise ValueError(f"gamma has {len(gamma)} values, but the inputs have {features} features.")
    return Kernel(kind, 1.0, np.array(gamma, float) ** power, False, degree, coef0)


@inlined
def is_radial(kernel: Kernel) -> bool:
    """Whether it depends on distance alone, and so is 1 between an input and itself."""
    return kernel.kind != _POLYNOMIAL


@inlined
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to rounding. Unlike the C library's, it vectorises."""
    rounded = x * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    c, q = _SERIES, r * r
    tail = c[4] + c[5] * r + q * (c[6] + c[7] * r + q * (c[8] + c[9] * r))
    series = 1.0 + (r + q * (c[0] + c[1] * r + q * (c[2] + c[3] * r + q * tail)))
    power = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return series * power if x > _NEGLIGIBLE else 0.0


@helper
def squared_distances(out: Array, x: Array, points: Array, first: int) -> None:
    """|x - points[:, first + i]|^2, from differences, so that a large offset costs no digits."""
    fill(out, 0.0)
    whole = len(x) - len(x) % 4
    for k in range(0, whole, 4):
        a, b = points[k, first:], points[k + 1, first:]
        c, d = points[k + 2, first:], points[k + 3, first:]
        xa, xb, xc, xd = x[k], x[k + 1], x[k + 2], x[k + 3]
        for i in range(len(out)):
            da, db, dc, dd = a[i] - xa, b[i] - xb, c[i] - xc, d[i] - xd
            out[i] = out[i] + da * da + db * db + dc * dc + dd * dd
    for k in range(whole, len(x)):
        a, xa = points[k, first:], x[k]
        for i in range(len(out)):
            out[i] += (a[i] - xa) * (a[i] - xa)


@inlined
def term(kernel: Kernel, k: int, a: float, b: float) -> float:
    """What feature k adds to the sum."""
    return kernel.weights[k] * ((a - b) * (a - b) if is_radial(kernel) else a * b)


@helper
def feature_sums(out: Array, kernel: Kernel, x: Array, points: Array, first: int) -> None:
    """The kernel's sum between x and points[:, first + i]."""
    if kernel.plain:
        return squared_distances(out, x, points, first)
    fill(out, 0.0)
    for k in range(len(x)):
        row = points[k, first:]
        for i in range(len(out)):
            out[i] += term(kernel, k, x[k], row[i])


@helper
def apply_kernel(out: Array, sums: Array, kernel: Kernel) -> None:
    """The kernel's values at these sums. `out` may be `sums`."""
    if kernel.kind == _GAUSSIAN:
        copy(out, sums)
        for i in range(len(out)):
            out[i] = _exp(-kernel.gamma * out[i])
    elif kernel.kind == _POLYNOMIAL:
        for i in range(len(out)):
            out[i] = (kernel.gamma * sums[i] + kernel.coef0) ** kernel.degree
    else:
        matern = kernel.kind == _MATERN
        rate = kernel.gamma * (math.sqrt(3) if matern else 1.0)
        copy(out, sums)
        for i in range(len(out)):
            r = min(rate * math.sqrt(out[i]), 1e3)
            out[i] = (1.0 + matern * r) * _exp(-r)


@inlined
def kernel_row(out: Array, kernel: Kernel, x: Array, points: Array, first: int) -> None:
    """k(x, points[:, first + i])."""
    feature_sums(out, kernel, x, points, first)
    apply_kernel(out, out, kernel)


@inlined
def diagonal(kernel: Kernel, x: Array) -> float:
    """k(x, x)."""
    if is_radial(kernel):
        return 1.0
    total = 0.0
    for k in range(len(x)):
        total += term(kernel, k, x[k], x[k])
    return (kernel.gamma * total + kernel.coef0) ** kernel.degree


@compiled
def _fill_matrix(out: Matrix, kernel: Kernel, X: Matrix, points: Matrix) -> None:
    for i in range(len(X)):
        kernel_row(out[i], kernel, X[i], points, 0)


def kernel_matrix(kernel: Kernel, A: Array, B: Array) -> Array:
    """The kernel between each row of A and each row of B."""
    out = np.empty((len(A), len(B)))
    _fill_matrix(out, kernel, np.ascontiguousarray(A), np.ascontiguousarray(B.T))
    return out
