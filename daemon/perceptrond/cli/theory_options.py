"""The settings that `plan` and `fit` share."""

from typing import Any

from perceptrond.cli.options import Decorator, option
from perceptrond.cli.types import number

_TINY = 1e-12
_LEAST_GAMMA = 1e-6  # Under it, the linear programme is too ill-conditioned to rely on.

SHARE = number(f"a number above 0 (from {_TINY:g}) and below 1", lambda x: _TINY <= x < 1)


def gamma_option(**attributes: Any) -> Decorator:
    margin = number(
        f"a margin in the range {_LEAST_GAMMA:g} ≤ gamma < 1 (Theorems 1 and 10 need 0 < gamma < 0.5)",
        lambda x: _LEAST_GAMMA <= x < 1,
    )
    return option("--gamma", type=margin, help="The margin of the halfspace to compete with.", **attributes)


def alpha_option(**attributes: Any) -> Decorator:
    factor = number(
        "in the range 1 < alpha ≤ 1e9 (Theorems 1 and 10 need alpha ≥ 5)",
        lambda x: 1 < x <= 1e9,
    )
    purpose = "Allow 1 + alpha times that halfspace's margin errors. Lower costs more."
    return option("--alpha", type=factor, help=purpose, **attributes)


delta_option = option("--delta", type=SHARE, default=0.05, help="The chance that a guarantee fails.")
