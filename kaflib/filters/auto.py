r"""A kernel filter that chooses its own width, noise level, forgetting and linear part.

It runs 14 members side by side, and predicts with the mixture of them that has lately done best.
Everything below is in standard units. The input is u, the target d, and t = [1, u].

**A member** has a kernel width gamma, a noise variance lambda and a forgetting factor beta, from
``members.SETTINGS``. It takes d to be a line, theta^T t, plus a Gaussian process, plus noise. The
process is KRLST's: in the coordinates chi of a small dictionary it has a mean and a covariance P.
That mean is linear in the targets, and P does not depend on them. So one P serves to fit every
column of [t, d] at once, with a row of W for each, and the process's mean for any theta is
w = W^T [-theta, 1]. What the kernels leave of the columns is a sample for the line:

    r = [t, d] - W chi,    g = P chi,    v = lambda + chi^T g
    error = r^T [-theta, 1],    variance = v + |R^-T r_t|^2,    r_t being r without its last entry
    W <- sqrt(beta) (W + r g^T / v)
    P <- beta (P - g g^T / v) + (1 - beta) I
    [R | b] <- the triangular factor of sqrt(beta) [R | b] stacked on r^T / sqrt(v)
    theta = R^-1 b

R starts as sqrt(0.1) I, and a row is not discounted while its diagonal is at or below that. With
beta = 1 and room for every centre, this is, to its jitter, the Gaussian process whose kernel is
k(u, u') + 10 t^T t'. Unlike that kernel's matrix, it stays well conditioned when the line explains
nearly everything. Four members have no kernel, and so are plain recursive least squares.

**A dictionary** is shared by the members of one width. Its kernel is exp(-gamma |A (u - u')|^2),
for a metric A that is I until the review, below. Each input gets a coordinate of its own, as in
KRLST. Past the budget, centre j is worth |a_j| / (K^-1)_jj to whichever of those members has the
least S_jj, below, and the centre worth least goes. To save most of those searches, the newcomer
goes at once if it is worth less than a bar: twice the least worth in the last search, falling by
1% a sample.

**The mixture** has weights that are not negative and sum to 1. Its error is e, and its variance V
is the weighted sum of each member's variance times its amplitude. With the members' errors in a
vector E, each sample updates

    power <- power + 0.02 (e^2 - power)
    amplitude <- amplitude + 0.02 (error^2 / variance - amplitude), for each member
    S <- 0.997 S + (E E^T + 0.01 diag(E^2)) / sqrt(power)

The division keeps a burst of large errors from ruling for long, and the diagonal spreads weight
among equals. One sweep then lowers weights^T S weights, which is the mixture's own record: for each
pair of members in turn, it moves the best amount of weight from one to the other.

**An outlier** is a target that the mixture misses by more than 5 sqrt(max(power, min(V, 1/4))), and
that, after the first 100 samples, every member misses by as much. It updates nothing above, except
that the members forget as usual, the power grows by 6%, and its input may still become a centre.
Two rules stop a real change from being locked out. From the third outlier in a row, each widens the
gate fourfold. And a member still learns a target if that miss is within 3 sqrt(lambda), so that the
cautious members can come to predict a rare event, and then vouch for it.

**The review.** After 256 samples it chooses the metrics from them, and learns them again. The gate
is wide at first, and one outlier can spoil a precise fit for good. So if five of those targets were
outliers, it also looks back for more. A residual is large if it is above 5 times the 80th
percentile, and lone if at most one other within two samples is large. It then leaves out the
samples whose residuals are large and lone, and repeats the review until they stay the same, or
three times in all.

**The metrics** are chosen from the n samples kept, with large residuals cut to that limit, inputs
clipped to within 5 of their medians, and every column centred. Each of the m inputs gets a
relevance s_i, from a Gaussian process whose covariance is a free multiple of

    C = exp(-sum_i s_i^2 (u_i - u'_i)^2) + t^T t' + noise I.

The vector p holds the logarithms of each s_i^2 and of the noise. It starts at p0, which is
log(0.2 / m) for each input and -3 for the noise, and takes eight steps down the cost

    n log(d^T C^-1 d) + log det C + 0.1 |p - p0|^2.

A step moves each entry by 1.25 times its slope, over the root of 1 plus its squared slopes so far.
With the inputs' covariance X, and a dictionary's powers (a, b) from ``members.POWERS``,

    D = diag(s)^a,    A = (D X D + 0.03 I)^(-b/2) D,

where first D and then A is scaled to leave the inputs' total variance as it was. Relevance lets 100
centres cover only the inputs that matter. Whitening, b = 1, brings out the small differences
between the lags of a smooth series. One dictionary keeps A = I, in case the first samples mislead.

**The deviation** is sqrt(V) times a factor that :mod:`kaflib._engine.calibration` tracks.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from .._engine import least_squares
from .._engine.arrays import Count, Number, Shape, allocate, backup, contents
from .._engine.calibration import Calibration, calibrate, factor
from .._engine.dictionary import LARGEST, Diverged
from .._engine.expansion import expansion
from .._engine.jit import Array, Matrix, Vector, compiled, helper, inlined
from .._engine.kernels import make_kernel
from .._engine.loop import PREDICTION, TEST_ERROR
from .._engine.vectors import copy, dot
from ..checks import SMALL_COUNT
from . import format2, members
from .base import Filter
from .members import POWERS, SETTINGS, Forecast, Members, PerMember
from .parameters import internal, param
from .probes import Test

_GATE, _PLAUSIBLE = 5.0, 3.0  # deviations: of the errors seen, and of a member's own noise
_UNKNOWN = 0.25  # the squared error that the gate allows for where nothing is known
_SETTLED = 100  # samples, after which any member may vouch for a target
_REVIEW, _SEVERAL = 256, 5  # so many samples are reviewed, if they held so many outliers
_FAST, _SLOW = 0.02, 0.003  # rates at which error powers, and the members' record, are renewed
_TINY = 1e-20  # added to a squared error, so that powers stay above zero
_STATE = ("_members", "_mixture")
_STRIDE = 1024  # samples between returns to Python, where Ctrl-C is noticed


class Mixture(NamedTuple):
    weights: PerMember
    S: Annotated[Array, Shape("members", "members")]  # the record of products of their errors
    amplitudes: PerMember  # each one's squared error, over the variance that it predicted
    power: Number  # the mixture's squared error
    doubts: Count  # outliers in a row
    outliers: Count
    seen: Count
    calibration: Calibration
    first: Annotated[Array, Shape("review", "terms")]  # the first samples, as rows [x, y]


@inlined
def _variance(m: Mixture, F: Forecast) -> float:
    total = 0.0
    for j in range(len(m.weights)):
        total += m.weights[j] * m.amplitudes[j] * F.variance[j]
    return total


@helper
def _reweigh(weights: Array, S: Array) -> None:
    """Lower weights^T S weights, by moving the best amount of weight within each pair in turn."""
    for i in range(len(weights)):
        for j in range(i):
            curvature = S[i, i] + S[j, j] - 2 * S[i, j]
            if weights[i] + weights[j] > 0 and curvature > 0:
                best = (dot(S[i], weights) - dot(S[j], weights)) / curvature
                moved = min(max(best, -weights[j]), weights[i])
                weights[i] -= moved
                weights[j] += moved


@inlined
def _record(m: Mixture, F: Forecast, y: float, e: float) -> None:
    """Note how each member did on a target that is no outlier."""
    m.power[0] += _FAST * (e * e + _TINY - m.power[0])
    for j in range(len(m.weights)):
        own = y - F.mean[j]
        m.amplitudes[j] += _FAST * ((own * own + _TINY) / F.variance[j] - m.amplitudes[j])
        share = own / math.sqrt(m.power[0])
        for i in range(len(m.weights)):
            m.S[j, i] = (1 - _SLOW) * m.S[j, i] + share * (y - F.mean[i])
        m.S[j, j] += 0.01 * share * own
    _reweigh(m.weights, m.S)


@inlined
def _judge(M: Members, S: Array, k: int) -> int:
    """The member with the best record among those of dictionary k."""
    best = -1
    for j in range(len(S)):
        if M.dictionary[j] == k and (best < 0 or S[j, j] < S[best, best]):
            best = j
    return best


@inlined
def _learn(M: Members, m: Mixture, F: Forecast, x: Array, y: float) -> float:
    """Learn a sample, or raise and change nothing. Return the prediction made beforehand."""
    members.foresee(M, F, x)
    prediction, variance = dot(m.weights, F.mean), _variance(m, F)
    if not (dot(x, x) <= len(x) * LARGEST**2 and abs(y) <= LARGEST and variance < math.inf):
        raise Diverged
    e = y - prediction

    miss = abs(e)
    if m.seen[0] >= _SETTLED:
        for mean in F.mean:
            miss = min(miss, abs(y - mean))
    gate = _GATE * math.sqrt(max(m.power[0], min(variance, _UNKNOWN)))
    trusted = miss <= gate * 4.0 ** max(m.doubts[0] - 2, 0)
    if trusted:
        calibrate(m.calibration, e, factor(m.calibration) * math.sqrt(variance))
        _record(m, F, y, e)
        m.doubts[0] = 0
    else:
        m.power[0] += _FAST * 3 * m.power[0]
        m.doubts[0] += 1
        m.outliers[0] += 1
    if m.seen[0] < _REVIEW:
        copy(m.first[m.seen[0], :-1], x)
        m.first[m.seen[0], -1] = y
    m.seen[0] += 1

    for j in range(len(M.noise) - 1, -1, -1):  # the last to foresee are still in the cache
        members.teach(M, F, j, y, trusted or miss <= _PLAUSIBLE * math.sqrt(M.noise[j]))
    for k in range(1, len(M.gammas)):
        members.admit(M, F, k, _judge(M, m.S, k))
    return prediction


@compiled
def _run(M: Members, m: Mixture, F: Forecast, X: Matrix, y: Vector, out: Vector) -> None:
    for i in range(len(X)):
        out[i] = _learn(M, m, F, X[i], y[i])


@compiled
def _deviations(M: Members, m: Mixture, F: Forecast, X: Matrix, out: Vector) -> None:
    for i in range(len(X)):
        members.foresee(M, F, X[i])
        out[i] = factor(m.calibration) * math.sqrt(_variance(m, F))


@compiled
def _combine(M: Members, weights: Vector, line: Vector, a: Matrix) -> None:
    members.combine(M, weights, line, a)


class AutoKRLS(Filter):
    r"""A kernel filter that needs no settings.

    It runs 14 models, each a line plus a Gaussian process with its own kernel width, noise level
    and forgetting, and predicts with the mixture of them that has lately done best:

    .. math::

        f(\mathbf u) = \sum_j π_j f_j(\mathbf u), \quad π_j ≥ 0, \quad \sum_j π_j = 1.

    It takes data in any units, skips gross outliers in the targets, and follows trends and shifts.
    From its first 256 samples it learns which inputs matter, and how they are correlated.
    Time and memory per sample stay flat however long it runs. A sample costs about six of
    ``KRLST``'s at up to ten features, and beyond that the cost grows towards their square. The
    256th costs as much as some 800 others, since the first samples are then learnt again.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(0, 600, size=(1000, 1))
    >>> y = 50 * np.sin(X[:, 0] / 100) + rng.normal(size=1000)
    >>> y[500] = 1e6
    >>> f = AutoKRLS().fit(X, y)
    >>> mean, deviation = f.predict([[157.0]], return_std=True)
    >>> mean.round(), deviation.round(), f.n_outliers_
    (array([50.]), array([1.]), 1)

    References
    ----------
    Its members extend the tracker of Van Vaerenbergh, Lazaro-Gredilla and Santamaria (2012)
    :cite:`vanvaerenbergh2012krlst`, https://doi.org/10.1109/TNNLS.2012.2200500.

    In this book: :doc:`/notebooks/beyond/auto`.
    """

    budget: int = param(
        100, SMALL_COUNT, "Most centres kept for each of the five kernel widths.", fixed=True
    )

    _settings: Array = internal()
    _powers: Array = internal()
    _members: Members = internal()
    _mixture: Mixture = internal()
    _forecast: Forecast = internal()

    @property
    def weights_(self) -> dict[tuple[float, ...], float]:
        """The members in use, heaviest first, as ``{(gamma, regularization, forgetting): weight}``.

        The settings are in standard units, and a gamma of 0 marks a purely linear member.
        """
        self._check_fitted()
        settings, weights = self._settings / (self.n_features_in_, 1, 1), self._mixture.weights
        order = np.argsort(-weights, kind="stable")
        return {tuple(settings[j].tolist()): weights.item(j) for j in order if weights[j]}

    @property
    def n_outliers_(self) -> int:
        """How many targets it has taken for outliers since it last measured its units afresh."""
        self._check_fitted()
        return self._mixture.outliers.item()

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """The mean at each row of X and, with `return_std`, the deviation of a target there.

        About 95% of the targets that are not outliers fall within 1.96 deviations of the mean.
        """
        mean = super().predict(X)
        if not return_std:
            return mean
        deviation, forecast = np.empty_like(mean), allocate(Forecast, self._sizes(), {})
        _deviations(self._members, self._mixture, forecast, self._standard_inputs(X), deviation)
        return mean, self.spread_[-1] * deviation

    # The model

    def _sizes(self) -> dict[str, int]:
        features = self.n_features_in_
        return {
            "members": len(self._settings),
            "dictionaries": len(self._powers),
            "centres": self._values["budget"] + 1,
            "review": _REVIEW,
            "features": features,
            "terms": features + 1,
            "columns": features + 2,
        }

    def _begin(self, features: int, source: Any) -> None:
        self._settings, self._powers = SETTINGS.copy(), POWERS.copy()
        super()._begin(features, source)

    def _allocate(self, old: dict[str, Any]) -> None:
        given = members.described(self._settings, self.n_features_in_)
        self._members = allocate(Members, self._sizes(), given | old["_members"])
        self._mixture = allocate(Mixture, self._sizes(), old.get("_mixture", {}))
        self._forecast = allocate(Forecast, self._sizes(), {})

    def _reset(self) -> None:
        kernel = make_kernel(self.n_features_in_, gamma=1.0)._asdict()
        self._allocate({"_members": {"kernel": kernel}})
        for R in self._members.R:
            least_squares.start(R, members.RIDGE)
        m = self._mixture
        m.weights[:], m.amplitudes[:], m.power[:] = 1 / len(m.weights), 1.0, _UNKNOWN

    def _learn_all(self, X: Array, y: Array, out: Array, test: Test) -> None:
        done = 0
        while done < len(X):
            early = max(_REVIEW - self._mixture.seen.item(), 0)
            part = slice(done, done + (1 if test else early or _STRIDE))
            self._learn_one(X[part], y[part], out[:, part])
            if test:
                out[TEST_ERROR, done] = np.mean((test[1] - self._predict(test[0])) ** 2)
            done = part.stop

    def _learn_one(self, X: Array, y: Array, out: Array) -> bool:
        _run(self._members, self._mixture, self._forecast, X, y, out[PREDICTION])
        if self._mixture.seen[0] == _REVIEW and not self._about_to_relearn():
            self._review()
        return True

    def _about_to_relearn(self) -> bool:
        """Whether the units are sure to be measured now, and the first samples learnt again."""
        watch = self._units and self._units.watch
        return bool(watch and watch.seen[0] < watch.due[0] == _REVIEW and watch.spread.all())

    def _review(self) -> None:
        """Learn the first samples again, in metrics that suit them, less any that stand out."""
        first, left_out = self._mixture.first, np.zeros(_REVIEW, bool)
        X, y = first[:, :-1].copy(), first[:, -1].copy()
        spoilt = self._mixture.outliers[0] >= _SEVERAL
        for attempt in range(3 if spoilt else 1):
            fitted = self._predict(X)
            limit = _GATE * np.quantile(np.abs(y - fitted), 0.8)
            large, tamed = np.abs(y - fitted) > limit, np.clip(y, fitted - limit, fitted + limit)
            lone = spoilt & large & (np.convolve(large, np.ones(5), "same") <= 2)
            if attempt and np.array_equal(lone, left_out):
                break
            self._reset()
            self._members.metric[:] = members.metrics(X[~lone], tamed[~lone], self._powers)
            left_out, m = lone, self._mixture
            _run(self._members, m, self._forecast, X[~lone], y[~lone], np.empty(_REVIEW))
            m.seen[0], m.outliers[0] = _REVIEW, m.outliers[0] + lone.sum()

    def _predict(self, X: Array) -> Array:
        M, features = self._members, self.n_features_in_
        line, a = np.zeros(features + 1), np.zeros_like(M.precision)
        _combine(M, self._mixture.weights, line, a)
        out = line[0] + np.einsum("ij,j->i", X, line[1:])
        for k in np.flatnonzero(a.any(axis=1)):
            kernel = M.kernel._replace(gamma=M.gammas.item(k) / features)
            Z = X @ M.metric[k].T
            out += expansion(kernel, Z, M.centres[k], a[k, : M.size[k]])
        return out

    def _snapshot(self) -> dict[str, Any]:
        return self.__dict__ | {name: backup(getattr(self, name)) for name in _STATE}

    def __getstate__(self) -> dict[str, Any]:
        stored = super().__getstate__()
        if stored.pop("_forecast", None):
            stored |= {name: contents(stored[name]) for name in _STATE}
        return stored

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["_format"] == 2 and "_members" in stored:
            stored = format2.upgrade(stored)
        super().__setstate__(stored)
        if self.__sklearn_is_fitted__():
            self._allocate(stored)
