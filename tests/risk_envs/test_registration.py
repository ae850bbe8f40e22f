import os
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import risk_envs

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def name():
    yield "Me/Test-v0"
    gym.registry.pop("Me/Test-v0", None)


def test_a_registered_normal_is_that_normal_also_in_spawned_workers(name):
    risk_envs.register(name, arms=[stats.Normal(mu=10, sigma=2), 3 * stats.Normal(mu=10, sigma=2)], risk="mean")
    assert gym.make(gym.make(name).spec).unwrapped.risks == pytest.approx([10, 30])
    envs = gym.make_vec(name, 2, "async", {"context": "spawn"})
    envs.reset(seed=0)
    losses = np.array([envs.step([0, 1])[-1]["loss"] for _ in range(400)])
    envs.close()
    assert losses.mean(axis=0) == pytest.approx([10, 30], rel=0.04)
    assert losses.std(axis=0) == pytest.approx([2, 6], rel=0.15)


def test_arguments_can_be_overridden(name):
    risk_envs.register(name, arms={"a": [1, 3]}, risk="mean", horizon=5)
    problem = gym.make(name, risk="var:0.9", horizon=7000).unwrapped.problem
    assert (problem.risk, problem.horizon) == (risk_envs.measures.VaR(0.9), 7000)


def test_a_bad_registration_fails_at_once_and_leaves_nothing(name):
    with pytest.raises(ValueError, match="arm 'wild'"):
        risk_envs.register(name, arms={"wild": stats.cauchy()})
    assert name not in gym.registry
    with pytest.raises(ValueError, match="namespace of your own"):
        risk_envs.register("RiskBandit/Flights-v0", arms=[[1]])


@pytest.mark.slow
def test_own_environment_agent_and_measure_on_the_command_line(tmp_path):
    arguments = "own_environment:Me/Clinic-v0 --risk own_measure:MeanSemideviation:weight=0.5 --seeds 2"
    command = f"compare {arguments} --agents own_agent:ExploreThenCommit:tries=5 risk-lcb --out {tmp_path}"
    script = Path(sys.executable).with_name("risk-bench")
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    printed = subprocess.check_output([script, *command.split()], cwd=EXAMPLES, env=environment, text=True)
    assert "aggressive" in printed and "ExploreThenCommit" in printed
    assert f"{10 + 0.5 * 2 / np.sqrt(2):.4g}" in printed
