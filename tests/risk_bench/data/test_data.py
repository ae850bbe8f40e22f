import numpy as np
import pandas as pd
import pytest

from risk_bench import compare, read_arms
from risk_bench.cli import main
from risk_bench.data import limits

EXPECTED = {"007": [1.5, -2.0], "NA": [1250.25, 3.0, 4.0]}
LONG = "carrier,delay\nNA,1250.25\n007,1.5\nNA,3\n007,-2\nNA,4\n"
SEMICOLONS = LONG.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame({"carrier": ["NA", "007", "NA", "007", "NA"], "delay": [1250.25, 1.5, 3, -2, 4]})


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        options = options if options.keys() & {"loss", "reward"} else {"loss": True, **options}
        return lists(read_arms(tmp_path / name, **options))

    return read


def lists(arms):
    return {name: losses.tolist() for name, losses in arms.items()}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        SEMICOLONS,
        SEMICOLONS.replace("1250,", "1.250,"),
        SEMICOLONS.replace("1250,", "1\u00a0250,").replace("-", "\u2212"),
        LONG.replace(",", ";"),
        LONG.replace(",", "\t"),
        LONG.replace("1250.25", '"1,250.25"'),
        "\ufeff" + LONG.replace("\n", "\r\n"),
        "sep=;\n" + SEMICOLONS,
        "Delays in 2013\n\n" + LONG,
        "Delays, 2013\n\n" + LONG,
        "Flight delays, March\n" + LONG,
        "Verspätungen, in Minuten;\n;\n" + SEMICOLONS,
        "\n" + LONG.replace("\n", "\n\n") + ",\n , \n",
        LONG.replace(",", " , ").replace("carrier", " CARRIER"),
        LONG.replace("\n", ",\n"),
        FRAME.to_csv(),
        "NA,007\n1250.25,1.5\n3,-2\n4,\n",
        FRAME.to_string(index=False).replace("\n", "\n-------  ------\n", 1),
        "Delays in 2013\n\n" + LONG.replace(",", " "),
        "     NA   007\n1250,25   1,5\n      3    -2\n      4\n",
        "    007       NA\n    1.5  1250.25\n     -2        3\n               4\n",
        "| carrier | delay |\n|---|--:|\n" + "".join(f"| {line.replace(',', ' | ')} |\n" for line in LONG.split()[1:]),
        LONG.replace("delay\n", "delay\n,min\n"),
        LONG.replace("delay\n", "delay\n-,USD\n"),
        LONG.replace("1.5", "\uff11\uff0e\uff15"),
        f"```csv\n{LONG}```\n",
        LONG.replace("carrier,delay\n", ",Arrival\ncarrier,delay\n"),
        LONG + "\nSource: the airport\n",
        LONG + "(5 rows)\n",
        LONG + "Total,1256.75\nAverage,251.35\n",
        "Title\nNA;007\n1250,25;1,5\n3;-2\n4\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == EXPECTED


def test_named_columns_among_others_under_a_title(read):
    text = "Exported by,the airport,today\n" + FRAME.assign(note="late; again, sorry", day=3).to_csv(index=False)
    assert read(text, arm="Carrier ", loss="DELAY") == EXPECTED


