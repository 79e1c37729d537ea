"""The trade-off as a picture. This needs matplotlib, which is optional."""

import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

_CURVES = {
    "theorem1": "The paper's B (Theorem 1)",
    "corollary6": "The least B (Corollary 6)",
    "theorem3": "The designed kernel (Theorem 3)",
}


def draw(trade_off: dict[str, Any], chosen_alpha: float | None, path: Path) -> None:
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    plans = trade_off["trade_off"]
    alphas = [plan["alpha"] for plan in plans]
    for name, label in _CURVES.items():
        logs = [plan["samples"][f"log_{name}"] for plan in plans]
        # The counts overflow a float, so it is their exponents that are drawn.
        axes.plot(
            alphas, [math.nan if log is None else log / math.log(10) for log in logs], "o-", label=label
        )
    if (floor := trade_off["least_linear_alpha"]) > 1:
        axes.axvline(floor, color="grey", linestyle="--", label="The least α without a kernel")
    if chosen_alpha:
        axes.axvline(chosen_alpha, color="black", linestyle=":", label=f"α = {chosen_alpha:g}")
    axes.set(
        xscale="log",
        yscale="log",
        xlabel="α",
        ylabel="Examples that suffice",
        title=f"An error of at most (1 + α) L + {trade_off['epsilon']:g}, "
        f"at γ = {trade_off['gamma']:g} and δ = {trade_off['delta']:g}",
    )
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda exponent, _: f"$10^{{{exponent:g}}}$"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
