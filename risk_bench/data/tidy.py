"""The first step of reading: from a file or a frame to a tidy DataFrame, with an account of all that is left out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from risk_envs.checks import Floats, Integers

from .. import confounders
from . import columns, feature_columns, gaps, labels, limits, numbers, prices, rows, sheets, totals
from .cells import Mask, folded, listed, rows_of
from .columns import Layout
from .kinds import Kind
from .options import Options
from .sheets import Sheet


class Tidy(NamedTuple):
    """Both frames have the table's row numbers as their index.

    Attributes:
        samples: A row for each value: its `loss`; its `arm` and any `context` and `cluster`, as categories in their
            order; any `count` and `probability`; and any features, which `feature_columns.of` picks out.
        others: The columns that were neither used nor pooled, as they were written.
        reading: What was read and what was left out, as lines of text by their headings.
    """

    samples: pd.DataFrame
    others: pd.DataFrame
    reading: dict[str, str]


def read(source: object, options: Options) -> Tidy:
    """Whatever is in doubt raises a question."""
    expected = {
        *map(folded, [*options.labels.values(), *options.values, *options.where, *options.features]),
        *columns.TELLING_NAMES,
    }

    def peek(start: Sheet) -> None:
        if not options.where and "arm" in (found := columns.layout(start, options).labels):
            labels.check_arms(start.cells[found["arm"]].nunique())

    if sheets.is_frame(source) and hasattr(source, "select_dtypes"):
        options.categories += map(str, source.select_dtypes("category"))
    whole = sheets.read(source, expected, options.rows, options.sheet, options.encoding, peek)
    if whole.cells.empty:
        raise ValueError("it has no rows below its header")
    sheet = columns.selected(whole, options.where)
    reader = _Reader(sheet, columns.layout(sheet, options), options)
    conditions = " and ".join(f"{name!r} is {' or '.join(values)}" for name, values in options.where.items())
    reader.left_out[:0] = [f"all but the rows where {conditions}"] * bool(conditions)
    return reader.tidy()


class _Reader:
    def __init__(self, sheet: Sheet, layout: Layout, options: Options) -> None:
        self.sheet, self.layout, self.options = sheet, layout, options
        self.left_out, self.filled_in = list[str](), list[str]()

    def tidy(self) -> Tidy:
        sheet, layout, options = self.sheet, self.layout, self.options
        values, unit = gaps.parsed(sheet, layout, options)
        kept = self._sample_rows(values)
        samples = self._long_form(values, kept)
        unused = {sheet.name(at): cells for at, cells in sheet.cells.items() if at not in layout.used}
        pooled = [sheet.name(columns.find_one(sheet, name)) for name in options.pool]
        others = pd.DataFrame({name: cells for name, cells in unused.items() if name and name not in pooled})
        if not options.prices and "probability" not in layout.labels:  # a log's rows are meant as one sample
            confounders.refuse_split(samples, others)
        samples, dropped = self._complete_rows(samples)
        samples = prices.as_asked(samples, others, sheet, layout, options.prices)
        samples = samples[samples["count"] > 0] if "count" in samples else samples
        if layout.sign < 0:
            samples = samples.assign(loss=0.0 - samples["loss"])
        return Tidy(samples, others, self._account(int(kept.sum()), unit) | dropped)

    def _sample_rows(self, values: list[Floats]) -> Mask:
        sheet, layout, option = self.sheet, self.layout, self.options.totals
        notes = rows.notes(sheet, layout, values, self.options.codes or [])
        rows.refuse_stray_cells(sheet, ~notes)
        summaries = np.zeros_like(notes)
        if option != "keep":
            summaries = totals.rows(sheet, layout, values, ~notes, drop=option == "drop")
            if layout.arm is None and not self.options.values:
                totals.refuse_column(sheet, layout, values)
        for reason, found in (("totals", summaries), ("notes", notes)):
            self.left_out += [f"{sheet.shown(found)}: {reason}"] if found.any() else []
        return ~(notes | summaries)

    def _long_form(self, values: list[Floats], kept: Mask) -> pd.DataFrame:
        """A value or a label that is missing is NaN here. Each check of any column comes before any such question."""
        sheet, layout, options = self.sheet, self.layout, self.options
        shared: dict[str, object] = {"count": self._counts(kept)} if "count" in layout.labels else {}
        parsed = list(zip(layout.values, values, strict=True))
        cells = [gaps.checked(sheet, layout, *each, kept, options) for each in parsed]
        losses = [self._filled(*each, used) for each, used in zip(parsed, cells, strict=True)]
        if "probability" in layout.labels:
            shared["probability"] = self._probabilities(kept)
        for role in [role for role in layout.labels if role not in ("count", "probability")]:
            shared[role] = labels.categories(sheet.cells[layout.labels[role]], kept, role, options)
        if layout.more_contexts:
            parts = [labels.categories(sheet.cells[each], kept, "context", options) for each in layout.contexts]
            shared["context"] = labels.joined(parts)
        shared |= feature_columns.read(sheet, layout, kept, options)
        if layout.arm is not None:
            frame = pd.DataFrame(shared | {"loss": losses[0]}, sheet.cells.index, copy=False)
            return frame if kept.all() else frame[kept]
        names, places = [*map(sheet.name, layout.values)], np.concatenate([*map(np.flatnonzero, cells)])
        arms = pd.Categorical(names, labels.in_order(names)).repeat([each.sum() for each in cells])
        stacked = np.concatenate([each[used] for each, used in zip(losses, cells, strict=True)])
        return pd.DataFrame(shared, sheet.cells.index).take(places).assign(arm=arms, loss=stacked)

    def _counts(self, kept: Mask) -> Integers:
        cells, name = self.sheet.cells[at := self.layout.labels["count"]], self.sheet.name(at)
        (counts,), unit = numbers.parse([cells], self.options.decimal, self.sheet.semicolons, None)
        if (bad := kept & ~((counts >= 0) & (np.floor(counts) == counts) & (not unit))).any():
            raise ValueError(f"the counts in {name!r} must be whole numbers from 0, unlike {rows_of(cells[bad])}")
        limits.check(counts[kept].sum() * len(self.layout.values))
        return np.where(kept, counts, 0).astype(np.int64)

    def _probabilities(self, kept: Mask) -> Floats:
        cells, name = self.sheet.cells[at := self.layout.labels["probability"]], self.sheet.name(at)
        (shares,), _ = numbers.parse([cells], self.options.decimal, self.sheet.semicolons, None)
        if (bad := kept & ~((shares > 0) & (shares <= 1))).any():
            raise ValueError(
                f"the probabilities in {name!r} must be above 0 and at most 1, unlike {rows_of(cells[bad])}"
            )
        return shares

    def _filled(self, position: int, column: Floats, used: Mask) -> Floats:
        if not (bad := np.isnan(column) & used).any():
            return column
        name, where, fill = self.sheet.name(position), rows_of(self.sheet.cells[position][bad]), self.options.fill
        if self.options.drop:
            self.left_out.append(f"{where}: no value of {name!r}")
        elif np.isnan(fill):
            raise ValueError(
                f"{name!r} is empty or not a finite number in {where}. "
                "They may be the worst cases: fill them with --missing NUMBER, or if they are not, use --missing drop"
            )
        else:
            self.filled_in.append(f"{fill:g} for {name!r} in {where}")
        return np.where(bad, fill, column)

    def _complete_rows(self, samples: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
        """The rows that have every label and a value; and the share of its rows that each arm loses thereby."""
        incomplete = samples.isna()
        for role in [role for role in samples if role != "loss" and incomplete[role].any()]:
            where = rows_of(pd.Series("", samples.index[incomplete[role]].unique()))
            if not (self.options.drop or role in self.layout.labels):
                raise ValueError(f"the {role} is empty or no number in {where}; fill it in, or give --missing drop")
            if not self.options.drop:
                raise ValueError(
                    f"the {role} has no name in {where}; "
                    f"name it, or give --fill-down if an empty cell means the {role} above it"
                )
            self.left_out.append(f"{where}: no {role}")
        if not (lost := incomplete.any(axis=1)).any():
            return samples, {}
        counts = samples.get("count", pd.Series(1, samples.index))
        sums = pd.DataFrame({"lost": counts * lost, "all": counts}).groupby(samples["arm"].array, observed=True).sum()
        shares = (sums["lost"] / sums["all"]).fillna(0).sort_values(ascending=False)
        text = listed([f"{arm} {share:.1%}" for arm, share in shares.items()], most=30)
        return samples[~lost], {"dropped": f"of each arm's rows: {text}"} if shares.any() else {}

    def _account(self, size: int, unit: str) -> dict[str, str]:
        sheet, layout, given = self.sheet, self.layout, self.options.rows
        shape = "wide, a column for each arm" if layout.arm is None else f"long, the arm in {sheet.name(layout.arm)!r}"
        if "count" in layout.labels:
            shape += f", each row as often as {sheet.name(layout.labels['count'])!r} says"
        direction = "higher is better" if layout.sign < 0 else "lower is better"
        how = ["prices, so a loss is minus the return"] if self.options.prices else [direction, unit]
        left_out = [f"all but rows {given.start or ''}-{given.stop or ''}"] * (given != slice(None))
        left_out += [f"all but the sheet {sheet.chosen!r}"] * bool(sheet.chosen)
        if sheet.titles is not None and not sheet.titles.empty:
            left_out.append(f"{rows_of(sheet.titles)}: above the header")
        for kind in Kind:
            unused = [each for each in layout.unused(kind) if sheet.name(each) or kind is not Kind.EMPTY]
            names = [repr(sheet.name(each)) if sheet.name(each) else f"number {each + 1}" for each in unused]
            left_out += [f"column{'s' * (len(names) > 1)} {listed(names, most=30)}: {kind}"] * bool(names)
        classes = {
            "contexts": layout.contexts,
            "clusters": [layout.labels["cluster"]] if "cluster" in layout.labels else [],
        }
        values = listed([repr(sheet.name(each)) for each in layout.values], most=30)
        return {
            "shape": f"{size:,} row{'s' * (size > 1)}, {shape}",
            **{role: " and ".join(repr(sheet.name(at)) for at in each) for role, each in classes.items() if each},
            "values": f"{values}: {'; '.join(filter(None, how))}",
            **({"filled in": "; ".join(self.filled_in)} if self.filled_in else {}),
            "left out": "; ".join(left_out + self.left_out) or "nothing",
        }
