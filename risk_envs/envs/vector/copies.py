"""Copies of an environment that are stepped together, and Gymnasium's three ways to reset one of them."""

from abc import abstractmethod
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import ArrayLike

from ... import checks
from ...checks import Flags, Floats, Integers
from ..layers import GymEnv, Info


class Steps(NamedTuple):
    """One step of each of some copies."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    info: dict[str, np.ndarray]


class Copies(VectorEnv):
    """`num_envs` copies of a `single` environment with discrete actions. They share one generator."""

    def __init__(self, single: GymEnv, num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        self.num_envs, self.autoreset_mode, self.render_mode = (
            num_envs,
            AutoresetMode(autoreset_mode),
            single.render_mode,
        )
        if spec := single.spec:  # from which gym.make_vec makes these copies again, and gym.make one of them
            ours = {"id_or_env": spec.id, "num_envs": self.num_envs, "autoreset_mode": self.autoreset_mode.value}
            makers = "risk_envs.vector:one_copy", "risk_envs.vector:make_vec"
            self.spec = replace(spec, entry_point=makers[0], vector_entry_point=makers[1], kwargs=spec.kwargs | ours)
        self.metadata = {**single.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = single.observation_space, single.action_space
        self.observation_space = batch_space(single.observation_space, num_envs)
        self.action_space = batch_space(single.action_space, num_envs)
        self._n_actions, self._all = int(getattr(single.action_space, "n", 0)), np.arange(num_envs)
        self._ended, self._running = np.zeros(num_envs, bool), False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Begin new episodes: in all copies, or in those of `options["reset_mask"]`."""
        mask = self._reset_mask(dict(options or {}))
        if not (mask.all() or (self._running and seed is None)):
            raise ValueError(
                "the first reset, and one with a seed, must be of all the copies, which share one generator"
            )
        if seed is not None or not self._running:
            super().reset(seed=None if seed is None else checks.integer("the seed of all the copies", seed, 0))
            self._after_seeding()
        self._next_turn()
        self._begin(self._all[mask])
        self._running = True
        return self._observations(), {}

    def _reset_mask(self, options: Info) -> Flags:
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if options:
            raise ValueError(f"reset() takes only reset_mask, so {options} would have no effect; give them to make_vec")
        if (mask.shape, mask.dtype) != ((self.num_envs,), bool):
            raise ValueError(f"reset_mask must hold True or False for each of the {self.num_envs} copies")
        return mask

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, Floats, Flags, Flags, Info]:
        """Step every copy. A bad action changes nothing."""
        chosen, idle = self._checked(actions), self._ended.any()
        if idle and self.autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded("an episode has ended: call reset(options={'reset_mask': ...}) before step()")
        playing = ~self._ended
        self._next_turn()
        if not idle:
            rewards, terminated, truncated, info = self._play(self._all, chosen)
        else:
            self._begin(self._all[self._ended])
            rewards, terminated, truncated, info = self._play_some(playing, chosen)
        self._ended = terminated | truncated
        infos = _masked(info, playing)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            infos = self._reset_at_once(info, self._ended.copy())
        self._running = True
        return self._observations(), rewards, terminated, truncated, infos

    def _after_seeding(self) -> None:
        """Start whatever draws from the generator."""

    def _next_turn(self) -> None:
        self._running = False  # should the environment fail half way

    def _checked(self, actions: ArrayLike) -> Integers:
        if not self._running:
            raise ResetNeeded("call reset() before step()")
        chosen = np.asarray(actions)
        if chosen.shape != (self.num_envs,) or chosen.dtype.kind not in "iu":
            raise ValueError(
                f"the actions must be {self.num_envs} integers, not {chosen.dtype} of shape {chosen.shape}"
            )
        for extreme in (chosen.min(), chosen.max()):
            checks.integer("the action", extreme, 0, self._n_actions - 1)
        return chosen.astype(np.int64, copy=False)

    def _play_some(self, playing: Flags, actions: Integers) -> Steps:
        if not playing.any():
            return Steps(np.zeros(self.num_envs), playing.copy(), playing.copy(), {})
        rewards, terminated, truncated, info = self._play(self._all[playing], actions[playing])
        spread = {key: _spread(values, playing) for key, values in info.items()}
        return Steps(_spread(rewards, playing), _spread(terminated, playing), _spread(truncated, playing), spread)

    def _reset_at_once(self, info: dict[str, np.ndarray], ended: Flags) -> Info:
        last, final = self._observations(), np.full(self.num_envs, None, object)
        each = last if isinstance(last, np.ndarray) else [*iterate(self.observation_space, last)]
        for copy in self._all[ended].tolist():
            final[copy] = each[copy]
        self._begin(self._all[ended])
        of_ended, of_others = (
            _masked({key: _spread(values[mask], mask) for key, values in info.items()}, mask)
            for mask in (ended, ~ended)
        )
        return of_others | _masked({"final_obs": final, "final_info": of_ended}, ended)

    def _whole_or(self, copies: Integers) -> Integers | slice:
        """An index of these copies, which for all of them spares the gathering."""
        return slice(None) if copies is self._all else copies

    def _begin(self, copies: Integers) -> None:
        """Give each of these a new episode."""
        self._ended[copies] = False

    @abstractmethod
    def _play(self, copies: Integers, actions: Integers) -> Steps:
        """Step these copies."""

    @abstractmethod
    def _observations(self) -> np.ndarray:
        """The observations of all the copies."""


def _spread(values: np.ndarray, mask: Flags) -> np.ndarray:
    whole = np.zeros(mask.size, values.dtype)
    whole[mask] = values
    return whole


def _masked(info: Info, mask: Flags) -> Info:
    """As Gymnasium has it: beside each key, `_key` says which copies have a value."""
    return info | {f"_{key}": mask.copy() for key in info} if mask.any() else {}
