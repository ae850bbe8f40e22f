"""Register your own arms. From this folder: risk-bench compare own_environment:Me/Clinic-v0"""

import gymnasium as gym
from scipy import stats

import risk_envs
from risk_envs.arms import Finite

days_to_recover = {
    "standard": stats.Normal(mu=10, sigma=2),
    "aggressive": Finite([6, 40], [0.95, 0.05]),
    "observed": [9, 12, 10, 17, 11, 9],
}
risk_envs.register("Me/Clinic-v0", arms=days_to_recover, risk="cvar:0.9", horizon=500)

if __name__ == "__main__":
    env = gym.make("Me/Clinic-v0").unwrapped
    print(dict(zip(env.arm_names, env.risks.tolist(), strict=True)))
