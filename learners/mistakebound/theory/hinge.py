"""Equation 3: minimise Σ max(0, 1 − yᵢ (Ga)ᵢ) subject to aᵀGa ≤ B.

Its dual is to maximise Σθᵢ − √(B (yθ)ᵀG(yθ)) over θ in [0, 1]ᵐ. Any feasible a and θ bracket the optimum,
so the gap that is reported does not depend on how they were found.

They are found by the method of multipliers: θ for the hinges and λ for the norm. Each stage rounds off the
hinges' corners and minimises that smooth loss by Newton's method, which factorises only the block of G whose
points are on a corner. Unlike coordinate descent, this still converges when B is in the millions.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq
from scipy.sparse import csr_array

Array = NDArray[np.float64]

_MOST_STAGES = 80
_MOST_NEWTON_STEPS = 25
_MOST_STAGES_AT_LEAST_RIDGE = 4
_NORM_GROWTH = 16.0
_LEAST_RIDGE = 1e-12  # Times Bx. Under it, rounding can make a block of G indefinite.
_EPSILON = float(np.finfo(float).eps)


class Solution(NamedTuple):
    a: Array
    objective: float
    lower_bound: float

    @property
    def gap(self) -> float:
        return max(self.objective - self.lower_bound, 0.0)

    @property
    def relative_gap(self) -> float:
        """The gap as a share of the objective, or of one example's loss where the objective is less."""
        return self.gap / max(self.objective, 1.0)


class _Problem(NamedTuple):
    gram: Array
    y: Array
    B: float
    Bx: float

    def scores(self, coefficients: Array) -> Array:
        """Ga, for one a or a stack. It reads only the rows of G that it needs: memory is the bottleneck."""
        return csr_array(coefficients) @ self.gram


class _Stage(NamedTuple):
    """A smooth stand-in for the problem. Its slopes at its minimum are the next stage's θ and λ."""

    theta: Array
    sharpness: float  # A hinge's corner is rounded over a width of 1/sharpness.
    multiplier: float
    stiffness: float  # The power by which the multiplier grows with aᵀGa / B.
    B: float
    least_ridge: float

    @property
    def least_multiplier(self) -> float:
        """Where the norm's constraint is slack, λ tends to 0. It must get there by degrees."""
        return max(self.multiplier / 4, self.least_ridge * self.sharpness)

    def hinge_slopes(self, margins: Array) -> Array:
        return np.clip(self.theta + self.sharpness * (1 - margins), 0, 1)

    def norm_slope(self, norm2: float) -> float:
        fullness = min(max(norm2, 0) / self.B, 1e6)
        return max(self.multiplier * fullness**self.stiffness, self.least_multiplier)


def solve(
    gram: Array,
    y: Array,
    B: float,
    tolerance: float,
    known_lower_bound: float = 0.0,
    progress: Callable[[Solution], None] | None = None,
) -> Solution:
    """The best feasible a found. Its relative gap is over the tolerance only if the solver stalled."""
    problem = _Problem(gram, y, B, float(gram.diagonal().max()))
    best = Solution(np.zeros(len(y)), float(len(y)), known_lower_bound)
    scores = gram @ y
    best = _improved(best, problem, y, scores, np.ones(len(y)))
    if best.relative_gap <= tolerance or y @ scores <= 0:
        return best

    small_B = min(B, _NORM_GROWTH / problem.Bx)
    multiplier = math.sqrt(y @ scores / small_B)
    stage = _Stage(np.full(len(y), 0.5), 4.0, multiplier, 1.0, small_B, _LEAST_RIDGE * problem.Bx)
    a = y / multiplier
    stages_at_least_ridge = 0
    for _ in range(_MOST_STAGES):
        a, steps = _minimise(problem, stage, a)
        scores = gram @ a
        theta, multiplier = stage.hinge_slopes(y * scores), stage.norm_slope(float(a @ scores))
        best = _improved(best, problem, a, scores, theta)
        if progress:
            progress(best)
        stages_at_least_ridge += multiplier <= stage.least_ridge * stage.sharpness
        if best.relative_gap <= tolerance or stages_at_least_ridge == _MOST_STAGES_AT_LEAST_RIDGE:
            break
        stage = _harder(stage._replace(theta=theta, multiplier=multiplier), B, steps)
    return best


def _harder(stage: _Stage, B: float, newton_steps: int) -> _Stage:
    """Newton's method needs a near start: grow B by degrees, then sharpen the corners at its pace."""
    if stage.B < B:
        growth = min(B / stage.B, _NORM_GROWTH)
        return stage._replace(
            B=min(B, stage.B * _NORM_GROWTH),
            multiplier=stage.multiplier / growth,
            sharpness=max(stage.sharpness / 3, 0.1) if newton_steps > 3 and growth > 4 else stage.sharpness,
        )
    sharper = 3 if newton_steps <= 5 else 2 if newton_steps <= 10 else 1
    return stage._replace(sharpness=stage.sharpness * sharper, stiffness=min(stage.stiffness * 2, 16))


