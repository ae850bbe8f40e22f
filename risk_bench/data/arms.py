"""The second step of reading: from a tidy DataFrame to each arm's losses."""

import inspect
from collections.abc import Iterable, Mapping
from itertools import islice
from os import PathLike

import pandas as pd

from risk_envs import checks
from risk_envs.checks import Floats
from risk_envs.grouping import grouped
from risk_envs.scenarios import Cells
from risk_envs.scenarios.contextual import ObservedContexts

from . import feature_cells, feature_columns, tidy
from .cells import listed
from .columns import DirectionUnknown
from .options import Options
from .sheets import is_frame

Columns = bool | str | int | Iterable[str | int] | None


class Arms(dict[str, Floats]):
    """The losses of each arm, by name.

    Attributes:
        reading: What was read and what was left out, as lines of text by their headings.
    """

    reading: dict[str, str]


class ArmsOfContexts(ObservedContexts[Floats]):
    """For each context the losses of each arm that has any there, as `ContextualBanditEnv` takes them.

    Attributes:
        probabilities: The contexts' shares of the rows.
        arm_names: The names of all the arms, in the order of their numbers.
        reading: As that of `Arms`.
    """

    reading: dict[str, str]


def read_arms(
    source: str | PathLike[str] | pd.DataFrame,
    arm: str | int | None = None,
    loss: Columns = None,
    reward: Columns = None,
    missing: str | float | None = None,
    *,
    context: Columns = None,
    features: Columns = None,
    categories: Columns = None,
    cell_rows: int | None = None,
    count: str | int | None = None,
    prices: bool | None = None,
    where: Mapping[str, object] | None = None,
    pool: Columns = None,
    cluster: str | int | None = None,
    wide: bool = False,
    missing_code: float | str | Iterable[float | str] | None = None,
    totals: str | None = None,
    rows: str | tuple[int, int] | None = None,
    fill_down: bool = False,
    decimal: str | None = None,
    clock: str | None = None,
    letter_case: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Arms | ArmsOfContexts | Cells:
    """The losses of each arm, in the order of their numbers or names. Whatever is in doubt raises a question.

    Args:
        source: A path or a frame: a long table (a row for each loss), or a wide one (a column for each arm).
        arm: The column that names the arm.
        loss: The column of losses; for a wide table, several; or True for all the value columns.
        reward: In place of `loss`, where higher is better.
        missing: "drop", or the number to fill in, for a cell with no value.
        context: The column or the columns that name the context. The result then holds the arms of each context.
        features: Columns of numbers or of categories. The rows are grouped by those, and the result is the `Cells` of
            a `FeatureBanditEnv`.
        categories: The features that are categories though they are written as numbers.
        cell_rows: The rows that each arm needs in a cell: 200, unless the table is too small for that.
        count: The column that says how often each row occurred; False if none does.
        prices: Whether the values are prices, so that a loss is minus the simple return.
        where: For some columns, the value or the list of values of the rows to read.
        pool: Unused columns that are not to be checked: their rows are meant as one sample.
        cluster: The column that says which rows came together, such as a day's. A verdict resamples those as one.
        wide: Says that no column names the arms.
        missing_code: What stands for a missing value, such as -99.99; False if nothing does.
        totals: "drop" or "keep", for rows that may sum up others.
        rows: The first and the last row to read, header included, as in "3-120".
        fill_down: Says that an empty arm cell means the arm above it.
        decimal: "." or ",", where the table leaves it open.
        clock: "mm:ss" or "hh:mm", for durations such as 1:30.
        letter_case: "merge" or "keep", for arms whose names differ only by case.
        sheet: The worksheet, if there are several.
        encoding: A text file's encoding, if it is not UTF-8.

    Examples:
        >>> import pandas as pd
        >>> arms = read_arms(pd.DataFrame({"fund": ["A", "B", "A"], "gain": ["9%", "2%", "(4%)"]}), reward=True)
        >>> arms["A"], arms.reading["values"]
        (array([-0.09,  0.04]), "'gain': higher is better; percentages, as fractions")
    """
    return read(source, Options(**locals()))[0]


DEFAULTS = {name: each.default for name, each in inspect.signature(read_arms).parameters.items()}


def read(source: object, options: Options) -> tuple[Arms | ArmsOfContexts | Cells, tidy.Tidy]:
    """Both steps, and what each gives."""
    try:
        table = tidy.read(source, options)
        return cells_of(table, options.cell_rows) if options.features else (arms_of(table), table)
    except ValueError as error:
        kind = DirectionUnknown if isinstance(error, DirectionUnknown) else ValueError
        raise kind(f"{'the table' if is_frame(source) else source}: {error}") from None


def arms_of(table: tidy.Tidy) -> Arms | ArmsOfContexts:
    """The losses of each arm, or of each arm in each context."""
    pooled = _losses(samples := table.samples)
    for name in samples["arm"].cat.categories.difference(list(pooled)):
        raise ValueError(f"the arm {name!r} has no usable loss; give it one, or delete its rows")
    account = {"shape": table.reading["shape"], "arms": _sized({name: each.size for name, each in pooled.items()})}
    arms: Arms | ArmsOfContexts = Arms(pooled)
    if "context" in samples:
        counts = _rows_by_context(samples)
        _check_contexts(table.reading["contexts"], len(counts), counts.sum())
        losses = {name: _losses(each) for name, each in samples.groupby("context", observed=True)}
        arms = ArmsOfContexts(losses, counts.tolist(), list(pooled))
        account["contexts"] = f"{table.reading['contexts']}: {_sized(counts)}"
        lacking = (f"{arm} in {name}" for name, each in losses.items() for arm in pooled if arm not in each)
        if number := len(losses) * len(pooled) - sum(map(len, losses.values())):
            account["not offered"] = f"{listed([*islice(lacking, 10)], number, 10)}: no rows"
    arms.reading = account | table.reading | account
    return arms


def cells_of(table: tidy.Tidy, cell_rows: int | None) -> tuple[Cells, tidy.Tidy]:
    """The arms in each cell of like features; and the table of the rows that are kept, with their cell as a context."""
    reading, (samples, values, account) = arms_of(table).reading, feature_cells.grouped(table.samples, cell_rows)
    losses = [_losses(each) for _, each in samples.groupby("context")]
    counts = _rows_by_context(samples).tolist()
    cells = Cells(dict(zip(values, losses, strict=True)), list(feature_columns.of(samples)), counts)
    cells.reading = reading | account
    return cells, table._replace(
        samples=samples.assign(context=pd.Categorical.from_codes(samples["context"], [*cells.arms]))
    )


def _rows_by_context(samples: pd.DataFrame) -> pd.Series:
    rows = samples[~samples.index.duplicated()]  # a wide table's row counts once
    return rows.get("count", pd.Series(1, rows.index)).groupby(rows["context"].values, observed=True).sum()


def _losses(samples: pd.DataFrame) -> dict[str, Floats]:
    (order, spans), names = grouped(samples["arm"].array.codes), samples["arm"].array.categories
    losses, counts = samples["loss"].to_numpy(), samples["count"].to_numpy() if "count" in samples else None
    rows = {names[arm]: order[start:end] for arm, start, end in spans}
    return {name: losses[each] if counts is None else losses[each].repeat(counts[each]) for name, each in rows.items()}


def _sized(sizes: Mapping[str, int]) -> str:
    return listed([f"{name} ({size:,})" for name, size in sizes.items()], most=30)


def _check_contexts(column: str, count: int, rows: int) -> None:
    """Raise unless each context has rows to learn from."""
    if count > min(max(rows / 2, 2), checks.MAX_CONTEXTS):
        cause = f"the limit is {checks.MAX_CONTEXTS:,}" if 2 * count <= rows else "that is nearly one a row"
        raise ValueError(
            f"the context column {column} has {count:,} different values in {rows:,} rows, and {cause}; "
            "gather them into a few classes first"
        )
