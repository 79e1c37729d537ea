import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from mistakebound.forest.boosted.trees import LEAVES
from mistakebound.forest.forest import BoostedForest
from mistakebound.learner.learner import Learner
from mistakebound.learner.steps import at_once
from mistakebound.numerics.storage import save_texts
from mistakebound.settings import Settings
from mistakebound.store.migrations.arrays import migrated
from tests.support.payments import ROLES, payments
from tests.support.runs import feed, pipeline_for
from tests.support.streams import encode, examples_of, learn, names_for


def boxes(count, seed=0):
    """Sharp edges that no smooth or additive rule fits, among fields of noise."""
    X = np.random.default_rng(seed).random((count, 8))
    return X, np.where(((X[:, 0] > 0.7) & (X[:, 1] < 0.4)) | ((X[:, 2] < 0.2) & (X[:, 3] > 0.5)), 1, -1)


def grown(examples, size=None):
    forest, scores = BoostedForest(), np.zeros((len(examples), 1))
    for start in range(0, len(examples), size or len(examples)):
        forest.run(
            examples.rows,
            at_once(examples.labels),
            start,
            min(start + (size or len(examples)), len(examples)),
            scores,
        )
        forest = BoostedForest.load(forest.save()) if size else forest
    return forest, scores[:, 0]


def test_it_wins_where_edges_are_sharp_and_leaves_the_perceptron_alone():
    with_trees, without = (learn(*boxes(5000), trees=trees)[0].report() for trees in (True, False))
    assert with_trees["served_mistakes"] < 0.5 * without["served_mistakes"]
    for key in ("mistakes", "sharp", "theorem10", "evictions"):
        assert with_trees[key] == without[key]


def test_its_scores_equal_a_slow_descent_on_the_raw_values():
    X, y = boxes(3000)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    records = [{f"x{j}": value for j, value in enumerate(row)} for row in X.tolist()]
    forest, _ = grown(encode(records, y))
    asked, scores = encode(records[:50], [0] * 50).rows, np.zeros((50, 1))
    forest.run(asked, at_once(asked.labels), 0, 50, scores)
    status, bins, trees = forest.forest[:3]
    for i, score in enumerate(scores[:, 0]):
        row = dict(zip(*(part[asked.starts[i] : asked.starts[i + 1]] for part in asked[1:3]), strict=True))
        total = status.intercept
        for splits, values in zip(*trees, strict=True):
            node = 1
            while node < LEAVES:
                name, low, span, _ = splits[node].item()
                first, value = bins.first[name], row.get(bins.keys[name])
                place = (
                    value is not None
                    and first + (bins.edges[first + 1 : bins.first[name + 1]] <= value).sum()
                )
                node = 2 * node + (value is not None and low <= place < low + span)
            total += values[node - LEAVES]
        assert score == pytest.approx(total)


@pytest.mark.parametrize("size", [7, 1000])
def test_neither_batches_nor_a_save_and_a_load_change_a_score(size):
    X, y = boxes(700 if size < 100 else 40_000)
    X[len(X) // 2 :, 0] *= 100  # The bins must move, and the concept with them.
    examples = examples_of(X, np.where(np.arange(len(y)) > 0.75 * len(y), -y, y))
    assert (grown(examples)[1] == grown(examples, size)[1]).all()


def test_it_follows_a_reversal():
    X, y = boxes(30_000)
    y[20_000:] *= -1
    assert (grown(examples_of(X, y))[1] * y <= 0)[23_000:].mean() < 0.03


def test_what_it_keeps_is_bounded_on_wide_and_sparse_records():
    rng = np.random.default_rng(0)
    records = [
        {f"n{name}": 1.5 for name in rng.integers(50_000, size=300)} | {"x": i % 7} for i in range(3000)
    ]
    forest, scores = grown(encode(records, y := np.where(np.arange(3000) % 7 == 3, 1, -1)))
    assert sum(array.nbytes for array in forest.save().values()) < 4 << 20
    assert (scores * y > 0)[-500:].all()


def test_it_may_come_and_go_between_starts():
    X, y = boxes(6000)
    learner = learn(X[:1000], y[:1000], trees=False)[0]
    before = learner.run(examples_of(X[:50], [0] * 50)).probability
    learner.reconfigure(Settings())
    assert (learner.run(examples_of(X[:50], [0] * 50)).probability == before).all()
    assert (learner.run(examples_of(X[1000:], y[1000:])).positive != (y[1000:] > 0))[-2000:].mean() < 0.02
    learner.reconfigure(Settings(trees=False))
    assert not any(name.startswith("forest.") for name in learner.save())


def test_a_model_of_format_1_takes_the_forest_in_later():
    X, y = boxes(9000)
    saved = learn(X[:1000], y[:1000], trees=False)[0].save()
    saved["memory.blend.covariance"] = saved["memory.blend.covariance"][:, :7, :7]
    saved |= {"memory.epoch.u_on_mistakes": np.zeros(1), "memory.epoch.u_dot_f0": np.zeros(1)}
    saved["memory.blend.mean"] = saved["memory.blend.mean"][:, :7]
    saved |= save_texts("names", ["", *names_for(X)])
    new, old = (
        Learner.load(Settings(trees=trees), migrated(saved, 1)).run(examples_of(X[1000:], y[1000:]))
        for trees in (True, False)
    )
    assert (new.probability == old.probability)[:1024].all()
    wrong_new, wrong_old = ((each.positive != (y[1000:] > 0))[-3000:].sum() for each in (new, old))
    assert wrong_new < 0.5 * wrong_old


def test_it_finds_rare_positives():
    records = payments(80_000)
    labels = [record["fraud"] for record in records[40_000:]]
    with_trees, without = (
        average_precision_score(labels, [each["probability"] for each in feed(pipeline, records)[40_000:]])
        for pipeline in (pipeline_for(**ROLES, event_time="ts", trees=trees) for trees in (True, False))
    )
    assert with_trees > 1.1 * without
