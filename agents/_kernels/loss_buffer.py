"""Losses that an environment has drawn ahead, in blocks that kernels read where they lie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from risk_envs.checks import Floats, Integers

from .._compiler import Entry, floats_at, spliced
from ..arguments import LossCheck


class Blocks(NamedTuple):
    """Of the block at `addresses[slot]`, the losses `[used[slot]:filled[slot]]` are still to come."""

    addresses: Integers
    used: Integers
    filled: Integers


@spliced
def next_loss(blocks: Blocks, slot: int) -> float:
    """Take the next loss of a block that has not run dry."""
    blocks.used[slot] += 1
    return floats_at(blocks.addresses[slot])[blocks.used[slot] - 1]


def _refill(blocks: Blocks, slot: int, block: Floats, lowest: float, highest: float) -> bool:
    inside = True
    for place in range(block.size):
        inside &= (block[place] >= lowest) & (block[place] <= highest)
    blocks.addresses[slot], blocks.used[slot], blocks.filled[slot] = block.ctypes.data, 0, block.size
    return inside


_REFILL = Entry("refill", _refill, brief=True)


class LossBuffer:
    """Keeps a block from `next_block(slot)` alive for each slot, which is an arm or else regime * n_arms + arm."""

    def __init__(self, next_block: Callable[[int], Floats], n_slots: int, check: LossCheck) -> None:
        self.blocks, self._next_block, self._check = Blocks(*np.zeros((3, n_slots), np.int64)), next_block, check
        self._alive: dict[int, Floats] = {}

    def refill(self, slot: int) -> None:
        """Fetch the slot's next block, and check its losses as the agent's `update` would."""
        self._alive[slot] = block = np.array(self._next_block(slot), np.float64, order="C")
        if block.ndim != 1 or not block.size:
            raise ValueError(f"a block must be a list of losses, not of shape {block.shape}")
        if not _REFILL.call(self.blocks, slot, block, self._check.lowest, self._check.highest):
            block[:] = self._check.many(block)
