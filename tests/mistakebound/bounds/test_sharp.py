import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.bounds import sharp
from mistakebound.learner.shared import epochs
from tests.support import hostile, reference
from tests.support.streams import learn, separable

# Few hostile streams break the bound when D is left out. These do.
NEED_D = [
    (774, "separable", {"budget": 1, "window": 16}),
    (603, "separable", {"budget": 1, "window": 16}),
    (1313, "separable", {"budget": 1, "window": 16, **hostile.KERNELS[2]}),
    (911, "calm, then adversary", {"budget": 1, "window": 16, **hostile.KERNELS[2]}),
]
NEED_THE_NORM = [(80, "adversary", {"budget": 8, "window": 64}), (146, "random", {"budget": 8, "window": 1})]


def worst_breach(seed, labeller, config, rounds=100):
    """The most by which the mistakes pass the bound, at any prefix, over any span that it covers."""
    worst = -np.inf
    for learner in hostile.play(seed, labeller, rounds, **config):
        report = learner.report(fields=False)
        for span in (report, report["recent"]):
            bound = span["sharp"]
            assert bound["ratio"] == pytest.approx(bound["noise"] + bound["learning"] + bound["budget"])
            worst = max(worst, span["mistakes"] - bound["ratio"] * span["examples"])
        in_open_epoch = report["mistakes"] - learner.model.memory.marks[1].mistakes
        worst = max(worst, in_open_epoch - sum(epochs.open_terms(learner.model)))
    return worst


@settings(max_examples=120)
@given(
    st.integers(0, 10**6),
    st.sampled_from(hostile.LABELLERS),
    st.sampled_from([1, 2, 3, 5, 8, 30, None]),
    st.sampled_from([1, 2, 4, 16, 64, 16384]),
    st.sampled_from(hostile.KERNELS),
)
def test_no_prefix_of_a_hostile_stream_breaks_it(seed, labeller, budget, window, kernel):
    assert worst_breach(seed, labeller, {"budget": budget, "window": window, **kernel}) <= 1e-6


@pytest.mark.parametrize("stream", NEED_D)
def test_the_hunt_catches_a_bound_without_D(stream, monkeypatch):
    assert worst_breach(*stream) <= 1e-6
    U = sharp.U
    monkeypatch.setattr(sharp, "U", lambda H, D, f0_dot_v, norm, B: U(H, 0.0, f0_dot_v, norm, B))
    assert worst_breach(*stream) > 0.1


@pytest.mark.parametrize("stream", NEED_THE_NORM)
def test_the_hunt_catches_a_bound_without_the_norm(stream, monkeypatch):
    assert worst_breach(*stream) <= 1e-6
    U = sharp.U
    monkeypatch.setattr(sharp, "U", lambda H, D, f0_dot_v, norm, B: U(H, D, f0_dot_v, 0.0, B))
    assert worst_breach(*stream) > 0.1


@pytest.mark.parametrize("budget", [4, 12, 1000])
def test_it_equals_the_formula_on_the_slow_reference(budget):
    X, y = separable(np.random.default_rng(0), 700, 4, margin=0.1, noise=0.03)
    K, slow, c = reference.equation5, reference.Budgeted(budget, 4, window=128), sharp.SCALES
    for x, label in zip(X[:32], y[:32], strict=True):
        slow.learn(x, label)
    start, total, from_the_start = 32, np.array([0.0, 32, 0]), 32
    while start < len(y):
        epoch = slice(start, start + min(start, 128))
        S0, a0, u = slow.S.copy(), slow.a.copy(), slow.average.copy()
        mistakes = np.array([t * slow.learn(x, t)[0] <= 0 for x, t in zip(X[epoch], y[epoch], strict=True)])
        margins = y[epoch] * (K(X[epoch], S0) @ u)
        H = np.maximum(0, 1 - np.outer(c, margins)).sum(axis=1)
        f0_v, f1_v = c * (a0 @ K(S0, S0) @ u), c * (slow.a @ K(slow.S, S0) @ u)
        N, B, b = a0 @ K(S0, S0) @ a0 + 1e-6 * a0 @ a0, c**2 * (u @ K(S0, S0) @ u), 2 + 1e-6
        C = np.array([H + c * margins[mistakes].sum() - (f1_v - f0_v) - f0_v, H - f0_v])
        with_D, without = C + np.sqrt(B * (slow.a @ K(slow.S, slow.S) @ slow.a))
        best, length = with_D.argmin(), len(margins)
        # With ‖f₁‖² ≤ N + bM in place of the norm itself, the bound is never smaller.
        looser = C[0] + b * B / 2 + np.sqrt(np.maximum((b * B / 2) ** 2 + B * (N + b * C[0]), 0))
        from_the_start += min(looser.min(), length)
        if with_D[best] < length:
            total += H[best], without[best] - H[best], with_D[best] - without[best]
        else:
            total += min(H[best], length), length - min(H[best], length), 0
        start += length
    report = learn(X, y, budget=budget, scale="none", window=128)[0].report(fields=False)
    assert report["restarts"] == 0
    found = [report["sharp"][term] for term in ("noise", "learning", "budget")]
    np.testing.assert_allclose(found, total / len(y), atol=1e-5)
    assert report["sharp"]["ratio"] < from_the_start / len(y) < 0.9
