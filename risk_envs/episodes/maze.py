from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from .base import FiniteEpisodeEnv, Outcome

ROWS = ("S.g.G", ".###.", ".###.", ".....")
CELLS = [(row, column) for row, line in enumerate(ROWS) for column, mark in enumerate(line) if mark != "#"]
"""The row and the column of each state."""

_MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
_GUARD, _GOAL = CELLS.index((0, 2)), CELLS.index((0, 4))
_COLOURS = {"#": (60, 66, 75), "g": (213, 94, 0), "G": (0, 158, 115), ".": (240, 242, 245), "S": (240, 242, 245)}
_WALKER, _PIXELS = (0, 114, 178), 48


@cache
def _outcomes(state: int, action: int) -> list[Outcome[int]]:
    outcomes = []
    for move, (down, right) in enumerate(_MOVES):
        cell, probability = (CELLS[state][0] + down, CELLS[state][1] + right), 0.925 if move == action else 0.025
        then = CELLS.index(cell) if cell in CELLS else state
        if then == _GUARD != state:
            outcomes += [Outcome(0.9 * probability, 1.0, then), Outcome(0.1 * probability, 31.0, then)]
        else:
            outcomes.append(Outcome(probability, 1.0, then))
    return outcomes


class GuardedMazeEnv(FiniteEpisodeEnv[int]):
    """Walk from S to G: in four steps past the guard g, or in ten around the walls.

    ```
    S.g.G
    .###.
    .###.
    .....
    ```

    The actions are up, right, down and left. A move goes as chosen with probability 0.925, and each other way with
    0.025; a wall or an edge leaves the walker in place. Each step loses 1, and entering g 30 more with probability 0.1.
    The episode ends at G, or after 40 steps. The observation is the cell, one-hot, and the share of the steps left.
    It is modelled on a problem of [Greenberg, Chow, Ghavamzadeh and Mannor (2022)](https://arxiv.org/abs/2205.05138).

    Args:
        render_mode: "ansi" or "rgb_array".

    Examples:
        >>> from risk_envs.episodes import optimum
        >>> round(optimum(gym.make("RiskEpisode/GuardedMaze-v0"), "cvar:0.9").risk, 2)
        14.13
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    start, steps, n_actions = 0, 40, 4

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.observation_space = gym.spaces.Box(0.0, 1.0, (len(CELLS) + 1,), np.float32)

    def outcomes(self, step: int, state: int, action: int) -> list[Outcome[int]]:
        return list(_outcomes(state, action))

    def is_terminal(self, state: int) -> bool:
        return state == _GOAL

    def observe(self, step: int, state: int) -> NDArray[np.float32]:
        observation = np.zeros(len(CELLS) + 1, np.float32)
        observation[state], observation[-1] = 1, 1 - step / self.steps
        return observation

    def picture(self, step: int, state: int) -> Any:
        marks, (row, column) = [list(line) for line in ROWS], CELLS[state]
        if self.render_mode == "ansi":
            marks[row][column] = "@"
            return "".join("".join(line) + "\n" for line in marks)
        colours = np.array([[_COLOURS[mark] for mark in line] for line in marks], np.uint8)
        image = colours.repeat(_PIXELS, axis=0).repeat(_PIXELS, axis=1)
        down, right = np.indices(image.shape[:2]) / _PIXELS - 0.5
        image[np.hypot(down - row, right - column) < 0.3] = _WALKER
        return image
