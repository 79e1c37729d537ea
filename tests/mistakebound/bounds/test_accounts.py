"""A sound learner's books agree with what is in f, and it breaches no bound, whatever happens to it."""

import numpy as np
import pytest

from mistakebound.learner.learner import Learner
from mistakebound.learner.shared import epochs
from mistakebound.settings import Settings
from perceptrond import snapshots
from perceptrond.pipeline import Pipeline
from perceptrond.wording.bounds import is_breached, scope
from tests.released import recorded
from tests.support.runs import pipeline_for, reopened
from tests.support.streams import changed, encode, examples_of, messages, on_sphere
from tests.support.web import halfspace


def assert_within_bounds(report):
    assert not is_breached(report), report


@pytest.mark.parametrize("multiclass", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_changes_of_budget_and_restarts_breach_nothing(seed, multiclass):
    rng = np.random.default_rng(seed)
    budgets = [1, 2, 5, 40] if multiclass else [1, 2, 5, 40, None, None]
    settings = Settings(
        budget=budgets[-1], scale="none", window=int(rng.choice([4, 64])), multiclass=multiclass
    )
    learner, X = Learner(settings), on_sphere(rng, 300, int(rng.integers(1, 6)))
    if multiclass:
        learner.classes.names += "abc"
        learner.classes.numbers |= {"a": 1, "b": 2, "c": 3}
    y = np.where(rng.random(300) < rng.choice([0, 0.1, 1]), rng.integers(3, size=300), 1 + np.sign(X[:, 0]))
    y = (y + 1 if multiclass else np.where(y > 0, 1, -1)).astype(int)
    for t in range(300):
        learner.run(examples_of(X[[t]], y[[t]]))
        if rng.random() < 0.05:
            learner = Learner.load(learner.settings, learner.save())
            learner.reconfigure(changed(settings, budget=budgets[rng.integers(len(budgets))]))
        assert_within_bounds(learner.report(fields=False))


@pytest.mark.parametrize("budget", [2, 12, 64])
def test_the_books_of_many_classes_agree_with_f(budget):
    pipeline = pipeline_for(budget=budget, multiclass=True)
    pipeline.process(
        [each | {"label": 2 * each["label"] + (each["c"] > 0)} for each in halfspace(2000, noise=0.1)]
    )
    model = pipeline.model.learner.model
    memory, u = model.memory, model.memory.support.u.copy()
    evictions = memory.tally.evictions - memory.marks[1].evictions
    booked = memory.epoch.N + memory.epoch.growth - 0.01 * evictions
    epochs.take_stock(model)
    assert evictions > 100 and booked == pytest.approx(memory.epoch.N, abs=0.01)
    np.testing.assert_allclose(u, memory.support.u, atol=1e-9)


@pytest.mark.parametrize("multiclass", [False, True])
def test_a_correction_is_one_more_round_and_breaches_nothing(multiclass):
    pipeline, rng = (
        pipeline_for(id="id", label_wait=50, budget=3, window=16, multiclass=multiclass),
        np.random.default_rng(0),
    )
    for number, record in enumerate(records := halfspace(400)):
        pipeline.process([record | {"id": number}])
        if rng.random() < 0.03:
            earlier = max(number - 20, 0)
            pipeline.process([{"id": earlier, "label": not records[earlier]["label"]}])
            pipeline = reopened(pipeline)
        assert_within_bounds(report := pipeline.report())
    assert report["rounds"] > report["examples"] and "moment of learning" in scope(report)


def test_recycled_names_breach_nothing():
    rng, learner = np.random.default_rng(0), Learner(Settings(budget=4, window=16))
    for t in range(130):
        label = int(rng.choice([-1, 1]))
        record = {"sign": label} | {f"n{t}_{k}": 1.0 for k in range(2000)}
        learner.run(encode([record], [label if t < 100 else -label]))
        assert_within_bounds(learner.report(fields=False))
    assert learner.counts().names_recycled > 100_000


@pytest.mark.parametrize("name", recorded.names_in("snapshots"))
def test_a_migrated_model_breaches_nothing_as_its_labels_turn_against_it(name):
    then, model = recorded.load(name), snapshots.load(snapshots.read(recorded.FIXTURES / f"{name}.snapshot"))
    further, pipeline = (
        recorded.load(f"{name.split('/')[0]}/streams/{then['stream']}")["further"],
        Pipeline(model),
    )
    labels = [each["label"] for each in further if isinstance(each, dict) and "label" in each]
    for message in further[:150]:
        if isinstance(message, dict) and "label" in message:
            message = message | {"label": labels.pop()}
        pipeline.process(messages([message]))
        assert_within_bounds(pipeline.report())


def test_beside_a_model_that_serves_badly_a_bound_does_not_reassure():
    for noise, warns in ((0.02, False), (0.5, True)):
        pipeline = pipeline_for()
        pipeline.process(halfspace(3000, noise=noise))
        assert scope(pipeline.report()).startswith("The served predictions are doing badly") == warns
