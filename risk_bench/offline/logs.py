"""A table of logged decisions, read."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agents.ids import OUR_ID
from risk_envs import names
from risk_envs.checks import Floats, Integers

from ..data import feature_columns, is_frame, tidy
from ..data.arms import DEFAULTS
from ..data.options import Options


class Row(dict[str, Any]):
    """A row's features by name; and by position, as in a vector."""

    def __missing__(self, key: Any) -> Any:
        return [*self.values()][key] if isinstance(key, int) else {}[key]


class Log(NamedTuple):
    """Each row's arm, as a place among the `arm_names`; its probability and loss; and its *situation*.

    Attributes:
        situations: For each row, its place among the `observed`.
        observed: A row for each distinct context, in the column "context", or for each distinct set of features.
        clusters: For each row, the number of the group that it is resampled with, if the user has named any.
    """

    arms: Integers
    arm_names: list[str]
    probabilities: Floats
    losses: Floats
    situations: Integers
    observed: pd.DataFrame
    has_features: bool
    contexts_are_text: bool
    clusters: Integers | None
    reading: dict[str, str]

    def for_a_function(self) -> Iterable[Any]:
        """Each situation as a policy of the user's is shown it. A context that is a number is one again."""
        if self.has_features:
            columns = {name: column.tolist() for name, column in self.observed.items()}
            return (Row(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        if "context" not in self.observed:
            return [None]
        labels = self.observed["context"].tolist()
        return labels if self.contexts_are_text else [_as_written(label) for label in labels]

    def describe(self, situation: int) -> str:
        """For a message: where that is."""
        values = self.observed.iloc[situation]
        return f" where {', '.join(f'{name} is {value}' for name, value in values.items())}" * (not values.empty)


def read(table: object, options: dict[str, Any]) -> Log:
    """With the `options` of `read_arms`, and `probability`."""
    for name in options.keys() - {*DEFAULTS, "probability"} | options.keys() & {"count", "wide", "prices", "cell_rows"}:
        raise TypeError(f"a log is read with no option {name!r}")
    try:
        samples, others, reading = tidy.read(table, Options(**DEFAULTS | {"count": False, "prices": False} | options))
        if "context" in others and options["context"] is None and options["features"] is None:
            return read(table, options | {"context": "context"})
        if "long" not in reading["shape"] or samples.empty:
            raise ValueError("a log needs rows with an arm and its loss; name their columns, with --arm and --loss")
    except ValueError as error:
        raise ValueError(f"{'the table' if is_frame(table) else table}: {error}") from None
    if "id" in others and (repeated := _are_repeated(others["id"].loc[samples.index], samples)).any():
        samples, reading = (
            samples[~repeated],
            reading | {"repeated": f"{repeated.sum():,} rows, by their ids, count once"},
        )
    features = feature_columns.of(samples)
    shown = samples[["context"]] if "context" in samples else features
    situations = np.zeros(len(samples), np.int64)
    for _, column in shown.items():
        codes, values = pd.factorize(column.values)
        situations = pd.factorize(situations * len(values) + codes)[0]
    arms = samples["arm"].array.remove_unused_categories()
    return Log(
        arms.codes.astype(np.int64),
        list(arms.categories),
        samples["probability"].to_numpy(),
        samples["loss"].to_numpy(),
        situations,
        shown.iloc[np.unique(situations, return_index=True)[1]],
        not features.columns.empty,
        is_frame(table) and _has_text(table, options["context"] or "context"),
        samples["cluster"].array.codes if "cluster" in samples else None,
        reading,
    )


def _are_repeated(ids: pd.Series, samples: pd.DataFrame) -> np.ndarray:
    """Workers' tables overlap. Only a row that is the same in its id and in all else is a repeat."""
    are_ours = ids.astype(str).str.fullmatch(OUR_ID.pattern).to_numpy(bool)
    return are_ours & samples.assign(id=ids).duplicated().to_numpy()


def _has_text(frame: Any, column: Any) -> bool:
    """Whether a frame holds that column as text, which a file cannot say."""
    return (
        isinstance(column, str)
        and column in frame.columns
        and isinstance(np.asarray(frame[column][:1], object)[0], str)
    )


def _as_written(label: str) -> object:
    value = names.value_of(label)
    return value if str(value) == label and value is not None else label
