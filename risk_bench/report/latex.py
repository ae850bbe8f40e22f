"""Results as a table for a paper."""

import math
import re
from collections.abc import Callable, Iterable

import pandas as pd

from risk_envs.goals import ConstrainedRegret, FixedBudget, FixedConfidence, RealisedRisk, Regret

from ..records import Records
from . import summaries, tables

_Writer = Callable[[Iterable[float]], list[str]]

_SPECIALS = {character: rf"\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # after the end of a row, either would be read as its argument
    "*": "{*}",
}
# For each goal, each column's heading, the summary's column, and the stem of those of its interval.
_COLUMNS: dict[str, list[tuple[str, str, str | None]]] = {
    Regret.name: [("Regret", "regret", "regret"), ("Worst decile", "worst_decile", None)],
    ConstrainedRegret.name: [
        ("Total", "total", "total"),
        ("Regret", "regret", "regret"),
        ("Violation", "violation", "violation"),
    ],
    RealisedRisk.name: [("Realised risk", "realised_risk", "realised_risk"), ("Mean loss", "mean_loss", None)],
    FixedBudget.name: [("Error rate", "error_rate", "error")],
    FixedConfidence.name: [
        ("Pulls", "pulls", "pulls"),
        ("Error rate", "error_rate", "error"),
        ("Undecided", "undecided", None),
    ],
}


def escaped(text: str) -> str:
    r"""Users' text, which LaTeX must show as it is.

    >>> print(escaped("top_5% & more"))
    top\_5\% \& more
    """
    spelt = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return re.sub("-(?=-)", "-{}", spelt.translate(str.maketrans(_SPECIALS)))


def table(records: Records, caption: str | None, label: str | None) -> str:
    """A row for each agent, in a sweep for each budget. Those that the verdict calls `best` are bold."""
    summary, columns = summaries.summary(records).reset_index(), _COLUMNS[records.setting["goal"]]
    columns = columns + [(escaped(name), name, name) for name in records.metrics]
    swept, best = "budget" in summary, summary["best"]
    names = (escaped(row.agent) + r"$^\dagger$" * (not row.ranked) for row in summary.itertuples())
    cells = [["Agent", *map(_bold, names, best)]]
    cells += [["Budget", *(_number(f"{budget:,}") for budget in summary["budget"])]] if swept else []
    cells += [["Seeds", *(_number(f"{seeds:,}") for seeds in summary["seeds"])]] if "seeds" in summary else []
    for heading, column, stem in columns:
        ends = summary[f"{stem}_high" if stem else column]
        written = _writer(summary[column], ends)
        texts = (r"\geq " * math.isinf(end) + text for text, end in zip(written(summary[column]), ends, strict=True))
        cells.append([heading, *map(_number, texts, best & (column == columns[0][1]))])
        if stem:
            cells.append([r"95\% interval", *_intervals(summary[f"{stem}_low"], ends, written)])
    header, *rows = (" & ".join(row) + r" \\" for row in zip(*cells, strict=True))
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (len(cells) - 1)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
    ]
    lines += [_footnote(records, summary, cells), r"\end{tabular}"]
    return "".join(f"{line}\n" for line in _floated(lines, caption, label))


def _footnote(records: Records, summary: pd.DataFrame, cells: list[list[str]]) -> str:
    """The verdicts, in a paragraph that is a little narrower than the columns above it."""
    at = [f" at {budget:,}" for budget in summary["budget"]] if "budget" in summary else [""] * len(summary)
    agents = [
        f"{agent}{budget}: {verdict}."
        for agent, budget, verdict in zip(summary["agent"], at, summary["verdict"], strict=True)
    ]
    arms = [row[0] for table in tables.of_decision(records.decision)[:1] for row in table.rows]
    # pdflatex stops at a letter that it lacks, and nobody chose the arms' names for it.
    remarks = re.sub(
        "[^\x00-\xff]",
        lambda found: f"<U+{ord(found[0]):04X}>",
        " ".join([*arms, *summaries.lower_bound(records), *summaries.cautions(records)]),
    )
    letters = sum(max(len(re.sub(r"\\[a-z]+|[\\{}$]", "", cell)) for cell in column) for column in cells)
    text = escaped(" ".join([*agents, remarks]))
    return rf"\multicolumn{{{len(cells)}}}{{p{{{0.4 * letters + len(cells) - 1:.0f}em}}}}{{\footnotesize {text}}} \\"


def _floated(tabular: list[str], caption: str | None, label: str | None) -> list[str]:
    if caption is None and label is None:
        return tabular
    if label is not None and not re.fullmatch(r"[\w:./ -]+", label):
        raise ValueError(f"a label may hold letters, digits and any of : . / - _ only, not {label!r}")
    named = [rf"\caption{{{escaped(caption or '')}}}", *([rf"\label{{{label}}}"] if label else [])]
    return [r"\begin{table}", r"\centering", *named, *tabular, r"\end{table}"]


def _writer(column: pd.Series, highs: pd.Series) -> _Writer:
    """One number of decimals for all, which gives the smallest three digits and tells them apart."""
    sizes = column.where(column != 0, highs).abs()  # the interval of a 0 has something to say
    sizes = sizes[(sizes > 0) & (sizes < math.inf)]
    if not sizes.between(1e-3, 1e12).all():
        return tables.figures
    least = 0 if sizes.empty else max(2 - math.floor(math.log10(sizes.min())), 0)
    distinct = len(set(tables.figures(column.dropna())))
    decimals = next((each for each in range(least, 15) if column.round(each).nunique() >= distinct), least)
    return lambda values: [f"{value:z,.{decimals}f}" for value in values]


def _bold(text: str, is_bold: bool) -> str:
    return rf"\textbf{{{text}}}" if is_bold else text


def _math(figure: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", figure).replace(",", "{,}")


def _number(figure: str, is_bold: bool = False) -> str:
    if figure in ("nan", "n/a"):
        return "--"
    return rf"$\mathbf{{{_math(figure)}}}$" if is_bold else f"${_math(figure)}$"


def _intervals(lows: pd.Series, highs: pd.Series, written: _Writer) -> list[str]:
    ends = zip(lows, highs, strict=True)
    return ["$[{}, {}]$".format(*map(_math, written(each))) if math.isfinite(each[1]) else "--" for each in ends]
