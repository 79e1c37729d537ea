"""What the experiments share: separable data, and a command that prints a table and draws it."""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mistakebound.numerics.arrays import Floats

Columns = dict[str, list[float]]

IMAGES = Path(__file__).parents[2] / "docs" / "internals" / "images"


def separable(rng: np.random.Generator, count: int, dimensions: int, gamma: float) -> tuple[Floats, Floats]:
    """Uniform on the unit sphere, outside a margin of γ. The label is the sign of the first coordinate."""
    X = np.empty((0, dimensions))
    while len(X) < count:
        drawn = rng.normal(size=(count, dimensions))
        drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
        X = np.vstack([X, drawn[abs(drawn[:, 0]) > gamma]])
    return X[:count], np.sign(X[:count, 0])


def command(
    image: str, measure: Callable[[], Columns], draw: Callable[[Axes, Columns], None]
) -> click.Command:
    @click.command()
    @click.option("--plot", type=click.Path(dir_okay=False), default=IMAGES / image, help="Where to draw.")
    def run(plot: str) -> None:
        columns = measure()
        click.echo("   ".join(name.rjust(8) for name in columns))
        for row in zip(*columns.values(), strict=True):
            cells = (f"{value:,}" if isinstance(value, int) else f"{value:.4f}" for value in row)
            click.echo(
                "   ".join(cell.rjust(max(len(name), 8)) for name, cell in zip(columns, cells, strict=True))
            )
        figure = Figure(figsize=(7.5, 4.8), layout="constrained")
        axes = figure.subplots()
        draw(axes, columns)
        axes.grid(alpha=0.3)
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
        figure.savefig(plot, dpi=110)
        click.echo(f"Drew {plot}", err=True)

    return run
