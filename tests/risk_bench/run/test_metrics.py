"""A user's own scores of a run."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from risk_bench import Results, compare, sweep
from risk_bench.cli import main
from risk_bench.report.statistics import mean_interval
from risk_envs.measures import CVaR, VaR

ID, AGENTS = "RiskBandit/Bounded-v0", ["risk-lcb", "uniform"]


def worst(trace):
    return trace.loss.max()


def test_each_metric_is_a_column_of_the_traces_values_with_an_interval():
    metrics = {"worst": worst, "tail": "realised_risk", "median": "realised_risk:var:0.5"}
    results = compare(ID, AGENTS, 6, horizon=200, risk="cvar:0.9", metrics=metrics)
    for run in results.runs.itertuples():
        losses = results.trace(run.agent, run.seed)["loss"]
        assert (run.worst, run.tail, run.median) == (
            losses.max(),
            CVaR(0.9).estimate(losses),
            VaR(0.5).estimate(losses),
        )
    values = results.runs.query("agent == 'uniform'")["tail"]
    assert results.summary().loc["uniform", ["tail", "tail_low", "tail_high"]].tolist() == [*mean_interval(values)]
    assert (
        results.compiled.all()
        and "median (95% interval)" in results._repr_html_()
        and "& median &" in results.to_latex()
    )


def test_metrics_in_identification_sweeps_executors_and_the_command(tmp_path, capsys):
    results = compare("RiskBandit/BoundedBudget-v0", ["sr"], 3, budgets=[50, 90], metrics={"steps": len})
    assert results.runs["steps"].tolist() == results.runs["pulls"].tolist() and "steps_high" in results.summary()
    swept = sweep(ID, AGENTS, 2, over={"horizon": [10, 20]}, metrics={"steps": len})
    assert swept.runs["steps"].tolist() == swept.runs["horizon"].tolist()
    with ThreadPoolExecutor(1) as pool:
        assert "worst" in compare(ID, AGENTS, 2, metrics=[worst], executor=pool).runs
    options = ["--agents", "uniform", "--seeds", "2", "--out", str(tmp_path)]
    main(["compare", ID, *options, "--metrics", "realised_risk", f"{__name__}:worst"])
    assert (
        "realised_risk (95% interval)" in capsys.readouterr().out and f"{__name__}:worst" in Results.load(tmp_path).runs
    )


def test_one_metric_cannot_change_what_the_next_sees():
    def spoiling(trace):
        trace.loc[:, "loss"] = 9.0
        return 0

    assert compare(ID, AGENTS, 2, metrics=[spoiling, worst]).runs["worst"].max() <= 1


def test_a_folder_keeps_its_metrics_and_refuses_others(tmp_path):
    compare(ID, AGENTS, 3, metrics={"mine": lambda trace: trace.loss.max()}, out=tmp_path)
    more = compare(ID, AGENTS, 5, metrics={"mine": lambda trace: trace.loss.max()}, out=tmp_path)
    assert Results.load(tmp_path).summary().equals(more.summary()) and more.runs["mine"].notna().all()
    for metrics, cause in [({"mine": lambda trace: trace.loss.min()}, "had the mine"), (None, "its metrics")]:
        with pytest.raises(ValueError, match=cause):
            compare(ID, AGENTS, 6, metrics=metrics, out=tmp_path)


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ({"mine": lambda trace: trace.reward.sum()}, "'mine' raised AttributeError on the run of .* under seed"),
        ({"mine": lambda trace: np.nan}, "'mine' gave nan"),
        ({"mine": lambda trace: np.inf}, "'mine' gave inf"),
        ({"mine": lambda trace: trace.loss}, "one number, but gave a Series"),
        ({"mine": lambda trace: "3"}, "one number, but gave a str"),
        ({"regret": worst}, "column 'regret' already"),
        ({"a": worst, "a_low": worst}, "column 'a_low' already"),
        ([lambda trace: 0], "needs a name"),
        ({"mine": 3}, "function of a run's trace"),
        ("realized_risk", "did you mean 'realised_risk'"),
        ("realised_risk:cvar:95", "alpha"),
    ],
)
def test_refusals(metrics, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        compare(ID, AGENTS, 2, metrics=metrics)
