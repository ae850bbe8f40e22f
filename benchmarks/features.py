"""Print each agent's regret under features, and what a step of feature-lcb costs: python benchmarks/features.py

The seeds played no part in setting the agent's constants. Run it on an idle machine.
"""

import time
import tracemalloc

import gymnasium as gym

from risk_bench import compare
from risk_bench.report.tables import Table, markdown

AGENTS, SEEDS = ["feature-lcb", "lin-ucb", "risk-lcb"], range(10_000, 10_400)


def family(**options):
    return gym.make("RiskBandit/Features-v0", instance_seed=None, **options)


def regrets(name, env):
    by_agent = compare(env, [*AGENTS, "uniform"], SEEDS).runs.groupby("agent")["regret"]
    shares, errors = (each / by_agent.mean()["uniform"] for each in (by_agent.mean(), by_agent.sem()))
    return [name, *(f"{shares[agent]:.3f} ± {errors[agent]:.3f}" for agent in AGENTS)]


def cost(n_features, horizon, seeds):
    env, times = family(n_features=n_features, horizon=horizon), []
    for _ in range(3):
        began = time.perf_counter()
        compare(env, ["feature-lcb"], seeds, workers=1)
        times.append(time.perf_counter() - began)
    tracemalloc.start()
    compare(env, ["feature-lcb"], 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [str(n_features), f"{horizon:,}", f"{1e6 * min(times) / seeds / horizon:.1f}", f"{peak / 1e6:,.0f}"]


if __name__ == "__main__":
    costs = [cost(*each) for each in [(5, 20_000, 20), (5, 10**6, 1), (50, 20_000, 2), (100, 20_000, 1)]]
    print(markdown(Table("", ["Features", "Horizon", "µs a step", "Peak memory, MB"], costs)), flush=True)
    problems = {kind: family(kind=kind) for kind in ("linear", "nonlinear", "tail", "noise")}
    rows = [
        regrets(*each) for each in (problems | {"FlightFeatures": gym.make("RiskBandit/FlightFeatures-v0")}).items()
    ]
    print(markdown(Table("", ["Problem", *AGENTS], rows)), end="")
