"""An environment's observation, with the margin and the time left."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, flatten, flatten_space
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray

from risk_envs.checks import Numbers

from .terms import LARGEST_MARGIN

KEY = "episode_risk"


class Observations:
    """A Dict gains an entry; any other space is flattened, and the new numbers come last.

    Attributes:
        space: The space of one observation.
    """

    def __init__(self, inner: gym.Space[Any], limit: int | None) -> None:
        self._inner, self._limit, size = inner, limit, 2 if limit else 1
        low, high = np.array([[-LARGEST_MARGIN, 0], [LARGEST_MARGIN, 1]], np.float32)[:, :size]
        if isinstance(inner, Dict):
            if KEY in inner.spaces:
                raise ValueError(f"the observation has an entry {KEY!r} already; is EpisodeRisk applied twice?")
            self.space: gym.Space[Any] = Dict({**inner.spaces, KEY: Box(low, high)})
        elif isinstance(flat := flatten_space(inner), Box):
            with np.errstate(over="ignore"):
                low, high = (np.concatenate(each, dtype=np.float32) for each in ([flat.low, low], [flat.high, high]))
            self.space = Box(low, high)
        else:
            raise TypeError(f"observations of {inner} cannot be flattened; make them a Box, a Discrete or a Dict")

    def _added(self, margin: Numbers, steps: Numbers) -> NDArray[np.float32]:
        return np.array([margin, np.maximum(1 - steps / self._limit, 0)] if self._limit else [margin], np.float32).T

    def of_one(self, observation: Any, margin: float, steps: int) -> Any:
        """What the learner observes of a single environment."""
        if isinstance(self._inner, Dict):
            return {**observation, KEY: self._added(margin, steps)}
        flat = np.asarray(flatten(self._inner, observation))
        return np.concatenate([flat, self._added(margin, steps)], dtype=np.float32)

    def of_many(self, observations: Any, margins: np.ndarray, steps: np.ndarray) -> Any:
        """What the learner observes of a vector environment."""
        inner, added = self._inner, self._added(margins, steps)
        if isinstance(inner, Dict):
            return {**observations, KEY: np.ascontiguousarray(added)}
        if isinstance(inner, Discrete):
            flat = np.asarray(observations)[:, None] == inner.start + np.arange(inner.n)
        elif isinstance(inner, Box):
            flat = np.reshape(observations, (steps.size, -1))
        else:
            flat = np.array([flatten(inner, each) for each in iterate(batch_space(inner, steps.size), observations)])
        return np.hstack([flat, added], dtype=np.float32)
