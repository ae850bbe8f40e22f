"""An agent's history: growing it, mending it, and making a copy from it."""

import _thread
import sys

import numpy as np
from numpy.typing import NDArray

from risk_envs import Problem, checks
from risk_envs.checks import Floats, Integers
from risk_envs.subclasses import set_once

from ._kernels import variates
from ._kernels.history import History, grown
from ._kernels.jit import require_compiler
from ._kernels.rule import BOOKKEEPING
from ._kernels.types import Rng
from .seeds import entropy_of, seed_or_random

_LEAST_CAPACITY, _MOST_AT_FIRST = 256, 2**16
_LARGEST = sys.float_info.max
# Keys of an agent's random streams. An environment given the same seed uses none of them.
_KERNEL_KEY, PYTHON_KEY, TIE_KEY = range(0xA6E27, 0xA6E27 + 3)


class Lock(_thread.RLock):  # type: ignore[misc]
    """Re-entrant. A copy is a new lock, for subclasses that copy their attributes themselves."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Lock, ()


class HistoryKeeper:
    """After an update that is cut short it is *torn*, and on its next use is made anew from the whole updates."""

    problem: Problem = set_once("problem", "make a new one")
    _REBUILT: tuple[str, ...] = ("_kept_history", "_exclusive")

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(f"an agent takes a Problem, not {problem!r}")
        self.problem = problem
        self.seed = seed_or_random(seed)
        require_compiler()
        self._exclusive, self._torn, self._whole_steps = Lock(), False, 0
        self._last_arm, self._room = problem.n_arms - 1, 0
        # A float between these needs no further check.
        self._surely_from, self._surely_to = max(problem.support[0], -_LARGEST), min(problem.support[1], _LARGEST)
        self._kept_history = History.empty(problem, self._first_capacity(), variates.seeded(self._stream(_KERNEL_KEY)))

    @property
    def pulls(self) -> NDArray[np.int64]:
        """How often each arm has been pulled."""
        with self._exclusive:
            return self._whole().arms["pulls"].copy()

    @property
    def history(self) -> tuple[Integers, Floats]:
        """The arms and the losses of all updates, in order. Read-only."""
        with self._exclusive:
            kept = self._whole()
            arms, losses = kept.logged_arms[: kept.steps], kept.logged_losses[: kept.steps]
        arms.flags.writeable = losses.flags.writeable = False
        return arms, losses

    def losses(self, arm: int) -> Floats:
        """The losses of one arm, in order."""
        arms, losses = self.history
        return losses[arms == arm]

    def _checked(self, loss: object) -> float:
        return checks.loss(loss, self.problem.support)

    def _checked_block(self, losses: Floats) -> Floats:
        """Many losses at once. Being finite and within the support is a matter of their extremes."""
        lowest, highest = float(losses.min()), float(losses.max())
        bounds = self._checked(lowest), self._checked(highest)
        return losses if bounds == (lowest, highest) else losses.clip(*bounds)

    def _learn(self, arm: int, loss: float) -> None:
        BOOKKEEPING.update.call(self._kept_history, (), arm, loss)

    def _learn_many(self, arms: Integers, losses: Floats) -> None:
        first = self._whole().steps
        end = checks.integer("the length of an agent's history", first + arms.size, 0, checks.MAX_HORIZON)
        try:
            self._reserve(end)
            kept = self._kept_history
            kept.logged_arms[first:end], kept.logged_losses[first:end] = arms, losses
            self._catch_up(kept.logged_arms[:end], kept.logged_losses[:end])
            self._whole_steps = end
        except BaseException:
            self._torn = True
            raise

    def _reserve(self, steps: int) -> None:
        """Make room for a history of `steps`: kernels cannot allocate."""
        if steps > self._kept_history.capacity:
            checks.integer("the length of an agent's history", steps, 0, checks.MAX_HORIZON)
            self._grow(max(steps, min(2 * self._kept_history.capacity, checks.MAX_HORIZON)))
        self._room = self._kept_history.capacity

    def _first_capacity(self) -> int:
        return min(max(self.problem.horizon or 0, _LEAST_CAPACITY), _MOST_AT_FIRST)

    def _grow(self, capacity: int) -> None:
        self._kept_history = grown(self._kept_history, History.empty(self.problem, capacity, self._kept_history.rng))

    def _whole(self) -> History:
        """The history, once any tear is mended."""
        if self._torn:
            self._mend()
        return self._kept_history

    def _mend(self) -> None:
        torn, steps = self._kept_history, self._whole_steps
        try:
            self._torn = False
            self._relive(torn.logged_arms[:steps], torn.logged_losses[:steps], torn.rng)
        except BaseException:
            self._kept_history, self._torn = torn, True
            raise

    def _relive(self, arms: Integers, losses: Floats, rng: Rng) -> None:
        """Start again from this history and random state. Kernels trust them, so they are checked here."""
        if not (arms.ndim == 1 and arms.shape == losses.shape and arms.dtype.kind in "iu" and losses.dtype.kind == "f"):
            raise ValueError("its history is not a list of whole-numbered arms beside a list of losses")
        if arms.size and not 0 <= arms.min() <= arms.max() < self.problem.n_arms:
            raise ValueError("its history names an arm that its problem lacks")
        if (rng.shape, rng.dtype.kind, rng.dtype.itemsize) != ((4,), "u", 8):
            raise ValueError("its random state is not four 64-bit words")
        losses = np.array(self._checked_block(losses) if losses.size else losses, np.float64)
        self._room = 0
        self._kept_history = History.empty(
            self.problem, max(arms.size, self._first_capacity()), np.array(rng, np.uint64)
        )
        self._restart_rule()
        self._catch_up(np.array(arms, np.int32), losses)
        self._whole_steps = arms.size

    def _restart_rule(self) -> None:
        """Make whatever else is kept, for an empty history."""

    def _catch_up(self, arms: Integers, losses: Floats) -> None:
        """Learn the part of this whole history that is not kept yet."""
        if arms.size:
            BOOKKEEPING.replay.call(self._kept_history, (), arms, losses)

    def _past(self) -> tuple[Integers, Floats, Rng]:
        """What `_relive` takes, all from one moment."""
        with self._exclusive:
            return *self.history, self._kept_history.rng.copy()

    def __getstate__(self) -> dict[str, object]:
        # A copy relives the history: arrays must not be shared, and addresses mean nothing in another process.
        with self._exclusive:
            past = self._past()
            return {key: value for key, value in vars(self).items() if key not in self._REBUILT} | {"_saved": past}

    def __setstate__(self, saved: dict[str, object]) -> None:
        vars(self).update(saved, _exclusive=Lock())
        if "_saved" in saved:
            self._relive(*vars(self).pop("_saved"))

    def _stream(self, key: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(entropy_of(self.seed), spawn_key=(key,))
