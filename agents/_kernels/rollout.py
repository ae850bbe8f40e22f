"""The arrays of a compiled run in which the arms change, several learners share the steps, or losses come late."""

from typing import NamedTuple

import numpy as np

from risk_envs.checks import Flags, Floats, Integers

from ..log import Decisions
from .loss_buffer import Blocks


def known_before(step: int, batch: int, delay: int) -> int:
    """How many losses have come in before this step: those at least `delay` steps old when its batch began."""
    return max(step - step % batch - delay, 0)


class Rollout(NamedTuple):
    """Each step's regime and features, and its arm and loss once taken.

    Attributes:
        by_step: Whether the blocks are one stream, with a loss of every arm for each step.
        offered: A mask, or an empty row, for each regime.
    """

    regimes: Integers
    features: Floats
    arms: Integers
    losses: Floats
    blocks: Blocks
    by_step: bool
    offered: Flags
    n_arms: int
    batch: int
    delay: int

    def decisions(self) -> Decisions:
        """Views of its columns."""
        unknown, ids, none = (np.broadcast_to(zero, self.arms.shape) for zero in (0.0, np.uint64(0), 0))
        return Decisions(self.regimes, self.arms, unknown, self.losses, self.features, ids, none, none)


class Part(NamedTuple):
    """One learner's share of a rollout.

    Attributes:
        steps: The steps that it learns from, in order, after `earlier` updates from elsewhere.
        arms: The rollout's number for each of its arms; `own_arms` is the inverse.
        known: How many of the rollout's losses it is to have heard of in the end.
        cursor: The place in `steps` of its next choice, and the arm if that is chosen already.
    """

    steps: Integers
    earlier: int
    arms: Integers
    own_arms: Integers
    n_old_arms: int
    known: int
    cursor: Integers