def test_other_containers(tmp_path):
    FRAME.to_parquet(tmp_path / "table.parquet")
    FRAME.to_excel(tmp_path / "table.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    wide = pd.DataFrame({name: pd.Series(losses) for name, losses in EXPECTED.items()})
    for source in (FRAME, FRAME.set_index("carrier"), wide, tmp_path / "table.parquet", tmp_path / "table.XLSX"):
        assert lists(read_arms(source, loss=True)) == EXPECTED
    assert compare(FRAME, seeds=2, loss=True).runs.equals(compare(tmp_path / "table.parquet", seeds=2, loss=True).runs)


def test_a_workbook_with_several_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        FRAME.head(2).to_excel(book, sheet_name="old", index=False)
        FRAME.to_excel(book, sheet_name="new", index=False)
    with pytest.raises(ValueError, match="'old', 'new'"):
        read_arms(tmp_path / "book.xlsx")
    assert lists(read_arms(tmp_path / "book.xlsx", sheet="new", loss=True)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause", "options", "expected"),
    [
        ("a,b\nX,\nX,1\nY,2\n", "number in row 2\\.", {"missing": "drop"}, {"X": [1], "Y": [2]}),
        ("a,b\nX,1\n\nY,cancelled\nY,2\n", r"row 4 \('cancelled'\)", {"missing": "300"}, {"X": [1], "Y": [300, 2]}),
        ("a,b\nX,1\nY,inf\nY,2\n", "row 3", {"missing": 0}, {"X": [1], "Y": [0, 2]}),
        ("X,Y\n1,2\n,3\n4,\n", "'X' .* row 3", {"missing": "drop"}, {"X": [1, 4], "Y": [2, 3]}),
        ("a,b\nX,1\n,2\n", "no name in row 3", {"missing": "drop"}, {"X": [1]}),
        ('a,b\nX,"1,250"\nY,2\n', "--decimal", {"decimal": ","}, {"X": [1.25], "Y": [2]}),
        ("a;b\nX;1.250\nY;2\n", "--decimal", {"decimal": ","}, {"X": [1250], "Y": [2]}),
        ("a,b\nAA,1\naa,2\nAA,3\n", "letter case", {"letter_case": "merge"}, {"AA": [1, 2, 3]}),
        ("a,b\nAA,1\naa,2\n", "letter case", {"letter_case": "keep"}, {"AA": [1], "aa": [2]}),
        ("a,b\nAA,1\nAA.,2\nAA,3\n", "letter case or form", {"letter_case": "merge"}, {"AA": [1, 2, 3]}),
        ("a,b,c\nX,1,2\n", r"\['a', 'b', 'c'\]", {"loss": "c"}, {"X": [2]}),
        ("who,X,Y\nAnn,1,2\n", "'who'", {"loss": ["X", "Y"]}, {"X": [1], "Y": [2]}),
        ("bus,wait\n07,1\n07,2\n12,3\n12,4\n", "codes of arms", {"arm": "bus"}, {"07": [1, 2], "12": [3, 4]}),
        ("a,b\nZürich,1\n".encode("cp1252"), "not utf-8", {"encoding": "cp1252"}, {"Zürich": [1]}),
    ],
)
def test_a_doubt_is_named_and_an_option_settles_it(read, text, cause, options, expected):
    with pytest.raises(ValueError, match=cause):
        read(text)
    assert read(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("arm,loss\n", "no rows"),
        ("loss\n1\n2\n", "single column"),
        ("X,1\nY,2\n", "no header"),
        ("arm,loss\nX,1\nY,2,5\n", "row 3 has a cell under no heading"),
        ("arm,loss\n" + "X,1\n" * 300 + "Y,2,5\n", "row 302 has a cell under no heading"),
        ("arm;loss\nX;1.5\nY;2,5\n", "mixed"),
        ("X,X\n1.5,2\n", "2 columns are called 'X'"),
        ("bus,wait\n" + "".join(f"{n % 3},{n % 7}\n" for n in range(40)), "codes of arms"),
        ("dose,pain\n" + "".join(f"{n % 2}.5,{n}.1\n" for n in range(9)) + "0.5,\n", "codes of arms"),
        ('a,b,note\nX,3,"late\nY,400,x\nX,4,"ok"\nY,1,x\n', "quotation mark in row 2"),
        ("carrier,delay\n\nAA,lost\nAA,3\nBB,4\n", "row 3"),
        ("n,X,Y\n" + "".join(f"{n},0.5,1.5\n" for n in range(9)), "counter"),
        ("arm,loss\n" + "".join(f"a{n},1\n" for n in range(10_001)), "number of arms"),
    ],
    ids=lambda value: value[:20],
)
def test_tables_that_cannot_be_read(read, text, cause):
    with pytest.raises(ValueError, match=f"table.csv: .*{cause}"):
        read(text)


def test_an_accent_is_the_same_however_it_is_encoded(read):
    assert read("arm,loss\n\u00e9,1\ne\u0301,2\n") == {"\u00e9": [1, 2]}


def test_punctuation_in_notes_is_no_separator(read):
    text = "arm,loss,note\n" + "X,1,\n" * 9 + "Y,2,gate 4;5\n" * 2
    assert read(text) == {"X": [1] * 9, "Y": [2, 2]}


def test_a_true_float_is_never_read_as_thousands():
    with pytest.raises(ValueError, match="mixed"):
        read_arms(pd.DataFrame({"arm": ["X", "Y"], "loss": [1.234, "2,5"]}))


def test_a_column_called_reward_is_one(read):
    assert read("arm,reward,step\n0,1,1\n1,2,2\n", loss=None) == {"0": [-1], "1": [-2]}


def test_the_limits_refuse_before_reading(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="larger than the limit"):
        read(LONG)


def test_inspect(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = {"steady": rng.normal(5, 0.1, 6000), "twin": rng.normal(5, 0.1, 6000), "[red]spiky": [0] * 38 + [30, 30]}
    pd.DataFrame({name: pd.Series(losses) for name, losses in table.items()}).to_csv(tmp_path / "t.csv", index=False)
    main(["inspect", str(tmp_path / "t.csv"), "--loss"])
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert "too few samples" in lines["[red]spiky"] and "to inf" in lines["[red]spiky"]
    assert "6,000" in lines["steady"] and "too few" not in lines["steady"]
    assert lines["Mean()"].split()[1:3] == ["[red]spiky", "(1.5)"]
    assert lines["It"].strip().endswith("its lead is within noise.")
    main(["inspect", "RiskBandit/Portfolio-v0"])
    assert "exact" in capsys.readouterr().out
