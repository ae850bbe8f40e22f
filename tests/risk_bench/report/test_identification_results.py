import pytest
from scipy import stats

import agents
from risk_bench import Results, compare
from risk_bench.cli import main
from risk_bench.studies import reproduce

BUDGET, CONFIDENCE = "RiskBandit/FlightsBudget-v0", "RiskBandit/BoundedConfidence-v0"


class Uncompiled:
    def __init__(self, agent):
        self.agent = agent

    def __getattr__(self, name):
        return getattr(self.agent, name)


@pytest.mark.parametrize(("env", "name"), [(BUDGET, "sr"), (BUDGET, "cvar-ts"), (CONFIDENCE, "qlucb")])
def test_a_plain_python_agent_gets_the_same_verdicts(env, name):
    plain = {name: lambda problem, seed: Uncompiled(agents.factory(name)(problem, seed=seed))}
    assert compare(env, plain, 5).runs.equals(compare(env, [name], 5).runs)


def test_a_sweep_of_budgets():
    results = compare(BUDGET, ["sr"], 60, budgets=[200, 4000])
    alone = compare(BUDGET, ["sr"], 60, horizon=200).runs
    assert results.runs[:60].equals(alone)
    small, large = (results.summary().loc["sr", budget] for budget in (200, 4000))
    exact = stats.binomtest(int((~alone["correct"]).sum()), 60).proportion_ci()
    assert (small["error_low"], small["error_high"]) == pytest.approx(exact)
    assert large["error_high"] < small["error_low"]


@pytest.mark.parametrize("arguments", [BUDGET, f"{BUDGET} --budgets 100 300", CONFIDENCE])
def test_the_command_line(arguments, tmp_path, capsys):
    main(f"compare {arguments} --seeds 4 --out {tmp_path}".split())
    assert "error rate" in capsys.readouterr().out
    assert {"correct", "pulls"} <= set(Results.load(tmp_path).runs)


@pytest.mark.parametrize("name", reproduce.NAMES)
@pytest.mark.slow
def test_small_reproductions_are_within_noise(name):
    runs = max(reproduce.load(name)["runs"] // 10, 16)
    assert [figure for figure in reproduce.figures(name, runs) if not figure.within_noise] == []


def test_a_far_figure_is_not_within_noise():
    assert not reproduce.Figure("case", "agent", 0.5, 0.48, 0.52, 0.01, 0.6, 0.01).within_noise
