"""The voting trees' arrays, and how a leaf counts."""

from typing import NamedTuple

import numpy as np

from mistakebound.forest.state import SPLIT
from mistakebound.numerics.arrays import Ints, Record, Records, layout, zeros
from mistakebound.numerics.compiler import compiled
from mistakebound.settings import MAX_CLASSES

TREES = 16
NODES = 4096  # Of one tree.
DEPTH = 24
_NODE = layout(child=np.uint16, **SPLIT)  # The first of its two, or 0 in a leaf.
_LEAF = layout(classes=(np.int16, 2), weights=(np.float32, 2), total=np.float32)


class Trees(NamedTuple):
    """By tree and node. Node 0 is a root, and children come after their parent."""

    splits: Records
    leaves: Records


class Scratch(NamedTuple):
    nodes: Ints  # By tree, where the row in hand is.
    order: Ints  # Kept rows, with each node's together.
    spans: Ints  # By node: where its rows start and end in that order, and its depth.
    counts: Ints  # By side of a split, and by class.
    dice: Ints


def new_trees() -> Trees:
    return Trees(zeros(TREES, NODES, dtype=_NODE), zeros(TREES, NODES, dtype=_LEAF))


def new_scratch(bins: int, rows: int) -> Scratch:
    return Scratch(
        zeros(TREES, dtype=np.uint16),
        zeros(rows, dtype=np.uint16),
        zeros(min(NODES, rows), 3, dtype=np.int32),
        zeros(2, MAX_CLASSES + 1, dtype=np.int32),
        zeros(1, dtype=np.uint64),
    )


@compiled
def vote(leaf: Record, label: int, weight: float) -> None:
    """A leaf keeps its two heaviest classes. A third wears the lighter down, and then takes its place."""
    leaf.total += weight
    k = int(leaf.classes[1] == label or (leaf.classes[0] != label and leaf.weights[1] < leaf.weights[0]))
    if leaf.classes[k] == label:
        leaf.weights[k] += weight
    elif leaf.weights[k] > weight:
        leaf.weights[k] -= weight
    else:
        leaf.classes[k], leaf.weights[k] = label, weight
