"""What results say of a constraint, and of the lower bound on pulls."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from risk_bench import Results, compare, inspect, sweep
from risk_bench.cli import main
from risk_envs import theory

ID, INVESTOR = "RiskBandit/Portfolio-v0", {"risk": "mean", "constraint": "cvar:0.95", "limit": 5}


@pytest.mark.slow
def test_both_costs_are_in_the_tables_the_plot_and_the_folder(tmp_path, capsys):
    main(
        [
            "compare",
            ID,
            "--risk",
            "mean",
            "--constraint",
            "cvar:0.95",
            "--limit",
            "5",
            "--seeds",
            "20",
            "--out",
            str(tmp_path),
        ]
    )
    printed, results = capsys.readouterr().out, Results.load(tmp_path)
    assert "violation (95% interval)" in printed and "infeasible" in printed and "& Violation &" in results.to_latex()
    summary = results.summary()
    assert summary["total"].is_monotonic_increasing and not summary["best"]["lcb"]
    np.testing.assert_allclose(summary["total"], summary["regret"] + summary["violation"])
    np.testing.assert_allclose(results.pulls @ results.arms["violation"].to_numpy(), results.runs["violation"])
    np.testing.assert_allclose(results.pulls @ results.arms["gap"].to_numpy(), results.runs["regret"])
    for axes, column in zip(results.plot().axes, ("regret", "violation"), strict=False):
        assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx(summary[column].tolist())
    assert results.trace("lcb", 3)["violation"].iloc[-1] == results.runs.query("agent == 'lcb'")["violation"].iloc[3]


@pytest.mark.parametrize("id", [ID, "RiskBandit/FlightRoutes-v0", "RiskBandit/TailDrift-v0"])
def test_a_wrapped_environment_gives_the_compiled_runs_figures(id):
    env = gym.make(id, horizon=300, **INVESTOR)
    bare, wrapped = (compare(each, ["uniform"], 2) for each in (env, gym.Wrapper(env)))
    assert bare.compiled.all() and not wrapped.compiled.any()
    pd.testing.assert_frame_equal(bare.runs, wrapped.runs)
    pd.testing.assert_frame_equal(bare.violation_curves, wrapped.violation_curves)
    assert len(bare.plot().axes) == 3 and "violation" in bare._repr_html_()


def test_results_say_where_no_arm_is_feasible():
    def said(id, limit, **options):
        return repr(compare(id, ["uniform"], 20, horizon=20, **INVESTOR | {"limit": limit}, **options))

    assert "No arm is feasible" not in said(ID, 5) and "No arm is feasible." in said(ID, 0)
    assert "of the 10 contexts" in said("RiskBandit/FlightRoutes-v0", 110)
    assert "of the 20 seeds" in said("RiskBandit/Bounded-v0", 0.58, instance_seed=None)


def test_a_sweep_of_limits():
    swept = sweep(ID, ["uniform"], 3, over={"limit": [1, 30]}, risk="mean", constraint="cvar:0.95", horizon=50)
    assert (swept.summary()["violation"] > 0).tolist() == [True, False]
    assert "At limit=1: No arm is feasible" in repr(swept) and len(swept.results[0].pairwise("total")) == 0
    assert swept.plot().axes[0].get_ylabel() == "regret plus violation"


def test_a_tables_verdict_heeds_the_limit_and_doubts_an_arm_at_its_edge():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"wild": rng.normal(0, 3, 500), "fair": rng.normal(1, 1, 500), "dull": rng.normal(2, 0.1, 500)}
    )

    def verdict(limit):
        found = inspect(table, wide=True, loss=True, **INVESTOR | {"limit": limit})
        return found.verdict, found.summary()["best"].loc[lambda best: best].index.tolist()

    assert verdict(4)[1] == ["fair"] and "rules out wild" in verdict(4)[0] and "of the 1,500 rows" in verdict(4)[0]
    assert verdict(3.05)[1] == [] and "leave open whether" in verdict(3.05)[0]
    assert verdict(1)[1] == ["dull"] and "No arm meets" in verdict(1)[0]


def test_the_lower_bound_on_pulls_is_printed_drawn_and_stored(tmp_path):
    results = compare("RiskBandit/FlightsConfidence-v0", ["risk-lucb"], 2, risk="cvar:0.8", out=tmp_path)
    bound = theory.pulls_lower_bound(gym.make("RiskBandit/Flights-v0").unwrapped.arms, "cvar:0.8", 0.05, epsilon=0.01)
    assert Results.load(tmp_path).fewest_pulls == results.fewest_pulls == bound < results.runs["pulls"].min()
    assert f"{bound:,.0f}" in repr(results) and "Lower bound" in (tmp_path / "report.html").read_text()
    axes = results.plot(lower_bound=True).axes[0]
    assert axes.lines[-1].get_xdata()[0] == bound >= axes.get_xlim()[0]
