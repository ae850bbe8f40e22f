"""A table is read as its author means it, or the reader asks. Each case goes through Python and the command line."""

import bz2
import gzip
import lzma
import shlex
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from risk_bench import Results, compare, read_arms
from risk_bench.cli import main
from risk_bench.data import limits, text_files
from risk_bench.report import tables

LONG = "arm,loss\nA,1\nA,4\nB,2\n"
AB = {"A": [1, 4], "B": [2]}
FUNDS = {"Oak": [-2, 3, -1], "Elm": [-0.5, -0.25, 1]}


def funds(header, *labels):
    return f"{header},Oak,Elm\n" + "".join(
        f"{a},{b}\n" for a, b in zip(labels, ["2,0.5", "-3,0.25", "1,-1"], strict=True)
    )


def column(*cells):
    return "team,score\n" + "".join(f'A,"{cell}"\n' for cell in cells)


MONTHLY = funds("", 201911, 201912, 202001)
HISTOGRAM = "team,delay,flights\n" + "".join(f"{team},{n},{n % 3}\n" for team in "AB" for n in range(5))
SCATTERED = [11, 45, 23, 78, 12, 90, 34, 56, 29, 67, 41, 88]


def flags(options):
    words = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        listed = value if isinstance(value, list) else [value]
        words += [flag] if value is True else [f"--no-{key}"] if value is False else [flag, *map(str, listed)]
    return words


def lists(arms):
    return {name: losses.tolist() for name, losses in arms.items()}


