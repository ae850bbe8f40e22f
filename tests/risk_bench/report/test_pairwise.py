"""The paired test for every pair of agents."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from risk_bench import compare
from risk_envs import BestArmEnv
from risk_envs.arms import Bernoulli

COINS = [Bernoulli(mean) for mean in (0.3, 0.4, 0.45, 0.6, 0.7)]


def by_seed(results, column):
    return results.runs.pivot(index="seed", columns="agent", values=column)


def test_the_pairs_with_the_leader_are_the_summarys_and_none_is_laxer_than_students():
    results = compare("RiskBandit/Bounded-v0", ["uniform", "cvar-ts", "risk-lcb", "epsilon-greedy"], 30)
    pairs, summary, regrets = results.pairwise(), results.summary(), by_seed(results, "regret")
    assert len(pairs) == 6
    with_leader = pairs.loc[summary.index[0]]
    assert with_leader["difference"].tolist() == summary["behind_leader"].iloc[1:].tolist()
    assert with_leader["beyond_noise"].tolist() == summary["beyond_noise"].iloc[1:].tolist()
    for (agent, other), pair in pairs.iterrows():
        assert pair["difference_low"] < pair["difference"] == pytest.approx((regrets[other] - regrets[agent]).mean())
        assert pair["p_value"] >= 0.999 * stats.ttest_rel(regrets[other], regrets[agent]).pvalue
        assert pair["beyond_noise"] == (pair["p_value"] < 0.05 / 6) == (pair["difference_low"] > 0)


def test_under_budgets_it_is_mcnemars_test():
    results = compare(BestArmEnv(COINS, "mean", budget=100), ["sr", "uniform"], 200, budgets=[100, 300])
    pairs = results.pairwise()
    assert pairs.index.names == ["agent", "other", "budget"] and len(pairs) == 2
    for (agent, other, budget), pair in pairs.iterrows():
        right = results.runs.query(f"budget == {budget}").pivot(index="seed", columns="agent", values="correct")
        won, lost = (right[agent] & ~right[other]).sum(), (right[other] & ~right[agent]).sum()
        assert pair["p_value"] == pytest.approx(stats.binomtest(won, won + lost).pvalue)
        assert pair["difference"] == pytest.approx((won - lost) / 200)


@pytest.mark.slow
def test_at_fixed_confidence_it_compares_pulls_but_not_those_of_an_undecided_agent():
    env = BestArmEnv(COINS[::2], "mean", delta=0.1, max_pulls=20_000)
    endless = SimpleNamespace(act=lambda observation: 0, update=lambda arm, loss: None)
    lineup = {"endless": lambda problem, seed: endless, "risk-lucb": "risk-lucb", "top-two": "top-two"}
    pairs = compare(env, lineup, 10).pairwise()
    assert pairs.loc[("top-two", "risk-lucb"), "beyond_noise"]
    undecided = pairs.xs("endless", level="other")
    assert undecided["difference"].isna().all() and undecided["verdict"].str.contains("undecided").all()


def test_another_column_few_seeds_and_one_agent():
    results = compare("RiskBandit/Bounded-v0", ["uniform", "risk-lcb"], 4, metrics="realised_risk")
    (pair,) = results.pairwise("realised_risk").itertuples()
    assert pair.difference == pytest.approx(np.ptp(by_seed(results, "realised_risk").mean()))
    assert not pair.beyond_noise and np.isnan(pair.p_value) and "too few seeds" in pair.verdict
    assert compare("RiskBandit/Bounded-v0", ["uniform"], 2).pairwise().empty
    with pytest.raises(ValueError, match="did you mean 'regret'"):
        results.pairwise("regrets")
