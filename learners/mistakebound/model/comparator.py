"""The sharp bound's comparator u: the averaged Perceptron, as it was when the epoch began.

Most of its points are still in the support set, whose kernel row is at hand. It keeps its own copy only of
those that have been evicted since.
"""

from mistakebound.features.embedding import vector_in
from mistakebound.model.state import Model
from mistakebound.numerics import vectors
from mistakebound.numerics.compiler import compiled
from mistakebound.support import points
from mistakebound.support.points import Vector


@compiled
def value(model: Model, x: Vector) -> float:
    """u(x), given x's kernel row in the scratch space."""
    memory, scratch, evicted = model.memory, model.scratch, model.evicted_points
    total = vectors.dot(memory.support.comparator, scratch.row, model.points.counts.points)
    if evicted.counts.points:
        points.kernel_row(evicted, model.rules.kernel, x, scratch.s)
        total += vectors.dot(memory.evicted_comparator, scratch.s, evicted.counts.points)
    return total


@compiled
def take_over(model: Model, i: int) -> None:
    """Keep u whole, though point i is about to leave the support set."""
    memory, buffer, evicted = model.memory, model.scratch.point, model.evicted_points
    if memory.support.comparator[i] != 0.0:
        memory.evicted_comparator[evicted.counts.points] = memory.support.comparator[i]
        length = points.read(model.points, i, buffer.coordinates, buffer.values)
        points.append(evicted, vector_in(buffer, length, model.points.squared_norms[i]))
    vectors.remove(memory.support.comparator, i, model.points.counts.points - 1)
