"""The Perceptron's mistakes against Theorem 10's bound, as a stream with a known halfspace grows."""

import math

import click
import numpy as np
from matplotlib.axes import Axes

from benchmarks.paper.experiment import Columns, command, separable
from mistakebound.bounds import theorem10
from mistakebound.encoding.encoder import Encoder
from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from mistakebound.theory.design import least_B_polynomial
from mistakebound.theory.guarantees import LOG_BX, log_paper_B

GAMMA, ALPHA, DIMENSIONS, FLIPPED = 0.2, 5.0, 5, 0.01
ROUNDS = (100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000)


def measure() -> Columns:
    rng = np.random.default_rng(0)
    X, y = separable(rng, ROUNDS[-1], DIMENSIONS, GAMMA)
    y[rng.random(len(y)) < FLIPPED] *= -1
    log_Bs = {
        "Theorem 10": log_paper_B(GAMMA, ALPHA),
        "with the least B": math.log(least_B_polynomial(GAMMA, ALPHA).B),
    }
    learner = Learner(Settings(budget=None, scale="none"))
    encoder = Encoder(learner.settings)
    names, rows = [f"x{i}" for i in range(DIMENSIONS)], []
    for start, end in zip((0, *ROUNDS), ROUNDS, strict=False):
        span = zip(X[start:end].tolist(), y[start:end].tolist(), strict=True)
        for encoded in encoder.encode([[dict(zip(names, x, strict=True), label=label) for x, label in span]]):
            learner.run(encoded.examples)
        report, margin_error_ratio = learner.report(), np.mean(y[:end] * X[:end, 0] <= GAMMA)
        bounds = {
            name: sum(theorem10.terms(ALPHA, LOG_BX + log_B, margin_error_ratio, end))
            for name, log_B in log_Bs.items()
        }
        bounds |= {
            "with a learned witness": report["theorem10"]["closed_form"]["ratio"],
            "sharp bound": report["sharp"]["ratio"],
        }
        if report["mistake_ratio"] > min(bounds.values()):
            raise click.ClickException(
                f"A mistake ratio of {report['mistake_ratio']} breaches one of {bounds}."
            )
        rows.append({"examples": end, "mistakes": report["mistake_ratio"], **bounds})
    return {name: [row[name] for row in rows] for name in rows[0]}


def draw(axes: Axes, columns: Columns) -> None:
    for name in list(columns)[1:]:
        label = f"Theorem 10, {name}" if name.startswith("with") else name
        axes.loglog(columns["examples"], columns[name], "o-" if name == "mistakes" else "--", label=label)
    axes.axhspan(1, axes.get_ylim()[1], color="grey", alpha=0.12, label="vacuous")
    axes.axhline((1 + ALPHA) * FLIPPED, color="black", linestyle=":", label="(1 + α) L")
    axes.set(
        xlabel="Examples",
        ylabel="Mistakes per example",
        title=f"A stream with {FLIPPED:.0%} of its labels flipped, at γ = {GAMMA:g} and α = {ALPHA:g}",
    )


main = command("online-bound.png", measure, draw)

if __name__ == "__main__":
    main()
