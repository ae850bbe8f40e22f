"""Stable-Baselines3 under `EpisodeRisk`, and the evaluation of policies."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from risk_bench import evaluate
from risk_bench.sb3 import RiskCallback, episode_learner
from risk_envs.episodes import optimum
from tests.wrappers.test_episode_risk import TWO_STEP, Walk, train
from wrappers import EpisodeRisk, RiskReward

torch.set_num_threads(1)


def test_ppo_learns_the_same_in_large_units():
    """The manual's snippet trains it on to the optimum."""

    def trained(unit):
        def make():
            return gym.wrappers.TransformReward(gym.make(TWO_STEP), lambda reward: unit * reward)

        model, deployed = episode_learner(PPO, make, "cvar:0.75", 16, n_steps=128, batch_size=256, seed=0)
        return model.learn(4096, RiskCallback(), log_interval=None), deployed

    (plain, _), (model, deployed) = trained(1), trained(1024)
    assert model.policy.parameters_to_vector() == pytest.approx(plain.policy.parameters_to_vector(), abs=1e-6)
    assert model.logger.name_to_value["risk/threshold"] == deployed.best_threshold
    with pytest.raises(ValueError, match="freeze"):
        evaluate(deployed, model, "cvar:0.75")
    deployed.freeze()
    assert set(evaluate(deployed, model, "cvar:0.75", 50).totals) <= {1024 * each for each in (-2.5, -1.5, -1, -0.5, 0)}


def test_a_discount_and_separate_searches_are_refused():
    def wrapped():
        return EpisodeRisk(gym.make(TWO_STEP), "cvar:0.75")

    with pytest.raises(ValueError, match="give gamma=1"):
        episode_learner(PPO, TWO_STEP, "cvar:0.75", gamma=0.99)
    with pytest.raises(ValueError, match="give gamma=1, not 0.99"):
        PPO("MlpPolicy", wrapped()).learn(1, RiskCallback())
    train(frozen := wrapped(), lambda observation: 0, 9)
    frozen.freeze()
    with pytest.raises(ValueError, match="call unfreeze"):
        PPO("MlpPolicy", frozen, gamma=1).learn(1, RiskCallback())
    assert set(evaluate(gym.wrappers.TimeLimit(frozen, 1), lambda observation: 0, "mean", 50).totals) == {-1, 0}
    with pytest.raises(ValueError, match="thresholds and units of its own"):
        PPO("MlpPolicy", make_vec_env(wrapped, 2), gamma=1).learn(1, RiskCallback())


def test_the_interval_covers_the_true_risk_about_as_often_as_it_says():
    truth = 1 + 1.39981  # CVaR 0.8 of N(1, 1)
    intervals = [evaluate(Walk(stop=1), id, "cvar:0.8", 300, seed).interval for seed in range(60)]
    assert np.mean([low < truth < high for low, high in intervals]) > 0.9
    assert np.mean([high - low for low, high in intervals]) < 1.3 * 0.35  # 2 * 1.96 standard errors


def test_the_totals_are_the_losses_beneath_our_rewards_and_are_drawn_as_they_are():
    env = RiskReward(gym.make("RiskBandit/Commute-v0", horizon=3), relative=True)
    sure = evaluate(env, lambda observation: 1, "cvar:0.75", 5)
    assert sure.totals.tolist() == [33] * 5
    axes = sure.plot(beside={"$best$": optimum(gym.make(TWO_STEP), "cvar:0.75").totals}).axes[0]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["policy: risk 33", r"\$best\$: risk -0.75"]
    assert axes.lines[2].get_xydata().tolist() == [[-1.5, 1], [-1.5, 0.125], [0, 0]]


def test_an_episode_that_never_ends_is_named(monkeypatch):
    monkeypatch.setattr("risk_bench.evaluation.LONGEST_EPISODE", 50)
    with pytest.raises(ValueError, match="not ended after 50 steps"):
        evaluate(Walk(stop=0), id, "mean")
