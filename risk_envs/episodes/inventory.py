from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ..envs import rendering
from .base import FiniteEpisodeEnv, Outcome

_PROBABILITIES_OF_DEMANDS = {0: 0.25, 2: 0.15, 4: 0.2, 8: 0.4}
_COST, _PRICE, _MOST_KEPT = 3, 6, 7


class InventoryEnv(FiniteEpisodeEnv[int]):
    """Stock a shop with perishable goods for six days, from an empty store.

    The action is an order of 0 to 8 units, at 3 each. The day's demand is then 0, 2, 4 or 8, with the probabilities
    0.25, 0.15, 0.2 and 0.4, and a sale earns 6. Half of what is left keeps, rounded down and at most 7. A day's loss is
    its cost less its earnings. The observation is the stock over 7, and the share of the days that is left.

    Args:
        render_mode: "ansi" or "rgb_array", which show the stock and the days that are left.

    Examples:
        >>> from risk_envs.episodes import optimum
        >>> round(optimum(gym.make("RiskEpisode/Inventory-v0"), "cvar:0.9").risk, 2)
        -6.62
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 1}  # noqa: RUF012
    start, steps, n_actions = 0, 6, 9

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.observation_space = gym.spaces.Box(0.0, 1.0, (2,), np.float32)

    def outcomes(self, step: int, state: int, action: int) -> list[Outcome[int]]:
        stock = state + action
        sales = ((probability, min(demand, stock)) for demand, probability in _PROBABILITIES_OF_DEMANDS.items())
        return [
            Outcome(probability, _COST * action - _PRICE * sold, min((stock - sold) // 2, _MOST_KEPT))
            for probability, sold in sales
        ]

    def observe(self, step: int, state: int) -> NDArray[np.float32]:
        return np.array([state / _MOST_KEPT, 1 - step / self.steps], np.float32)

    def picture(self, step: int, state: int) -> Any:
        counts = [state, self.steps - step]
        if self.render_mode == "ansi":
            return rendering.as_text(["stock", "days left"], counts, _MOST_KEPT)
        return rendering.as_image(counts, _MOST_KEPT)
