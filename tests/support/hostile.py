"""Streams that try to break a bound, played one round at a time."""

import numpy as np

from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from tests.support.streams import examples_of, on_sphere

KERNELS = [{}, {"kernel": "rbf"}, {"kernel": "designed", "gamma": 0.2, "alpha": 3.0}]
LABELLERS = ["adversary", "calm, then adversary", "random", "flipping", "separable", "one class"]


def play(seed, labeller, rounds, **config):
    """Yields the learner after each round. Points repeat, often with both labels."""
    rng = np.random.default_rng(seed)
    width = int(rng.integers(1, 5))
    pool = on_sphere(rng, int(rng.choice([1, 2, 3, 5, 30, 300])), width)
    pool *= rng.choice([1.0, 1.0, 0.5, 0.0], (len(pool), 1), p=[0.45, 0.4, 0.1, 0.05])
    w, period = on_sphere(rng, 1, width)[0], int(rng.integers(5, 80))
    learner = Learner(Settings(**{"scale": "none", **config}))
    for t in range(rounds):
        x = pool[[rng.integers(len(pool))]]
        truth = 1 if x[0] @ w > 0 else -1
        if labeller == "adversary" or (labeller == "calm, then adversary" and t >= period):
            label = -1 if learner.run(examples_of(x, [0])).score[0] > 0 else 1
        else:
            labels = {
                "random": rng.choice([-1, 1]),
                "flipping": truth * (-1) ** (t // period),
                "one class": 1,
            }
            label = labels.get(labeller, truth)
        learner.run(examples_of(x, [label]))
        yield learner
