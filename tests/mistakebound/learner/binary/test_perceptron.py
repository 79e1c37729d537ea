import numpy as np
import pytest

from mistakebound.learner.learner import Learner
from mistakebound.learner.shared import epochs
from mistakebound.predictors.blend import AVERAGE, PERCEPTRON, READOUT
from mistakebound.settings import Settings
from mistakebound.theory.design import design_kernel
from tests.support import reference
from tests.support.streams import encode, flipped, learn, on_sphere, separable


def noisy(count=600, width=5, seed=0):
    return separable(np.random.default_rng(seed), count, width, margin=0.0, noise=0.1)


def test_without_a_budget_it_is_the_textbook_perceptron():
    X, y = noisy(2000)  # Enough mistakes to outgrow the first arrays.
    learner, forecasts = learn(X, y, budget=None, scale="none")
    expected = reference.textbook_scores(X, y)
    np.testing.assert_allclose(forecasts.score, expected, atol=1e-9)
    report = learner.report()
    assert report["mistakes"] == report["support_vectors"] == (y * expected <= 0).sum() > 256
    assert report["evictions"] == 0


def test_the_rbf_base_kernel():
    X, y = noisy()
    X *= np.linspace(0.1, 1, len(X))[:, None]
    learner, forecasts = learn(X, y, budget=None, scale="none", kernel="rbf")
    np.testing.assert_allclose(forecasts.score, reference.textbook_scores(X, y, reference.rbf), atol=1e-9)
    assert learner.report()["theorem10"] is None


def test_the_designed_kernel_scaled_to_Bx_of_2():
    X, y = noisy()
    design = design_kernel(0.1, 5)
    _, forecasts = learn(X, y, budget=None, scale="none", kernel="designed", gamma=0.1, alpha=5)
    expected = reference.textbook_scores(X, y, reference.odd_polynomial(design.coefficients))
    np.testing.assert_allclose(forecasts.score, 2 / design.norm1 * expected, atol=1e-9)


def test_a_score_of_zero_is_a_mistake():
    assert learn(np.zeros((1, 2)), [1], scale="none")[0].report()["mistakes"] == 1


def test_a_budget_changes_nothing_until_it_overflows():
    X, y = noisy()
    X[1::2] = X[::2]  # Even repeated points are kept.
    textbook, budgeted = (learn(X, y, budget=budget)[1].score for budget in (None, 64))
    overflow = np.flatnonzero(y * textbook <= 0)[64]
    assert (textbook[: overflow + 1] == budgeted[: overflow + 1]).all()
    assert (textbook[overflow + 1 :] != budgeted[overflow + 1 :]).any()


@pytest.mark.parametrize(("budget", "width"), [(1, 4), (7, 4), (20, 6), (40, 2)])
def test_projection_average_and_readout_equal_the_slow_reference(budget, width):
    X, y = noisy(500, width)
    learner, forecasts = learn(X, y, budget=budget, scale="none", window=64)
    slow = reference.Budgeted(budget, width, window=64)
    expected = [slow.learn(x, label) for x, label in zip(X, y, strict=True)]
    report = learner.report()
    assert report["restarts"] == 0
    np.testing.assert_allclose(
        forecasts.records["inputs"][:, [PERCEPTRON, AVERAGE, READOUT]], expected, atol=1e-3
    )
    assert (report["support_vectors"], report["evictions"]) == (len(slow.a), slow.evictions)
    assert report["eviction_loss"] == pytest.approx(slow.lost / 2 / report["mistakes"], rel=1e-3)


def test_an_old_readout_learns_from_the_rounds_that_the_slow_reference_picks():
    X, y = noisy(8000, 3)
    learner, forecasts = learn(X, y, budget=16, scale="none")
    slow = reference.Budgeted(16, 3)
    expected = np.array([slow.learn(x, label)[2] for x, label in zip(X, y, strict=True)])
    assert learner.report()["restarts"] == 0 and slow.lessons < 0.7 * (y * expected < 2).sum()
    np.testing.assert_allclose(forecasts.records["inputs"][:, READOUT], expected, atol=1e-3)


def test_sparse_points_in_linked_lists_equal_the_slow_reference():
    rng = np.random.default_rng(0)
    X = np.zeros((400, 1500))
    X[0, 0], X[1] = 1, 1500**-0.5  # The second takes every dense row, so later coordinates are in lists.
    for x in X[2:]:
        x[np.r_[rng.choice(4, 2, False), 1470 + rng.choice(30, 5, False)]] = on_sphere(rng, 1, 7)
    y = flipped(rng, np.sign(X @ rng.normal(size=1500)).astype(int), 0.1)
    records = [{f"x{j:04}": x[j] for j in np.flatnonzero(x)} for x in X]
    learner, slow = Learner(Settings(budget=20, scale="none")), reference.Budgeted(20, 1500)
    scores = learner.run(encode(records, y)).score
    assert learner.model.points.counts.entries > 0
    np.testing.assert_allclose(scores, [slow.learn(*pair)[0] for pair in zip(X, y, strict=True)], atol=1e-6)


def test_Q_is_rebuilt_at_an_epoch_once_rounding_has_built_up():
    X, y = noisy(1000)
    sound = learn(X[:500], y[:500], budget=20)[0].model.memory.support.inverse
    learner, _ = learn(X[:500], y[:500], budget=20)
    learner.model.memory.support.inverse.Q.tiles[:] *= 1.01
    learner.model.memory.support.inverse.diagonal[:] *= 1.01
    epochs.begin(learner.model)
    np.testing.assert_allclose(learner.model.memory.support.inverse.diagonal, sound.diagonal, rtol=1e-6)


def test_the_readout_never_changes_the_perceptron_or_its_bounds():
    X, y = noisy(6000)
    y[3000:] *= -1
    (full, with_readout), (fast, without) = (learn(X, y, budget=32, readout=on) for on in (True, False))
    assert full.report()["restarts"] > 0
    assert (with_readout.score == without.score).all()
    assert all(full.report()[key] == fast.report()[key] for key in ("theorem10", "sharp", "evictions"))
