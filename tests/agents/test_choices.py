"""Every built-in agent's seeded choices, pinned. If one must change, so must the package's version.

`python -m tests.agents.test_choices` rewrites choices.json; its diff then shows what moved.
"""

import json
import zlib
from pathlib import Path

import gymnasium as gym
import pytest

import agents
from risk_envs import BestArmEnv, RiskBanditEnv
from risk_envs.arms import Finite
from tests.support import REFERENCE_ARMS, gym_loop

FILE = Path(__file__).with_name("choices.json")
STEPS, SEEDS = 1500, (0, 7)
TIED = [Finite([0, 0.5, 1], p) for p in ([0.6, 0.3, 0.1], [0.3, 0.68, 0.02], [0.5, 0.2, 0.3])]
BETA, GAUSSIAN = REFERENCE_ARMS["beta"], REFERENCE_ARMS["gaussian"]
PROBLEMS = {
    "flights, cvar": lambda: gym.make("RiskBandit/Flights-v0", horizon=STEPS, shuffle=True),
    "gaussian, cvar": lambda: RiskBanditEnv(GAUSSIAN, "cvar:0.95", STEPS),
    "beta, cvar 0.5": lambda: RiskBanditEnv(BETA, "cvar:0.5", STEPS),
    "beta, mean-variance": lambda: RiskBanditEnv(BETA, "mean-variance:1", STEPS),
    "gaussian, cpt": lambda: RiskBanditEnv(GAUSSIAN, "cpt", STEPS),
    "tied, cpt": lambda: RiskBanditEnv(TIED, "cpt:0.4", STEPS),
    "tied, var": lambda: RiskBanditEnv(TIED, "var:0.8", STEPS),
    "beta, cvar limit": lambda: RiskBanditEnv(BETA, "mean", STEPS, constraint="cvar:0.9", limit=0.47),
    "features, cvar": lambda: gym.make("RiskBandit/Features-v0", kind="nonlinear", horizon=STEPS),
    "beta, cvar, delta": lambda: BestArmEnv(BETA, "cvar:0.5", delta=0.3),
    "beta, best two": lambda: BestArmEnv(BETA * 4, "var:0.7", budget=100, m=2),
    "beta, short budget": lambda: BestArmEnv(BETA * 6, "mean-cvar", budget=120),
    "beta, var, delta": lambda: BestArmEnv(BETA, "var:0.8", delta=0.3, epsilon=0.3),
    "beta, best two, delta": lambda: BestArmEnv(BETA, "cvar:0.5", delta=0.3, m=2),
    "tied, variance limit": lambda: BestArmEnv(TIED, "mean", delta=0.1, constraint="mean-variance:0", limit=0.1),
    "tied, var limit": lambda: BestArmEnv(TIED, "mean", delta=0.1, constraint="var:0.8", limit=0.6),
}
VARIANTS = ["risk-lcb:dkw", "risk-lcb:lipschitz", "risk-lcb:proven", "mvts:scale=1", "sr:clipped", "sr:truncated"]
NAMES = [*agents.AGENTS, *VARIANTS]


def choices(name):
    """For each problem that the agent serves and each seed: a checksum of the pulls, and the recommendation."""
    found = {}
    for problem, make in PROBLEMS.items():
        env = make().unwrapped
        for seed in SEEDS:
            try:
                agent = agents.factory(name)(env.problem, seed=seed)
            except agents.Unsuited:
                break
            env.reset(seed=seed)
            pulled, _ = gym_loop(env, agent, min(STEPS, env.max_pulls))
            found[f"{problem}, seed {seed}"] = (
                f"{zlib.crc32(bytes(pulled)):08x} {agent.recommend(env.present_features)}"
            )
    return found


@pytest.mark.parametrize("name", NAMES)
def test_seeded_choices_stay_as_they_are(name):
    pinned = json.loads(FILE.read_text())[name]
    assert pinned and choices(name) == pinned


if __name__ == "__main__":
    FILE.write_text(json.dumps({name: choices(name) for name in NAMES}, indent=1) + "\n")
