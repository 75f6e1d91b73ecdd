"""Single calls beside their peers, and what standardising and the other kernels cost."""

from functools import partial

import numpy as np
import pandas as pd
from interfaces import data, per_update
from problems import regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale
from timing import seconds, table

import kaflib as k


def against_peers():
    def row(name, ours, peer, theirs):
        mine, other = np.min([[seconds(ours, 0.1), seconds(theirs, 0.1)] for _ in range(4)], axis=0)
        return [name, 1e3 * float(mine), peer, float(mine / other)]

    (X, y), rows = regression(500, 8), []
    tracker = k.KRLST(budget=500).fit(X, y)
    process = GaussianProcessRegressor(RBF(2.0), alpha=0.1, optimizer=None).fit(X, y)
    for count in (1, 100, 5000, 20_000):
        points = regression(count, 8, seed=1)[0]
        ours, theirs = (partial(f.predict, points, return_std=True) for f in (tracker, process))
        name = f"`KRLST` deviations: 500 centres, {count} point{'s' * (count > 1)}"
        rows += [row(name, ours, "Gaussian process", theirs)]
        if count == 5000:

            def after_update(ours=ours):
                return tracker.update(X[0], y[0]), ours()

            rows += [row("The same, after an `update`", after_update, "Gaussian process", theirs)]
    auto, points = k.AutoKRLS().fit(*regression(3000, 8)), regression(5000, 8, seed=1)[0]
    ours, theirs = (partial(f.predict, points, return_std=True) for f in (auto, process))
    rows += [row("`AutoKRLS` deviations: 5000 points", ours, "The same process", theirs)]

    (X, y), points = regression(1000, 500), regression(2000, 500, seed=1)[0]
    filters = k.KRLS(gamma=1 / 500), KernelRidge(alpha=0.1, kernel="rbf")
    ours, theirs = (partial(f.fit(X, y).predict, points) for f in filters)
    rows += [
        row("`predict`: 500 features, 1000 centres, 2000 points", ours, "`KernelRidge`", theirs)
    ]

    X, y = regression(2000, 4)
    for f in (k.KNLMS(), k.KLMS(), k.KRLS(), k.KRLST(), k.RLS(), k.AutoKRLS()):
        ours, theirs = (partial(k.predict_ahead, f, X, y, horizon) for horizon in (2, 1))
        rows += [row(f"`predict_ahead` by 2: `{f}`, 2000 samples", ours, "Horizon 1", theirs)]
    return table(["Call", "ms", "Peer", "Time over the peer's"], rows)


def overheads():
    rows = []
    for features in (2, 50):
        X, y = data(1000, features, 0)
        X, y = scale(X), scale(y)  # so that standardising leaves the dictionary about as large
        frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(features)])
        series = [frame.iloc[i] for i in range(200)]
        plain, scaled = (k.KNLMS(standardize=flag).fit(X, y) for flag in (False, True))
        lossy = k.KNLMS(standardize=False, loss="correntropy").fit(X, y)

        def adapt(f=lossy, X=X, y=y):
            for x, target in zip(X[:200], y[:200], strict=True):
                f.set_params(loss__width=1.5).update(x, target)

        rows.append(
            [
                1e6 * per_update(plain, X[:200], y[:200], 30),
                1e6 * per_update(scaled, X[:200], y[:200], 30),
                1e6 * per_update(k.KNLMS().fit(frame, y), series, y[:200], 30),
                1e6 * seconds(adapt) / 200,
                *(1e6 * seconds(partial(f.fit, X, y)) / 1000 for f in (plain, scaled)),
                *(
                    1e6 * seconds(partial(k.KLMS(step_size=0.01, **kernel).fit, X, y)) / 1000
                    for kernel in (
                        {"gamma": 0.5 / features},
                        {"gamma": [0.5 / features] * features},
                        {"gamma": 0.5 / features, "kernel": "matern"},
                        {"gamma": 0.5 / features, "kernel": "polynomial"},
                    )
                ),
            ]
        )
    labels = [
        "`KNLMS.update`", "The same, standardising", "Standardising, on a pandas row",
        "Setting `loss__width`, then `update`", "`KNLMS.fit`", "The same, standardising",
        "`KLMS.fit`, Gaussian kernel", "With a `gamma` for each feature", "Matern kernel",
        "Polynomial kernel",
    ]  # fmt: skip
    return table(["µs a sample", "2 features", "50 features"], zip(labels, *rows, strict=True))