@pytest.fixture
def table(tmp_path, monkeypatch, capsys):
    """Writes a file. Its `reads` and `asks` then check `read_arms` and `risk-bench inspect` alike."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("risk_bench.Inspection.tables", lambda inspection: tables.of_reading(inspection.reading))

    class File:
        def __init__(self, text, name="table.csv"):
            self.name = name
            if text is not None:
                (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)

        def reads(self, expected, **options):
            arms = read_arms(self.name, **options)
            assert arms.keys() == expected.keys()
            assert all(arms[name].tolist() == pytest.approx(list(expected[name]), rel=1e-12) for name in expected)
            main(["inspect", self.name, *flags(options)])
            printed = capsys.readouterr().out
            assert all(f"{name} ({len(expected[name])})" in printed for name in expected)
            return printed

        def asks(self, cause, **options):
            with pytest.raises(ValueError, match=cause) as refusal:
                read_arms(self.name, **options)
            with pytest.raises(SystemExit, match="2"):
                main(["inspect", self.name, *flags(options)])
            (line,) = capsys.readouterr().err.splitlines()
            assert str(refusal.value)[:40] in line
            return line

    return File


@pytest.mark.parametrize("name", ["delay", "clicks", "return", "loss rate"])
def test_the_sign_is_never_guessed_and_both_commands_are_shown(table, name, capsys):
    file = table(LONG.replace("loss", name), "my table.csv")
    line = file.asks("--reward.*--loss")
    for answer in ("--reward", "--loss"):
        assert f"{shlex.join(['risk-bench', 'inspect', 'my table.csv'])} {answer}" in line
    file.reads(AB, loss=True)
    file.reads({"A": [-1, -4], "B": [-2]}, reward=True)


def test_a_name_gives_the_sign_unless_the_user_does(table):
    table(LONG.replace("loss", "Cost")).reads(AB)
    table(LONG.replace("loss", "REWARD")).reads({"A": [-1, -4], "B": [-2]})
    table(LONG.replace("loss", "reward")).reads(AB, loss=True)
    table("arm,cost,reward\nA,1,2\n").asks("which of 'cost', 'reward'")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (MONTHLY, "column number 1"),
        (funds("Datum", 20191130, 20191231, 20200131), "'Datum': dates"),
        (funds("Year", 2021, 2020, 2019), "'Year': dates"),
        (funds("when", "31/01/2020", "29/02/2020", "31/03/2020"), "'when': dates"),
        (funds("when", "Jan-20", "Feb-20", "Mar-20"), "'when': dates"),
        (funds("ts", 1600000000, 1600000060, 1600000120), "'ts': dates"),
        (funds("Jahr", 2019, 2020, 2021), "'Jahr': dates"),
        (funds("step", 1, 2, 3), "'step': ids"),
        (
            "  Returns\n          Oak   Elm\n192701      2   0.5\n192702     -3  0.25\n192703      1    -1\n",
            "row 1",
        ),
        ('"Oak" "Elm"\n"1" 2 0.5\n"2" -3 0.25\n"3" 1 -1\n', "column number 1"),
        ("Oak\tElm\n1\t2\t0.5\n2\t-3\t0.25\n3\t1\t-1\n", "column number 1"),
        ("# Oak Elm\n2 0.5\n-3 0.25\n1 -1\n", "nothing"),
        ((-pd.DataFrame(FUNDS, pd.date_range("2020", periods=3, name="Date"))).to_string(), "'Date': dates"),
        (funds("runId", 7, 3, 12), "'runId': ids"),
        (funds("notes", "", "a crash", ""), "'notes': notes"),
        (funds("empty", "", "", ""), "'empty': empty"),
        (funds("Month", "Jan", "Feb", "Mar") + "Total,0,-0.25\n", "row 5 ('Total 0 -0.25'): totals"),
        (MONTHLY + "\nAll rights reserved\n", "row 6 ('All rights reserved'): notes"),
        ("Oak,Elm,Total\n2,0.5,2.5\n-3,0.25,-2.75\n1,-1,0\n", "'Total'"),
        (funds("Price,Close,Close\nTicker", "Date,,\n2020-01-02", "2020-01-03", "2020-01-06"), "'Date': dates"),
        ("date      Oak   Elm\n20200131    2   0.5\n20200228   -3  0.25\n20200331    1    -1\n", "'date': dates"),
    ],
)
def test_dates_ids_notes_and_totals_are_left_out_and_that_is_said(table, text, said):
    assert said in table(text).reads(FUNDS, reward=True)


@pytest.mark.parametrize("dates", [("2020-01-31", "2020-02-29", "2020-03-31"), (202001, 202002, 202003)])
def test_one_series_is_one_arm(table, dates):
    table(funds("Date", *dates)).reads({"Oak": FUNDS["Oak"]}, reward="Oak")
    for name in ("Date", ""):
        table(f"{name},Oak\n" + "".join(f"{date},1.5\n" for date in dates)).reads({"Oak": [1.5] * 3}, loss=True)


@pytest.mark.parametrize(
    ("text", "cause", "answer", "expected"),
    [
        ("Zip,Rent\n10001,3.5\n94105,4\n", "'Zip' may hold arms, or ids", {"wide": True}, {"Rent": [3.5, 4]}),
        ("PLZ,Rent\n10115,3.5\n80331,4\n", "'PLZ' may hold losses, or ids", {"loss": "Rent"}, {"Rent": [3.5, 4]}),
        ("who,Rent\nAnn,3\nBo,4\nCy,5\n", "'who' may hold arms", {"wide": True}, {"Rent": [3, 4, 5]}),
        ("day,wait\nMon,3\nTue,4\nMon,5\n", "--arm day", {"arm": "day"}, {"Mon": [3, 5], "Tue": [4]}),
        ("team,x,y\nA,1,2\nA,3,4\n", "does the column 'team' name", {"wide": True}, {"x": [1, 3], "y": [2, 4]}),
        (column(1, -999, 2), "-999 in 'score', row 3", {"missing_code": -999, "missing": 9}, {"A": [1, 9, 2]}),
        (column(1, 9999.9, 2), "--missing-code none", {"missing_code": "none"}, {"A": [1, 9999.9, 2]}),
        (column(-1, *SCATTERED), "does -1 in", {"missing_code": -1, "missing": "drop"}, {"A": SCATTERED}),
        (column(1, ">300"), "cannot be read in row 3", {"missing": 300}, {"A": [1, 300]}),
        (column(1, "err42"), "cannot be read", {"missing_code": "err42", "missing": "drop"}, {"A": [1]}),
        (column("1:30", "0:45"), "--clock", {"clock": "mm:ss"}, {"A": [90, 45]}),
        (column("1:30", "0:45"), "--clock", {"clock": "hh:mm"}, {"A": [5400, 2700]}),
        (
            MONTHLY + "\nYearly\n,Oak,Elm\n2019,9,8\n",
            "start in row 6, with its header in row 7",
            {"rows": "6-"},
            {"Oak": [9], "Elm": [8]},
        ),
        (LONG + "route,wait\nC,5\n", "second table seems to start in row 5", {"rows": "1-4"}, AB),
        (LONG + LONG, "second table seems to start in row 5", {"rows": "1-4"}, AB),
        ("arm,loss\nA,1\nA,4\nA Total,5\nB,2\n", "row 4 .* summary", {"totals": "drop"}, AB),
        (
            MONTHLY + "YTD,0.1,0.3\n",
            "row 5 .* summary",
            {"totals": "drop"},
            {k: -np.array(v) for k, v in FUNDS.items()},
        ),
        ("group,won\n0,1\n1,0\n", "codes of arms", {"arm": "group"}, {"0": [1], "1": [0]}),
        ("N,S\n1,2\n5,3\n", "--count none", {"count": "none"}, {"N": [1, 5], "S": [2, 3]}),
        ("run,a,b\n1,5,2\n2,3,4\nSharpe,1.5,2.5\n", "row 4 .* summary", {"totals": "drop"}, {"a": [5, 3], "b": [2, 4]}),
        ("a\tb\n1.250\t980\n", "--decimal", {"decimal": ","}, {"a": [1250], "b": [980]}),
        ("arm,loss,size\nA,1,2\nA,3,1\n", "--count size", {"count": "size"}, {"A": [1, 1, 3]}),
        ("loss,Number of cars\n0,2\n1,1\n2,1\n", "--count", {"count": "Number of cars"}, {"loss": [0, 0, 1, 2]}),
        ("arm,loss\nA,1\nB,stuck\nA,4\n", "--missing-code", {"missing_code": "stuck", "missing": 2}, AB),
        (LONG + "合計,7\n", "row 5 .* summary", {"totals": "drop"}, AB),
        ("arm,loss\nTotal,1\nShell,2\nTotal,4\n", "summary", {"totals": "keep"}, {"Shell": [2], "Total": [1, 4]}),
        (
            "a,b,both\n1,2.5,3.5\n5,1,6\n2,2,4\n",
            "'both' is the sum",
            {"loss": ["a", "b"]},
            {"a": [1, 5, 2], "b": [2.5, 1, 2]},
        ),
        ("arm,loss\nA,1\n,4\nB,2\n", "--fill-down", {"fill_down": True}, AB),
        ("arm,loss,n\nA,1,2\nA,9,0\nB,2,1\n", "--count n", {"count": "n"}, {"A": [1, 1], "B": [2]}),
        ("arm,loss,weight\nA,1,70.5\nA,4,81\nB,2,64\n", "--count none", {"count": "none"}, AB),
        (
            HISTOGRAM.replace("delay", "loss"),
            "--count flights",
            {"count": "flights"},
            dict.fromkeys("AB", (1, 2, 2, 4)),
        ),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubt_is_asked_about_and_the_answer_settles_it(table, text, cause, answer, expected):
    file = table(text)
    assert "--missing drop" not in file.asks(cause, loss=True)
    file.reads(expected, **{"loss": True, **answer})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MONTHLY + "\nYearly\n,Oak,Elm\n2019,9,8\n", "second table"),
        (column(1, -99.99, 2), "stand for a missing value"),
        (column(1, "", "1.2.3"), "cannot be read in row 4"),
        (column(1, "inf"), "cannot be read"),
        (column("5%", 0.3), "mix units"),
        (column("$5", "€5"), "mix units"),
        (column("5 ms", 7), "mix units"),
        ("a,b\n5%,0.3\n", "mix units"),
        ("a,b\nms,s\n120,0.2\n", "mixes units"),
        ("a (ms),b (s)\n120,0.2\n", "mixes units"),
        (column(1e308, -1e308), "too large in rows 2"),
        ("arm,loss,count\nA,1,2\n", "--count"),
    ],
)
def test_dropping_hides_none_of_these(table, text, cause):
    for options in ({}, {"missing": "drop"}):
        assert "--missing drop" not in table(text).asks(cause, loss=True, **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["120.00", "(450.50)", "7.5-", "\u20133"], [120, -450.5, -7.5, -3]),
        (["0.30%", "-1.1 %", "(2%)", "0", "25bp"], [0.003, -0.011, -0.02, 0, 0.0025]),
        ([" $1,200.00 ", "$(45.50)", "($2)", "-$3", "$-4", " $-   "], [1200, -45.5, -2, -3, -4, 0]),
        (["1.200,50 €", "-3,5 €", "(2 €)"], [1200.5, -3.5, -2]),
        (["USD 5", "7.5 USD"], [5, 7.5]),
        (["1,20,000.5", "3"], [120_000.5, 3]),
        (["TRUE", "false", "Yes", "no"], [1, 0, 1, 0]),
        (
            ["150ms", "1.5 s", "2 min", "1h 30m", "0:01:30.5", "1 days 02:00:00", "PT1M3S"],
            [0.15, 1.5, 120, 5400, 90.5, 93_600, 63],
        ),
    ],
)
def test_values_as_people_write_them(table, cells, values):
    table(column(*cells)).reads({"A": values}, loss=True)


def test_prices_are_asked_about_and_become_returns_in_the_order_of_their_dates(table):
    returns = np.random.default_rng(0).normal(0, [0.002, 0.03], (249, 2))
    levels = pd.DataFrame([10, 500] * np.cumprod([[1, 1], *(1 + returns)], axis=0), columns=["Steady", "Wild"])
    levels.insert(0, "Date", pd.bdate_range("2020-01-01", periods=250))
    long = levels.melt("Date", var_name="fund").sample(frac=1, random_state=0)
    wide = table(levels.to_csv(index=False))
    wide.asks("levels.*--prices", reward=["Steady", "Wild"])
    wide.reads({"Steady": -levels["Steady"], "Wild": -levels["Wild"]}, reward=True, prices=False)
    for text in (
        levels.to_csv(index=False),
        levels[::-1].to_csv(index=False, date_format="%d/%m/%Y"),
        long.to_csv(index=False),
    ):
        arms = read_arms(table(text).name, prices=True)
        np.testing.assert_allclose(np.array(list(arms.values())).T, -returns, atol=1e-12)
    assert compare(levels, ["uniform"], 1, prices=True).arms.set_index("arm")["gap"].idxmin() == "Steady"
    table("a,b\n1,2\n0,3\n").asks("above 0", prices=True)


def test_months_written_with_two_digits_of_the_year_keep_their_order(table):
    table("Date,Close\nDec-23,100\nJan-24,150\nFeb-24,300\n").reads({"Close": [-0.5, -1]}, prices=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("date,A,B\n2024-01-01,stuck,stuck\n2024-01-02,5,7\n", {"A": [99, 5], "B": [99, 7]}),
        ("A,B\nstuck,stuck\n5,7\n", {"A": [99, 5], "B": [99, 7]}),
        ("A,B\nfailed,crashed\n5,7\ntimeout,error\n1,2\n", {"A": [99, 5, 99, 1], "B": [99, 7, 99, 2]}),
        ("arm,loss\nA,1\nB,stuck\nA,2\nB,stuck\nA,9\n", {"A": [1, 2, 9], "B": [99, 99]}),
    ],
)
def test_failures_are_neither_a_header_nor_a_second_table(table, text, expected):
    file = table(text)
    file.asks("worst cases", loss=True)
    file.reads(expected, loss=True, missing=99)


def test_names_with_numbers_under_a_title_in_an_aligned_table(table):
    rows = "".join(f"19270{n}    {n}.50   -{n}.25\n" for n in (1, 2, 3))
    table("  Monthly returns\n         Lo 30   Hi 30\n" + rows).reads(
        {"Hi 30": [-1.25, -2.25, -3.25], "Lo 30": [1.5, 2.5, 3.5]}, loss=True
    )


def test_samples_are_not_taken_for_prices_even_if_sorted():
    rng = np.random.default_rng(0)
    for size in [10, 30, 300] * 10:
        losses = rng.lognormal(size=size)
        assert len(read_arms(pd.DataFrame({"a": losses, "b": np.sort(losses)}), loss=True)) == 2


def test_numbered_arms_stand_in_the_order_of_their_numbers():
    for names in (range(12), [f"arm {n}" for n in range(12)], [-10, -2, 0.5, 3]):
        frame = pd.DataFrame({"arm": list(names)[::-1] * 2, "loss": 1.0}, dtype=object)
        assert list(read_arms(frame)) == list(map(str, names))


@pytest.mark.parametrize(
    ("name", "pack"), [("t.csv.gz", gzip), ("t.bz2", bz2), ("t.tsv.xz", lzma), ("t.jtl", None), ("t", None)]
)
def test_any_extension_and_compression(table, name, pack):
    table(pack.compress(LONG.encode()) if pack else LONG, name).reads(AB)
    if pack:
        table(pack.compress(LONG.encode())[:-9], name).asks("cannot be read")


def test_archives_and_folders(table):
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", LONG)
    table(None, "t.zip").reads(AB)
    pd.DataFrame({"arm": ["007", "007", "12"], "loss": [1, 4, 2]}).to_parquet("folder", partition_cols=["arm"])
    table(None, "folder").reads({"007": [1, 4], "12": [2]})
    Path("parts").mkdir()
    pd.DataFrame({"A": [1]}).to_parquet("parts/1.parquet")
    pd.DataFrame({"A": [4.0], "B": [2]}).to_parquet("parts/2.parquet")
    table(None, "parts").reads(AB, loss=True, missing="drop")
    table(LONG, "t.xlsx").asks("cannot be read as a .xlsx")
    table(LONG, "t.xls").asks("save it as xlsx")


def test_frames_of_every_kind():
    columns = {"arm": ["A", "A", "B"], "loss": [1, 4, 2]}
    durations = columns | {"loss": [timedelta(milliseconds=1000 * n) for n in columns["loss"]]}
    for kind in (pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch):
        assert lists(read_arms(kind(columns))) == lists(read_arms(kind(durations))) == AB
    assert compare(pl.DataFrame(columns), ["uniform"], 1).arms["risk"].tolist() == [4, 2]
    with pytest.raises(ValueError, match="collect"):
        read_arms(pl.LazyFrame(columns))
    with pytest.raises(ValueError, match="no name in row 2"):
        read_arms(pd.DataFrame(columns | {"arm": ["A", None, "B"]}))
    assert lists(read_arms(pd.DataFrame(zip(*columns.values(), strict=True)), arm=0, loss=1)) == AB
    wide = -pd.DataFrame(FUNDS, pd.date_range("2020", periods=3))
    assert lists(read_arms(wide, reward=wide.columns)) == FUNDS
    assert (
        lists(read_arms(pd.concat({"Close": wide, "Open": 2 * wide}, axis=1), reward="Close"))["Close Oak"]
        == FUNDS["Oak"]
    )
    assert lists(read_arms(pd.concat([wide, wide.sum().to_frame("Total").T]), reward=True)) == FUNDS
    assert lists(
        read_arms(
            pd.DataFrame({"A": pd.to_timedelta(["17s"]).as_unit("ms"), "B": pd.to_timedelta(["170s"]).as_unit("s")}),
            loss=True,
        )
    ) == {"A": [17], "B": [170]}


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save("book.xlsx")


def test_workbooks(table):
    book = table(None, "book.xlsx")
    workbook([["A", "B"], [1, 2.5], [2, 3.5], [None, "=B2*100"]])
    book.asks("formula in B4 .* recalculate", loss=True)
    book.reads({"A": [1, 2]}, loss="A")
    workbook([["Report"], ["arm", "loss"], ["A", 1], [None, 4], ["B", 2]], ["A1:B1", "A3:A4"])
    book.reads(AB)
    workbook([["day", "North", None, "South"], [None, "am", "pm", "am"], ["Mon", 1, 2, 4]], ["A1:A2", "B1:C1"])
    book.reads({"North am": [1], "North pm": [2], "South am": [4]}, loss=True)
    workbook(
        [["arm", "loss"], ["A", time(0, 1, 30)], ["A", timedelta(days=1, hours=2)], ["A", datetime(1900, 1, 1, 3)]]
    )
    book.reads({"A": [90, 93_600, 97_200]})


def test_what_was_read_comes_first_and_stands_in_the_report(table, capsys, tmp_path):
    table("arm,loss,<b>\nA,1,x\nA,,y\nB,2,z\n")
    said = ["3 rows, long", "A (1), B (1)", "lower is better", "row 3: no value"]
    for command in ("compare table.csv --missing drop --seeds 2 --agents uniform --out out", "report out"):
        main(command.split())
        printed = capsys.readouterr().out
        assert all(printed.index(text) < printed.index("Verdict") for text in said)
    page = (tmp_path / "out/report.html").read_text()
    assert all(text in page and text in repr(Results.load("out")) for text in said) and "<b>" not in page


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_too_many_rows_are_refused_before_they_are_parsed(table, monkeypatch, name):
    frame = pd.DataFrame({"arm": ["A"] * 11, "loss": 1.0})
    frame.to_parquet(name) if "parquet" in name else frame.to_csv(name, index=False)
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    monkeypatch.setattr(pd, "read_csv", None)
    table(None, name).asks("more rows than the limit of 10")


def test_too_many_arms_or_counts_are_refused_early(table, monkeypatch):
    table("arm,loss,n\nA,1,1e12\n").asks("more rows than the limit", count="n")
    monkeypatch.setattr(text_files, "_CHUNK", 20_000)
    table("arm,loss\n" + "".join(f"a{n},1\n" for n in range(300_000)) + 'b,"never closed').asks("number of arms")
