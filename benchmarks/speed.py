"""Print the project's speed as ratios, on one thread: python benchmarks/speed.py"""

import time

import plain

from risk_bench import compare
from risk_envs import RiskBanditEnv
from risk_envs.arms import Beta

env = RiskBanditEnv([Beta(a, b) for a, b in [(2, 8), (6, 14), (1, 5), (3, 7), (1, 2.5)]], "cvar:0.95", 10_000)
compare(env, ["cvar-ts"], 1)
began = time.perf_counter()
compare(env, ["cvar-ts"], 50, workers=1)
ours, began = (time.perf_counter() - began) / 50, time.perf_counter()
env.reset(seed=0)
agent = plain.Thompson(5, plain.cvar(0.95), 0.0, 0)
for _ in range(10_000):
    arm = agent.act()
    agent.update(arm, env.step(arm)[-1]["loss"])
print(f"CVaRTS runs at {(time.perf_counter() - began) / ours:.0f} times the speed of the NumPy loop")
