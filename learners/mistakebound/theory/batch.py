"""Theorem 1's learner on encoded examples: what the estimator and the command line share."""

import math
import sys
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mistakebound import kernels
from mistakebound.encoding.examples import Rows
from mistakebound.numerics.arrays import Floats
from mistakebound.settings import KERNELS
from mistakebound.theory import guarantees, hinge
from mistakebound.theory.design import least_B_polynomial
from mistakebound.theory.gram import KernelColumns
from mistakebound.theory.unit_ball import UnitBall

# G takes 8m² bytes, and the solver may factorise a copy of it: 1.6 GB at this size.
MAX_EXAMPLES = 10_000
MAX_VALUES = 10_000_000
_RADEMACHER_DRAWS = 64


class TooLarge(ValueError):
    """More than the batch learner holds in memory."""


def check_size(examples: int, values: int) -> None:
    if examples > MAX_EXAMPLES:
        raise TooLarge(f"The batch SVM takes at most {MAX_EXAMPLES:,} examples")
    if values > MAX_VALUES:
        raise TooLarge(f"The batch SVM takes at most {MAX_VALUES:,} feature values in all")


def choose_B(choice: str | float, kernel: kernels.Kernel, gamma: float, alpha: float) -> float:
    """The bound on aᵀGa: the theorem's ("paper"), the least by Corollary 6 ("least"), or a number."""
    if choice not in ("paper", "least"):
        if isinstance(choice, str) or not 0 < choice < math.inf:
            raise ValueError(f"B must be 'paper', 'least' or a number above 0, not {choice!r}")
        return float(choice)
    if kernel.kind == kernels.DESIGNED:
        return kernel.norm1  # Lemma 9.
    if choice == "least":
        return least_B_polynomial(gamma, alpha).B
    log_B = guarantees.log_paper_B(gamma, alpha)
    if log_B >= math.log(sys.float_info.max):
        raise guarantees.OutOfRange(
            f"The paper's B is about 1e{log_B / math.log(10):.0f} here, which no float holds. "
            f"It needs gamma × alpha of about 0.08 or more"
        )
    return math.exp(log_B)


class BatchModel:
    """The solution of Equation 3 for some labelled rows, and the figures that judge it."""

    def __init__(
        self,
        training: Rows,
        kernel: kernels.Kernel,
        B: float,
        *,
        standard: bool,
        tolerance: float,
        progress: Callable[[hinge.Solution], None] | None = None,
    ) -> None:
        check_size(len(training.labels), len(training.keys))
        self._kernel, self._B, self._tolerance = kernel, B, tolerance
        self._Bx = kernel.norm1 if kernel.kind == kernels.DESIGNED else kernels.Bx
        self._ball = UnitBall(training, standard)
        vectors, y = self._ball.vectors(training), training.labels.astype(float)
        self._points = KernelColumns(kernel, vectors)
        gram = self._points.matrix(vectors)
        gram *= self._Bx / kernels.Bx  # Compiled kernels all share one Bx, and B is for the paper's.
        self.solution = hinge.solve(gram, y, B, tolerance, _loss_of_contradictions(vectors, y), progress)
        self._margins = y * (gram @ self.solution.a)
        self._trace = float(gram.trace())
        signs = np.random.default_rng(0).choice([-1.0, 1.0], size=(_RADEMACHER_DRAWS, len(y)))
        # For each draw σ, the supremum of Σ σᵢ v(xᵢ) over ‖v‖² ≤ B is √(B σᵀGσ).
        self._mean_supremum = float(np.sqrt(np.maximum((signs @ gram * signs).sum(axis=1), 0)).mean())
        self._squared_norm = float((self.solution.a * y) @ self._margins)

    def scores(self, rows: Rows) -> Floats:
        return self._points.scores(self._ball.vectors(rows), self.solution.a * (self._Bx / kernels.Bx))

    def errors(self, rows: Rows) -> int:
        """As for the Perceptron, a score of 0 is an error whatever the label."""
        return int((rows.labels * self.scores(rows) <= 0).sum())

    def report(self, delta: float) -> dict[str, Any]:
        examples, solution = len(self._margins), self.solution
        ramp_loss = float(np.clip(1 - self._margins, 0, 1).mean())
        per_example = math.sqrt(self._B) / examples
        return {
            "examples": examples,
            "kernel": KERNELS[self._kernel.kind],
            "B": self._B,
            "Bx": self._Bx,
            "squared_norm": self._squared_norm,
            "objective": solution.objective,
            "duality_gap": solution.gap,
            "relative_gap": solution.relative_gap,
            "converged": solution.relative_gap <= self._tolerance,
            "train_error": float((self._margins <= 0).mean()),
            "hinge_loss": solution.objective / examples,
            "ramp_loss": ramp_loss,
            "delta": delta,
            "equation7_bound": guarantees.equation7(ramp_loss, self._Bx, self._B, examples, delta),
            "rademacher_complexity": per_example * self._mean_supremum,
            "rademacher_bound": per_example * math.sqrt(self._trace),
        }


def _loss_of_contradictions(vectors: csr_array, y: Floats) -> float:
    """A point with both labels costs 2, whatever B is. The dual alone cannot show that for a huge B."""
    points = [
        vectors.indices[start:end].tobytes() + vectors.data[start:end].tobytes()
        for start, end in pairwise(vectors.indptr)
    ]
    positive, negative = (Counter(points[i] for i in np.flatnonzero(y == label)) for label in (1, -1))
    return 2.0 * (positive & negative).total()
