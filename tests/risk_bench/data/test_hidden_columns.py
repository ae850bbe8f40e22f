"""What a table's unused columns hide, choosing rows, and files that were misread or wrongly blamed."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from risk_bench import Results, compare, inspect, read_arms, sweep
from risk_bench.cli import main
from risk_envs.measures import as_measure


def table_of(names, *groups, seed=0):
    """Each group is its labels, then the median and the number of its values."""
    rng = np.random.default_rng(seed)
    parts = (
        pd.DataFrame({**dict(zip(names, labels, strict=True)), "loss": median * rng.lognormal(0, 0.1, size)})
        for *labels, median, size in groups
    )
    return pd.concat(parts, ignore_index=True).sample(frac=1, random_state=seed, ignore_index=True)


SIMPSON = [("A", "near", 22, 990), ("A", "far", 110, 10), ("B", "near", 20, 500), ("B", "far", 100, 500)]


@pytest.mark.parametrize("risk", ["mean", "cvar:0.95"])
@pytest.mark.parametrize("counted", [False, True])
def test_a_column_that_reverses_the_winner_is_named(risk, counted):
    table = table_of(["arm", "region"], *SIMPSON).round()
    table, count = (table.value_counts().reset_index(), "count") if counted else (table, None)
    answer = inspect(table, risk=risk, count=count)
    assert answer.verdict.startswith("A (") and "'region' reverses this" in answer.verdict
    assert not answer.summary()["best"].any()
    assert answer.verdict in repr(compare(table, ["uniform"], 1, risk=risk, count=count, horizon=10))


@pytest.mark.parametrize("size", [3, 400])
def test_a_column_that_separates_the_arms_is_named(size):
    groups = [("search", False, 40, size), ("home", True, 200, size), ("cart", True, 300, size)]
    answer = inspect(table_of(["arm", "success"], *groups))
    assert "'success' separates the arms" in answer.verdict and not answer.summary()["best"].any()


@pytest.mark.parametrize("size", [12, 600])
def test_columns_that_say_nothing_raise_no_alarm(size):
    for rng in map(np.random.default_rng, range(8)):
        table = pd.DataFrame({"arm": np.resize(["A", "B", "C"], size), "loss": rng.lognormal(size=size)})
        table = table.assign(**{f"c{values}": rng.choice(list("abcdefghijkl"[:values]), size) for values in (2, 4, 12)})
        assert "column" not in inspect(table.assign(name=table["arm"] + " Ltd"), arm="arm", risk="mean").verdict


def metrics(size, **medians):
    groups = ((arm, name, median, size) for arm in ("home", "search") for name, median in medians.items())
    return table_of(["arm", "metric"], *groups)


@pytest.mark.parametrize("size", [2, 300])
@pytest.mark.parametrize("others", [{"requests": 1, "failed": 0}, {"failed": 0}, {"bytes": 50_000}])
def test_a_column_that_splits_the_values_is_asked_about(others, size, tmp_path, capsys):
    table = metrics(size, duration=20, **others)
    with pytest.raises(ValueError, match="'metric' splits each arm's values.*--where metric=.*--pool metric"):
        read_arms(table)
    assert read_arms(table, pool="Metric")["home"].size == size * (len(others) + 1)
    arms = read_arms(table, where={"metric": "duration"})
    assert arms["home"].tolist() == table.query("arm == 'home' and metric == 'duration'")["loss"].tolist()
    table.to_csv(tmp_path / "metrics.csv", index=False)
    main(["inspect", str(tmp_path / "metrics.csv"), "--where", "metric=duration"])
    assert f"home ({size})" in capsys.readouterr().out


def test_rows_that_were_filled_down_hide_no_split():
    stray = pd.DataFrame({"arm": ["search", ""] * 2, "metric": ["requests", "bytes"] * 2, "loss": [1, 5e4] * 2})
    for options in ({}, {"fill_down": True}):
        with pytest.raises(ValueError, match="'metric' splits"):
            read_arms(pd.concat([metrics(2, duration=20, requests=1, failed=0), stray], ignore_index=True), **options)


@pytest.mark.parametrize("rare", [("timeout", 30_000, 10), ("no claim", 0, 150), ("far", 1000, 300)])
def test_a_tail_or_a_smaller_difference_is_no_split(rare):
    groups = ((arm, *group) for arm in "AB" for group in [("usual", 100, 300), rare])
    assert read_arms(table_of(["arm", "kind"], *groups))["A"].size == 300 + rare[-1]


def test_rows_are_chosen_by_several_values_of_any_type(tmp_path):
    table = pd.DataFrame(
        {"server": list("ABCABC"), "status": [200.0, 200, 200, 404, 500, 200], "ok": True, "loss": range(6)}
    )
    chosen = {"server": ["a", "B"], "status": [200, 404], "ok": "true"}
    arms = read_arms(table, arm="server", where=chosen)
    assert {name: each.tolist() for name, each in arms.items()} == {"A": [0, 3], "B": [1]}
    assert "'status' is 200 or 404" in arms.reading["left out"]
    with pytest.raises(ValueError, match="unknown value of 'status', '201'"):
        read_arms(table, arm="server", where={"status": 201})
    compare(table, ["uniform"], 1, arm="server", where=chosen, horizon=5, out=tmp_path)
    assert len(Results.load(tmp_path).trace("uniform", 0, env=table)) == 5


def test_the_share_that_each_arm_loses_is_said():
    long = pd.DataFrame({"arm": ["A"] * 16 + ["B"] * 100, "loss": [np.nan, *range(15), np.nan, *range(99)]})
    assert read_arms(long, missing="drop").reading["dropped"] == "of each arm's rows: A 6.2%, B 1.0%"
    wide = pd.DataFrame({"A": [1, np.nan, 3, 4], "B": [np.nan, 5, np.nan, np.nan]})
    assert read_arms(wide, loss=True, missing="drop").reading["dropped"] == "of each arm's rows: B 50.0%, A 25.0%"


@pytest.mark.parametrize("place", [0, 4, 9])
def test_a_flag_among_returns_is_asked_about_wherever_it_stands(place):
    table = pd.DataFrame(np.random.default_rng(0).normal(0, 0.03, (24, 9)), columns=list("abcdefghj"))
    table.insert(place, "Regime", [np.nan] + [1] * 20 + [-1] * 3)
    with pytest.raises(ValueError, match="'Regime' may hold losses, or"):
        read_arms(table, reward=True, missing="drop")


def test_only_the_folders_within_a_table_are_its_partitions(tmp_path):
    table, folder = pd.DataFrame({"A": [1.5, 2.5], "B": [3.5, 4.5]}), tmp_path / "alpha=0.95"
    (folder / "parts").mkdir(parents=True)
    table.to_parquet(folder / "parts/w.parquet")
    assert (
        list(read_arms(folder / "parts/w.parquet", loss=True))
        == list(read_arms(folder / "parts", loss=True))
        == ["A", "B"]
    )


@pytest.mark.slow
def test_a_thousand_and_two_columns(tmp_path):
    pd.DataFrame(np.random.default_rng(0).normal(size=(3, 1002))).add_prefix("a").to_csv(
        tmp_path / "wide.csv", index=False
    )
    assert len(read_arms(tmp_path / "wide.csv", loss=True)) == 1002
    (tmp_path / "long.csv").write_text("A,B,note,comment\n" + f"1,2,{'x' * 70_000},{'y' * 70_000}\n" * 2)
    assert list(read_arms(tmp_path / "long.csv", loss=True)) == ["A", "B"]


def test_rows_sorted_by_a_column_are_no_prices_but_prices_beside_one_still_are():
    table = table_of(
        ["arm", "site"], *((arm, site, level, 8) for arm in "AB" for site, level in [("n", 170), ("s", 95), ("w", 50)])
    )
    assert read_arms(table.sort_values("site"))["A"].size == 24
    walks = 100 + np.random.default_rng(0).normal(size=120).cumsum()
    with pytest.raises(ValueError, match="such as prices"):
        read_arms(pd.DataFrame({"arm": "A", "half": np.repeat(["early", "late"], 60), "loss": walks}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n  "results": [\n    {"command": "old", "times": [1, 2]}\n  ]\n}', "it is JSON"),
        ('[{"arm": "A", "loss": 1}, {"arm": "B", "loss": 2}]', "it is JSON"),
        ('<?xml version="1.0"?>\n<a t="1"/>', "it is XML"),
        ("plot,yield\n,t/ha\nA,1\nA,2\nB,4\n", r"row 2 \('t/ha'\), just below the header. If that row gives units"),
        ("A,B\nm2,m2\n1,2\n3,4\n", r"row 2 \('m2'\), just below the header. If that row gives units"),
    ],
)
def test_the_true_cause_is_named(text, cause, tmp_path):
    (tmp_path / "table.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_arms(tmp_path / "table.txt", loss=True)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_the_one_sheet_that_holds_a_table_is_read(tmp_path):
    book = workbook(["arm", "loss"], ["A", 1], ["B", 2])
    notes = book.create_sheet("Read me", 0)
    for row in (["Delays by arm, in minutes."], ["Source", "our own logs"], ["Version", 2]):
        notes.append(row)
    book.save(tmp_path / "book.xlsx")
    arms = read_arms(tmp_path / "book.xlsx")
    assert list(arms) == ["A", "B"] and "all but the sheet 'Sheet'" in arms.reading["left out"]


@pytest.mark.parametrize("asks_to_calculate", [False, True])
def test_formulas_that_all_equal_0_are_read_unless_the_workbook_was_never_calculated(asks_to_calculate, tmp_path):
    workbook(["arm", "loss"], ["A", "=1-1"], ["B", 2]).save(tmp_path / "written.xlsx")
    with zipfile.ZipFile(tmp_path / "written.xlsx") as old, zipfile.ZipFile(tmp_path / "book.xlsx", "w") as new:
        for name in old.namelist():
            text = (
                old.read(name)
                .replace(b"<v />", b"<v>0</v>")
                .replace(b"<v></v>", b"<v>0</v>")
                .replace(b"<v/>", b"<v>0</v>")
            )
            new.writestr(name, text if asks_to_calculate else text.replace(b'fullCalcOnLoad="1"', b""))
    if asks_to_calculate:
        with pytest.raises(ValueError, match="no stored value"):
            read_arms(tmp_path / "book.xlsx")
    else:
        assert read_arms(tmp_path / "book.xlsx")["A"].tolist() == [0]


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
def test_long_durations_that_are_shown_as_a_time_of_day(epoch, tmp_path):
    book = workbook(["arm", "loss"], ["A", 1.5], ["A", 0.25], ["A", 70])
    book.epoch = epoch or book.epoch
    for cell in book.active["B"][1:]:
        cell.number_format = "h:mm"
    book.save(tmp_path / "book.xlsx")
    hours = [each / datetime.timedelta(hours=1).total_seconds() for each in read_arms(tmp_path / "book.xlsx")["A"]]
    assert hours == [36, 6, 1680]


@pytest.mark.parametrize(
    ("text", "meant"), [("p99", "var:0.99"), ("P999", "var:0.999"), ("ES 97.5", "cvar:0.975"), ("median", "var:0.5")]
)
def test_another_fields_name_for_a_measure_is_translated(text, meant):
    with pytest.raises(ValueError, match=f"did you mean '{meant}'"):
        as_measure(text)


def test_an_arm_that_wins_by_failing_fast_is_not_called_best():
    table = table_of(["arm", "ok"], ("A", False, 40, 600), ("A", True, 130, 400), ("B", True, 110, 1000))
    assert "'ok' reverses this" in inspect(table, risk="mean").verdict
    assert (
        "'ok' reverses this" in repr(inspect(table)) and "column" not in inspect(table, risk="mean", pool="ok").verdict
    )
    assert "'ok' reverses" in repr(sweep(table, ["uniform"], 1, over={"horizon": [5]}, risk="mean"))


def test_an_id_of_the_arm_separates_nothing_but_a_status_does():
    table = table_of(
        ["arm", "arm_id", "status"], ("A", 1, 500, 40, 300), ("B", 2, 200, 90, 300), ("C", 3, 201, 99, 300)
    )
    verdict = inspect(table, arm="arm").verdict
    assert "'status' separates" in verdict and "arm_id" not in verdict


def test_quantities_of_uneven_counts_are_asked_about():
    groups = ((arm, *group) for arm in "AB" for group in [("duration", 200, 1500), ("bytes", 50_000, 300)])
    with pytest.raises(ValueError, match="'metric' splits"):
        read_arms(table_of(["arm", "metric"], *groups))
