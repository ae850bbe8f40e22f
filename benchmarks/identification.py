"""Print what `top-two` and the constrained default gain over the baselines: python benchmarks/identification.py

The instances played no part in tuning, and two in five are real flight delays. Ratios are geometric means.
"""

import instances
import numpy as np

from risk_bench import compare
from risk_bench.report.tables import Table, markdown
from risk_envs import BestArmEnv, RiskBanditEnv, theory

SEED = 1


def ratio(work, ratios):
    ratios = np.array(ratios)
    return [work, f"{np.exp(np.log(ratios).mean()):.3g}", f"{ratios.min():.3g} to {ratios.max():.3g}"]


def fixed_confidence():
    cases, pulls, wrong = instances.to_identify(30, SEED), [], 0
    for arms, risk in cases:
        env = BestArmEnv(arms, risk, delta=0.05)
        ours, theirs = compare(env, ["top-two"], 100), compare(env, ["risk-lucb", "track-and-stop"], 20)
        others = theirs.summary()["pulls"][["risk-lucb", "track-and-stop"]]
        pulls.append([ours.runs["pulls"].mean(), *others, ours.fewest_pulls])
        wrong += (~ours.runs["correct"]).sum()
    ours, lucb, tracking, bound = np.array(pulls).T
    yield ratio("delta 0.05: the pulls of risk-lucb over those of top-two", lucb / ours)
    yield ratio("delta 0.05: the pulls of track-and-stop over those of top-two", tracking / ours)
    yield ratio("delta 0.05: the pulls of top-two over the lower bound", ours / bound)
    yield ["delta 0.05: the wrong answers of top-two", f"{wrong} of {100 * len(cases):,}", ""]


def fixed_budget():
    cases = [(arms, risk, theory.characteristic_time(arms, risk)) for arms, risk in instances.to_identify(30, SEED)]

    def error(agent, scale):
        envs = (BestArmEnv(arms, risk, budget=round(scale * max(time, 10 * len(arms)))) for arms, risk, time in cases)
        return np.mean([1 - compare(env, [agent], 400).runs["correct"].mean() for env in envs])

    for scale in (1, 3):
        more = np.array([1, 1.25, 1.5, 2])
        ours, theirs = error("top-two", scale), [error("sr", scale * each) for each in more]
        needed = np.interp(-np.log(ours), -np.log(theirs), more, left=np.nan, right=np.nan)
        work = f"a budget of {scale} T*: the budget that sr needs for the error of top-two, over that"
        yield [work, f"{needed:.3g}", f"errors {ours:.1%} and {theirs[0]:.1%} at equal budgets"]


def under_a_constraint():
    for horizon in (2000, 20_000):
        shares = []
        for arms, risk, constraint, limit in instances.constrained(45, SEED):
            env = RiskBanditEnv(arms, risk, horizon, constraint=constraint, limit=limit)
            totals = compare(env, ["risk-lcb", "con-lcb"], 50).summary()["total"]
            shares.append((totals["risk-lcb"] / totals["con-lcb"], env.feasible.any()))
        work = f"horizon {horizon:,}: regret plus violation of risk-lcb over that of con-lcb"
        yield ratio(work, [share for share, _ in shares])
        yield ratio("the same, where an arm is feasible", [share for share, is_feasible in shares if is_feasible])


if __name__ == "__main__":
    rows = [*fixed_confidence(), *fixed_budget(), *under_a_constraint()]
    print(markdown(Table("", ["Ratio", "Measured", "Over the instances"], rows)), end="")
