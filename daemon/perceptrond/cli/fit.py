"""`perceptrond fit`: Theorem 1's batch SVM on a file."""

import math
from pathlib import Path
from typing import Any

import click

from mistakebound.settings import KERNELS, Settings
from perceptrond.cli import options
from perceptrond.cli.theory_options import SHARE, alpha_option, delta_option, gamma_option
from perceptrond.cli.types import INPUT_FILE, Parsed, choice
from perceptrond.errors import UsageError
from perceptrond.settings import FileFormat


def _norm_bound(text: str) -> str | float:
    if text.lower() in ("paper", "least"):
        return text.lower()
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


@click.command()
@click.argument("file", type=INPUT_FILE)
@gamma_option(required=True)
@alpha_option(required=True)
@options.option("--test", type=INPUT_FILE, help="A file to measure the error on. It changes nothing.")
@options.option("--kernel", type=choice(*KERNELS), default=Settings.kernel, help="As for replay.")
@options.option(
    "--norm-bound",
    type=Parsed("paper|least|x", _norm_bound, "paper, least or a number above 0"),
    default="paper",
    help="B: the theorem's, the least with the same guarantee, or a number.",
)
@options.option("--tolerance", type=SHARE, default=1e-4, help="The relative duality gap at which to stop.")
@delta_option
@options.feature_options
@options.file_options
@options.json_option
def command(
    file: Path,
    gamma: float,
    alpha: float,
    test: Path | None,
    kernel: str,
    norm_bound: str | float,
    tolerance: float,
    delta: float,
    settings: Settings,
    format: FileFormat,
    as_json: bool,
) -> None:
    """Fit Theorem 1's batch SVM to a file.

    It minimises the hinge loss within a norm of B, with no intercept. FILE is read as replay reads it, and
    may have up to 10,000 usable rows.
    """
    if str(file) == str(test) == "-":
        raise UsageError("FILE and --test cannot both be standard input. Give one of them a file.")
    from mistakebound.theory.batch import choose_B
    from mistakebound.theory.guarantees import OutOfRange
    from mistakebound.theory.kernel import new_kernel
    from perceptrond.cli.fitting import fit

    try:
        chosen = new_kernel(kernel, gamma, alpha)
        B = choose_B(norm_bound, chosen, gamma, alpha)
    except OutOfRange as error:
        other_way = "" if kernel == "designed" else " Or set B another way, with --norm-bound."
        raise UsageError(f"{error}.{other_way}") from None
    report = {
        "gamma": gamma,
        "alpha": alpha,
        **fit(file, test, format, settings, chosen, B, tolerance, delta),
    }
    if as_json:
        options.print_json(report)
    else:
        click.echo(_in_words(report))


def _in_words(report: dict[str, Any]) -> str:
    def examples(prefix: str) -> str:
        rejected = report[f"{prefix}rejected"]
        return f"on {report[f'{prefix}examples']:,} examples" + (
            f" ({rejected:,} rejected)" if rejected else ""
        )

    bound = report["equation7_bound"]
    lines = {
        "Kernel": f"{report['kernel']}, with B = {report['B']:.6g}",
        "Objective": f"{report['objective']:.6g}, the hinge losses' sum, "
        f"at most {report['duality_gap']:.3g} above the optimum",
        "Training error": f"{report['train_error']:.2%} {examples('')}",
        "Test error": report["test_examples"] and f"{report['test_error']:.2%} {examples('test_')}",
        "Equation 7": f"an error of at most {bound:.4g} on new examples, "
        f"with probability {1 - report['delta'] / 2:.9g}" + (" (vacuous)" if bound >= 1 else ""),
        "Rademacher complexity": f"about {report['rademacher_complexity']:.4g} by sampling, "
        f"and at most {report['rademacher_bound']:.4g}",
    }
    return "\n".join(f"{name:<23}{text}" for name, text in lines.items() if text)
