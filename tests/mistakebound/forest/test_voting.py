import numpy as np
import pytest

from mistakebound.forest.forest import VotingForest
from mistakebound.learner.learner import Learner
from mistakebound.learner.steps import at_once
from mistakebound.settings import Settings
from tests.support.streams import encode, examples_of

CLASSES = 6


def tiles(count):
    """A chequered floor on two of five fields, which no smooth rule fits."""
    X = np.random.default_rng(0).random((count, 5))
    return X, 1 + ((5 * X[:, 0]).astype(int) + 2 * (4 * X[:, 1]).astype(int)) % CLASSES


def grown(examples, size=10**9):
    forest, votes = VotingForest(), np.zeros((len(examples), CLASSES))
    for start in range(0, len(examples), size):
        forest.run(examples.rows, at_once(examples.labels), start, min(start + size, len(examples)), votes)
        forest = VotingForest.load(forest.save())
    return forest, votes


def test_it_wins_where_edges_are_sharp_and_leaves_the_perceptron_alone():
    learners = [Learner(Settings(multiclass=True, trees=trees)) for trees in (True, False)]
    for learner in learners:
        learner.classes.names += "abcdef"
        learner.run(examples_of(*tiles(4000)))
    with_trees, without = (learner.report() for learner in learners)
    assert with_trees["served_mistakes"] < 0.5 * without["served_mistakes"]
    assert all(with_trees[key] == without[key] for key in ("mistakes", "sharp", "evictions"))


def test_its_votes_equal_a_slow_descent_on_the_raw_values():
    X, y = tiles(2000)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    records = [{f"x{j}": value for j, value in enumerate(row)} for row in X.tolist()]
    forest, _ = grown(encode(records, y))
    asked, votes = encode(records[:40], [0] * 40).rows, np.zeros((40, CLASSES))
    forest.run(asked, at_once(asked.labels), 0, 40, votes)
    _, bins, trees = forest.forest[:3]
    for i, found in enumerate(votes):
        row = dict(zip(*(part[asked.starts[i] : asked.starts[i + 1]] for part in asked[1:3]), strict=True))
        shares = np.zeros(CLASSES + 1)
        for splits, leaves in zip(*trees, strict=True):
            node = 0
            while splits[node].child:
                child, name, low, span, _ = splits[node].item()
                first, value = bins.first[name], row.get(bins.keys[name])
                edges = bins.edges[first + 1 : bins.first[name + 1]]
                node = child + (value is not None and low <= first + (edges <= value).sum() < low + span)
            np.add.at(shares, leaves[node].classes, leaves[node].weights / leaves[node].total)
        np.testing.assert_allclose(found, shares[1:] / len(trees.splits), atol=1e-6)
    assert (votes.argmax(axis=1) + 1 == y[:40]).mean() > 0.9


@pytest.mark.parametrize(("count", "size"), [(400, 7), (14_000, 1000)])
def test_neither_batches_nor_a_save_and_a_load_change_a_vote(count, size):
    X, y = tiles(count)
    X[count // 2 :, 0] *= 100  # The bins must move, and the concept with them.
    assert (grown(examples_of(X, y))[1] == grown(examples_of(X, y), size)[1]).all()


def test_it_follows_a_change_of_every_label():
    X, y = tiles(14_000)
    y[8000:] = y[8000:] % CLASSES + 1
    assert (grown(examples_of(X, y))[1].argmax(axis=1) + 1 != y)[12_000:].mean() < 0.15
