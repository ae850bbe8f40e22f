import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from .base import FiniteEpisodeEnv, Outcome

_CAP = 100
_PROBABILITIES_OF_GAINS = {1: 0.70, 10: 0.05, -1: 0.25}  # as multiples of the stake


class BettingEnv(FiniteEpisodeEnv[int]):
    """Ten bets from a purse of 5, which is capped at 100. The total loss is 100 less the final purse.

    The action is a stake from 0 to 5, cut to the purse. It is won with probability 0.70, won tenfold with 0.05, and
    lost with 0.25.
    The observation is the purse over 100, and the share of the rounds that is left. A round's loss is the
    fall of the purse, and the first also bears the 95 that it lacks at the start.
    It is modelled on a game of [Rigter, Duckworth, Lacerda and Hawes (2022)](https://arxiv.org/abs/2110.12746).

    Args:
        render_mode: None.

    Examples:
        >>> from risk_envs.episodes import optimum
        >>> round(optimum(gym.make("RiskEpisode/Betting-v0"), "cvar:0.8").risk, 2)
        91.34
    """

    start, steps, n_actions = 5, 10, 6

    def __init__(self, render_mode: None = None) -> None:
        super().__init__(render_mode)
        self.observation_space = gym.spaces.Box(0.0, 1.0, (2,), np.float32)

    def outcomes(self, step: int, state: int, action: int) -> list[Outcome[int]]:
        stake, before = min(action, state), state if step else _CAP
        purses = (
            (probability, min(state + gain * stake, _CAP)) for gain, probability in _PROBABILITIES_OF_GAINS.items()
        )
        return [Outcome(probability, before - purse, purse) for probability, purse in purses]

    def observe(self, step: int, state: int) -> NDArray[np.float32]:
        return np.array([state / _CAP, 1 - step / self.steps], np.float32)
