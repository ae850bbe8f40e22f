"""PPO in one file, in the style of CleanRL, on the vector `EpisodeRisk`: python examples/single_file_ppo.py [STEPS]

Only two things differ from any other PPO: the wrapper around the environments, and a discount of 1.
"""

import sys

import gymnasium as gym
import torch
from torch import nn
from torch.distributions import Categorical

import risk_envs
import wrappers
from risk_envs.episodes import exact_risk, optimum

ID, RISK, COPIES, ROLLOUT = "RiskEpisode/Inventory-v0", "cvar:0.9", 128, 64
EPOCHS, BATCH, LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY = 10, 512, 1e-3, 0.9, 0.2, 0.02


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, outputs))


@torch.no_grad()
def collect(envs, observation, actor, critic):
    """A rollout as flat tensors, and the observation that follows it."""
    steps = []
    for _ in range(ROLLOUT):
        seen = torch.as_tensor(observation)
        action = (policy := Categorical(logits=actor(seen))).sample()
        observation, reward, ended, _, _ = envs.step(action.numpy())  # the wrapper never truncates
        steps.append((seen, action, policy.log_prob(action), torch.as_tensor(reward).float(), torch.as_tensor(~ended)))
    seen, actions, log_probs, rewards, goes_on = map(torch.stack, zip(*steps, strict=True))
    values = critic(torch.cat([seen, torch.as_tensor(observation)[None]]))[..., 0]
    advantages = rewards + goes_on * values[1:] - values[:-1]
    for step in reversed(range(ROLLOUT - 1)):
        advantages[step] += GAE_LAMBDA * goes_on[step] * advantages[step + 1]
    return [
        each.flatten(0, 1) for each in (seen, actions, log_probs, advantages, advantages + values[:-1])
    ], observation


def main(steps=1_000_000):
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the network is tiny
    envs = wrappers.vector.EpisodeRisk(risk_envs.make_vec(ID, COPIES, autoreset_mode="SameStep"), RISK)
    (size,), (observation, _) = envs.single_observation_space.shape, envs.reset(seed=0)
    actor, critic = network(size, envs.single_action_space.n), network(size, 1)
    optimiser = torch.optim.Adam(parameters := [*actor.parameters(), *critic.parameters()], LEARNING_RATE, eps=1e-5)
    for _ in range(steps // (COPIES * ROLLOUT)):
        rollout, observation = collect(envs, observation, actor, critic)
        for batch in torch.cat([torch.randperm(COPIES * ROLLOUT) for _ in range(EPOCHS)]).split(BATCH):
            seen, actions, log_probs, advantages, returns = (each[batch] for each in rollout)
            policy, advantages = (
                Categorical(logits=actor(seen)),
                (advantages - advantages.mean()) / (advantages.std() + 1e-8),
            )
            ratios = (policy.log_prob(actions) - log_probs).exp()
            gain = torch.min(ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()
            loss = 0.5 * (critic(seen)[:, 0] - returns).square().mean() - gain - ENTROPY * policy.entropy().mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 0.5)
            optimiser.step()

    deployed = wrappers.EpisodeRisk(gym.make(ID), RISK)
    deployed.share(envs)
    deployed.freeze()
    risk = exact_risk(deployed, lambda seen: actor(torch.as_tensor(seen)).argmax().item(), RISK)
    print(f"The policy's {RISK} is {risk:.2f}, and the optimum {optimum(gym.make(ID), RISK).risk:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
