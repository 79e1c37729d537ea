"""`perceptrond plan`: what the paper's theorems promise, and what they cost."""

import importlib.util
from pathlib import Path

import click

from perceptrond.cli import plan_text
from perceptrond.cli.options import json_option, option, print_json
from perceptrond.cli.theory_options import SHARE, alpha_option, delta_option, gamma_option
from perceptrond.cli.types import OUTPUT_FILE, number
from perceptrond.errors import UsageError

_PICTURES = (".png", ".svg", ".pdf")


@click.command()
@gamma_option(required=True)
@alpha_option()
@option("--epsilon", type=SHARE, default=0.05, help="The error allowed on top of that.")
@delta_option
@option(
    "--margin-error-ratio",
    type=number("a share from 0 to 1", lambda x: 0 <= x <= 1),
    help="A halfspace's share of margin errors. Adds when the online bound reaches --target.",
)
@option("--target", type=SHARE, help="The mistake ratio to reach. By default, epsilon above the noise term.")
@option("--plot", type=OUTPUT_FILE, help="Draw the trade-off over alpha in this PNG, SVG or PDF file.")
@json_option
def command(
    gamma: float,
    alpha: float | None,
    epsilon: float,
    delta: float,
    margin_error_ratio: float | None,
    target: float | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Show what the theorems promise and cost.

    Without --alpha, it shows the trade-off between accuracy and examples as a table.
    """
    if target is not None and margin_error_ratio is None:
        raise UsageError("--target needs --margin-error-ratio: the online bound depends on it.")
    if plot:
        _check_plot(plot)
    from mistakebound.theory import planning

    goal = planning.Goal(epsilon, delta, margin_error_ratio, target)
    result = planning.trade_off(gamma, goal) if alpha is None else planning.plan(gamma, alpha, goal)
    if plot:
        from perceptrond.cli.plan_plot import draw

        draw(result if alpha is None else planning.trade_off(gamma, goal), alpha, plot)
    if as_json:
        print_json(result)
    else:
        click.echo(plan_text.trade_off(result) if alpha is None else plan_text.plan(result))


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in _PICTURES:
        raise UsageError(f"--plot needs a name that ends in {', '.join(_PICTURES)}, not {path.name!r}.")
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError("--plot needs matplotlib. Install it, or perceptrond with its plot extra.")
