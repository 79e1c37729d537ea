from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax

from mistakebound.bounds import sharp
from mistakebound.encoding.encoder import Encoder
from mistakebound.learner.learner import Learner
from mistakebound.learner.multiclass import blend
from mistakebound.learner.multiclass.state import MOST_PAIRS
from mistakebound.learner.shared import epochs
from mistakebound.model.classes import numbered
from mistakebound.settings import Settings
from tests.support.classes import SlowClasses, blobs, tickets
from tests.support.hostile import KERNELS
from tests.support.streams import examples_of, on_sphere


def learner_of(classes, **config):
    learner = Learner(Settings(multiclass=True, **config))
    for number in range(classes):
        learner.classes.number(f"class {number}")
    return learner


def learn(learner, records, **roles):
    pieces = Encoder(Settings(id="id", multiclass=True, **roles)).encode([records])
    return [learner.run(numbered(piece, learner.classes).examples) for piece in pieces]


@pytest.mark.parametrize("budget", [8, 300])
def test_it_matches_the_slow_reference(budget):
    rng = np.random.default_rng(0)
    X, W = on_sphere(rng, 250, 12), rng.normal(size=(12, 5))
    y = np.minimum((X @ W).argmax(axis=1), np.arange(250) // 20)  # The last classes come late.
    slow = SlowClasses(budget, 12, 5)
    expected = np.array([slow.learn(x, label) for x, label in zip(X, y, strict=True)])
    learner = learner_of(5, budget=budget, scale="none")
    records = learner.run(examples_of(X, y + 1)).records
    assert learner.report()["evictions"] == slow.evictions and bool(slow.evictions) == (budget == 8)
    for t, record in enumerate(records):
        listed = record["labels"][: record["classes"]] - 1
        found = record["inputs"][: len(listed), [blend.PERCEPTRON, blend.READOUT, blend.LINEAR]]
        np.testing.assert_allclose(found, expected[t][:, listed].T, atol=2e-4)


def test_the_blend_matches_the_slow_reference():
    learner, theta, S = (
        learner_of(0),
        np.array([0, 0.6, 0.4, 0, 0, 0, 0]),
        0.1 * np.diag([1, 1, 1, 0, 1, 1, 1]),
    )
    records = blobs(300, 5)
    [forecasts] = learn(learner, records)
    for record, served in zip(records, forecasts.records, strict=True):
        names = [learner.classes.names[label - 1] for label in served["labels"] if label]
        if len(names) < 2 or record["label"] not in names:
            continue
        inputs = served["inputs"][: len(names)].astype(float)
        p = softmax(inputs @ theta)
        np.testing.assert_allclose(served["chances"][: len(names)], p, atol=1e-4)
        for chance, a in zip(p, inputs - p @ inputs, strict=True):
            if chance >= 0.01:
                S = S - chance * np.outer(S @ a, S @ a) / (1 + chance * a @ S @ a)
        a = inputs[names.index(record["label"])] - p @ inputs
        theta, S = theta + S @ a / (1 + a @ S @ a), S + 1e-5 * np.diag((np.diag(S) > 0) & (np.diag(S) < 0.1))


def worst_breach(seed, budget, **kernel):
    """Classes come late, points repeat, and in spells the label is the Perceptron's last choice."""
    rng = np.random.default_rng(seed)
    pool, classes = (
        on_sphere(rng, int(rng.choice([2, 3, 5, 30])), int(rng.integers(2, 5))),
        int(rng.integers(2, 7)),
    )
    learner = learner_of(
        classes, budget=budget, scale="none", window=int(rng.choice([8, 32, 1000])), **kernel
    )
    truth, period, worst = rng.integers(classes, size=len(pool)), int(rng.integers(20, 150)), -np.inf
    for t in range(200):
        at = rng.integers(len(pool))
        label = min(truth[at], t // 15)
        if t // period % 2:
            served = learner.run(examples_of(pool[[at]], [0])).records[0]
            label = served["labels"][served["inputs"][: served["classes"], blend.PERCEPTRON].argmin()] - 1
        learner.run(examples_of(pool[[at]], [label + 1]))
        report = learner.report()
        for span in (report, report["recent"]):
            worst = max(worst, span["mistakes"] - span["sharp"]["ratio"] * span["examples"])
        # The first epoch's slack would hide a breach in a later one.
        in_epoch = report["mistakes"] - learner.model.memory.marks[1].mistakes
        worst = max(worst, in_epoch - sum(epochs.open_terms(learner.model)))
    return worst


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("budget", [1, 2, 5, 64])
def test_the_bound_holds_at_every_prefix_of_hostile_streams(kernel, budget):
    assert max(worst_breach(seed, budget, **kernel) for seed in range(4)) <= 1e-6


@pytest.mark.parametrize(
    "flawed",
    [lambda U, H, D, *rest: U(H, 0 * D, *rest), lambda U, H, D, dot, norm, B: U(H, D, dot, 0 * norm, B)],
    ids=["without D", "without the norm"],
)
def test_the_streams_catch_a_flawed_bound(flawed, monkeypatch):
    sound = sharp.U
    monkeypatch.setattr(sharp, "U", lambda *terms: flawed(sound, *terms))
    assert any(worst_breach(seed, budget) > 0.1 for budget in (2, 1, 5) for seed in range(30))


def test_it_is_calibrated_and_counts_each_class():
    learner, records = learner_of(0), blobs(6000, 14)
    [forecasts] = learn(learner, records)
    right = np.array(
        [said == record["label"] for said, record in zip(forecasts.predictions, records, strict=True)]
    )
    p, report = forecasts.probability, learner.report()
    assert abs(np.bincount((p * 9.99).astype(int), p - right)).sum() / len(p) < 0.03
    assert report["served_mistakes"] == (~right).sum() < 0.3 * len(p)
    np.testing.assert_allclose(forecasts.beside[1:].sum(axis=1), 1)
    first = report["classes"][0]
    own = np.array([record["label"] == first["name"] for record in records])
    called = np.array(forecasts.predictions) == first["name"]
    assert first["examples"] == own.sum()
    assert (first["precision"], first["recall"]) == pytest.approx((right[called].mean(), right[own].mean()))
    taken_for = Counter(np.array(forecasts.predictions)[own & ~right].tolist())
    del taken_for[None]
    assert [taken_for[name] for name in first["mistaken_for"]] == [n for _, n in taken_for.most_common(3)]
    assert report["fields"][-1]["name"] == "noise"
    assert [report[key] for key in ("outcomes", "auc", "theorem10")] == [None] * 3


@pytest.mark.parametrize("change", [{"budget": 6}, {"budget": 100}, {"readout": False}])
@pytest.mark.xdist_group("budgets")  # One worker compiles the change of budget, not each.
def test_it_goes_on_under_new_rules_and_the_bound_holds(change):
    learner, records = learner_of(0, budget=30), blobs(1500, 9, spread=0.3)
    learn(learner, records[:700])
    for rules, part in ((change, records[700:1100]), ({}, records[1100:])):
        learner.reconfigure(Settings(**{"multiclass": True, "budget": 30} | rules))
        learn(learner, part)
        report = learner.report()
        assert (
            report["support_vectors"] <= report["budget"]
            and report["mistake_ratio"] <= report["sharp"]["ratio"]
        )
    assert report["served_mistake_ratio"] < 0.2


def with_pool_of(monkeypatch, pairs):
    """So that a short stream fills it."""
    for name in MOST_PAIRS:
        monkeypatch.setitem(MOST_PAIRS, name, pairs)


def wrong(learner, records):
    said = [name for forecasts in learn(learner, records, text=("text",)) for name in forecasts.predictions]
    return np.array(said) != [record["label"] for record in records]


def test_memory_is_bounded_with_256_classes_and_endless_new_words():
    learner, sizes = learner_of(0, budget=32), []
    for start in range(0, 8000, 2000):
        texts = {i: " ".join(f"w{i}n{k}" for k in range(70)) for i in range(start, start + 2000)}
        learn(learner, [{"t": text, "label": i % 256} for i, text in texts.items()], text=("t",))
        sizes.append(sum(array.nbytes for array in learner.save().values()))
    assert max(sizes) < 40 << 20


def test_neither_a_stray_label_nor_a_full_memory_shuts_out_the_classes_that_came_late():
    learner, records = learner_of(0, budget=16), tickets(4000, 16, words=10**9)
    early = [
        record | {"text": record["text"] + "".join(f" r{i}n{k}" for k in range(50))}
        for i, record in enumerate(tickets(2400, 8, seed=1))
    ]
    wrong(learner, early)
    assert learner.counts().names_recycled
    assert wrong(learner, records[:3000])[-1000:].mean() < 0.03
    wrong(learner, [records[0] | {"label": "stray"}])
    assert wrong(learner, records[3000:]).mean() < 0.03


def test_a_thousand_classes_of_text_are_learned():
    assert wrong(learner_of(0, budget=16, max_classes=1024), tickets(20_000, 1024))[-2000:].mean() < 0.08


def test_sweeps_keep_what_matters_whatever_the_batches_and_restarts(monkeypatch):
    with_pool_of(monkeypatch, 1 << 14)
    records, whole, cut = tickets(4000, 40), learner_of(0, budget=16), learner_of(0, budget=16)
    assert wrong(whole, records)[-1000:].mean() < 0.02
    for start in range(0, 4000, 700):
        wrong(cut, records[start : start + 700])
        cut = Learner.load(cut.settings, cut.save())
    saved, other = whole.save(), cut.save()
    assert saved["linear.uses"][0] < 1000  # So there were sweeps that dropped pairs.
    assert all(np.array_equal(saved[name], other[name], equal_nan=True) for name in saved)
