"""How a vector wrapper learns which arms were pulled, and what they lost."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import iterate
from numpy.typing import ArrayLike

from risk_envs import checks
from risk_envs.checks import Flags, Floats, Integers
from risk_envs.envs.layers import Info
from risk_envs.envs.vector.base import Pulls, VectorBanditEnv
from risk_envs.measures import Measure, as_measure
from risk_envs.subclasses import set_once

from ..stateless import StateWatch

VectorStep = tuple[np.ndarray, Floats, Flags, Flags, Info]


def _layers(envs: VectorEnv) -> Iterator[VectorEnv]:
    yield envs
    while isinstance(envs, VectorWrapper):
        yield (envs := envs.env)


class VectorLossWrapper(VectorWrapper, ABC):
    """The loss is minus the reward that arrives, unless a `RiskReward` further in read it before reshaping that.

    Attributes:
        risk: The measure given, else that of the nearest such wrapper, else the environment's.
        last_pulls: The pulls of the last step, with the losses as this wrapper read them.
    """

    reshapes_reward = replaces_observation = False
    risk: Measure = set_once("risk", "wrap the environments anew, with risk=")
    last_pulls: Pulls | None = None

    def __init__(self, envs: VectorEnv, risk: Measure | str | None) -> None:
        name, bandits = type(self).__name__, getattr(envs, "unwrapped", None)
        if not isinstance(bandits, VectorBanditEnv):
            raise TypeError(
                f"wrappers.vector.{name} needs the environments of risk_envs.make_vec, since {envs} does not say which "
                f"copies have the same arms; put wrappers.{name} around each single environment instead"
            )
        super().__init__(envs)
        ours = [layer for layer in _layers(envs) if isinstance(layer, VectorLossWrapper)]
        self._bandits, self._n_arms, self._turns = bandits, bandits.problem.n_arms, -1
        self._reshaper = next((layer for layer in ours if layer.reshapes_reward), None)
        self.risk = as_measure(risk) if risk is not None else ours[0].risk if ours else bandits.problem.risk
        self._watch = StateWatch(name)
        self._shows_state = not (bandits.goal.identifies or any(layer.replaces_observation for layer in ours))
        self._is_suspect, self._n_contexts = not bandits.scenario.lasts, len(bandits.problem.contexts or [0])

    @abstractmethod
    def _begin_episodes(self, copies: Integers, seed: int | None) -> None:
        """After these copies were reset, in whichever way."""

    @abstractmethod
    def _reshaped(self, step: VectorStep) -> VectorStep:
        """Learn from the `last_pulls`, before any copy's next episode begins."""

    def _observed(self, observations: np.ndarray) -> np.ndarray:
        return observations

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        if self._bandits.last_begun.size == self.num_envs:
            self._turns = self._bandits.turns - 1
        self._follow_turn()
        self.last_pulls = None
        self._begin_episodes(self._bandits.last_begun, seed)
        self._see(observations)
        return self._observed(observations), info

    def step(self, actions: ArrayLike) -> VectorStep:
        step = self.env.step(actions)
        self._follow_turn()
        self.last_pulls = self._reshaper.last_pulls if self._reshaper else self._read(step[1])
        self._see(step[0])
        observations, rewards, terminated, truncated, info = self._reshaped(step)
        if self._bandits.last_begun.size:
            self._begin_episodes(self._bandits.last_begun, seed=None)
        return self._observed(observations), rewards, terminated, truncated, info

    def _see(self, observations: np.ndarray) -> None:
        check = self._shows_state and self._is_suspect
        if not self._bandits.problem.contexts:
            check &= self._bandits.problem.features is None
            self._watch.see(observations, check)
        elif check:
            for observation, context in zip(
                iterate(self.env.observation_space, observations), self._bandits.contexts.tolist(), strict=True
            ):
                self._watch.see(observation, check, context)

    def _follow_turn(self) -> None:
        if self._bandits.turns != self._turns + 1:
            raise ResetNeeded(
                f"{type(self).__name__} must see every step and reset of the environments; call its reset() first"
            )
        self._turns += 1

    def _read(self, rewards: Floats) -> Pulls | None:
        pulls = self._bandits.last_pulls
        if not isinstance(rewards, np.ndarray):
            raise TypeError(f"{type(self).__name__} reads NumPy arrays; put the wrapper that converts them outside it")
        if pulls is None or self._bandits.goal.identifies or self.env is self._bandits:
            return pulls
        losses = -checks.vector("the rewards", rewards[pulls.copies])
        self._is_suspect = self._is_suspect or not np.array_equal(losses, pulls.losses)
        return pulls._replace(losses=losses)
