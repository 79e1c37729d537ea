import random

import numpy as np

from mistakebound.classifier.pending import Pending
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Builder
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


def test_a_list_that_changes_between_two_calls_is_read_again():
    pending, x = Pending(new_encoder(), set()), {"tags": ["a"], "point": np.zeros(1)}
    assert list(pending.features(x)) == ["point.0", "tags=a"]
    x["tags"].append("b")
    x["point"][0] = 2
    assert list(found := pending.features(x)) == ["point.0", "tags=a", "tags=b"]
    assert found["point.0"] == 2
