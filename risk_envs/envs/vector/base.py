"""What the vector environments of bandits share: their pulls, shuffling and contexts."""

from copy import copy as shallow_copy
from typing import NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from ... import checks
from ...checks import Flags, Floats, Integers
from ...scenarios import StationaryEpisode
from ...scenarios.batches import Batch, batch_of
from .. import rendering
from ..base import BanditEnv
from .copies import Copies

MAX_CELLS = 100_000_000
"""Copies times arms."""
_DESCRIPTIVE = {"arms", "arm_names", "arm_order", "risks", "gaps", "feasible", "true_values", "max_pulls", "shuffle"}
_DESCRIPTIVE |= {"violations", "problem", "scenario", "goal", "spec", "metadata", "render_mode"}


class Pulls(NamedTuple):
    """One pull by each of some copies. `arms` are positions, and `places` the same arms in the scenario's order."""

    copies: Integers
    arms: Integers
    places: Integers
    losses: Floats
    contexts: Integers | None
    gaps: Floats
    features: Floats | None


class VectorBanditEnv(Copies):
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
        n_arms, self._shuffles, self._bandit = self.problem.n_arms, bandit.shuffle, bandit
        super().__init__(bandit, checks.integer("num_envs", num_envs, 1, MAX_CELLS // n_arms), autoreset_mode)
        self.arm_orders = np.tile(np.arange(n_arms, dtype=np.int16), (self.num_envs, 1))
        self._steps = np.zeros(self.num_envs, np.int64)
        self._pulls = np.zeros((self.num_envs, n_arms if self.render_mode else 0), np.int64)

    def _after_seeding(self) -> None:
        self._batch = batch_of(self.scenario, self.num_envs, self.np_random)

    def _next_turn(self) -> None:
        super()._next_turn()
        self.turns, self.last_begun = self.turns + 1, self._all[:0]
        self.last_pulls: Pulls | None = None

    def _checked(self, actions: ArrayLike) -> Integers:
        chosen = super()._checked(actions)
        if (contexts := self.problem.contexts) and contexts.offered:
            for copy in np.flatnonzero(~(self.action_masks()[self._all, chosen] | self._ended))[:1].tolist():
                raise contexts.not_offered(self.contexts[copy], chosen[copy])
        return chosen

    def action_masks(self) -> Flags:
        """For each copy, which arms its context offers."""
        if self.problem.contexts and self.scenario.regimes:
            return self.scenario.regimes.offered[self.contexts]
        return np.ones((self.num_envs, self._n_actions), bool)

    def _begin(self, copies: Integers) -> None:
        self._batch.begin(copies)
        super()._begin(copies)
        self.last_begun = copies
        if self._shuffles:
            self.arm_orders[copies] = self.np_random.permuted(np.sort(self.arm_orders[copies]), axis=1)
        self._steps[copies], self._pulls[copies] = 0, 0

    def _pull(self, copies: Integers, arms: Integers) -> tuple[Floats, Floats]:
        self._steps[self._whole_or(copies)] += 1
        if self.render_mode:
            self._pulls[copies, arms] += 1
        places = self.arm_orders[copies, arms].astype(np.int64) if self._shuffles else arms
        contexts = self.contexts[copies] if self.problem.contexts else None
        features = self._batch.observations()[copies] if self.problem.features else None
        losses, gaps = self._batch.pull(copies, places)
        self.last_pulls = Pulls(copies, arms, places, losses, contexts, gaps, features)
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

    def render(self) -> tuple[str | np.ndarray, ...] | None:
        """For each copy, the pulls of each position so far."""
        if self.render_mode == "ansi":
            return tuple(rendering.as_text([*map(str, range(len(pulls)))], pulls) for pulls in self._pulls.tolist())
        return tuple(map(rendering.as_image, self._pulls.tolist())) if self.render_mode else None
