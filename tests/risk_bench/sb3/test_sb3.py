from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from agents import Unsuited
from risk_bench import compare
from risk_bench.sb3 import PolicyAgent, RiskCallback
from tests.support import IDS
from wrappers import ArmStatistics, RiskReward

torch.set_num_threads(1)
MOTORWAY, BACK_ROAD = 0, 1


def rewarded(env):
    return RiskReward(env, window=100 if env.unwrapped.scenario.changes else None)


def both(env):
    return ArmStatistics(rewarded(env))


def commute(wrapper=None):
    options = {"risk": "cvar:0.8", "horizon": 100}
    return make_vec_env("RiskBandit/Commute-v0", 8, seed=0, wrapper_class=wrapper, env_kwargs=options)


def ppo(envs):
    return PPO("MlpPolicy", envs, gamma=0, n_steps=64, batch_size=128, seed=0)


def probability(model, action):
    return model.policy.get_distribution(torch.ones(1, 1)).distribution.probs[0, action].item()


@pytest.mark.parametrize("wrapper", [lambda env: env, rewarded, both])
@pytest.mark.parametrize("name", IDS)
def test_its_checker_accepts_every_id(name, wrapper):
    check_env(wrapper(gym.make(name)))


@pytest.mark.parametrize("wrapper", [None, both])
@pytest.mark.slow
def test_every_id_steps_in_a_worker_process(wrapper):
    for name in IDS:
        options = {"wrapper_class": wrapper, "seed": 0}
        remote = make_vec_env(name, 2, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}, **options)
        local = make_vec_env(name, 2, **options)
        for envs in (remote, local):
            envs.reset()
        assert [info["loss"] for info in remote.step([0, 1])[3]] == [info["loss"] for info in local.step([0, 1])[3]]
        remote.close()


@pytest.mark.slow
def test_ppo_on_raw_rewards_takes_the_jam_route():
    assert probability(ppo(commute()).learn(16_000), MOTORWAY) > 0.9


@pytest.mark.slow
def test_ppo_under_risk_reward_escapes_a_bad_start():
    model = ppo(commute(RiskReward))
    model.policy.action_net.bias.data = torch.log(torch.tensor([0.97, 0.03]))
    assert probability(model, MOTORWAY) == pytest.approx(0.97, abs=0.005)
    assert probability(model.learn(16_000), BACK_ROAD) > 0.9


def test_the_callback_logs_regret_and_the_best_arm_share():
    model = ppo(commute(RiskReward)).learn(1024, RiskCallback(), log_interval=None)
    logged = model.logger.name_to_value
    assert 0.3 < logged["risk/best_arm_share"] < 0.9
    assert logged["risk/regret_per_pull"] == pytest.approx(7 * (1 - logged["risk/best_arm_share"]))
    assert logged["risk/episode_regret"] == pytest.approx(100 * logged["risk/regret_per_pull"], rel=0.2)


def test_the_adapter_acts_as_the_policy_does_in_its_wrappers():
    env = both(gym.make("RiskBandit/Bounded-v0", horizon=60, shuffle=True))
    model = PPO("MlpPolicy", env, seed=0)
    observation, _ = env.reset(seed=4)
    for _ in range(60):
        observation, _, _, _, info = env.step(model.predict(observation, deterministic=True)[0])
    greedy = {"ppo": partial(PolicyAgent, model=model, deterministic=True)}
    assert compare(env, greedy, [4]).runs["regret"].item() == info["cumulative_risk_regret"]
    drawing = {"ppo": partial(PolicyAgent, model=model)}
    bare = env.unwrapped
    assert compare(bare, greedy, [4]).runs["regret"].item() == info["cumulative_risk_regret"]
    assert compare(env, drawing, 30).runs.equals(compare(bare, drawing, 30, workers=4).runs)
    with pytest.raises(Unsuited, match="2 arms"):
        compare("RiskBandit/Commute-v0", drawing)


@pytest.mark.parametrize("norm_obs", [True, False])
def test_the_adapter_normalises_as_the_training_did_or_refuses(norm_obs, tmp_path):
    def make_env():
        return both(gym.make("RiskBandit/Bounded-v0", horizon=60, shuffle=True))

    def regret(model, **options):
        agent = {"ppo": partial(PolicyAgent, model=model, deterministic=True, **options)}
        return compare(make_env().unwrapped, agent, [4]).runs["regret"].item()

    envs = VecNormalize(make_vec_env(make_env, 2, seed=0), norm_obs=norm_obs)
    model, env = ppo(envs).learn(256), make_env()
    observation, _ = env.reset(seed=4)
    for _ in range(60):
        observation, *_, info = env.step(model.predict(envs.normalize_obs(observation), deterministic=True)[0])
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    assert regret(model) == regret(loaded, normalizer=envs) == info["cumulative_risk_regret"]
    if norm_obs:
        with pytest.raises(Unsuited, match="normalizer="):
            regret(loaded)
    else:
        assert regret(loaded) == regret(model)


class LastPull(gym.Wrapper):
    """A user's own observation."""

    observation_space = gym.spaces.Dict(arm=gym.spaces.Discrete(5), loss=gym.spaces.Box(0, 1, (1,)))

    def reset(self, *, seed=None, options=None):
        return {"arm": 0, "loss": np.zeros(1, np.float32)}, self.env.reset(seed=seed)[1]

    def step(self, action):
        _, *rest, info = self.env.step(action)
        return {"arm": int(action), "loss": np.array([info["loss"]], np.float32)}, *rest, info


def test_the_adapter_carries_a_recurrent_policys_state_through_a_users_wrapper():
    env = LastPull(gym.make("RiskBandit/Bounded-v0", horizon=40))
    model = RecurrentPPO("MultiInputLstmPolicy", env, seed=0, policy_kwargs={"lstm_hidden_size": 8})
    for weights in model.policy.lstm_actor.parameters():
        weights.data *= 10  # so that the state matters
    model.policy.action_net.weight.data *= 1e8  # and a draw is the likeliest action

    def by_hand(remembers):
        (observation, _), state = env.reset(seed=4), None
        for _ in range(40):
            action, state = model.predict(observation, state if remembers else None, deterministic=True)
            observation, *_, info = env.step(action)
        return info["cumulative_risk_regret"]

    players = {str(flag): partial(PolicyAgent, model=model, deterministic=flag) for flag in (True, False)}
    regrets = compare(env, players, [3, 4]).runs.query("seed == 4")["regret"]
    assert set(regrets) == {by_hand(remembers=True)} != {by_hand(remembers=False)}
