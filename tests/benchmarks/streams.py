"""AutoKRLS on raw streams, beside linear RLS, river, and the best KRLST in hindsight.

A stream is an .npz file with arrays X and y, in time order. A score is the mean squared a-priori
error from sample 300 on, in dB. The peers get data standardised by the first 256 samples.
"""

import itertools
import pickle
import time
from pathlib import Path

import numpy as np
from peers import Absent
from timing import table

import kaflib as k

SETTINGS = list(itertools.product((0.03, 0.2, 1, 4), (1e-5, 1e-3, 0.03, 1), (1, 0.9995, 0.995)))
SKIPPED = 300


def score(errors):
    return float(10 * np.log10(np.mean(errors[SKIPPED:] ** 2)))


def standardised(values):
    spread = values[:256].std(axis=0)
    spread = np.where(spread > 0, spread, 1.0)
    return (values - values[:256].mean(axis=0)) / spread, spread


def tuned(U, d):
    """The errors of KRLST at each setting."""
    for gamma, noise, forgetting in SETTINGS:
        f = k.KRLST(gamma=gamma / U.shape[1], regularization=noise, forgetting=forgetting)
        yield f.fit(U, d).errors_


def linear(U, d):
    """The errors of least squares with an intercept, and next to no penalty."""
    terms = np.column_stack([U, np.ones(len(U))])
    return k.RLS(regularization=1e-8, standardize=False).fit(terms, d).errors_


def river(X, y):
    """The best score of five of river's regressors, and the adaptive forest's seconds."""
    try:
        from river import forest, linear_model, preprocessing, tree
    except ImportError:
        return np.nan, np.nan
    rows, scores = [dict(enumerate(x)) for x in X.tolist()], []
    for model in (
        linear_model.LinearRegression(),
        linear_model.BayesianLinearRegression(),
        tree.HoeffdingAdaptiveTreeRegressor(seed=0),
        forest.AMFRegressor(seed=0),
        forest.ARFRegressor(seed=0),
    ):
        errors, began = [], time.process_time()
        if isinstance(model, linear_model.LinearRegression):
            model = preprocessing.StandardScaler() | model
        for x, target in zip(rows, y.tolist(), strict=True):
            errors.append(target - (model.predict_one(x) or 0.0))
            model.learn_one(x, target)
        scores.append(score(np.array(errors)))
    return float(np.nanmin(scores)), time.process_time() - began


def with_outliers(X, y, size):
    """The score against y, when 5% of the targets that it learns are `size` deviations out."""
    rng = np.random.default_rng(0)
    spoilt = size * y.std() * rng.choice([-1, 0, 1], len(y), p=[0.025, 0.95, 0.025])
    return score(k.AutoKRLS().fit(X, y + spoilt).errors_ - spoilt)


def coverage(X, y):
    """The percentage of targets inside the 95% interval that was given just before each."""
    f, inside = k.AutoKRLS().fit(X[:SKIPPED], y[:SKIPPED]), []
    for x, target in zip(X[SKIPPED:], y[SKIPPED:], strict=True):
        mean, deviation = f.predict(x[None], return_std=True)
        inside.append(abs(target - mean[0]) <= 1.96 * deviation[0])
        f.update(x, target)
    return 100 * float(np.mean(inside))


def measure(path):
    with np.load(path) as stream:
        X, y = stream["X"].astype(float), stream["y"].astype(float)
    (U, _), (d, spread) = standardised(X), standardised(y)
    began = time.process_time()
    ours = score(k.AutoKRLS().fit(X, y).errors_)
    seconds, (peer, peer_seconds) = time.process_time() - began, river(U, d)
    return {
        "AutoKRLS": ours,
        "Tuned KRLST": min(score(spread * errors) for errors in tuned(U, d)),
        "Linear": score(spread * linear(U, d)),
        "River": peer + 20 * float(np.log10(spread)),
        "Outliers of 10": with_outliers(X, y, 10),
        "Outliers of 1000": with_outliers(X, y, 1000),
        "Covered, %": coverage(X, y),
        "µs": 1e6 * seconds / len(y),
        "Forest's µs": 1e6 * peer_seconds / len(y),
    }


def million():
    """Microseconds a sample, and megabytes pickled, after each tenth of a million samples."""
    f, rng = k.AutoKRLS(), np.random.default_rng(0)
    for _ in range(10):
        X = rng.normal(size=(100_000, 6))
        y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=len(X))
        began = time.process_time()
        f.partial_fit(X[:-1], y[:-1]).partial_fit(X[-1:], y[-1:])  # leaves errors_ short
        yield 10 * (time.process_time() - began), len(pickle.dumps(f)) / 1e6


def streams(folder):
    paths = sorted(Path(folder).glob("*.npz")) if folder else []
    if not paths:
        raise Absent("--streams, a folder of .npz files that hold X and y")
    k.AutoKRLS().fit(np.eye(300, 2), np.arange(300.0))  # compile before timing
    rows = [measure(path) for path in paths]
    column = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    ours, covered, cost = column["AutoKRLS"], column["Covered, %"], column["µs"]
    (early, small), *_, (late, large) = million()

    def gap(excess):
        if np.isnan(excess).all():
            return "not installed"
        return f"median {np.median(excess):+.2f} dB, worst {excess.max():+.2f} dB"

    forest = np.median(cost / column["Forest's µs"])
    summary = {
        "Against the best of 48 `KRLST` settings": gap(ours - column["Tuned KRLST"]),
        "Against linear RLS; against river's best": "; ".join(
            gap(ours - column[name]) for name in ("Linear", "River")
        ),
        "With 5% outliers of 10 deviations; of 1000": "; ".join(
            gap(column[f"Outliers of {size}"] - ours) for size in (10, 1000)
        ),
        "95% intervals": f"cover {covered.min():.1f} to {covered.max():.1f}%",
        "Cost of a sample": f"median {np.median(cost):.0f} µs, worst {cost.max():.0f} µs"
        + ("" if np.isnan(forest) else f"; {forest:.2f} of river's adaptive forest")
        + f"; {early:.0f} µs and {small:.1f} MB in the first tenth of a million samples, "
        f"{late:.0f} µs and {large:.1f} MB in the last",
    }
    lines = [
        [path.stem, *(f"{value:.{0 if 'µs' in name else 2}f}" for name, value in row.items())]
        for path, row in zip(paths, rows, strict=True)
    ]
    details = table(["Stream", *column], lines).replace("| nan ", "| - ")
    return table(["Measure", "`AutoKRLS`"], summary.items()) + "\n\n" + details
