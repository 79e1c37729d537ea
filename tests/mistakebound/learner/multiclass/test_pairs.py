import numpy as np
from scipy.special import softmax

from mistakebound.learner.multiclass import linear, pairs
from mistakebound.numerics.arrays import layout, zeros
from mistakebound.numerics.compiler import entry_point
from mistakebound.numerics.vectors import Vector

NAMES, CLASSES = 300, 40


@entry_point
def learn(held, x, y, scores, classes, p, rates):
    linear.score(held, x, scores)
    linear.update(held, x, y, scores, classes, 0.01, 1.0, p, rates)


class Slow:
    """A weight for every name and class."""

    def __init__(self):
        self.mean, self.variance = np.zeros((NAMES, CLASSES)), np.full((NAMES, CLASSES), 30.0)
        self.uses = np.zeros(NAMES)

    def learn(self, x, y):
        scores = x @ self.mean
        self.uses += x != 0
        rates = 1 / (1 + CLASSES / 2 * self.uses / self.uses[0])
        rates *= (x @ x) / (rates @ x**2)
        rival = max(set(range(CLASSES)) - {y}, key=lambda j: (scores[j], -j))
        d = np.sqrt(1 + 0.1 * (rates * x**2) @ (self.variance[:, y] + self.variance[:, rival]))
        p = softmax(scores / d)
        errors = (np.arange(CLASSES) == y) - p
        for j in np.flatnonzero(abs(errors) > 0.01):
            variance = self.variance[:, j]
            self.mean[:, j] += errors[j] / d * rates * variance * x
            narrowed = np.minimum(p[j] * (1 - p[j]) / d**2 * rates * (variance * x) ** 2, variance / 2)
            self.variance[:, j] = np.minimum(30, variance - narrowed + 0.01 * x**2)
        return scores


def test_the_pairs_score_as_a_full_table_does_across_saves():
    rng, slow, held = np.random.default_rng(0), Slow(), pairs.new_pairs(NAMES)
    classes, (scores, p) = zeros(CLASSES, dtype=layout(examples=np.int64)), zeros(2, CLASSES)
    classes["examples"] = 1
    for t in range(800):
        y, x = int(rng.integers(CLASSES)), np.zeros(NAMES)
        x[[0, 1 + y, *rng.zipf(1.3, 5) % NAMES]] = rng.uniform(0.2, 0.5, 7)
        at = x.nonzero()[0].astype(np.uint32)
        learn(held, Vector(at, x[at], 1.0), y, scores, classes, p, np.zeros(len(at)))
        np.testing.assert_allclose(scores, slow.learn(x, y), atol=1e-3)
        if t % 150 == 0:
            held = pairs.load(pairs.save(held, "w"), "w", NAMES, CLASSES)
    assert ((held.runs["count"] > 2) & (held.runs["count"] < CLASSES // 2)).sum() > 20


def test_more_pairs_than_a_sweep_keeps_open_whole_and_again_once_they_are_forgotten():
    names, width = 3000, 256
    mean = np.random.default_rng(0).normal(size=names * width).astype("f4")
    full = {
        "w.counts": np.full(names, width, "i2"),
        "w.uses": np.ones(names, "f4"),
        "w.classes": np.tile(np.arange(width, dtype="i2"), names),
        "w.mean": mean,
        "w.certainty": np.zeros_like(mean),
        "w.pool": np.zeros(2, "i8"),
    }
    held = pairs.load(full, "w", names, width)
    assert (pairs.save(held, "w")["w.mean"] == mean).all()
    held.runs["count"][1:] = 0
    again = pairs.load(pairs.save(held, "w"), "w", names, width)
    assert (pairs.save(again, "w")["w.mean"] == mean[:width]).all()
