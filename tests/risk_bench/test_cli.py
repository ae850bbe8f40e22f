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


def test_the_leaderboard_is_in_percent_of_uniform_play(capsys):
    main(["leaderboard", "--seeds", "2", "--horizons", "400"])
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("###") for line in lines) == 2
    for line in (line for line in lines if line.startswith("| uniform")):
        assert [float(cell.split("/")[0]) for cell in line.split("|")[2:-1]] == pytest.approx([100] * 9, abs=15)
    assert {line.split()[1] for line in lines if line.startswith("| ")} >= {"uniform", "cvar-ts", "npts", "mv-lcb"}
