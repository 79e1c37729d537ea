import math
import random

import numpy as np
import pytest

from mistakebound import KernelPerceptron
from mistakebound.classifier.pending import Pending
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Builder
from mistakebound.learner.learner import Learner
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings


def new_encoder():
    return Encoder(Settings(label="", categorical=("code",)))


def test_examples_that_are_written_over_equal_new_ones_to_the_bit():
    rng, encoder = random.Random(0), new_encoder()
    pending, x, rewritten, last = Pending(encoder, set()), {"a": 0.0, "code": 1}, 0, None
    for _ in range(2000):
        builder = Builder()
        for _ in range(rng.choice([0, 1, 1, 1, 3])):
            row = rng.choice([1, -1]), rng.choice([1.0, 2.5])
            pending.rows.append((pending.features(x), *row))
            builder.add(encoder.features(x), *row)
        x["a"] = rng.choice([-0.0, 0.0, 3, rng.random(), rng.random(), None])  # The same dict, changed.
        if rng.random() < 0.1:
            x["code"] = rng.choice([1, True, "1"])
        builder.add(encoder.features(x), UNLABELLED)
        taken, expected = pending.take(x), builder.examples()
        assert [part.tobytes() for part in taken.rows] == [part.tobytes() for part in expected.rows]
        rewritten, last = rewritten + (taken is last), taken
    assert rewritten > 200


@pytest.mark.parametrize("settings", [{}, {"scale": "none"}, {"ignore": ("b",)}, {"time": ("b",)}])
def test_records_of_numbers_are_read_as_the_encoder_reads_them(settings):
    rng, encoder = random.Random(0), Encoder(Settings(label="", **settings))
    pending = Pending(encoder, set())
    odd = [None, True, "a", math.nan, math.inf, -math.inf, 1.7e9, 1_700_000_000, -(10**400), 2, -0.0]

    def outcome(read, x):
        try:
            return [(name, repr(float(value))) for name, value in read(x).items()]
        except Rejection as rejection:
            return rejection.reason

    for _ in range(2000):
        names = "cab" if rng.random() < 0.9 else rng.choice(["bca", "ca", "cad"])
        x = {name: rng.choice(odd) if rng.random() < 0.1 else rng.random() / 2 for name in names}
        assert outcome(pending.features, x) == outcome(pending.features, x) == outcome(encoder.features, x)


@pytest.mark.parametrize("settings", [{}, {"promise": "error=0.1"}, {"multiclass": True}])
def test_a_batch_that_is_used_again_learns_and_predicts_as_new_ones_do(settings, monkeypatch):
    def served():
        rng, model, answers = random.Random(0), KernelPerceptron(8, **settings), []
        for i in range(600):
            x = {"a": rng.random(), "b": rng.random()}
            answers.append(model.predict_proba_one(x))
            label = int(x["a"] * (2 + i // 100)) if model.multiclass else x["a"] > x["b"]
            model.learn_one(x, label, rng.choice([1.0, 1.0, 3.0, 1e6]))
        return answers, model._learner._again is not None, model._snapshot()

    answers, was_used, snapshot = served()
    monkeypatch.setattr(Learner, "run_again", Learner.run)
    assert was_used and served() == (answers, False, snapshot)


def test_a_list_that_changes_between_two_calls_is_read_again():
    pending, x = Pending(new_encoder(), set()), {"tags": ["a"], "point": np.zeros(1)}
    assert list(pending.features(x)) == ["point.0", "tags=a"]
    x["tags"].append("b")
    x["point"][0] = 2
    assert list(found := pending.features(x)) == ["point.0", "tags=a", "tags=b"]
    assert found["point.0"] == 2
