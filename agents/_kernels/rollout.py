"""The arrays of a compiled run in which the arms change, several learners share the steps, or losses come late."""

from typing import NamedTuple

from risk_envs.checks import Flags, Floats, Integers

from .loss_buffer import Blocks


def known_before(step: int, batch: int, delay: int) -> int:
    """How many losses have come in before this step: those at least `delay` steps old when its batch began."""
    return max(step - step % batch - delay, 0)


class Rollout(NamedTuple):
    """Each step's regime, and its arm and loss once taken. `offered` has a mask, or an empty row, for each regime."""

    regimes: Integers
    arms: Integers
    losses: Floats
    blocks: Blocks
    offered: Flags
    n_arms: int
    batch: int
    delay: int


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
