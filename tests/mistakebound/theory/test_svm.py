import doctest
import itertools
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from mistakebound.theory import design, svm
from mistakebound.theory.svm import KernelSVM

GAMMA, ALPHA = 0.1, 5


def noisy(count, dimensions=3, seed=0, noise=0.4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, dimensions))
    X *= rng.uniform(0.3, 1, (count, 1)) / np.linalg.norm(X, axis=1, keepdims=True)
    return X, np.sign(X[:, 0] + noise * rng.normal(size=count))


def gram(kernel, A, B):
    if kernel == "designed":
        betas = design.design_kernel(GAMMA, ALPHA).coefficients
        return sum(abs(beta) * (A @ B.T) ** (2 * j + 1) for j, beta in enumerate(betas))
    return 1 / (1 - (np.exp(-cdist(A, B, "sqeuclidean")) if kernel == "rbf" else A @ B.T) / 2)


def general_solver(G, y, B):
    """Equation 2 by SLSQP, over the unit ball of explicit features, with a slack for each hinge."""
    m, (eigenvalues, eigenvectors) = len(y), np.linalg.eigh(G)
    margins = np.hstack([y[:, None] * eigenvectors * np.sqrt(B * eigenvalues.clip(0)), np.eye(m)])
    cost = np.repeat([0.0, 1.0], m)
    result = minimize(
        lambda z: cost @ z,
        cost,
        jac=lambda z: cost,
        method="SLSQP",
        bounds=[(None, None)] * m + [(0, None)] * m,
        constraints=[
            {"type": "ineq", "fun": lambda z: margins @ z - 1, "jac": lambda z: margins},
            {"type": "ineq", "fun": lambda z: 1 - z[:m] @ z[:m], "jac": lambda z: -2 * z * (1 - cost)},
        ],
        options={"maxiter": 1000, "ftol": 1e-8},
    )
    v = result.x[:m] / max(1, np.linalg.norm(result.x[:m]))
    return np.maximum(0, 1 - margins[:, :m] @ v).sum()


@pytest.mark.parametrize("kernel", ["theorem10", "designed", "rbf"])
@pytest.mark.parametrize(("B", "dimensions"), [(0.01, 3), (2, 5), (157, 3), (2500, 2)])
def test_the_objective_agrees_with_a_general_solver(kernel, B, dimensions):
    X, y = noisy(40, dimensions, seed=dimensions)
    G = gram(kernel, X, X)
    fitted = KernelSVM(GAMMA, ALPHA, kernel=kernel, B=B, scale="none").fit(X, y)
    a, report, optimum = fitted.dual_coef_, fitted.report_, general_solver(G, y, B)
    assert report["objective"] == pytest.approx(optimum, rel=1e-3)
    assert report["objective"] - report["duality_gap"] <= optimum + 1e-9
    assert report["objective"] == pytest.approx(np.maximum(0, 1 - y * (G @ a)).sum())
    assert a @ G @ a <= B * (1 + 1e-9)
    others, _ = noisy(10, dimensions, seed=99)
    assert fitted.decision_function(others) == pytest.approx(gram(kernel, others, X) @ a, abs=1e-6)


def test_an_rbf_feels_a_feature_that_training_never_saw():
    X, y = noisy(30)
    X[:, 2] = 0
    fitted = KernelSVM(kernel="rbf", scale="none").fit(sparse.csr_array(X), y)
    others, _ = noisy(10, seed=1)
    assert fitted.decision_function(others) == pytest.approx(gram("rbf", others, X) @ fitted.dual_coef_)


def test_wide_sparse_rows_give_what_dense_ones_do():
    X = sparse.random_array((60, 400), density=0.02, random_state=0) / 4
    y = np.arange(60) % 2
    scores = [KernelSVM(B=20, scale="none").fit(data, y).decision_function(data) for data in (X, X.toarray())]
    assert scores[0] == pytest.approx(scores[1], abs=1e-6)


