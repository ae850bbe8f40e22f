"""Train PPO on the guarded maze for the lowest mean and for the lowest CVaR, and draw the routes of both.

python examples/maze_routes.py [TRAINING_STEPS]
"""

import sys

import numpy as np
import torch
from matplotlib.figure import Figure
from stable_baselines3 import PPO

from risk_bench.sb3 import PPO_SETTINGS, episode_learner
from risk_envs.episodes import exact_risk
from risk_envs.episodes.maze import CELLS, ROWS

MAZE, RISK = "RiskEpisode/GuardedMaze-v0", "cvar:0.9"


def route(env, model, seed):
    """The row and the column after each step. An observation begins with its cell, one-hot."""
    (observation, _), ended = env.reset(seed=seed), False
    cells = [CELLS[0]]
    while not ended:
        observation, _, ended, _, _ = env.step(model.predict(observation, deterministic=True)[0])
        cells.append(CELLS[observation[: len(CELLS)].argmax()])
    return np.array(cells)


def main(steps=400_000):
    torch.set_num_threads(1)  # the network is tiny
    figure, rng = Figure(figsize=(9, 4), layout="constrained"), np.random.default_rng(0)
    for axes, aim in zip(figure.subplots(1, 2), ("mean", RISK), strict=True):
        model, env = episode_learner(PPO, MAZE, aim, seed=0, **PPO_SETTINGS)
        model.learn(steps)
        title = f"Trained for {aim}: mean {exact_risk(env, model, 'mean'):.1f}, CVaR {exact_risk(env, model, RISK):.1f}"
        axes.imshow([[mark == "#" for mark in line] for line in ROWS], cmap="Greys", vmin=-0.1, vmax=1.3)
        for seed in range(60):
            rows, columns = (route(env, model, seed) + rng.uniform(-0.25, 0.25, 2)).T
            axes.plot(columns, rows, color="#0072b2", alpha=0.3)
        for column, name in ((0, "start"), (2, "guard"), (4, "goal")):
            axes.text(column, -0.32, name, ha="center")
        axes.set(title=title, xticks=[], yticks=[])
        print(title)
    figure.savefig("maze.png", dpi=110)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
