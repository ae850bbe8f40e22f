"""The wrappers under features."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import wrappers
from risk_bench import compare
from risk_bench.sb3 import PolicyAgent
from risk_envs import make_vec
from wrappers import ArmStatistics, RiskReward, TrueRiskReward

ID = "RiskBandit/Features-v0"


def played(env, steps, seed=0):
    """Uniform play's rewards, and the true risks of its pulls."""
    (x, _), rng, rows = env.reset(seed=seed), np.random.default_rng(seed), []
    for arm in rng.integers(env.action_space.n, size=steps).tolist():
        risk = env.unwrapped.risks_at([x])[0, arm]
        x, reward, *_ = env.step(arm)
        rows.append((reward, risk))
    return np.transpose(rows)


@pytest.mark.parametrize("id", [ID, "RiskBandit/FlightFeatures-v0"])
@pytest.mark.parametrize("wrap", [lambda env: env, RiskReward, ArmStatistics])
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_both_checkers_accept_it(id, wrap):
    check_env(wrap(gym.make(id)), skip_render_check=True)
    sb3_check_env(wrap(gym.make(id)))


def test_the_reward_settles_at_minus_the_risk_given_the_features():
    rewards, risks = played(RiskReward(gym.make(ID, shuffle=True)), 12_000)[:, -3000:]
    assert np.corrcoef(rewards, -risks)[0, 1] > 0.95
    np.testing.assert_allclose(*played(TrueRiskReward(gym.make(ID)), 50) * [[1], [-1]])


def test_the_surrogates_mean_is_the_risk_where_arms_are_drawn_anew():
    env = RiskReward(gym.make(ID, instance_seed=None, risk="cvar:0.8"))
    rewards, risks = played(env, 12_000)[:, 2000:]
    assert env.signal == "surrogate"
    assert abs((rewards + risks).mean()) < 4 * (rewards + risks).std() / 100


@pytest.mark.parametrize("options", [{}, {"instance_seed": None}])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_many_copies_learn_it_too(options, mode):
    bare = make_vec(ID, 64 if not options else 2, horizon=100, autoreset_mode=mode, **options)
    envs = wrappers.vector.ArmStatistics(wrappers.vector.RiskReward(bare, relative=True))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(250):
        observations, rewards, *_, info = envs.step(envs.action_space.sample())
    assert envs.observation_space.contains(observations) and np.isfinite(rewards).all()
    np.testing.assert_allclose(observations[:, -5:], bare._batch.observations(), rtol=1e-6)
    if not options:
        assert -1 <= rewards.min() <= rewards.max() <= 0 and np.corrcoef(rewards, -info["risk_regret"])[0, 1] > 0.7


def test_what_it_has_learnt_is_saved_and_outlasts_an_episode(tmp_path):
    env, twin = (RiskReward(gym.make(ID, horizon=700)) for _ in range(2))
    played(env, 700)
    env.save(tmp_path / "reward.json")
    twin.restore(tmp_path / "reward.json")
    np.testing.assert_allclose(went_on := played(env, 500, seed=1), played(twin, 500, seed=1))
    assert np.corrcoef(went_on[0, :50], -went_on[1, :50])[0, 1] > 0.7


@pytest.mark.slow
def test_default_ppo_beats_the_best_single_arm():
    model = PPO("MlpPolicy", RiskReward(gym.make(ID), relative=True), seed=0).learn(30_000)
    env = gym.make(ID, horizon=2000)
    results = compare(
        env, {"ppo": lambda problem, seed: PolicyAgent(problem, seed, model=model, deterministic=True)}, 1
    )
    risks = env.unwrapped.risks_at(results.trace("ppo", 0))
    assert results.runs["regret"].item() < 0.5 * (risks - risks.min(axis=1, keepdims=True)).sum(axis=0).min()
