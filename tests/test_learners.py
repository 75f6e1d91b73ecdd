"""Other people's learners, in learning curves, comparisons and workers."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import SGDRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kaflib as k
from kaflib.experiments import Channel, Trial, best_of, compare, grid
from kaflib.experiments.noise import Gaussian

PROBLEM = Channel(Gaussian(0.1), samples=30, tests=20)
DATA = PROBLEM(np.random.default_rng(0))[:4]


class NLMS:
    def __init__(self, step=0.5):
        self.step, self.w = step, np.zeros(4)

    def update(self, x, y):
        self.w += self.step * (y - self.w @ x) * x / (1 + x @ x)

    def predict(self, X):
        return X @ self.w


def fixed(rng):
    return Trial(*DATA)


@pytest.mark.parametrize(
    "make",
    [NLMS, lambda: SGDRegressor(random_state=0), lambda: MLPRegressor(random_state=0)],
    ids=["NLMS", "SGD", "MLP"],
)
def test_a_copy_learns_each_sample_once(make):
    X, y, X_test, y_test = DATA
    twin, expected = make(), []
    for x, target in zip(X, y, strict=True):
        twin.update(x, target) if make is NLMS else twin.partial_fit([x], [target])
        expected.append(np.mean((twin.predict(X_test) - y_test) ** 2))
    learner = make()
    before = pickle.dumps(learner)
    assert_allclose(k.learning_curve(learner, *DATA), expected)
    for curves in (False, True):
        result = compare({"a": learner}, fixed, 2, curves=curves)
        assert_allclose(10 ** (result.final["a"] / 10), expected[-1])
    assert_allclose(10 ** (result.curves["a"] / 10), [expected] * 2)
    assert np.isnan(result.centres["a"]).all()
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (KernelRidge(), "KernelRidge.*neither update"),
        (make_pipeline(StandardScaler(), k.KLMS(gamma=1.0)), "Pipeline.*last step"),
        (k.KLMS, r"instance, such as KLMS\(\)"),
        (StandardScaler(), "StandardScaler.*no predict"),
    ],
)
def test_refusals_come_before_any_trial(learner, message):
    def problem(rng):
        pytest.fail("A trial began.")

    with pytest.raises(TypeError, match=message):
        k.learning_curve(learner, *DATA)
    with pytest.raises(TypeError, match=f"'rival'.*{message}"):
        compare({"fine": NLMS(), "rival": learner}, problem, curves=False)
    with pytest.raises(TypeError, match=f"rival.*{message}"):
        best_of({"rival": [NLMS(), learner]}, problem, 1, 0)


def test_shapes_of_predictions():
    def reshaped(change):
        return type("Odd", (NLMS,), {"predict": lambda self, X: change(X @ self.w)})()

    column = reshaped(lambda p: p[:, None])
    assert_array_equal(k.learning_curve(column, *DATA), k.learning_curve(NLMS(), *DATA))
    for change in (np.mean, lambda p: np.c_[p, p], lambda p: None, lambda p: p * 1j):
        with pytest.raises(ValueError, match="Odd.predict must return one real number"):
            compare({"a": reshaped(change)}, fixed, 1, curves=False)


@pytest.mark.parametrize("curves", [True, False])
@pytest.mark.filterwarnings("error")
def test_divergence(curves):
    wild = {
        "NLMS": NLMS(1e30),
        "SGD": SGDRegressor(eta0=1e308),
        "MLP": MLPRegressor(solver="sgd", learning_rate_init=1e30),
    }
    result = compare(wild, fixed, 1, curves=curves)
    for name, learner in wild.items():
        assert result.diverged[name].all()
        assert_allclose(result.final[name], 10)
        assert np.isfinite(result.curves[name]).all()
        with pytest.raises(k.DivergenceError, match=name):
            k.learning_curve(learner, *DATA)


def test_a_trained_learner_starts_afresh_if_it_can_be_cloned():
    for learner in (SGDRegressor(random_state=0), k.KLMS(gamma=1.0)):
        trained = clone(learner).partial_fit(*DATA[:2])
        assert_array_equal(k.learning_curve(trained, *DATA), k.learning_curve(learner, *DATA))
    X, y, *test = DATA
    trained = NLMS()
    trained.update(X[0], y[0])
    rest = k.learning_curve(trained, X[1:], y[1:], *test)
    assert_array_equal(rest, k.learning_curve(NLMS(), *DATA)[1:])


def test_a_learner_cannot_spoil_the_data_of_the_next():
    class Careless(NLMS):
        def update(self, x, y):
            x *= 0

        def predict(self, X):
            X *= 0
            return X[:, 0]

    result = compare({"a": NLMS(), "careless": Careless(), "b": NLMS()}, PROBLEM, 1)
    assert_array_equal(result.curves["a"], result.curves["b"])


def test_each_trial_seeds_an_unseeded_learner():
    first, second = (compare({"a": MLPRegressor()}, fixed, 2, curves=False) for _ in range(2))
    assert_array_equal(first.final["a"], second.final["a"])
    assert first.final["a"][0] != first.final["a"][1]


def test_tuning():
    def linear(rng):
        X = rng.normal(size=(100, 4))
        return Trial(X[:80], X[:80, 0], X[80:], X[80:, 0])

    steps = [1e-6, 0.03, 1e3]
    options = {"NLMS": [NLMS(step) for step in steps], "SGD": grid(SGDRegressor(), eta0=steps)}
    best = best_of(options, linear, 2, 0)
    assert (best["NLMS"].step, best["SGD"].eta0) == (0.03, 0.03)
    with pytest.raises(TypeError, match="set_params, which NLMS lacks"):
        grid(NLMS(), step=steps)


RULES = """
import threading
import numpy as np
from kaflib import KernelFilter
import helper

