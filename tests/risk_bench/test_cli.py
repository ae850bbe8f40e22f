from importlib.metadata import version

import pytest

from agents import AGENTS
from risk_bench.cli import main
from risk_envs.measures import MEASURES
from tests.support import IDS


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_compare_needs_no_option(tmp_path, capsys):
    main(["compare"])
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("80.6", "lowest risk", "cvar-ts", "worst decile", "beyond noise"))
    assert next(tmp_path.rglob("plot.png")).read_bytes().startswith(b"\x89PNG")


def test_list_names_everything(capsys):
    main(["list"])
    printed = capsys.readouterr().out
    assert all(name in printed for name in (*IDS, *AGENTS, *MEASURES))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare Flights", "did you mean 'RiskBandit/Flights-v0'"),
        ("compare --risk cvar:95", "write 0.95"),
        ("compare --risk cvaar", "did you mean 'cvar'"),
        ("compare --agents uniform cvarts", "did you mean 'cvar-ts'"),
        ("compare --agents nowhere:Agent", "nowhere"),
        ("compare --seeds many", "--seeds"),
        ("compare --seeds 2.7", "2.7"),
        ("compare --horizon 99.5", "99.5"),
        ("compare RiskBandit/FlightsBudget-v0 --budgets 50 99.5", "99.5"),
        ("compare RiskBandit/FlightsBudget-v0 --agents qsar:interpolate=no", "True or False"),
        ("compare --horizon 0", "horizon"),
        ("compair", "compare"),
    ],
)
def test_an_error_is_one_line(arguments, cause, capsys, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.iterdir())


def test_the_version(capsys):
    main(["--version"])
    assert capsys.readouterr().out.strip() == version("risk-envs")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("out = 5", "out must be a folder's path, not 5"),
        ('seeds = "ten"', "seeds must be a whole number"),
        ("horizon = 1.5", "horizon must be a whole number"),
        ("measures = []", "measures must be a text form"),
        ('agents = [{ name = "risk-lcb" }]', "agents must be a name such as"),
        ("environments = [{ file = 3 }]", "file must be text, not 3"),
        ('environments = [{ arms = ["Gaussian"] }]', "arms must be a table such as"),
        ('environments = [{ arms = [{ kind = "Gaussian", mu = 1 }] }]', "mu"),
    ],
)
def test_a_study_with_a_wrong_kind_of_value(line, cause, tmp_path, capsys):
    environments = "" if "environments" in line else 'environments = "RiskBandit/Commute-v0"'
    (tmp_path / "study.toml").write_text(f"{line}\n{environments}")
    with pytest.raises(SystemExit, match="2"):
        main(["run", "study.toml"])
    assert cause in capsys.readouterr().err


def test_a_study_takes_one_budget_for_a_list(tmp_path, capsys):
    (tmp_path / "study.toml").write_text('environments = "RiskBandit/FlightsBudget-v0"\nbudgets = 500\nseeds = 2')
    main(["run", "study.toml"])
    assert "budget 500, 2 seeds" in capsys.readouterr().out


def test_without_out_an_edited_agent_starts_afresh_and_the_old_one_resumes(tmp_path, monkeypatch, capsys):
    for arm, folders in [(0, 1), (1, 2), (0, 2)]:
        monkeypatch.setattr("tests.risk_bench.troubled.Sleepy.act", lambda self, observation, arm=arm: arm)
        main(["compare", "--agents", "tests.risk_bench.troubled:Sleepy", "--seeds", "2", "--horizon", "9"])
        assert len(list((tmp_path / "results").iterdir())) == folders


@pytest.mark.slow
def test_the_leaderboard_runs_what_is_not_stored(capsys, monkeypatch):
    monkeypatch.setattr("risk_bench.studies.leaderboard.PROBLEMS", {"TailDrift": {}})
    monkeypatch.setattr("risk_bench.studies.leaderboard.FEATURE_PROBLEMS", {})
    main(["leaderboard", "--seeds", "2", "--horizons", "50", "--agents", "epsilon-greedy:0.5"])
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith(("| uniform | 100.0 |", "| epsilon-greedy:0.5 |")) for line in lines) == 4
