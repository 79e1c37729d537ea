"""Theorem 11: an adversary replaces a share η of the sample, and the error on clean data is measured."""

import numpy as np
from matplotlib.axes import Axes

from benchmarks.paper.experiment import Columns, command, separable
from mistakebound.numerics.arrays import Floats
from mistakebound.theory.svm import KernelSVM

GAMMA, ALPHA, DIMENSIONS = 0.1, 7.0, 5
SHARES = (0.0, 0.01, 0.02, 0.04, 0.06, 0.08)
TRAIN, TEST, SEEDS = 2_000, 20_000, 3


def flip_at_random(X: Floats, y: Floats, count: int) -> None:
    y[:count] *= -1


def flip_by_the_margin(X: Floats, y: Floats, count: int) -> None:
    """All on one side, to push the boundary across."""
    y[np.argsort(np.where(y > 0, X[:, 0], np.inf))[:count]] = -1


def flip_one_region(X: Floats, y: Floats, count: int) -> None:
    """No learner can tell this from a target that differs there, so it costs about η."""
    y[np.argsort(-X[:, 0])[:count]] = -1


def plant_a_lever(X: Floats, y: Floats, count: int) -> None:
    """Copies of one wrong example, placed to tilt a halfspace."""
    X[:count], y[:count] = 0, 1
    X[:count, :2] = -0.6, 0.8


ATTACKS = {
    attack.__name__.replace("_", " "): attack
    for attack in (flip_at_random, flip_by_the_margin, flip_one_region, plant_a_lever)
}


def clean_error(attack: str, share: float, seed: int) -> float:
    rng = np.random.default_rng(seed)
    X, y = separable(rng, TRAIN, DIMENSIONS, GAMMA)
    ATTACKS[attack](X, y, round(share * TRAIN))
    svm = KernelSVM(GAMMA, ALPHA, scale="none").fit(X, y)
    return 1 - svm.score(*separable(rng, TEST, DIMENSIONS, GAMMA))


def measure() -> Columns:
    worst = {
        attack: [max(clean_error(attack, share, seed) for seed in range(SEEDS)) for share in SHARES]
        for attack in ATTACKS
    }
    return {"η": list(SHARES), **worst, "(2 + α) η": [(2 + ALPHA) * share for share in SHARES]}


def draw(axes: Axes, columns: Columns) -> None:
    for attack in ATTACKS:
        axes.plot(columns["η"], columns[attack], "o-", label=attack)
    axes.plot(columns["η"], columns["(2 + α) η"], "--", color="black", label="Theorem 11's (2 + α) η")
    axes.set(
        xlabel="η, the share of the sample that is replaced",
        ylabel="Error on clean examples",
        ylim=(-0.005, 0.2),
        title=f"Malicious noise, at γ = {GAMMA:g} and α = {ALPHA:g}",
    )


main = command("malicious-noise.png", measure, draw)

if __name__ == "__main__":
    main()
