"""Train PPO to explore a shuffled bandit, then compare it with the bandit agents.

python examples/ppo_against_bandits.py [TRAINING_STEPS [SEEDS]]
"""

import sys
from functools import partial

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

import risk_bench
from risk_bench.sb3 import PolicyAgent, RiskCallback
from wrappers import ArmStatistics, RiskReward


def make_env():
    return gym.make("RiskBandit/SubGaussian-v0", risk="cvar:0.9", horizon=200, shuffle=True)


def train(steps):
    torch.set_num_threads(1)  # the network is tiny
    envs = make_vec_env(lambda: ArmStatistics(RiskReward(make_env())), n_envs=16, seed=0)
    envs = VecNormalize(envs, norm_obs=False, gamma=0.9, clip_reward=100)
    model = PPO("MlpPolicy", envs, gamma=0.9, gae_lambda=0.5, n_steps=200, batch_size=400, learning_rate=1e-3, seed=0)
    return model.learn(steps, callback=RiskCallback())


def main(steps=600_000, seeds=200):
    agents = {"PPO": partial(PolicyAgent, model=train(steps))}
    agents |= {name: name for name in ("cvar-ts", "risk-lcb", "uniform")}
    results = risk_bench.compare(make_env(), agents, range(1000, 1000 + seeds), workers=1)  # seeds unseen in training
    print(results)
    results.plot("ppo.png")
    return results


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
