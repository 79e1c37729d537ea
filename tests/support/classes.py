"""Streams of many classes, and the multiclass round as its description reads, slowly."""

import math

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

from tests.support.reference import LAMBDA, equation5


def blobs(count, classes, seed=0, spread=0.5):
    """Records around one centre a class, with a field of pure noise."""
    rng = np.random.default_rng(seed)
    centres, labels = rng.normal(size=(classes, 4)), rng.integers(classes, size=count)
    X = np.c_[centres[labels] + spread * rng.normal(size=(count, 4)), rng.normal(size=count)]
    return [
        {"id": f"r{i}", **dict(zip(("a", "b", "c", "d", "noise"), x, strict=True)), "label": f"queue {label}"}
        for i, (x, label) in enumerate(zip(X.tolist(), labels.tolist(), strict=True))
    ]


def tickets(count, classes, words=100_000, seed=0):
    """Twenty words of noise, common and rare, and one of the three that belong to the class."""
    rng = np.random.default_rng(seed)
    noise, labels = rng.zipf(1.15, (count, 20)) % words, rng.integers(classes, size=count)
    return [
        {
            "text": " ".join(f"w{word}" for word in row) + f" key{label}x{rng.integers(3)}",
            "label": f"c{label}",
        }
        for row, label in zip(noise.tolist(), labels.tolist(), strict=True)
    ]


class SlowClasses:
    """The Perceptron, the readout and the linear model, inverting G afresh at every step."""

    def __init__(self, budget, width, classes):
        self.budget, self.counts, self.evictions, self.overflowed = budget, np.zeros(classes), 0, False
        self.S, self.covariance = np.zeros((0, width)), np.zeros((0, 0))
        self.A, self.G = np.zeros((2, classes, 0))
        self.w, self.variances = np.zeros((width, classes)), np.full((width, classes), 30.0)

    def Q(self):
        return np.linalg.inv(equation5(self.S, self.S) + LAMBDA * np.eye(len(self.S)))

    def rival(self, scores, y):
        others = [j for j in np.flatnonzero(self.counts) if j != y]
        return max(others, key=lambda j: scores[j], default=None)

    def learn(self, x, y):
        """Returns each class's three scores."""
        k, own = equation5(self.S, x[None])[:, 0], 1 / (1 - x @ x / 2)
        f, g, m = self.A @ k, self.G @ k, x @ self.w
        other, new = self.rival(f, y), not self.counts[y]
        self.counts[y] += 1
        if other is None:
            return f, g, m
        self._update_linear(x, y, m)
        mistake = new or f[y] <= f[other]
        if mistake:  # Appending and then dropping the cheapest is what absorbing comes to.
            e = self.Q() @ k
            r, column = own + LAMBDA - k @ e, np.append(e, -1)
            self.covariance = np.pad(self.covariance, (0, 1))
            self.covariance += (10 if self.evictions else 30) * np.outer(column, column) / r
            self.S, k = np.vstack([self.S, x]), np.append(k, own)
            self.A, self.G = (np.pad(each, ((0, 0), (0, 1))) for each in (self.A, self.G))
            self.A[y, -1], self.A[other, -1] = 1, -1
        self._update_readout(k, y, g)
        while len(self.S) > self.budget:
            self._drop(int(np.argmin((self.A**2).sum(axis=0) / np.diag(self.Q()))))
        return f, g, m

    def _update_linear(self, x, y, m):
        known, spreads = self.counts > 0, x**2 @ self.variances
        d = math.sqrt(1 + 0.1 * (spreads[y] + spreads[self.rival(m, y)]))
        p = softmax(np.where(known, m / d, -np.inf))
        for j in np.flatnonzero(abs((np.arange(len(p)) == y) - p) > 0.01):
            variance = self.variances[:, j]
            s = variance * x
            self.w[:, j] += ((j == y) - p[j]) * s / d
            narrowed = variance - np.minimum(p[j] * (1 - p[j]) * s**2 / d**2, variance / 2)
            self.variances[:, j] = np.minimum(30, narrowed + 0.01 * x**2)

    def _update_readout(self, k, y, g):
        z = self.rival(g, y)
        if g[y] - g[z] < 2:
            s = self.covariance @ k
            d = math.sqrt(1 + 2 * k @ s)
            t = (g[y] - g[z]) / d
            ratio = norm.pdf(t) / norm.cdf(t)
            self.G[y] += ratio / d * s
            self.G[z] -= ratio / d * s
            others = np.count_nonzero(self.counts) - 1
            self.covariance -= 2 * ratio * (t + ratio) / d**2 * np.outer(s, s) / math.sqrt(others)

    def _drop(self, i):
        Q, n = self.Q(), len(self.S)
        order = [n - 1 if j == i else j for j in range(n - 1)]
        P = (np.eye(n) - np.outer(Q[i] / Q[i, i], np.eye(n)[i]))[order]
        self.A, self.G, self.covariance, self.S = (
            self.A @ P.T,
            self.G @ P.T,
            P @ self.covariance @ P.T,
            self.S[order],
        )
        self.evictions += 1
