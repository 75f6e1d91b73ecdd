"""An orthonormal basis for the span of a few centres, given by the factor in K = U^T U.

An input with kernel vector h has coordinates chi = U^-T h. A belief about a function has mean w
and covariance P in those coordinates.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, cholesky

from .cholesky import backward, forward, inverse_column
from .dictionary import Dictionary
from .jit import Array, Matrix, Vector, compiled, inlined, rule
from .kernels import Kernel, diagonal, is_radial, kernel_matrix, kernel_row
from .symmetric import multiply
from .vectors import copy, dot, drop

_JITTER = 1e-6  # on the diagonal of K
_ROUNDING = 1e-12  # in P
_FEW, _ROWS = 16, 256  # inputs that are quicker one by one; inputs to a matrix product


@inlined
def novelty(chi: Array, prior: float) -> float:
    """An input's squared distance from the span, given k(x, x): its pivot as a new centre."""
    return max(prior + _JITTER - dot(chi, chi), _JITTER)


@rule
def weakest(kernel: Kernel, U: Array, precision: Array, w: Array, budget: int) -> tuple[int, float]:
    """After a centre is added: the one whose removal changes the mean least, and that change.

    Within the budget the answer is len(w), which is no centre. `precision`, the diagonal of K^-1,
    is updated for the centres that stay.
    """
    N = len(w)
    work = np.zeros((3, N))
    grown, a, harm = work[0], work[1], work[2]
    grown[-1], precision[N - 1] = 1.0, 0.0
    backward(grown, U)  # the last column of U^-1, whose squares the new centre adds to K^-1
    for i in range(N):
        grown[i] = precision[i] + grown[i] * grown[i]
    if budget >= N:
        copy(precision[:N], grown)
        return N, 0.0
    copy(a, w)
    backward(a, U)
    j = 0
    for i in range(N):
        harm[i] = abs(a[i]) / grown[i]
        j = i if harm[i] < harm[j] else j
    if j < N - 1:
        column = inverse_column(U, N, j)
        least = 0.5 if is_radial(kernel) else 1e-100  # rounding could take it below 1 / K_ii
        for i in range(N):
            precision[i] = max(grown[i] - column[i] * column[i] / column[j], least)
        drop(precision[:N], j)
    return j, harm[j]


@compiled
def _priors(out: Vector, kernel: Kernel, X: Matrix) -> None:
    for i in range(len(X)):
        out[i] = diagonal(kernel, X[i])


@compiled
def _one_by_one(
    explained: Vector, D: Dictionary, U: Matrix, P: Matrix, X: Matrix, chi: Vector, g: Vector
) -> None:
    for i in range(len(X)):
        kernel_row(chi, D.kernel, X[i], D.centres, 0)
        forward(chi, U)
        multiply(g, P, chi)
        explained[i] = dot(chi, chi) - dot(chi, g)


def variances(D: Dictionary, U: Array, P: Array, X: Array) -> tuple[Array, Array]:
    """The function's variance at each row of X, k(x, x) - chi^T (I - P) chi; and k(x, x)."""
    N, prior, explained = D.size.item(), np.empty(len(X)), np.zeros(len(X))
    _priors(prior, D.kernel, X)
    if len(X) <= _FEW:
        _one_by_one(explained, D, U, P, X, np.empty(N), np.empty(N))
    elif N:
        factor, centres = np.array(U[:N, :N], order="F"), D.centres[:, :N].copy().T
        np.fill_diagonal(factor, 1 / factor.diagonal())
        sides = _sides(factor, np.eye(N) - P[:N, :N], len(X))
        for first in range(0, len(X), _ROWS):
            H = kernel_matrix(D.kernel, X[first : first + _ROWS], centres).T
            explained[first : first + _ROWS] = np.einsum("ij,ij->j", *sides(H))
    return np.clip(prior - explained, 0.0, prior), prior


def _sides(factor: Array, learnt: Array, count: int) -> Callable[[Array], tuple[Array, Array]]:
    """For `count` inputs, the cheapest map from h to two vectors with product chi^T learnt chi."""
    N = len(factor)
    if count <= N:

        def direct(H: Array) -> tuple[Array, Array]:
            chi = blas.dtrsm(1.0, factor, H, trans_a=True, overwrite_b=True)
            return chi, blas.dsymm(1.0, learnt.T, chi, lower=True)

        return direct
    # With learnt = L L^T and L upper triangular, both are (U^-1 L)^T h: one triangular product.
    L = cholesky((learnt + _ROUNDING * np.eye(N))[::-1, ::-1], lower=True)[::-1, ::-1]
    T = blas.dtrsm(1.0, factor, L)
    return lambda H: (blas.dtrmm(1.0, T, H, trans_a=True, overwrite_b=True),) * 2