def test_the_reported_bounds_follow_their_definitions():
    X, y = noisy(12)
    fitted = KernelSVM(B=9, scale="none", delta=0.1).fit(X, y)
    G, report = gram("theorem10", X, X), fitted.report_
    ramp = np.clip(1 - y * fitted.decision_function(X), 0, 1).mean()
    assert report["equation7_bound"] == pytest.approx(ramp + 2 * (18 / 12) ** 0.5 + (math.log(40) / 6) ** 0.5)
    every_draw = np.array(list(itertools.product([-1, 1], repeat=12)))
    exact = np.sqrt(9 * (every_draw @ G * every_draw).sum(axis=1)).mean() / 12
    assert report["rademacher_complexity"] == pytest.approx(exact, rel=0.15)
    assert exact <= report["rademacher_bound"] == pytest.approx(math.sqrt(9 * G.trace()) / 12)


def test_a_huge_B_fits_all_but_the_contradictions():
    X, y = noisy(50, dimensions=6)
    report = KernelSVM(gamma=0.05, alpha=5).fit(np.vstack([X, X[:3]]), np.append(y, -y[:3])).report_
    assert report["B"] > 1e29
    assert report["converged"]
    assert report["objective"] == pytest.approx(6, rel=1e-3)


def test_a_gap_that_cannot_be_closed_is_reported():
    with pytest.warns(ConvergenceWarning, match="Lower B"):
        report = KernelSVM(B=1e29, scale="none").fit(*noisy(100, dimensions=1)).report_
    assert not report["converged"]
    assert report["duality_gap"] > 1


def test_standard_scaling_ignores_units_and_takes_missing_values():
    X, y = noisy(200)
    X[::7, 1] = np.nan
    moved = X * [1e6, 1e-3, 1] + [5e8, 0, -40]
    scores = [KernelSVM(tolerance=1e-7).fit(data, y).decision_function(data) for data in (X, moved)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)


def test_rows_sorted_by_class_are_not_taken_for_drift():
    y = np.repeat([0, 1], [300, 900])
    X = np.random.default_rng(0).normal(size=(1200, 2)) * [0.01, 1] + np.outer(y, [1, 0])
    in_order, in_reverse = (KernelSVM(B=5).fit(X[::step], y[::step]) for step in (1, -1))
    probes = [[0.3, 0], [0.7, 0], [0.95, 0]]
    assert in_order.decision_function(probes) == pytest.approx(in_reverse.decision_function(probes), abs=0.05)


@pytest.mark.filterwarnings("ignore:Estimator KernelSVM does not inherit", "ignore:Skipping check")
def test_scikit_learns_estimator_checks_pass():
    results = check_estimator(KernelSVM())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_it_can_be_tuned_inside_a_pipeline():
    X, y = noisy(150, noise=0.05)
    pipeline = make_pipeline(PCA(), clone(KernelSVM(B="least")))
    search = GridSearchCV(pipeline, {"kernelsvm__gamma": [0.2, 0.4]}, cv=3, scoring="roc_auc").fit(X, y)
    assert search.best_score_ > 0.95
    assert search.best_estimator_[-1].report_["B"] < 51


def test_it_works_without_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from mistakebound.theory.svm import KernelSVM\n"
        "print(KernelSVM().fit([[1], [2], [8], [9]], list('aabb')).predict([[0], [10]]))\n"
        "KernelSVM().predict([[0]])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "['a' 'b']\n"
    assert "ValueError: Not fitted" in result.stderr


def test_columns_in_another_order_are_refused():
    X, y = noisy(20)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        KernelSVM().fit(frame, y).predict(frame[["b", "a", "c"]])


@pytest.mark.parametrize(
    ("params", "X", "named"),
    [
        ({"scale": "none"}, [[0.1], [2.0]], "Row 1 of X is outside the unit ball"),
        ({}, [[0.1], [np.inf]], "infinity"),
        ({}, np.zeros((10_001, 1)), "10,000 examples.*KernelPerceptron"),
        ({"B": "most"}, [[0], [1]], "'paper', 'least' or a number"),
        ({"alpha": 3}, [[0], [1]], "alpha ≥ 5"),
        ({"kernel": "linear"}, [[0], [1]], "kernel must be one of"),
    ],
)
def test_a_refusal_names_its_cause(params, X, named):
    with pytest.raises(ValueError, match=named):
        KernelSVM(**params).fit(X, np.arange(len(X)) % 2)


@pytest.mark.parametrize("module", [design, svm])
def test_the_docstrings_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
