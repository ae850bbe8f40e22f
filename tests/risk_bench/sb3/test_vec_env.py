"""The native `VecEnv`: learners train on it, and are ranked by risk."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy as evaluate_masked
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env as make_dummy_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from risk_bench import compare
from risk_bench.sb3 import PolicyAgent, RiskCallback, make_vec_env
from risk_envs import BestArmEnv, ContextualBanditEnv, RiskBanditEnv
from risk_envs.arms import Constant, Gaussian
from tests.agents.test_composite import SOILS
from tests.risk_envs.envs.test_vector import WITHOUT_CHANCE, assert_alike
from wrappers import ArmStatistics

torch.set_num_threads(1)
FLIGHTS = "RiskBandit/Flights-v0"


class Always:
    def __init__(self, arm):
        self.arm = arm

    def predict(self, observations, **_):
        return np.full(len(observations), self.arm), None


@pytest.mark.parametrize("statistics", [False, True])
@pytest.mark.parametrize("name", ["regret", "budget", "confidence"])
def test_on_sure_losses_it_steps_as_stable_baselines_own(name, statistics):
    def wrapped():
        return (ArmStatistics if statistics else lambda env: env)(WITHOUT_CHANCE[name]())

    ours, theirs = make_vec_env(WITHOUT_CHANCE[name](), 5, statistics), make_dummy_vec_env(wrapped, 5)
    assert_alike(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(40, 5)):
        (observations, _, ended, infos), expected = ours.step(actions), theirs.step(actions)
        for info in (*infos, *expected[3]):
            info.get("episode", {}).pop("t", None)
            info.get("episode", {"r": 0})["r"] = round(info.get("episode", {"r": 0})["r"], 6)
            assert info.pop("is_success", info.get("correct")) == info.get("correct")
        assert_alike((observations, ended, infos), (expected[0], expected[2], expected[3]))


def test_a_fresh_copy_ranks_policies_by_their_true_risk():
    risks = gym.make(FLIGHTS).unwrapped.risks
    for envs in (make_vec_env(FLIGHTS, 3, horizon=2), VecNormalize(make_vec_env(FLIGHTS, 3, True, horizon=2))):
        assert [evaluate_policy(Always(arm), envs)[0] for arm in range(4)] == pytest.approx(-2 * risks)
    drawn = make_vec_env(RiskBanditEnv(lambda rng: [Constant(rng.random()), Constant(5)], horizon=3), 2)
    assert evaluate_policy(Always(1), drawn) == pytest.approx((-15, 0))


def test_its_seed_decides_and_its_rewards_are_free_of_units():
    def rewards(scale, seed):
        envs = make_vec_env(RiskBanditEnv([Gaussian(0, scale), Gaussian(scale, scale), Constant(0)]), 3, seed=seed)
        envs.reset()
        return np.array([envs.step(np.arange(3))[1] for _ in range(30)])

    np.testing.assert_allclose(rewards(1, 0), rewards(1e6, 0), atol=1e-6)
    assert not np.array_equal(rewards(1, 0), rewards(1, 1))


@pytest.mark.parametrize("learner", [A2C, DQN])
def test_default_learners_find_the_safest_carrier_and_the_callback_keeps_them(learner, tmp_path):
    keeper = EvalCallback(make_vec_env(FLIGHTS, 1, horizon=2), eval_freq=100, best_model_save_path=tmp_path, verbose=0)
    model = learner("MlpPolicy", make_vec_env(FLIGHTS, 16, horizon=50), seed=0).learn(30_000, [keeper, RiskCallback()])
    risks = gym.make(FLIGHTS).unwrapped.risks
    assert keeper.best_mean_reward == pytest.approx(-2 * risks.min())
    for each in (model, learner.load(tmp_path / "best_model")):
        assert each.predict(np.ones(1, np.float32), deterministic=True)[0] == risks.argmin()
    assert all(risks.min() - 1e-9 <= -episode["r"] / 50 <= risks.max() for episode in model.ep_info_buffer)


@pytest.mark.slow
def test_masked_ppo_learns_to_look_before_it_answers():
    def make(seed):
        bandit = BestArmEnv([Gaussian(0, 0.3), Gaussian(2, 0.3)], budget=4, shuffle=True)
        return make_vec_env(bandit, 32, statistics=True, seed=seed)

    model = MaskablePPO("MlpPolicy", make(0), n_steps=16, batch_size=256, learning_rate=1e-3, seed=0)
    assert evaluate_masked(model.learn(20_000), make(1), 200)[0] >= 0.9  # a blind answer is right half the time


def test_single_copies_cannot_be_changed():
    envs = make_vec_env(FLIGHTS, 2, render_mode="rgb_array")
    envs.reset()
    assert envs.render().ndim == 3 and not envs.has_attr("last_pull")
    with pytest.raises(ValueError, match="give it to make_vec_env"):
        envs.set_attr("shuffle", True)
    with pytest.raises(ValueError, match="stepped as one"):
        envs.env_method("reset")


@pytest.mark.parametrize("statistics", [False, True])
@pytest.mark.slow
def test_default_ppo_learns_a_policy_that_depends_on_the_context(statistics):
    arms = [Gaussian(0, 3), Gaussian(1, 0.5)]
    env = ContextualBanditEnv({"x": arms, "y": arms[::-1]}, horizon=100)
    model = PPO("MlpPolicy", make_vec_env(env, statistics=statistics, seed=0), seed=0).learn(4096)
    player = {"PPO": partial(PolicyAgent, model=model, deterministic=True)}
    bare = compare(env, player, 3)
    assert bare.runs["best_arm_share"].min() > 0.95
    if statistics:
        assert compare(ArmStatistics(env), player, 3).fingerprints.tolist() == bare.fingerprints.tolist()


@pytest.mark.parametrize(("kind", "policy"), [(PPO, "MlpPolicy"), (DQN, "MlpPolicy"), (RecurrentPPO, "MlpLstmPolicy")])
def test_a_policy_heeds_what_is_offered_and_pays_nothing_for_batches(kind, policy):
    env = gym.wrappers.FlattenObservation(ContextualBanditEnv(SOILS, horizon=30))
    player = {"policy": partial(PolicyAgent, model=kind(policy, env, seed=0), deterministic=True)}
    assert len({compare(env, player, 1, batch=batch).fingerprints.item() for batch in (1, 10)}) == 1