LOCK = threading.Lock()

class Rule(KernelFilter):
    def learn(self, x, y, h, e):
        self.append(x, {step} * helper.scale() * e)

class Plain:
    w = 0.0
    def update(self, x, y):
        from helper import scale
        self.w = self.w + {step} * scale() * y * x / 100
    def predict(self, X):
        return X @ self.w

class Locked(Plain):
    def update(self, x, y):
        with LOCK:
            super().update(x, y)
"""
SCRIPT = """
import importlib, os, pathlib
import numpy as np
import kaflib
from kaflib.experiments import Channel, compare, noise, run_trials

def write(step, scale):
    pathlib.Path("rules.py").write_text(RULES.format(step=step))
    pathlib.Path("helper.py").write_text(f"def scale(): return {scale}")

def final(*learners):
    filters, problem = dict(enumerate(learners)), Channel(noise.Gaussian(0.1), 30, 20)
    here, there = (list(compare(filters, problem, 8, 0, n).final.values()) for n in (1, 2))
    np.testing.assert_array_equal(here, there)
    return np.array(there)

write(0.1, 1)
import helper, rules
seen, workers = [], set()
for step, scale in [(0.1, 1), (0.2, 1), (0.3, 1.5)]:
    write(step, scale)
    importlib.reload(helper), importlib.reload(rules)

    class Mine(kaflib.KernelFilter):
        loss: kaflib.losses.Loss = "squared"
        step_size: float = step
        def learn(self, x, y, h, e):
            self.append(x, self.step_size * e)

    found = final(rules.Rule(gamma=1.0), rules.Plain(), Mine(gamma=1.0))
    seen.append(np.vstack([found, final(rules.Locked())]))
    workers |= set(run_trials(lambda rng: os.getpid(), 8, 0, 2))
assert np.diff(seen, axis=0).all()
assert len(workers) <= 2 and os.getpid() not in workers

write(0.9, 1.5)  # an edit that is not reloaded is not run
np.testing.assert_array_equal(final(rules.Rule(gamma=1.0))[0], seen[-1][0])

learn = rules.Rule.learn  # a result is of the caller's own class, which stays as it was
results = run_trials(lambda rng: rules.Rule(gamma=1.0).fit([[0.0]], [1.0]), 2, 0, 2)
assert type(results[0]) is rules.Rule and rules.Rule.learn is learn
"""


def test_reused_workers_run_the_code_that_the_caller_has(tmp_path):
    (tmp_path / "script.py").write_text(f"RULES = {RULES!r}\n{SCRIPT}")
    # Python's own bytecode cache misses an edit that keeps the file's size and second.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr


def test_a_clone_keeps_its_metadata_requests_and_shares_no_list():
    with config_context(enable_metadata_routing=True):
        f = k.KLMS(gamma=1.0).set_score_request(sample_weight=True)
        assert clone(f).get_metadata_routing().score.requests == {"sample_weight": True}
    f = k.KLMS(gamma=[1.0, 2.0])
    clone(f).gamma[0] = 5.0
    assert f.gamma == [1.0, 2.0]
