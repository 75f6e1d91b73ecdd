"""Puts samples into standard units, and notices when those units must be measured again.

A sample's columns are its features and then its target. One that has been constant is *idle*: its
spread is zero, and so is its value in standard units.
"""

from typing import Annotated, NamedTuple

from .arrays import Count, Shape
from .dictionary import LARGEST, Diverged
from .jit import Array, Matrix, Vector, compiled, inlined
from .loop import PREDICTION
from .vectors import largest

BUFFER = 256  # samples from which the units are measured
FEW = 16  # too few samples to tell an outlier from the rest
ALARM = 32  # bad samples in a row that prove the units wrong; two good ones make up for one
ROUNDING = 1e-13  # a change this small, relative to a value, is not a move
_FARTHEST = 1e6  # in standard units
_EARLY = 4.0  # more than any of FEW values can be, in the units that they themselves set
# A column is bad at an error above 3 or, if it is an input, beyond 6 with an error above 0.5.
_GROSS, _FAR, _POOR = 3.0, 6.0, 0.5


class Watch(NamedTuple):
    centre: Annotated[Array, Shape("columns")]
    spread: Annotated[Array, Shape("columns")]
    alarm: Annotated[Array, Shape("columns")]
    recent: Annotated[Array, Shape("buffer", "columns")]  # sample n is in row n % BUFFER
    seen: Count  # samples since the filter last started
    due: Count  # the count at which the units are next measured


# These have no branches, so that the loops over the features vectorise.


@inlined
def _standard(W: Watch, j: int, value: float) -> float:
    ratio = (value - W.centre[j]) / W.spread[j]
    return min(max(ratio, -_FARTHEST), _FARTHEST) if W.spread[j] else 0.0


@inlined
def _wakes(W: Watch, j: int, value: float) -> bool:
    return (W.spread[j] == 0) & (abs(value - W.centre[j]) > ROUNDING * abs(W.centre[j]))


@inlined
def _sound(alarm: Array, j: int, bad: bool) -> None:
    """Count one sample for or against column j."""
    alarm[j] = max(alarm[j] + (1.0 if bad else -0.5), 0.0)


@compiled
def scale(W: Watch, X: Matrix, y: Vector, U: Matrix, d: Vector) -> tuple[int, bool]:
    """Write (X, y) in standard units to (U, d). If y is empty, write only the inputs.

    Stop after a sample that calls for a measurement. Return how many were written, and whether
    the last is such a sample.
    """
    for i in range(len(X)):
        x, u, due, wild = X[i], U[i], False, False
        for j in range(len(x)):
            u[j] = _standard(W, j, x[j])
            due |= _wakes(W, j, x[j])
            wild |= not abs(x[j]) <= LARGEST
        if len(y):
            if wild or not abs(y[i]) <= LARGEST:
                raise Diverged
            d[i], count = _standard(W, len(x), y[i]), W.seen[0] + i + 1
            if count <= FEW and abs(d[i]) > _EARLY:
                d[i], due = 0.0, True  # it is about to be learnt again, in better units
            if due or count == W.due[0] or _wakes(W, len(x), y[i]):
                return i + 1, True
    return len(X), False


@compiled
def observe(W: Watch, X: Matrix, y: Vector, U: Matrix, out: Matrix) -> tuple[int, float]:
    """Record the samples that have been learnt, and put their predictions in the user's units.

    Stop after a sample that sets off the alarm. Return how many were recorded, and the alarm.
    """
    target, loudest = X.shape[1], 0.0
    for i in range(len(y)):
        x, u, row = X[i], U[i], W.recent[int(W.seen[0]) % BUFFER]
        error: float = abs(_standard(W, target, y[i]) - out[PREDICTION, i])
        out[PREDICTION, i] = W.centre[target] + W.spread[target] * out[PREDICTION, i]
        row[target] = y[i]
        _sound(W.alarm, target, error > _GROSS)
        for j in range(target):
            row[j] = x[j]
            _sound(W.alarm, j, (abs(u[j]) > _FAR) & (error > _POOR))
        loudest = largest(W.alarm)
        W.seen[0] += 1
        if loudest >= ALARM:
            return i + 1, loudest
    return len(y), loudest
