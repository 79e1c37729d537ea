"""Faults in the Perceptron. Each changes the coefficients after a round, given what they were before it."""

import numpy as np


def negated(a, before, rounds, label):
    if rounds % 4 == 0:
        a *= -1


def zeroed(a, before, rounds, label):
    if rounds % 2 == 0:
        a[...] = 0


def skipped(a, before, rounds, label):
    """The updates of one class."""
    if label == 1 and before is not None:
        a[...] = before


def misprojected(a, before, rounds, label):
    """An absorbed point's weight is handed over with the wrong sign."""
    if before is not None:
        a[...] = 2 * before - a


def sound(a, before, rounds, label):
    pass


FAULTS = [negated, zeroed, skipped, misprojected]


def ordinary(count, classes, seed=0):
    """Records near one centre a class, with a few wrong labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    angles = 2 * np.pi * (labels + rng.integers(-3, 4, count) / 10) / classes
    labels = np.where(rng.random(count) < 0.03, rng.integers(classes, size=count), labels)
    rows = zip(np.cos(angles).tolist(), np.sin(angles).tolist(), labels.tolist(), strict=True)
    return [{"a": a, "b": b, "label": label} for a, b, label in rows]


def learn_with(fault, pipeline, records):
    """`before` is None where the support set has changed."""
    learner = pipeline.model.learner
    for record in records:
        before, points = learner.model.memory.support.a.copy(), learner.model.points.dense.copy()
        pipeline.process([record])
        same = np.array_equal(points, learner.model.points.dense)
        fault(
            learner.model.memory.support.a, before if same else None, learner.counts().rounds, record["label"]
        )
