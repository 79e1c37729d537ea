import numpy as np
import pytest

from mistakebound.encoding.examples import keys_of
from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from tests.support import reference
from tests.support.streams import assert_finite, encode, examples_of, learn, names_for


def late_mistakes(forecasts, y, last=1000):
    """The Perceptron's, so that no other predictor can hide a field that has stopped working."""
    return (y * forecasts.score <= 0)[-last:].mean()


def one_telling_field(count, seed=0):
    X = np.random.default_rng(seed).normal(size=(count, 3))
    return X, np.where(X[:, 0] > 0, 1, -1)


def test_the_map_into_the_ball_equals_the_slow_reference():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    X[:3] = [[-1] * 3, [0] * 3, [1] * 3]  # So that the first fences leave every value alone.
    X[200, 0] = 3.3  # Its z-score is clipped, though it is within the fences.
    X, y = X * [1, 40, 0.01] + [0, 1000, 5], np.where(X[:, 0] > 0, 1, -1)
    X[3:, 1][np.random.default_rng(1).random(297) < 0.3] = np.nan
    assert X[200, 0] > X[:201, 0].mean() + 5 * X[:201, 0].std()
    records = [dict(zip(names_for(X), row, strict=True)) for row in X.tolist()]
    scores = Learner(Settings(budget=None)).run(encode(records, y)).score
    np.testing.assert_allclose(scores, reference.textbook_scores(reference.unit_ball(X), y), atol=1e-8)


@pytest.mark.parametrize("outlier", [1e9, 1e200, -1.7e308, 1e-200])
@pytest.mark.parametrize("place", [0, 1, 5, 3000])
def test_a_field_works_after_an_outlier(outlier, place):
    X, y = one_telling_field(4500)
    X[place, 0] = outlier
    learner, forecasts = learn(X, y)
    assert_finite(learner)
    assert late_mistakes(forecasts, y) < 0.05


@pytest.mark.parametrize(("factor", "shift"), [(1000, 0), (0.001, 0), (1, 50), (1, 1e9), (1e-3, -7), (20, 0)])
@pytest.mark.parametrize("age", [2000, 100_000])
def test_scaling_follows_a_lasting_change(factor, shift, age):
    X, y = one_telling_field(age + 6000)
    X[age:, 0] = X[age:, 0] * factor + shift
    learner, forecasts = learn(X, y)
    moments = learner.model.memory.features.moments[1]
    assert moments["mean"] == pytest.approx(shift, abs=factor)
    assert np.sqrt(moments["variance"]) == pytest.approx(factor, rel=0.7)
    assert late_mistakes(forecasts, y) < 0.08


def test_constant_nearly_constant_and_huge_fields_do_no_harm():
    X, y = one_telling_field(5000)
    nearly = np.ones(5000)
    nearly[700] += 1e-12
    learner, forecasts = learn(np.c_[X, np.full(5000, 0.1), nearly, 1.7e12 + 1000 * np.arange(5000)], y)
    assert_finite(learner)
    assert late_mistakes(forecasts, y) < 0.08


def test_a_field_may_first_appear_after_a_million_records_and_others_never_again():
    learner = Learner()
    X, y = one_telling_field(1_000_000)
    learner.run(examples_of(X, y))
    X, y = one_telling_field(3000, seed=1)
    assert late_mistakes(learner.run(encode([{"late": x} for x in X[:, 0]], y)), y) < 0.05


def test_endless_new_names_fill_a_bounded_table_and_spare_the_common_ones():
    X, y = one_telling_field(3000)
    records = [{"z": x, "id": " ".join(f"w{i}n{k}" for k in range(100))} for i, x in enumerate(X[:, 0])]
    learner = Learner(Settings(budget=16))
    learner.run(encode(records, y, text=["id"]))
    assert learner.report()["features"] == MAX_SLOTS - 1
    assert learner.counts().names_recycled == 300_001 - (MAX_SLOTS - 1)
    assert learner.model.memory.features.moments["records"].max() == 3000
    y = np.where(X[:, 1] > 0, 1, -1)
    forecasts = learner.run(encode([{"newer": x} for x in X[:, 1]], y))
    assert (forecasts.positive != (y > 0))[-1000:].mean() < 0.05
    assert_finite(learner)


def test_two_names_with_one_key_stay_in_the_ball():
    X, y = one_telling_field(200)
    examples = examples_of(np.c_[X[:, 0], X[:, 0]], y)
    examples.rows.keys[:] = 7
    learner = Learner()
    learner.run(examples)
    assert_finite(learner)
    assert (learner.model.points.dense**2).sum(axis=0).max() == pytest.approx(1)

    scored = examples_of(np.tile(X[:, :1], 300), 0 * y)
    scored.rows.keys[:] = 7
    assert np.abs(learner.run(scored).score).max() <= 2 * np.abs(learner.model.memory.support.a).sum()
    assert np.count_nonzero(learner.model.scratch.x.values) <= 5


def test_long_names_stay_distinct_in_the_witness():
    X, y = one_telling_field(100)
    learner = Learner(Settings(scale="none"))
    learner.run(encode([{"n" * 200 + "a": a / 9, "n" * 200 + "b": b / 9} for a, b, _ in X], y))
    assert [len(name) for name in learner.report()["theorem10"]["witness"]] == [100, 100]


def test_keys_are_those_that_saved_models_hold():
    assert keys_of(["", "amount", "city=Köln"]).tolist() == [0, 13127213998538830575, 14821542094141552536]


def test_a_name_that_takes_over_a_slot_scores_as_any_unknown_one():
    records = [{"t": " ".join(f"w{i}n{k}" for k in range(1000))} for i in range(200)]
    examples = encode(records, np.random.default_rng(0).choice([-1, 1], 200), text=["t"])
    learner = Learner(Settings(budget=32))
    learner.run(examples.select(range(131)))
    for number in range(131, 200):
        example = examples.select([number])
        unknown = learner.predict(example)
        learned = learner.run(example)
        assert learned.score == pytest.approx(unknown.score, abs=1e-9)
        assert learned.probability == pytest.approx(unknown.probability, abs=1e-9)
    assert learner.counts().names_recycled > 60_000