def _improved(best: Solution, problem: _Problem, a: Array, scores: Array, theta: Array) -> Solution:
    """Both quadratic forms get an allowance for rounding, which a huge B would otherwise magnify."""
    _, y, B, Bx = problem
    norm2 = float(a @ scores + _EPSILON * Bx * (a @ a))
    if norm2 > 0:
        scale = _best_scale(y * scores, most=math.sqrt(B) / math.sqrt(norm2))
        objective = float(np.maximum(0, 1 - scale * y * scores).sum())
        if objective < best.objective:
            best = best._replace(a=scale * a, objective=objective)
    pull = (y * theta) @ problem.scores(y * theta) + _EPSILON * Bx * theta.sum() ** 2
    dual = float(theta.sum() - math.sqrt(B) * math.sqrt(max(pull, 0)))
    return best._replace(lower_bound=max(best.lower_bound, dual))


def _best_scale(margins: Array, most: float) -> float:
    """The c ≤ most with the least Σ max(0, 1 − c·margin). It is at a corner, where some c·margin is 1."""
    right = np.sort(margins[margins > 0])
    falling = np.cumsum(right) + margins[margins <= 0].sum() > 0
    return min(most, 1 / right[falling][0]) if falling.any() else 0.0


def _minimise(problem: _Problem, stage: _Stage, a: Array) -> tuple[Array, int]:
    """Newton's method on one stage. Returns the minimiser, and the number of steps that it took."""
    y = problem.y
    scores = problem.scores(a)
    # The labels of the points whose hinge is at its full slope. Few change a step, so their scores are kept.
    losing, losing_scores = np.zeros(len(y)), np.zeros(len(y))
    for steps in range(1, _MOST_NEWTON_STEPS + 1):
        now_losing = y * (stage.hinge_slopes(y * scores) == 1)
        losing, losing_scores = now_losing, losing_scores + problem.scores(now_losing - losing)
        step, step_scores = _newton_step(problem, stage, a, scores, losing, losing_scores)
        slope = _slope_along(stage, y, a, scores, step, step_scores)
        if slope(0) >= 0:
            return a, steps
        length = brentq(slope, 0, 2, xtol=1e-14, disp=False) if slope(2) > 0 else 2
        a, scores = a + length * step, scores + length * step_scores
        # A stage need be no more exact than the distance that it moves θ.
        moved = stage.hinge_slopes(y * scores) - stage.theta
        if -slope(0) <= 0.1 * (moved @ moved) / stage.sharpness:
            return a, steps
    return a, _MOST_NEWTON_STEPS


def _newton_step(
    problem: _Problem, stage: _Stage, a: Array, scores: Array, losing: Array, losing_scores: Array
) -> tuple[Array, Array]:
    """The change in a, and in Ga."""
    y, norm2 = problem.y, float(a @ scores)
    multiplier, slopes = stage.norm_slope(norm2), stage.hinge_slopes(y * scores)
    corner = np.flatnonzero((slopes > 0) & (slopes < 1))
    block = problem.gram[np.ix_(corner, corner)]
    block.flat[:: len(corner) + 1] += multiplier / stage.sharpness
    # The transpose is in LAPACK's order, so it is factorised in place.
    factor = cho_factor(block.T, lower=True, overwrite_a=True, check_finite=False)
    targets = y * (1 + stage.theta / stage.sharpness) - losing_scores / multiplier
    solved = np.zeros((2, len(y)))
    solved[:, corner] = cho_solve(factor, np.column_stack([targets, scores])[corner], check_finite=False).T
    solved_scores = problem.scores(solved)
    step = losing / multiplier + solved[0] - a
    step_scores = losing_scores / multiplier + solved_scores[0] - scores
    if multiplier == stage.least_multiplier:
        return step, step_scores
    # The multiplier grows with the norm, which adds a term of rank one to the Hessian (Sherman–Morrison).
    bend, bend_scores = a - solved[1], scores - solved_scores[1]
    share = (a @ step_scores) / (norm2 / (2 * stage.stiffness) + a @ bend_scores)
    return step - share * bend, step_scores - share * bend_scores


def _slope_along(
    stage: _Stage, y: Array, a: Array, scores: Array, step: Array, step_scores: Array
) -> Callable[[float], float]:
    """The derivative of the stage's loss at a + t·step."""
    norm2, along, step_norm2 = float(a @ scores), float(a @ step_scores), float(step @ step_scores)

    def slope(t: float) -> float:
        of_norm = stage.norm_slope(norm2 + t * (2 * along + t * step_norm2)) * (along + t * step_norm2)
        return of_norm - float(stage.hinge_slopes(y * (scores + t * step_scores)) @ (y * step_scores))

    return slope
