"""Stable-Baselines3 under `EpisodeRisk`, and the evaluation of policies."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from risk_bench import evaluate
from risk_bench.sb3 import RiskCallback, RiskEvalCallback, episode_learner
from risk_envs.episodes import exact_totals, optimum
from tests.wrappers.test_episode_risk import BETTING, TWO_STEP, Walk, train
from wrappers import EpisodeRisk, RiskReward

torch.set_num_threads(1)
INVENTORY = "RiskEpisode/Inventory-v0"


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
    assert model.logger.name_to_value["risk/unpaid_share"] == deployed.unpaid_share
    with pytest.raises(ValueError, match="freeze"):
        evaluate(model.get_env().envs[0], model, "cvar:0.75")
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
    PPO("MlpPolicy", envs := make_vec_env(wrapped, 2), gamma=1, n_steps=32).learn(1, RiskCallback())
    assert envs.envs[0].env.shares_with(envs.envs[1].env)


class Staking:
    """A policy that always takes one action, as `evaluate_policy` takes it."""

    def __init__(self, stake):
        self.stake = stake

    def predict(self, observations, state=None, episode_start=None, deterministic=True):
        return np.full(len(observations), self.stake), None


def test_stable_baselines_own_evaluation_is_refused_since_it_would_rank_by_the_mean():
    model, deployed = episode_learner(PPO, BETTING, "cvar:0.8", 16, n_steps=256, batch_size=4096, n_epochs=1, seed=0)
    assert model.learn(30_000) and deployed.best_threshold < 100
    for env in (deployed, model.get_env()):
        with pytest.raises(ValueError, match="RiskEvalCallback"):
            evaluate_policy(Staking(5), env, warn=False)
    with pytest.raises(ValueError, match="RiskEvalCallback"):
        model.learn(1, EvalCallback(deployed, eval_freq=1, warn=False))


@pytest.mark.parametrize("given", ["deployed", "id"])
@pytest.mark.slow
def test_the_eval_callback_saves_the_checkpoint_of_lowest_risk_with_its_threshold(given, tmp_path):
    model, deployed = episode_learner(
        PPO, INVENTORY, "cvar:0.9", n_steps=256, batch_size=256, learning_rate=0.01, seed=0
    )
    callback = RiskEvalCallback(
        deployed if given == "deployed" else INVENTORY, "cvar:0.9", 2048, 100, tmp_path / "best"
    )
    model.learn(5 * 2048, callback)
    risks = [risk for _, risk in callback.evaluations]
    assert len(set(risks)) > 2 and callback.best_risk == min(risks) and deployed._search.episodes == 8 * (5 * 256 // 6)
    (restored := EpisodeRisk(gym.make(INVENTORY), "cvar:0.9")).restore(tmp_path / "best/best_threshold.json")
    assert evaluate(restored, PPO.load(tmp_path / "best/best_model.zip"), "cvar:0.9", 100).risk == callback.best_risk


def test_the_eval_callback_needs_no_wrapper_but_does_need_enough_episodes(tmp_path):
    callback = RiskEvalCallback(TWO_STEP, "cvar:0.75", n_eval_episodes=40, best_model_save_path=tmp_path)
    PPO("MlpPolicy", gym.make(TWO_STEP), n_steps=64).learn(64, callback)
    assert [path.name for path in tmp_path.iterdir()] == ["best_model.zip"]
    PPO("MlpPolicy", VecNormalize(make_vec_env(lambda: gym.make(INVENTORY))), n_steps=64).learn(
        64, RiskEvalCallback(INVENTORY, "mean", n_eval_episodes=30, best_model_save_path=tmp_path)
    )
    assert (tmp_path / "best_normalizer.pkl").exists()
    with pytest.raises(ValueError, match=r"n_eval_episodes.*100"):
        RiskEvalCallback(TWO_STEP, "cvar:0.9", n_eval_episodes=5)


def test_exact_risk_of_a_model_is_what_playing_it_shows():
    model, deployed = episode_learner(PPO, INVENTORY, "cvar:0.9", n_steps=128, learning_rate=0.01, seed=0)
    law, played = exact_totals(deployed, model.learn(2048)), evaluate(deployed, model, "mean", 1500).totals
    assert abs(played.mean() - law.expectation()) < 4 * np.sqrt(law.variance() / 1500) and set(played) <= set(law.atoms)
    for policy, cause in [(model, "as it was trained"), (lambda seen: (0, None), "the model itself")]:
        with pytest.raises((TypeError, ValueError), match=cause):
            exact_totals(gym.make(INVENTORY), policy)
    normalised = PPO("MlpPolicy", VecNormalize(make_vec_env(lambda: gym.make(INVENTORY))), n_steps=64)
    with pytest.raises(ValueError, match="VecNormalize"):
        exact_totals(gym.make(INVENTORY), normalised)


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
