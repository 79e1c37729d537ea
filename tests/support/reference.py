"""Slow, obvious versions of the mathematics. The fast code must match them."""

import numpy as np
from scipy.stats import norm

LAMBDA = 1e-6


def equation5(A, B):
    return 1 / (1 - A @ B.T / 2)


def rbf(A, B):
    distances = (A**2).sum(axis=1)[:, None] + (B**2).sum(axis=1) - 2 * A @ B.T
    return 1 / (1 - np.exp(-distances) / 2)


def odd_polynomial(coefficients):
    return lambda A, B: sum(abs(beta) * (A @ B.T) ** (2 * j + 1) for j, beta in enumerate(coefficients))


def textbook_scores(X, y, kernel=equation5):
    wrong, scores = [], []
    for i, label in enumerate(y):
        scores.append(float(y[wrong] @ kernel(X[wrong], X[[i]])[:, 0]))
        if label * scores[-1] <= 0:
            wrong.append(i)
    return np.array(scores)


def unit_ball(X):
    """Rows of numbers, NaN where missing, as the Perceptron sees them, given no outlier or shift."""
    vectors, squared_norms = [], []
    for t, x in enumerate(X, 1):
        vector = []
        for j, value in enumerate(x):
            seen = X[:t, j][~np.isnan(X[:t, j])]
            if np.isnan(value):
                vector += [0, 0]
            else:
                vector += [
                    np.clip((value - seen.mean()) / seen.std(), -5, 5) if seen.std() else 0,
                    1 - len(seen) / t,
                ]
        squared_norms.append(np.dot(vector, vector))
        vector.append(np.sqrt(np.mean(squared_norms)) / 2 or 1)
        vectors.append(np.array(vector) / np.linalg.norm(vector))
    return np.array(vectors)


class Budgeted:
    """The Perceptron under a budget, with its average and readout, inverting G afresh at every step."""

    def __init__(self, budget, width, window=16384):
        self.budget, self.window, self.overflowed = budget, window, False
        self.S, self.covariance = np.zeros((0, width)), np.zeros((0, 0))
        self.private = []  # Until it overflows, the square of each point's private coordinate.
        self.a, self.average, self.g = np.zeros(0), np.zeros(0), np.zeros(0)
        self.rounds = self.evictions = self.lost = self.shortfalls = self.lessons = 0

    def Q(self):
        private = LAMBDA * np.eye(len(self.S)) if self.overflowed else np.diag(self.private)
        return np.linalg.inv(equation5(self.S, self.S) + private)

    def learn(self, x, y):
        """Returns the scores of the Perceptron, the average and the readout."""
        k, own = equation5(self.S, x[None])[:, 0], 1 / (1 - x @ x / 2)
        scores = self.a @ k, self.average @ k, self.g @ k
        if y * scores[0] <= 0:
            e = self.Q() @ k
            r = own + LAMBDA - k @ e
            if not self.overflowed:
                self.private.append(LAMBDA + (1 - r) * (r < 1e-4))
                r += self.private[-1] - LAMBDA
            column = np.append(e, -1)
            self.covariance = np.pad(self.covariance, (0, 1))
            self.covariance += (10 if self.evictions else 30) * np.outer(column, column) / r
            self.S, self.a, k = np.vstack([self.S, x]), np.append(self.a, y), np.append(k, own)
            self.average, self.g = np.append(self.average, 0), np.append(self.g, 0)
        self._update_readout(k, y)
        if y * scores[0] <= 0 and self.overflowed and r < 1e-4:
            self._drop(len(self.a) - 1)
        if len(self.a) > self.budget and not self.overflowed:
            self.overflowed = True
            while np.diag(self.Q()).max() > 1e4:
                self._drop(np.diag(self.Q()).argmax())
        if len(self.a) > self.budget:
            self._drop((self.a**2 / np.diag(self.Q())).argmin())
        self.rounds += 1
        self.average += (self.a - self.average) * min(4 / min(self.rounds + 3, self.window), 1)
        if self.rounds % 1024 == 0:
            self.covariance += (30 * self.Q() - self.covariance) * 1024 / 3e6
        return scores

    def _update_readout(self, k, y):
        shortfall = np.clip(2 - y * (self.g @ k), 0, 3)
        self.shortfalls += shortfall - self.shortfalls / 32768
        if (self.rounds + 1) * (5**0.5 - 1) / 2 % 1 * self.shortfalls < 2048 * shortfall:
            self.lessons += 1
            s = self.covariance @ k
            d = np.sqrt(1 + k @ s)
            z = y * (self.g @ k) / d
            p = norm.pdf(z) / norm.cdf(z)
            self.g = self.g + y * p * s / d
            self.covariance = self.covariance - p * (z + p) * np.outer(s, s) / d**2

    def _drop(self, i):
        Q = self.Q()
        self.evictions, self.lost = self.evictions + 1, self.lost + self.a[i] ** 2 / Q[i, i]
        P = np.delete(np.eye(len(Q)) - np.outer(Q[i] / Q[i, i], np.eye(len(Q))[i]), i, axis=0)
        self.a, self.average, self.g = P @ self.a, P @ self.average, P @ self.g
        self.S, self.covariance = np.delete(self.S, i, axis=0), P @ self.covariance @ P.T


def paper_B(gamma, alpha):
    tau = 1 / (gamma * alpha)
    with np.errstate(over="ignore"):
        first = 4 * alpha**2 * (96 * tau**2 + np.exp(18 * tau * np.log(8 * tau * alpha**2) + 5))
        second = (0.06 * np.exp(4 * tau**2) + 3) / gamma**2
    return np.where(alpha <= 1 / gamma, np.minimum(first, second), second)


def theorem10(alpha, BxB, L, m):
    with np.errstate(over="ignore"):
        return (1 + alpha) * L + np.sqrt(BxB * (1 + alpha) * L / m) + BxB / m
