"""Tables with a column of contexts."""

from importlib.resources import files

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from risk_bench import compare, read_arms
from risk_bench.cli import main
from risk_envs import ContextualBanditEnv

LONG = "dest,arm,loss\nLAX,B,5\nBOS,B,2\nBOS,C,3\nLAX,A,1\nBOS,B,4\nBOS,C,9\n"
READ = {"BOS": {"B": [2, 4], "C": [3, 9]}, "LAX": {"A": [1], "B": [5]}}


def read(tmp_path, text, **options):
    (path := tmp_path / "table.csv").write_text(text)
    arms = read_arms(path, **{"context": "dest"} | options)
    return {name: {arm: losses.tolist() for arm, losses in each.items()} for name, each in arms.items()}, arms


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG, {}),
        ("Delays\n\n" + LONG.replace(",", ";").replace("dest", " DEST ") + "Total;;24\n", {}),
        (LONG.replace("LAX,A", "lax,A"), {"letter_case": "merge"}),
        (LONG.replace("BOS,C", ",C"), {"fill_down": True}),
        (LONG + ",A,7\nSFO,A,\n", {"missing": "drop"}),
        (LONG.replace("arm", "carrier"), {}),
    ],
)
def test_each_context_has_its_arms_and_its_share_of_the_rows(tmp_path, text, options):
    plain, arms = read(tmp_path, text, **options)
    assert plain == READ and arms.probabilities == {"BOS": 4 / 6, "LAX": 2 / 6}
    env = ContextualBanditEnv(arms)
    assert env.arm_names == ["A", "B", "C"] and env.problem.contexts.shares == pytest.approx((4 / 6, 2 / 6))
    assert arms.reading["not offered"] == "A in BOS, C in LAX: no rows"


def test_a_wide_table_and_codes_as_contexts(tmp_path):
    plain, arms = read(tmp_path, "dest,A,B\n10,1,2\n07,3,4\n10,5,6\n10,2,1\n", reward=True)
    assert plain == {"07": {"A": [-3], "B": [-4]}, "10": {"A": [-1, -5, -2], "B": [-2, -6, -1]}}
    assert arms.probabilities == {"07": 0.25, "10": 0.75}
    del arms["07"]
    assert ContextualBanditEnv(arms).problem.contexts.shares == (1,)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (LONG, {"context": "destination"}, "unknown column"),
        (LONG, {"arm": "dest"}, "cannot hold the contexts and something else"),
        (LONG, {"prices": True}, "no one --context"),
        (LONG + ",A,7\n", {}, "the context has no name in row 8"),
        (LONG.replace("LAX,A", "lax,A"), {}, "the contexts .* differ only by letter case"),
        (LONG.replace("LAX,A", "1.0,A").replace("LAX", "1"), {}, "differ only by letter case or form"),
        (LONG.replace("LAX,A", "Total,A"), {}, "may be a summary"),
        (
            "dest,arm,loss\n" + "".join(f"{n * 7 % 97},{'AB'[n % 2]},{n % 5}\n" for n in range(100)),
            {},
            "nearly one a row",
        ),
    ],
)
def test_what_is_in_doubt_is_asked(tmp_path, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text, **options)


def test_the_shipped_table_with_its_counts_is_the_shipped_id():
    path = str(files("risk_envs") / "data/flight_routes.csv")
    ours, theirs = (
        compare(*each, ["uniform"], 1, horizon=100, **options).arms.set_index(["context", "arm"]).sort_index()
        for *each, options in [(path, {"context": "context", "count": "count"}), ("RiskBandit/FlightRoutes-v0", {})]
    )
    pd.testing.assert_frame_equal(ours, theirs)
    assert len(ours) == gym.make("RiskBandit/FlightRoutes-v0").unwrapped.risks.size


@pytest.mark.parametrize("command", [["inspect"], ["compare", "--seeds", "2", "--batch", "10", "--delay", "3"]])
def test_the_commands_name_each_contexts_best_arm_and_how_sure_that_is(command, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, means = np.random.default_rng(0), {("north", "A"): 0, ("north", "B"): 3, ("south", "A"): 3, ("south", "B"): 0}
    rows = [(*cell, loss) for cell, mean in means.items() for loss in rng.normal(mean, 1, 300)] + [("east", "B", 1)]
    pd.DataFrame(rows, columns=["region", "arm", "loss"]).to_csv("log.csv", index=False)
    main([command[0], "log.csv", "--context", "region", *command[1:]])
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert (lines["north"].split()[1:3], lines["south"].split()[1:3]) == (["600", "A"], ["600", "B"])
    assert "99%" in lines["north"] and "too few samples" in lines["east"]
