"""What the vector environments share: shuffling, and Gymnasium's three ways to reset a copy."""

from abc import abstractmethod
from copy import copy as shallow_copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from ... import checks
from ...checks import Flags, Floats, Integers
from ...scenarios import StationaryEpisode
from ...scenarios.batches import Batch, batch_of
from .. import rendering
from ..base import BanditEnv
from ..layers import Info

MAX_CELLS = 100_000_000
"""Copies times arms."""
_DESCRIPTIVE = {"arms", "arm_names", "arm_order", "risks", "gaps", "feasible", "true_values", "max_pulls", "shuffle"}
_DESCRIPTIVE |= {"violations", "problem", "scenario", "goal", "spec", "metadata", "render_mode"}


class Steps(NamedTuple):
    """One step of each of some copies."""

    rewards: Floats
    terminated: Flags
    truncated: Flags
    info: dict[str, np.ndarray]


class Pulls(NamedTuple):
    """One pull by each of some copies. `arms` are positions, and `places` the same arms in the scenario's order."""

    copies: Integers
    arms: Integers
    places: Integers
    losses: Floats
    contexts: Integers | None


class VectorBanditEnv(VectorEnv):
    """`num_envs` copies of a bandit, with its spaces and its info keys.

    Attributes:
        problem: All that an agent may know. `scenario` and `goal` are the bandit's too.
        arm_orders: For each copy and position, the place of the arm in the scenario.
        turns: The number of steps and resets so far.
        last_pulls: The pulls of the last turn, if it had any.
        last_begun: The copies that began an episode in the last turn, after any pull of theirs.
    """

    _batch: Batch
    turns = 0

    def __init__(self, bandit: BanditEnv, num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        self.scenario, self.goal, self.problem = bandit.scenario, bandit.goal, bandit.problem
        n_arms, self._shuffles = self.problem.n_arms, bandit.shuffle
        self.num_envs = checks.integer("num_envs", num_envs, 1, MAX_CELLS // n_arms)
        self.autoreset_mode, self.render_mode, self._bandit = AutoresetMode(autoreset_mode), bandit.render_mode, bandit
        if spec := bandit.spec:  # from which gym.make_vec makes these copies again, and gym.make one of them
            ours = {"id_or_env": spec.id, "num_envs": self.num_envs, "autoreset_mode": self.autoreset_mode.value}
            makers = "risk_envs.vector:one_copy", "risk_envs.vector:make_vec"
            self.spec = replace(spec, entry_point=makers[0], vector_entry_point=makers[1], kwargs=spec.kwargs | ours)
        self.metadata = {**bandit.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = bandit.observation_space, bandit.action_space
        self.observation_space = batch_space(bandit.observation_space, self.num_envs)
        self.action_space = batch_space(bandit.action_space, self.num_envs)
        self._n_actions, self._all = int(getattr(bandit.action_space, "n", 0)), np.arange(self.num_envs)
        self.arm_orders = np.tile(np.arange(n_arms, dtype=np.int16), (self.num_envs, 1))
        self._steps, self._ended = np.zeros(self.num_envs, np.int64), np.zeros(self.num_envs, bool)
        self._pulls = np.zeros((self.num_envs, n_arms if self.render_mode else 0), np.int64)
        self._running = False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Begin new episodes: in all copies, or in those of `options["reset_mask"]`."""
        mask = self._reset_mask(dict(options or {}))
        if not (mask.all() or (self._running and seed is None)):
            raise ValueError(
                "the first reset, and one with a seed, must be of all the copies, which share one generator"
            )
        if seed is not None or not self._running:
            super().reset(seed=None if seed is None else checks.integer("the seed of all the copies", seed, 0))
            self._batch = batch_of(self.scenario, self.num_envs, self.np_random)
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

    def _next_turn(self) -> None:
        self._running = False  # should an arm or the scenario fail half way
        self.turns, self.last_begun = self.turns + 1, self._all[:0]
        self.last_pulls: Pulls | None = None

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
        if (contexts := self.problem.contexts) and contexts.offered:
            for copy in np.flatnonzero(~(self.action_masks()[self._all, chosen] | self._ended))[:1].tolist():
                raise contexts.not_offered(self.contexts[copy], chosen[copy])
        return chosen.astype(np.int64, copy=False)

    def action_masks(self) -> Flags:
        """For each copy, which arms its context offers."""
        if self.problem.contexts and self.scenario.regimes:
            return self.scenario.regimes.offered[self.contexts]
        return np.ones((self.num_envs, self._n_actions), bool)

    def _play_some(self, playing: Flags, actions: Integers) -> Steps:
        if not playing.any():
            return Steps(np.zeros(self.num_envs), playing.copy(), playing.copy(), {})
        rewards, terminated, truncated, info = self._play(self._all[playing], actions[playing])
        spread = {key: _spread(values, playing) for key, values in info.items()}
        return Steps(_spread(rewards, playing), _spread(terminated, playing), _spread(truncated, playing), spread)

    def _reset_at_once(self, info: dict[str, np.ndarray], ended: Flags) -> Info:
        last, final = self._observations(), np.full(self.num_envs, None, object)
        for copy in self._all[ended].tolist():
            final[copy] = last[copy]
        self._begin(self._all[ended])
        of_ended, of_others = (
            _masked({key: _spread(values[mask], mask) for key, values in info.items()}, mask)
            for mask in (ended, ~ended)
        )
        return of_others | _masked({"final_obs": final, "final_info": of_ended}, ended)

    def _begin(self, copies: Integers) -> None:
        self._batch.begin(copies)
        self.last_begun = copies
        if self._shuffles:
            self.arm_orders[copies] = self.np_random.permuted(np.sort(self.arm_orders[copies]), axis=1)
        self._steps[copies], self._ended[copies], self._pulls[copies] = 0, False, 0

    def _pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        self._steps[self._whole_or(copies)] += 1
        if self.render_mode:
            self._pulls[copies, arms] += 1
        places = self.arm_orders[copies, arms].astype(np.int64) if self._shuffles else arms
        contexts = self.contexts[copies] if self.problem.contexts else None
        losses, gaps = self._batch.pull(copies, places)
        self.last_pulls = Pulls(copies, arms, places, losses, contexts)
        return losses, gaps

    @property
    def contexts(self) -> Integers:
        """For each copy, as `BanditEnv.context`."""
        return self._batch.observations() if self.problem.contexts else np.zeros(self.num_envs, np.int64)

    def attribute_of(self, copy: int, name: str) -> object:
        """What that copy would answer as a single environment, for the attributes that describe its arms."""
        if name == "context":
            return int(self.contexts[copy])
        if name not in _DESCRIPTIVE:
            raise AttributeError(f"the copies are stepped as one, so none has a {name} of its own")
        single, instance = shallow_copy(self._bandit), self._batch.instance(copy) if self.turns else None
        single.arm_order = self.arm_orders[copy].tolist()
        if instance:
            single._episode = StationaryEpisode(instance, entropy=0)
        return getattr(single, name)

    def lowest_risks(self) -> Floats:
        """For each copy, the true risk from which its next gap is measured; 0 where the scenario gives only gaps."""
        return self._batch.lowest_risks()

    def _whole_or(self, copies: Integers) -> Integers | slice:
        """An index of these copies, which for all of them spares the gathering."""
        return slice(None) if copies is self._all else copies

    @abstractmethod
    def _play(self, copies: Integers, actions: Integers) -> Steps:
        """Step these copies."""

    @abstractmethod
    def _observations(self) -> np.ndarray:
        """The observations of all the copies."""

    def render(self) -> tuple[str | np.ndarray, ...] | None:
        """For each copy, the pulls of each position so far."""
        if self.render_mode == "ansi":
            return tuple(rendering.as_text([*map(str, range(len(pulls)))], pulls) for pulls in self._pulls.tolist())
        return tuple(map(rendering.as_image, self._pulls.tolist())) if self.render_mode else None


def _spread(values: np.ndarray, mask: Flags) -> np.ndarray:
    whole = np.zeros(mask.size, values.dtype)
    whole[mask] = values
    return whole


def _masked(info: Info, mask: Flags) -> Info:
    """As Gymnasium has it: beside each key, `_key` says which copies have a value."""
    return info | {f"_{key}": mask.copy() for key in info} if mask.any() else {}
