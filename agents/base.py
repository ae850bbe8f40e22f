"""The interface of every agent, and the base of those written in plain Python."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from risk_envs import Problem, checks, ties
from risk_envs.checks import Floats
from risk_envs.measures import Measure

from .core import variates
from .core.jit import inlined
from .core.ledger import Ledger, grown, lowest_score
from .core.rule import Rule

_FIRST_CAPACITY = 256
# Keys of an agent's random streams. An environment given the same seed uses none of them.
_KERNEL_KEY, _PYTHON_KEY, _TIE_KEY = range(0xA6E27, 0xA6E27 + 3)


@inlined
def _choose_lowest(ledger: Ledger, state: tuple[()]) -> int:
    return lowest_score(ledger)


_BOOKKEEPING = Rule("bookkeeping", _choose_lowest)


class Agent(ABC):
    """A learner: `act`, then `update`. A new one needs only `choose`; the history is kept for it.

    Args:
        problem: All that the agent may know.
        seed: Makes its choices repeatable.
    """

    def __new__(cls, problem: Any = None, *options: Any, **keywords: Any) -> Self:
        # Checked here, since subclasses read the problem before they reach our constructor.
        if hasattr(problem, "unwrapped"):
            raise TypeError(f"an agent takes a Problem; for an environment write {cls.__name__}.for_env(env)")
        return super().__new__(cls)

    def __init__(self, problem: Problem, seed: int | None = None) -> None:
        if not isinstance(problem, Problem):
            raise TypeError(f"an agent takes a Problem, not {problem!r}")
        self.problem = problem
        self.seed: Any = np.random.SeedSequence().entropy if seed is None else checks.integer("seed", seed, 0)
        self._steps, self._capacity = 0, _FIRST_CAPACITY
        self._ledger = Ledger.empty(problem, self._capacity, variates.seeded(self._stream(_KERNEL_KEY)))

    @classmethod
    def for_env(cls, env: Any, seed: int | None = None, **options: Any) -> Self:
        """The agent for the problem of one of our environments, wrapped or not."""
        if not hasattr(env.unwrapped, "problem"):
            raise TypeError(f"{env.unwrapped} states no problem; write {cls.__name__}(Problem(n_arms, risk)) instead")
        return cls(env.unwrapped.problem, seed=seed, **options)

    def act(self, observation: Any = None) -> int:
        """The arm to pull next."""
        return checks.integer("the chosen arm", self.choose(), 0, self.problem.n_arms - 1)

    def update(self, arm: int, *positional: Any, loss: float | None = None, reward: float | None = None) -> None:
        """Learn that `arm` gave this `loss`, or this `reward` (minus the loss). Takes any arm at any time."""
        if positional or (loss is None) == (reward is None):
            raise TypeError("write update(arm, loss=x) or update(arm, reward=r), since one is minus the other")
        arm = checks.integer("the arm", arm, 0, self.problem.n_arms - 1)
        self._learn(arm, self._checked(-checks.number("a reward", reward) if loss is None else loss))

    def recommend(self) -> Any:
        """The arm believed best: the pulled arm of lowest estimated risk."""
        arms = np.arange(self.problem.n_arms)
        return int(self._ranked(arms, self._estimates(self._objective(), arms))[0])

    @abstractmethod
    def choose(self) -> int:
        """The rule: which arm to pull, given the history."""

    @cached_property
    def rng(self) -> np.random.Generator:
        """The agent's own source of randomness."""
        return np.random.default_rng(self._stream(_PYTHON_KEY))

    @property
    def pulls(self) -> NDArray[np.int64]:
        """How often each arm has been pulled."""
        return self._ledger.arms["pulls"].copy()

    @property
    def history(self) -> tuple[NDArray[np.int32], Floats]:
        """The arms and the losses of all updates, in order. Read-only."""
        arms, losses = self._ledger.logged_arms[: self._steps], self._ledger.logged_losses[: self._steps]
        arms.flags.writeable = losses.flags.writeable = False
        return arms, losses

    def losses(self, arm: int) -> Floats:
        """The losses of one arm, in order."""
        arms, losses = self.history
        return losses[arms == arm]

    def lowest(self, scores: ArrayLike) -> int:
        """The arm of lowest score. Ties go to the fewest pulls, then at random."""
        values = np.asarray(scores, dtype=np.float64)
        if values.shape != (self.problem.n_arms,) or math.isnan(values.min()):
            raise ValueError(f"each of the {self.problem.n_arms} arms needs a score that is not NaN; got {values}")
        self._ledger.arms["score"] = values
        return _BOOKKEEPING.act.call(self._ledger, ())

    def _objective(self) -> Measure:
        return self.problem.risk

    def _estimates(self, measure: Measure, arms: Any) -> Floats:
        """The plug-in risks of `arms`; infinite for those never pulled."""
        pulls = self.pulls
        samples = np.split(self.history[1][self.history[0].argsort(kind="stable")], pulls.cumsum())
        return np.array([measure.estimate(samples[arm]) if pulls[arm] else math.inf for arm in arms])

    def _ranked(self, arms: Any, values: Floats) -> Any:
        """`arms` by ascending value, under the tie rule, without drawing from the agent's streams."""
        return arms[np.lexsort((self._tie_order[arms], self.pulls[arms], ties.ranks(values)))]

    def _checked(self, loss: Any) -> float:
        return checks.loss(loss, self.problem.support)

    def _learn(self, arm: int, loss: float) -> None:
        self._reserve(self._steps + 1)
        _BOOKKEEPING.update.call(self._ledger, (), arm, loss)
        self._steps += 1

    def _reserve(self, steps: int) -> None:
        """Make room for a history of `steps`: kernels neither allocate nor check their bounds."""
        if steps > self._capacity:
            checks.integer("the length of an agent's history", steps, 0, checks.MAX_HORIZON)
            self._grow(max(steps, 2 * self._capacity))

    def _grow(self, capacity: int) -> None:
        self._ledger = grown(self._ledger, Ledger.empty(self.problem, capacity, self._ledger.rng))
        self._capacity = capacity

    def _stream(self, key: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(self.seed, spawn_key=(key,))

    @cached_property
    def _tie_order(self) -> NDArray[np.int64]:
        """A random rank for each arm, fixed by the seed."""
        return np.random.default_rng(self._stream(_TIE_KEY)).permutation(self.problem.n_arms)
