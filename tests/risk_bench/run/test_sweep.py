from itertools import product

import numpy as np
import pandas as pd
import pytest

import agents
from risk_bench import AgentFailed, compare, sweep
from risk_bench.cli import main
from risk_bench.run import episode
from risk_envs.measures import CVaR

BOUNDED, AGENTS = "RiskBandit/Bounded-v0", ["risk-lcb", "uniform"]
OVER = {"n_arms": [2, 5], "risk": ["cvar:0.9", "mean-variance:1"]}


def test_each_point_is_the_comparison_with_its_options():
    swept = sweep(BOUNDED, iter(AGENTS), iter([3, 1]), over=OVER, horizon=100)
    assert swept.runs.columns[:5].tolist() == ["n_arms", "risk", "agent", "seed", "regret"]
    assert len(swept.runs) == 16 and len(swept.summary()) == 8
    for n_arms, risk in product(*OVER.values()):
        alone = compare(BOUNDED, AGENTS, [3, 1], n_arms=n_arms, risk=risk, horizon=100).runs
        rows = swept.runs.query("n_arms == @n_arms and risk == @risk").reset_index(drop=True)
        pd.testing.assert_frame_equal(rows[alone.columns], alone)


def test_any_option_and_any_value_can_be_swept(tmp_path):
    over = {"instance_seed": [np.int64(1), None], "risk": [CVaR(0.9)], "support": [(0, 1), (-1, 2)]}
    runs = sweep(BOUNDED, ["uniform"], 1, over=over, horizon=20, out=tmp_path).runs
    assert runs[list(over)].to_numpy().tolist() == [
        [seed, "cvar:alpha=0.9", support] for seed in (1, None) for support in ("(0, 1)", "(-1, 2)")
    ]
    assert pd.read_parquet(tmp_path / "runs.parquet")["regret"].equals(runs["regret"])
    budgets = sweep("RiskBandit/BoundedBudget-v0", ["sr"], 2, over={"budget": [20, 40]})
    assert budgets.runs["budget"].tolist() == [20, 20, 40, 40] and len(budgets.summary()) == 2


@pytest.mark.slow
def test_a_folder_resumes_and_grows(tmp_path, monkeypatch, capsys):
    def run(n_arms, seeds, **options):
        return sweep(BOUNDED, AGENTS, seeds, over={"n_arms": n_arms}, **{"horizon": 50} | options).runs

    whole, made, usual = run([4, 2, 3], 3), [], episode.run
    run([2, 3], 2, out=tmp_path)
    monkeypatch.setattr(episode, "run", lambda *arguments: made.append(arguments) or usual(*arguments))
    assert run([4, 2, 3], 3, out=tmp_path).equals(whole) and len(made) == 18 - 8
    main(["report", str(tmp_path)])
    assert "n_arms=4" in (tmp_path / "report.html").read_text() and "n_arms=4" in capsys.readouterr().out
    with pytest.raises(ValueError, match="its horizon is 50, not 60"):
        run([5], 3, out=tmp_path, horizon=60)
    with pytest.raises(ValueError, match="from something else"):
        compare(BOUNDED, AGENTS, 1, out=tmp_path)
    assert len(made) == 10


def test_other_agents_never_join_a_folder(tmp_path):
    def run(kind, n_arms):
        return sweep(BOUNDED, {"mine": kind}, 2, over={"n_arms": n_arms}, horizon=30, out=tmp_path)

    run(agents.RiskLCB, [2])
    for n_arms, cause in [([3], "List one of them again"), ([3, 2], "its agent mine is RiskLCB")]:
        with pytest.raises(ValueError, match=cause):
            run(agents.Uniform, n_arms)
    assert len(run(agents.RiskLCB, [3, 2]).runs) == 4


def test_an_agent_that_fails_at_one_point_is_left_out_there():
    def picky(problem, seed):
        return agents.Uniform(problem, seed) if problem.n_arms < 3 else 1 / 0

    with pytest.warns(AgentFailed, match="picky failed at n_arms=3"):
        runs = sweep(BOUNDED, {"picky": picky, "uniform": "uniform"}, 1, over={"n_arms": [2, 3]}).runs
    assert runs["agent"].tolist() == ["picky", "uniform", "uniform"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"over": {}}, "at least one option"),
        ({"over": {"risk": "cvar:0.9"}}, "must be a list"),
        ({"over": {"n_arms": []}}, "one value or more"),
        ({"over": {"n_arms": [2, 2]}}, "no two of which read alike"),
        ({"over": {"n_arms": [2, 1]}}, "at n_arms=1: n_arms must be"),
        ({"over": {"narms": [2]}}, "narms"),
        ({"over": {"seeds": [2]}}, "cannot be swept"),
        ({"over": {"horizon": [20]}, "horizon": 9}, "both swept and given"),
        ({"over": {"horizon": range(1, 10**9)}}, "at most 1,000 combinations"),
        ({"over": {"risk": ["cvar:0.9", "mean"]}}, "at risk=mean: CVaRTS needs the measure CVaR"),
    ],
)
def test_bad_sweeps_are_refused_before_any_work(options, cause, tmp_path):
    with pytest.raises((ValueError, TypeError), match=cause):
        sweep(BOUNDED, ["cvar-ts"], 1, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
