"""Generated streams, and short ways to run them."""

import json
from dataclasses import asdict

import numpy as np

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import Builder
from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings


def names_for(X):
    return [f"x{j:04}" for j in range(X.shape[1])]


def examples_of(X, y):
    """A matrix and its ±1 labels as a batch, with no Python step for each row."""
    count, width = X.shape
    builder, numbers = Builder(), np.repeat(np.arange(width, dtype=np.int32)[:, None], count, axis=1)
    builder.add_table(names_for(X), numbers, np.array(X, dtype=float).T, np.ones(count), np.array(y))
    return builder.examples()


def encode(records, labels, scale="standard", **roles):
    pieces = list(Encoder(Settings(label="", **roles, scale=scale)).encode([records]))
    assert not any(piece.rejections for piece in pieces)
    return Builder().examples().join(*(piece.examples for piece in pieces)).with_labels(labels)


def changed(settings, **flat):
    return Settings(**asdict(settings) | flat)


def learn(X, y, **config):
    learner = Learner(Settings(**config))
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


def assert_finite(learner):
    """In the samples of records, NaN is the value of a category."""
    assert all(
        np.isfinite(array).all() for name, array in learner.save().items() if "sample.values" not in name
    )


def learned_state(pipeline):
    return {name: (array.shape, array.tobytes()) for name, array in pipeline.model.learner.save().items()}


# One of each kind: the message, its reason under --id id, and what the explanation must name.
BAD_RECORDS = [
    (None, "tombstone", "tombstone"),
    (b'{"a": "\xff", "label": 1}', "not_utf8", "UTF-8"),
    (b"", "not_json", "not JSON"),
    (b'{"a": 1, "label"', "not_json", "not JSON"),
    (b"[1, 2]", "not_object", "not a JSON object"),
    (b"null", "not_object", "not a JSON object"),
    (b"\0\0\0\0\x07avro", "schema_registry", "Avro or Protobuf"),
    (b'{"new": 1}', "no_label", "--label"),
    (b'{"new": 1, "label": "spam"}', "bad_label", "'spam'"),
    (b'{"new": 1, "label": [1]}', "bad_label", "'label'"),
    (b'{"id": [1], "label": 1}', "bad_id", "'id'"),
    (b'{"a": 1, "new": Infinity, "label": 1}', "bad_value", "'new'"),
    (b'{"a": 1, "new": -Infinity, "label": 1}', "bad_value", "'new'"),
    (b'{"a": 1, "new": 1e999, "label": 1}', "bad_value", "'new'"),
    (b'{"a": 1, "new": %s, "label": 1}' % (b"9" * 400), "bad_value", "'new'"),
    (b'{"a": 1, "new": %s, "label": 1}' % (b"9" * 5000), "bad_value", "'new'"),
    (b'{"a.b": 1, "a": {"b": 2}, "label": 1}', "bad_value", "'a.b'"),
    (b'{"label": 1}'.ljust((1 << 20) + 1), "too_large", "1 MiB"),
    (json.dumps({"n" * 500_000: [0] * 90_000, "label": 1}).encode(), "too_large", "characters"),
    (b'{"label": 1, "a": ' + b"[" * 32 + b"1" + b"]" * 32 + b"}", "too_deep", "32 levels"),
    (b'{"label": 1, "a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_deep", "32 levels"),
    (json.dumps({"a": [0] * 100_001, "label": 1}).encode(), "too_many_fields", "100,000"),
]
