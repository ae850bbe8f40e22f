"""Many copies of a `FiniteEpisodeEnv`, stepped through one table of all its outcomes."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from .. import checks
from ..checks import Integers
from ..envs.layers import stacked
from ..envs.vector.copies import Copies, Steps
from .base import FiniteEpisodeEnv
from .process import Stage, tabulate

_MOST_COPIES = 10_000_000


class VectorEpisodeEnv(Copies):
    """Each copy is at a *node*: a step and a state. The first node is the start."""

    def __init__(self, problem: FiniteEpisodeEnv[Any], num_envs: int, autoreset_mode: AutoresetMode | str) -> None:
        super().__init__(problem, checks.integer("num_envs", num_envs, 1, _MOST_COPIES), autoreset_mode)
        stages, states = tabulate(problem, problem.steps)
        self._problem, self._nodes = problem, [(step, state) for step, each in enumerate(states) for state in each]
        firsts, self._width = np.cumsum([*map(len, states)]), max(stage.ends.shape[2] for stage in stages)
        parts = [
            self._flat(stage._replace(following=stage.following + first))
            for stage, first in zip(stages, firsts, strict=False)
        ]
        probabilities, *outcomes = map(np.concatenate, zip(*parts, strict=True))
        self._losses, self._following, self._ends = (each.ravel() for each in outcomes)
        # An outcome is passed over by a draw that is at least the sum up to it, unless no other follows.
        self._bounds = np.where(probabilities[:, 1:] > 0, probabilities.cumsum(axis=1)[:, :-1], np.inf).T.copy()
        self._seen = stacked(problem.observation_space, [problem.observe(*node) for node in self._nodes])
        self._are_terminal = np.array([problem.is_terminal(state) for _, state in self._nodes], bool)
        self._at = np.zeros_like(self._all)

    def _flat(self, stage: Stage) -> list[np.ndarray]:
        padding = (0, 0), (0, 0), (0, self._width - stage.ends.shape[2])
        return [np.pad(each, padding).reshape(-1, self._width) for each in stage]

    def _begin(self, copies: Integers) -> None:
        super()._begin(copies)
        self._at[copies] = 0

    def _play(self, copies: Integers, actions: Integers) -> Steps:
        these, draws = self._whole_or(copies), self.np_random.random(copies.size)
        rows = self._at[these] * self._n_actions + actions
        outcomes = rows * self._width
        for bounds in self._bounds:
            outcomes += draws >= bounds.take(rows)
        self._at[these], losses = self._following.take(outcomes), self._losses.take(outcomes)
        ends, info = self._ends.take(outcomes), {"loss": losses}
        if self._problem.can_end_early:
            info["timed_out"] = ends & ~self._are_terminal.take(self._at[these])
        return Steps(0.0 - losses, ends, np.zeros(copies.size, bool), info)

    def _observations(self) -> Any:
        return _rows(self._seen, self._at)

    def render(self) -> tuple[Any, ...] | None:
        """Each copy's picture."""
        return tuple(self._problem.picture(*self._nodes[node]) for node in self._at) if self.render_mode else None


def _rows(batch: Any, places: Integers) -> Any:
    if isinstance(batch, dict):
        return {key: _rows(part, places) for key, part in batch.items()}
    return tuple(_rows(part, places) for part in batch) if isinstance(batch, tuple) else batch.take(places, axis=0)
