"""A kernel by its name."""

import numpy as np

from mistakebound.kernels import Kernel, polynomial_kernel
from mistakebound.settings import KERNELS


def new_kernel(name: str, gamma: float | None = None, alpha: float | None = None) -> Kernel:
    if name not in KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}")
    if name != "designed":
        return Kernel(KERNELS.index(name), np.zeros(0), 0.0)
    if gamma is None or alpha is None:
        raise ValueError("the designed kernel needs gamma and alpha")
    from mistakebound.theory.design import design_kernel

    return polynomial_kernel(np.array(design_kernel(gamma, alpha).coefficients))
