"""The leaderboard, and its stored figures."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agents
from risk_bench import AgentFailed, Leaderboard, Results, compare, leaderboard
from risk_bench.studies.comparison import Comparison

KEYS, SMALL = ["risk", "horizon", "problem", "agent", "seed"], {"horizons": [1000], "measures": ["cvar:0.95"]}


@pytest.mark.slow
def test_the_stored_figures_are_those_of_todays_agents():
    stored, made = (leaderboard(seeds=1, rerun=rerun).runs.set_index(KEYS).sort_index() for rerun in (False, True))
    assert stored.index.equals(made.index) and stored["data_hash"].equals(made["data_hash"])
    # Another processor may round a draw otherwise, and so turn a run or two.
    assert np.isclose(stored["regret"], made["regret"], rtol=1e-6).mean() > 0.98


def test_only_the_users_agent_is_run_and_it_meets_the_same_instances(monkeypatch):
    ran, run = set(), Comparison.run
    monkeypatch.setattr(Comparison, "run", lambda self, *where: ran.update(self.factories) or run(self, *where))
    board = leaderboard({"twin": agents.RiskLCB, "bounded only": agents.UUCB}, 20, **SMALL).summary()
    assert ran == {"twin", "bounded only"}
    regrets = board.pivot(index="problem", columns="agent", values="regret")
    np.testing.assert_allclose(regrets["twin"], regrets["risk-lcb"], rtol=1e-6)
    assert regrets["bounded only"].dropna().index.tolist() == ["Bounded", "FlightFeatures", "FlightRoutes", "Flights"]


def test_the_interval_is_that_of_a_paired_test():
    rng, seeds = np.random.default_rng(0), 30
    luck = rng.normal(0, 10, seeds)
    regrets = {"uniform": np.full(seeds, 200.0), "a": 50 + luck, "b": 52 + luck + rng.normal(size=seeds)}
    runs = pd.DataFrame(regrets).rename_axis("seed").reset_index().melt("seed", var_name="agent", value_name="regret")
    row = Leaderboard(runs.assign(risk="r", horizon=1, problem="p"), {}).summary().query("agent == 'b'").iloc[0]
    paired = stats.ttest_rel(regrets["b"] / 2, regrets["a"] / 2).confidence_interval(1 - 0.05 / 3)
    assert 0 < row["behind_low"] <= paired.low + 1e-9 and paired.high <= row["behind_high"] + 1e-9
    assert row["behind_high"] - row["behind_low"] < 1.5 * (paired.high - paired.low)


def test_a_failure_is_reported_and_a_taken_label_refused():
    class Broken(agents.Agent):
        def choose(self):
            raise KeyError("lost")

    with pytest.warns(AgentFailed, match="lost"):
        assert "Broken" not in set(leaderboard([Broken], 2, **SMALL).runs["agent"])
    with pytest.raises(ValueError, match="on the leaderboard already"):
        leaderboard({"cvar-ts": Broken}, 2, **SMALL)


def test_a_folder_takes_one_agent_after_another_and_spares_what_it_held(tmp_path, monkeypatch):
    monkeypatch.setattr("risk_bench.studies.leaderboard.PROBLEMS", {"Bounded": {"instance_seed": None}})
    held = compare("RiskBandit/Commute-v0", ["uniform"], 2, out=tmp_path).runs
    for label in ("a", "b"):
        leaderboard({label: "greedy"}, 1, horizons=1000, measures="cvar:0.95", out=tmp_path)
    assert "b" in set(pd.read_parquet(tmp_path / "leaderboard.parquet")["agent"])
    assert Results.load(tmp_path).runs.equals(held)


def test_an_agent_that_cannot_read_features_keeps_its_other_results():
    class OfOneNumber:
        def __init__(self, problem, seed=None):
            pass

        def act(self, observation):
            return np.asarray(observation).item() > 5

        def update(self, arm, loss):
            pass

    with pytest.warns(AgentFailed, match="with features"):
        board = leaderboard([OfOneNumber], 2, **SMALL).summary()
    problems = set(board.query("agent == 'OfOneNumber'")["problem"])
    assert "all" in problems and not {"all with features", "Features"} & problems
    assert board.query("problem == 'all with features'")["agent"].nunique() == 5
