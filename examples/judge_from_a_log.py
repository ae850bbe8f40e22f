"""Log an agent's decisions on real flight delays, then estimate from that log the risk of a policy that never ran."""

import gymnasium as gym

import agents
import risk_bench
from risk_envs.arms import Mixture

env = gym.make("RiskBandit/FlightRoutes-v0", horizon=50_000).unwrapped
agent, (route, _) = agents.RiskLCB.for_env(env, seed=0), env.reset(seed=0)
for _ in range(50_000):
    decision = agent.decide(route, explore=0.2)
    route, *_, info = env.step(decision.arm)
    agent.resolve(decision.id, loss=info["loss"])

judged = risk_bench.evaluate_log(agent.decision_table(), "B6", "cvar:0.95")
print(judged)

routes = env.scenario.regimes.instances.values()
truth = env.problem.risk.of(Mixture([each.named["B6"] for each in routes], env.problem.contexts.shares))
print(f"\nThe true risk of always booking B6 is {truth:.1f}.")
print("The interval holds it:", judged.interval.low <= truth <= judged.interval.high)
