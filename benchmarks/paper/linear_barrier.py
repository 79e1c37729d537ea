"""Noise that costs the linear hinge loss L*/(2γ), while a kernel stays within (1 + α) L*.

Along the second axis lie a share L*/(2γ) of examples just past the margin, and a share L* far out with the
wrong label. The hinge loss weighs by distance, so the few outweigh the many and turn a linear rule around.
The other examples are easy, and lie along the first axis.
"""

import numpy as np
from matplotlib.axes import Axes

from benchmarks.paper.experiment import Columns, command
from mistakebound.numerics.arrays import Floats
from mistakebound.theory.svm import KernelSVM

GAMMA, ALPHA = 0.02, 10.0
BEST_HALFSPACE = np.array([0.1, np.sqrt(0.99)])
NOISE_SHARES = (0.0, 0.002, 0.004, 0.008, 0.012, 0.016, 0.02)
TRAIN, TEST, SEEDS = 3_000, 20_000, 3

LEARNERS = {
    # At α = 1/γ the designed kernel is the linear one, and Equation 3 is the hinge loss over ‖w‖ ≤ 1/γ.
    "linear hinge": KernelSVM(GAMMA, 1 / GAMMA, kernel="designed", scale="none"),
    "Equation 5, least B": KernelSVM(GAMMA, ALPHA, B="least", scale="none"),
    "designed kernel": KernelSVM(GAMMA, ALPHA, kernel="designed", scale="none"),
}


def sample(rng: np.random.Generator, count: int, noise: float) -> tuple[Floats, Floats]:
    near = noise / (2 * GAMMA)
    group = rng.choice(3, count, p=[1 - near - noise, near, noise])
    low, high = np.array([(0.5, 1), (1.01 * GAMMA, 1.1 * GAMMA), (-1, -0.9)])[group].T
    y = rng.choice([-1.0, 1.0], count)
    X = np.zeros((count, 2))
    X[np.arange(count), np.minimum(group, 1)] = y * rng.uniform(low, high)
    return X, y


def errors(noise: float, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    training, (X, y) = sample(rng, TRAIN, noise), sample(rng, TEST, noise)
    measured = {name: 1 - svm.fit(*training).score(X, y) for name, svm in LEARNERS.items()}
    return {"L*": float(np.mean(y * (X @ BEST_HALFSPACE) <= GAMMA)), **measured}


def measure() -> Columns:
    runs = [[errors(noise, seed) for seed in range(SEEDS)] for noise in NOISE_SHARES]
    return {name: [np.mean([run[name] for run in seeds]) for seeds in runs] for name in ("L*", *LEARNERS)}


def draw(axes: Axes, columns: Columns) -> None:
    best = np.array(columns["L*"])
    for name, style in zip(LEARNERS, ("o-", "s-", "x-"), strict=True):
        axes.plot(best, columns[name], style, label=name)
    axes.plot(best, best / (2 * GAMMA), ":", color="black", label="L*/(2γ)")
    axes.plot(best, (1 + ALPHA) * best, "--", color="black", label="(1 + α) L*")
    axes.set(
        xlabel="L*, the best halfspace's share of margin errors",
        ylabel="Test error",
        title=f"Noise against the hinge loss, at γ = {GAMMA:g} and α = {ALPHA:g}",
    )


main = command("linear-barrier.png", measure, draw)

if __name__ == "__main__":
    main()
