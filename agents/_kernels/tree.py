"""Each arm's losses in a search tree that is sorted only as far as somebody looks.

A leaf holds an unsorted list, and is cut at the middle of its range when it is first opened. An insertion costs the
depth that has been opened, whatever the number of losses. The trees are replanted whenever the history doubles, so
that early, poorly placed cuts do not last. Losses that keep rising would still make a chain of them, so past a certain
depth a node is cut at the roundest binary number in its range, which no order of arrival can affect.
"""

import math
from typing import NamedTuple

import numpy as np

from .._compiler import inlined, kernel
from .types import Record, Records

_NODE = np.dtype(
    [(name, "f8") for name in ("low", "high", "total", "cut")]
    + [(name, "i4") for name in ("size", "left", "head", "tail", "depth")],
    align=True,
)
_ROUND_FROM = 32
_ENTRY = np.dtype([("loss", "f8"), ("arm", "i4"), ("following", "i4")])
_USE = np.dtype([(name, "i8") for name in ("nodes", "entries", "planted")])


class Forest(NamedTuple):
    """Node k is the root of arm k. A leaf has `left == 0`; the right child follows the left one."""

    nodes: Records
    entries: Records
    use: Records
    n_arms: int

    @classmethod
    def empty(cls, n_arms: int, capacity: int) -> "Forest":
        nodes = np.empty(2 * capacity + n_arms, _NODE)
        nodes[:n_arms] = 0
        return cls(nodes, np.empty(capacity, _ENTRY), np.array([(n_arms, 0, 0)], _USE), n_arms)


@inlined
def _count(node: Record, loss: float) -> None:
    node.low, node.high = min(node.low, loss), max(node.high, loss)
    node.total += loss
    node.size += 1


@inlined
def _append(forest: Forest, leaf: Record, entry: int) -> None:
    if leaf.size == 0:
        leaf.low, leaf.high, leaf.total, leaf.left, leaf.head = math.inf, -math.inf, 0.0, 0, entry
    else:
        forest.entries[leaf.tail].following = entry
    leaf.tail = entry
    _count(leaf, forest.entries[entry].loss)


@kernel
def _replant(forest: Forest) -> None:
    use = forest.use[0]
    use.nodes, use.planted = forest.n_arms, use.entries
    for arm in range(forest.n_arms):
        forest.nodes[arm].size = 0
    for entry in range(use.entries):
        _append(forest, forest.nodes[forest.entries[entry].arm], entry)


@kernel
def _roundest(low: float, high: float) -> float:
    """The multiple of the largest power of two from `low` to just below `high`."""
    if low <= 0 < high:
        return 0.0
    step = math.ldexp(1.0, min(math.frexp(high - low)[1], 1023))
    for _ in range(3):
        cut = np.ceil(low / step) * step
        if low <= cut < high:
            return cut
        step /= 2
    return low


@inlined
def _add_children(forest: Forest, node: Record) -> None:
    use = forest.use[0]
    node.left = use.nodes
    use.nodes += 2
    for child in range(node.left, node.left + 2):
        forest.nodes[child].size, forest.nodes[child].left, forest.nodes[child].depth = 0, 0, node.depth + 1


@kernel
def _widen(forest: Forest, node: Record, loss: float) -> None:
    """If `loss` brings a rounder cut, all that an open node holds moves into one of two new children."""
    cut, left = _roundest(min(node.low, loss), max(node.high, loss)), node.left
    if loss <= cut < node.low or node.high <= cut < loss:
        _add_children(forest, node)
        moved = forest.nodes[node.left + (node.low > cut)]
        moved.low, moved.high, moved.total, moved.size = node.low, node.high, node.total, node.size
        moved.cut, moved.left, node.cut = node.cut, left, cut


@inlined
def insert(forest: Forest, arm: int, loss: float) -> None:
    """Add a loss to the arm's tree."""
    use, node = forest.use[0], forest.nodes[arm]
    forest.entries[use.entries].loss, forest.entries[use.entries].arm = loss, arm
    while node.left:
        if node.depth >= _ROUND_FROM and not node.low <= loss <= node.high:
            _widen(forest, node, loss)
        _count(node, loss)
        node = forest.nodes[node.left + (loss > node.cut)]
    _append(forest, node, use.entries)
    use.entries += 1
    if use.entries >= 2 * use.planted:
        _replant(forest)


@inlined
def _middle(forest: Forest, node: Record) -> float:
    """Rests on the oldest entries alone, so that it is the same whenever the leaf is opened."""
    low, high, entry = math.inf, -math.inf, node.head
    for _ in range(node.size):
        if entry >= forest.use[0].planted and low < high:
            break
        low, high = min(low, forest.entries[entry].loss), max(high, forest.entries[entry].loss)
        entry = forest.entries[entry].following
    return low / 2 + high / 2 if low <= low / 2 + high / 2 < high else low


@kernel
def _open(forest: Forest, index: int) -> None:
    node = forest.nodes[index]
    node.cut, entry = _roundest(node.low, node.high) if node.depth >= _ROUND_FROM else _middle(forest, node), node.head
    _add_children(forest, node)
    for _ in range(node.size):
        following = forest.entries[entry].following
        _append(forest, forest.nodes[node.left + (forest.entries[entry].loss > node.cut)], entry)
        entry = following


@inlined
def left_child(forest: Forest, index: int) -> int:
    """The child that holds the lower losses of a node with `low < high`."""
    if forest.nodes[index].left == 0:
        _open(forest, index)
    return forest.nodes[index].left


@kernel
def quantile(forest: Forest, arm: int, level: float) -> float:
    """The arm's empirical quantile, at a level in (0, 1]."""
    index, rank = arm, math.ceil(level * forest.nodes[arm].size)
    while forest.nodes[index].low < forest.nodes[index].high:
        index = left_child(forest, index)
        if rank > forest.nodes[index].size:
            rank -= forest.nodes[index].size
            index += 1
    return forest.nodes[index].low
