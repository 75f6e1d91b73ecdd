"""Symmetric matrices that change in place. Only the upper triangle is stored.

Each function works on the leading block that is as long as its vector.
"""

import numpy as np

from .jit import Array, helper, reduction, rule
from .vectors import add, fill, scale


@reduction
def multiply(out: Array, P: Array, v: Array) -> None:
    """out = P v, reading P once, four rows to a pass."""
    fill(out, 0.0)
    for first in range(0, len(out), 4):
        last = min(first + 4, len(out))
        for i in range(first, last):
            out[i] += P[i, i] * v[i]
            for k in range(i + 1, last):
                out[i] += P[i, k] * v[k]
                out[k] += P[i, k] * v[i]
        later, rest = out[last:], v[last:]
        if len(later):
            a, b = P[first, last:], P[first + 1, last:]
            c, d = P[first + 2, last:], P[first + 3, last:]
            va, vb, vc, vd = v[first], v[first + 1], v[first + 2], v[first + 3]
            ta = tb = tc = td = 0.0
            for k in range(len(later)):
                r = rest[k]
                ta, tb, tc, td = ta + a[k] * r, tb + b[k] * r, tc + c[k] * r, td + d[k] * r
                later[k] += a[k] * va + b[k] * vb + c[k] * vc + d[k] * vd
            for i, total in enumerate((ta, tb, tc, td), first):
                out[i] += total


@rule
def times(P: Array, v: Array) -> Array:
    """P v."""
    out = np.empty(len(v))
    multiply(out, P, v)
    return out


@helper
def add_outer(P: Array, factor: float, v: Array) -> None:
    """P += factor v v^T."""
    for i in range(len(v)):
        add(P[i, i : len(v)], factor * v[i], v[i:])


@helper
def relax(P: Array, N: int, keep: float) -> None:
    """P <- keep P + (1 - keep) I."""
    for i in range(N):
        scale(P[i, i:N], keep)
        P[i, i] += 1 - keep


@helper
def rotate(w: Array, P: Array, j: int, rotations: Array) -> None:
    """w <- G w and P <- G P G^T, for the rotations G that deleted row j from a factor."""
    for i in range(j + 1, len(w)):
        c, s = rotations[0, i], rotations[1, i]
        w[i - 1], w[i] = c * w[i] + s * w[i - 1], c * w[i - 1] - s * w[i]
        for k in range(i - 1):
            P[k, i - 1], P[k, i] = c * P[k, i] + s * P[k, i - 1], c * P[k, i - 1] - s * P[k, i]
        upper, lower = P[i - 1, i + 1 : len(w)], P[i, i + 1 :]
        for k in range(len(upper)):
            upper[k], lower[k] = c * lower[k] + s * upper[k], c * upper[k] - s * lower[k]
        a, b, d = P[i - 1, i - 1], P[i - 1, i], P[i, i]
        P[i - 1, i - 1] = s * s * a + 2 * c * s * b + c * c * d
        P[i - 1, i] = c * s * (a - d) + (c * c - s * s) * b
        P[i, i] = c * c * a - 2 * c * s * b + s * s * d
