"""The reward by which any evaluator ranks a bandit's policies by their true risk."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from risk_envs import make_vec
from tests.risk_bench.sb3.test_episodes import Staking
from wrappers import TrueRiskReward, vector

FLIGHTS = "RiskBandit/Flights-v0"
CASES = [
    (FLIGHTS, {"shuffle": True}),
    ("RiskBandit/Bounded-v0", {"instance_seed": None}),
    ("RiskBandit/FlightRoutes-v0", {}),
]


@pytest.mark.parametrize(("id", "options"), CASES)
def test_a_pull_pays_minus_its_arms_true_risk(id, options):
    env = TrueRiskReward(gym.make(id, **options))
    envs = vector.TrueRiskReward(bandits := make_vec(id, 3, horizon=2, autoreset_mode="SameStep", **options))
    envs.reset(seed=0)
    for seed in range(6):
        env.reset(seed=seed)
        assert -np.atleast_2d(env.unwrapped.risks)[env.unwrapped.context, 1] == pytest.approx(env.step(1)[1])
        expected = np.atleast_2d(bandits.attribute_of(2, "risks"))[bandits.contexts[2], 1]
        assert envs.step([1, 1, 1])[1][2] == pytest.approx(-expected)


def test_drifting_arms_and_a_step_that_only_resets():
    (env := TrueRiskReward(gym.make("RiskBandit/TailDrift-v0"))).reset(seed=0)
    rewards = [env.step(0)[1] for _ in range(5001)]
    assert [rewards[4999], rewards[5000]] == pytest.approx(-env.unwrapped.risks[:2, 0])
    (envs := vector.TrueRiskReward(make_vec("RiskBandit/Commute-v0", 1, horizon=1))).reset(seed=0)
    assert [envs.step([1])[1][0] for _ in range(3)] == pytest.approx([-11, 0, -11])


def test_an_evaluator_keeps_the_safest_carrier_even_past_a_monitor():
    envs = make_vec_env(lambda: gym.make(FLIGHTS, horizon=100), wrapper_class=TrueRiskReward)
    returns = [evaluate_policy(Staking(arm), envs, 2)[0] for arm in range(4)]
    assert returns == pytest.approx(-100 * gym.make(FLIGHTS).unwrapped.risks) and np.argmax(returns) == 2


def test_an_answers_reward_passes_through():
    (env := TrueRiskReward(gym.make("RiskBandit/FlightsBudget-v0"))).reset(seed=0)
    assert [env.step(action)[1] for action in (0, 6)] == [0, 1]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: TrueRiskReward(gym.make("CartPole-v1")), "one of our bandits"),
        (lambda: vector.TrueRiskReward(gym.make_vec(FLIGHTS, 2)), "from make_vec"),
        (lambda: TrueRiskReward(gym.make(FLIGHTS, constraint="mean", limit=0)), "under a constraint"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()
