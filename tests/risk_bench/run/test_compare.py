import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agents
from risk_bench import Results, compare
from risk_bench.report import tables
from tests.support import gym_loop

FLIGHTS = "RiskBandit/Flights-v0"


class RoundRobin:
    """No relative of ours: `act` and `update` are enough."""

    def __init__(self, problem, seed=None):
        self.n_arms, self.steps = problem.n_arms, 0

    def act(self, observation=None):
        return self.steps % self.n_arms

    def update(self, arm, *, loss):
        self.steps += 1


class Stubborn(agents.CVaRTS):
    def act(self, observation=None):
        return 2


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_run_is_the_gymnasium_loop_under_its_seed(shuffle):
    env = gym.make(FLIGHTS, horizon=500, shuffle=shuffle)
    for run in compare(env, ["cvar-ts"], [3, 11]).runs.itertuples():
        env.reset(seed=run.seed)
        _, info = gym_loop(env, agents.CVaRTS.for_env(env, seed=run.seed), 500)
        assert run.regret == info["cumulative_risk_regret"]


def test_results_depend_on_the_seeds_alone():
    alone = compare(FLIGHTS, ["cvar-ts"], 6, workers=1).runs
    crowd = compare(FLIGHTS, ["uniform", "cvar-ts"], range(5, -1, -1), workers=3).runs
    pd.testing.assert_frame_equal(alone, crowd.query("agent == 'cvar-ts'")[::-1].reset_index(drop=True))


def test_plain_python_agents_and_overridden_methods_are_honoured():
    results = compare(FLIGHTS, {"round robin": RoundRobin, "stubborn": Stubborn}, 2, horizon=400)
    assert results.summary()["regret"].to_dict() == pytest.approx({"stubborn": 0, "round robin": 100 * 170.2716})
    assert results.summary()["best_arm_share"].tolist() == [1, 0.25]


def test_the_summary_against_scipy():
    results = compare(FLIGHTS, ["risk-lcb", "cvar-ts", "uniform"], 20)
    regrets, summary = results.runs.pivot(index="seed", columns="agent", values="regret"), results.summary()
    for agent, row in summary.iterrows():
        interval = stats.ttest_1samp(regrets[agent], 0).confidence_interval()
        assert row["regret"] == pytest.approx(np.mean(interval))
        assert row["regret_low"] <= interval.low + 1e-6 and interval.high <= row["regret_high"] + 1e-6
        assert row["worst_decile"] == pytest.approx(regrets[agent].nlargest(2).mean())
    for agent in summary.index[1:]:
        paired = stats.ttest_rel(regrets[agent], regrets[summary.index[0]])
        assert summary.loc[agent, "beyond_noise"] == (paired.pvalue < 0.05 / 3)
    assert summary["regret"].is_monotonic_increasing


def test_one_seed_has_no_interval():
    results = compare(FLIGHTS, ["uniform", "greedy"], 1, horizon=1)
    assert results.summary()["regret_low"].isna().all()
    assert len(results.plot().axes) == 2


@pytest.mark.parametrize(("seeds", "verdict"), [(1, "too few seeds"), (4, "too few seeds"), (5, "beyond noise")])
def test_a_verdict_needs_five_seeds(seeds, verdict):
    results = compare("RiskBandit/Commute-v0", ["uniform", "cvar-ts"], seeds)
    assert tables.of_results(results)[1].rows[1][-1].endswith(verdict)
    assert results.summary()["beyond_noise"].any() == (seeds == 5)


def test_an_agent_is_made_once_for_each_run_and_once_before(monkeypatch):
    made, constructor = [], agents.CVaRTS.__init__
    monkeypatch.setattr(
        agents.CVaRTS, "__init__", lambda self, problem, seed: made.append(constructor(self, problem, seed))
    )
    compare(FLIGHTS, seeds=3)
    assert len(made) == 4


def test_curves_are_kept_at_checkpoints():
    results = compare(FLIGHTS, ["uniform"], 2, horizon=1_000_000)
    assert results.curves.shape[1] <= 61
    np.testing.assert_array_equal(results.curves[1_000_000], results.runs["regret"])


def test_saved_results_open_whole(tmp_path):
    results = compare(FLIGHTS, seeds=3)
    results.save(tmp_path)
    loaded = Results.load(tmp_path)
    assert loaded.setting == results.setting
    for table in ("arms", "runs", "curves"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(results, table))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("RiskBandit/Flight-v0",), "did you mean 'RiskBandit/Flights-v0'"),
        (("CartPole-v1",), "not a risk-envs environment"),
        ((FLIGHTS, []), "no agents"),
        ((FLIGHTS, ["uniform", "uniform"]), "twice"),
        ((FLIGHTS, ["risk-lcb:bound=dwk"]), "did you mean 'dkw'"),
        ((FLIGHTS, ["mvts"]), "use RiskLCB"),
        ((FLIGHTS, None, 0), "seeds"),
        ((FLIGHTS, None, "ten"), "seeds must be an integer, not 'ten'"),
        ((FLIGHTS, None, [1, 1]), "twice"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(*arguments)
