"""Generated streams, and short ways to run them."""

import json

import numpy as np

from mistakebound.config import Config
from mistakebound.encoding import Encoder
from mistakebound.examples import Examples, Rows
from mistakebound.learner import Learner
from mistakebound.vocabulary import keys_of


def names_for(X):
    return [f"x{j:04}" for j in range(X.shape[1])]


def examples_of(X, y):
    """A matrix and its ±1 labels as a batch, with no Python step for each row."""
    count, width = X.shape
    numbers = np.tile(np.arange(width, dtype=np.int32), count)
    values = np.array(X, dtype=float).ravel()
    rows = Rows(np.arange(count + 1) * width, keys_of(names_for(X))[numbers], values, np.array(y, np.int8))
    return Examples(rows, numbers, names_for(X))


def encode(records, labels, **roles):
    encoder = Encoder(**roles)
    for record, label in zip(records, labels, strict=True):
        encoder.add(dict(record), label)
    return encoder.take()


def learn(X, y, **config):
    learner = Learner(Config(**config))
    return learner, learner.run(examples_of(X, y))


def on_sphere(rng, count, width):
    X = rng.normal(size=(count, width))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def flipped(rng, y, share):
    return np.where(rng.random(len(y)) < share, -y, y)


def separable(rng, count, width, margin, noise):
    """Unit vectors at least `margin` from a hyperplane, with a share of their labels flipped."""
    w = on_sphere(rng, 1, width)[0]
    kept = []
    while sum(map(len, kept)) < count:
        X = on_sphere(rng, count, width)
        kept.append(X[np.abs(X @ w) > margin])
    X = np.concatenate(kept)[:count]
    return X, flipped(rng, np.sign(X @ w), noise)


def halfspace(rng, count, w, noise):
    X = rng.normal(size=(count, len(w)))
    return X, flipped(rng, np.sign(X @ w), noise)


def mixed_records(count, seed=0):
    """Records with numbers, a category, a sparse count, an id and a noisy label."""
    rng = np.random.default_rng(seed)
    records = []
    for i in range(count):
        a, b, plan = rng.normal(), 100 + 15 * rng.normal(), str(rng.choice(["free", "pro", "team"]))
        label = (a + (b - 100) / 15 * a + (plan == "pro") > 0.5) != (rng.random() < 0.05)
        sparse = {f"page{rng.integers(2000)}": 1 + int(rng.integers(3))}
        records.append({"id": f"r{i}", "a": a, "b": b, "plan": plan, **sparse, "label": bool(label)})
    return records


def messages(records):
    return [json.dumps(record).encode() for record in records]
