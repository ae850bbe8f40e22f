"""Features that are observed before each pull, as agents are told of them."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import checks, names
from .checks import Floats

MAX_FEATURES = 100
"""A categorical feature counts once for each of its categories."""

MAX_VALUE = 1e30  # which single precision holds too


@dataclass(frozen=True)
class Features:
    """The names of the features, and how their values become a vector of numbers.

    A numeric feature takes one place in the vector. A categorical one takes a place for each category, which holds 1
    or 0. An observation is that vector, a list of the values in order, or a dict or a DataFrame's row of them by name.

    Attributes:
        names: In order.
        categories: For each feature its categories; none if it is numeric.
        is_named: False if only their number was given.

    Examples:
        >>> features = as_features({"hour": None, "origin": ["EWR", "JFK"]})
        >>> features.columns, features.vector({"origin": "JFK", "hour": 9}).tolist()
        (('hour', 'origin=EWR', 'origin=JFK'), [9.0, 0.0, 1.0])
    """

    names: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    is_named: bool = True

    def __post_init__(self) -> None:
        checks.integer("the number of features, with one for each category,", self.width, 1, MAX_FEATURES)
        if len(set(self.columns)) < self.width or len(set(self.names)) < len(self.names):
            repeated = max((self.names, self.columns), key=lambda texts: len(texts) - len(set(texts)))
            raise ValueError(f"two features are named {max(repeated, key=repeated.count)!r}")

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def width(self) -> int:
        """The length of the vector."""
        return sum(len(each) or 1 for each in self.categories)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """A name for each place in the vector."""
        pairs = zip(self.names, self.categories, strict=True)
        return tuple(text for name, listed in pairs for text in [f"{name}={each}" for each in listed] or [name])

    def vector(self, observation: Any) -> Floats:
        """One observation, checked, as an array of its own."""
        is_plain = type(observation) is np.ndarray and observation.dtype.kind == "f"
        if is_plain and observation.shape == (self.width,) and sum(map(abs, observation.tolist())) < MAX_VALUE:
            return observation.astype(np.float64)
        if hasattr(observation, "columns"):
            if len(observation) != 1:
                raise ValueError(f"the observation must be one row of features, not a table of {len(observation):,}")
            return self.vectors(observation)[0]
        if hasattr(observation, "items"):
            return self.vectors({label: [value] for label, value in observation.items()})[0]
        if observation is None or np.ndim(observation) > 1:
            raise ValueError(f"the observation must hold {self._expected}, not {reprlib.repr(observation)}")
        return self.vectors([observation if np.ndim(observation) else [observation]])[0]

    def vectors(self, observations: Any) -> Floats:
        """As `vector`, for a table with a row for each observation, or a list of them."""
        if (labels := _labels_of(observations)) is not None:
            return self._encoded([observations[label] for label in self._matched(labels)])
        if isinstance(observations, Sequence) and any(hasattr(each, "items") for each in observations[:1]):
            first = self.named_as(observations[0])
            return np.array([first.vector(each) for each in observations])
        table = np.asarray(observations, None if hasattr(observations, "dtype") else object)
        table = table[:, None] if table.ndim == 1 and len(self) == 1 else table
        if table.ndim != 2 or table.shape[1] not in (len(self), self.width):
            found = f"{table.shape[1]} values" if table.ndim == 2 else reprlib.repr(observations)
            raise ValueError(f"each observation must hold {self._expected}, not {found}")
        is_encoded = table.shape[1] == self.width and not any(isinstance(each, str) for each in table[:1].ravel())
        if is_encoded or table.shape[1] != len(self):
            return np.column_stack([*map(_numbers, self.columns, table.T)])
        return self._encoded([*table.T])

    def values(self, vectors: Floats) -> dict[str, np.ndarray]:
        """The inverse of `vectors`: a column for each feature, with the categories as text."""
        blocks = np.split(vectors, np.cumsum([len(each) or 1 for each in self.categories])[:-1], axis=1)
        return {
            name: np.array([*listed, None])[np.where(np.isnan(block[:, 0]), -1, block.argmax(axis=1))]
            if listed
            else block[:, 0]
            for name, listed, block in zip(self.names, self.categories, blocks, strict=True)
        }

    def named_as(self, observations: Any) -> "Features":
        """These features. If they have no names yet, they take the labels of what was observed, if that has any."""
        first = observations[0] if isinstance(observations, Sequence) and observations else None
        labels = None if self.is_named else _labels_of(observations) or _labels_of(first)
        return replace(self, names=tuple(map(str, self._matched(labels))), is_named=True) if labels else self

    @property
    def _expected(self) -> str:
        listed = f"the {len(self)} feature{'s' * (len(self) > 1)}" + f" {', '.join(self.names)}" * self.is_named
        return listed + f", or their vector of {self.width} numbers" * (self.width > len(self))

    def _matched(self, labels: list[Any]) -> list[Any]:
        """The label of each feature. Other labels are left alone."""
        texts = [*map(str, labels)]
        if not (self.is_named or set(texts) >= set(self.names)):
            if len(labels) != len(self):
                raise ValueError(f"the observation must hold {self._expected}, not the {len(labels)} columns {texts}")
            return labels
        for name in self.names:
            if texts.count(name) != 1:
                raise ValueError(f"the observation must have the feature {name!r} once; it has {reprlib.repr(texts)}")
        return [labels[texts.index(name)] for name in self.names]

    def _encoded(self, columns: list[Any]) -> Floats:
        each = zip(self.names, self.categories, columns, strict=True)
        parts = [_indicators(name, listed, cells) if listed else _numbers(name, cells) for name, listed, cells in each]
        if len({len(part) for part in parts}) > 1:
            raise ValueError("the features must all have the same number of rows")
        return np.column_stack(parts)


def _labels_of(table: Any) -> list[Any] | None:
    if hasattr(table, "columns"):
        return list(getattr(table, "column_names", table.columns))
    return list(table.keys()) if hasattr(table, "items") else None


def _numbers(name: str, cells: Any) -> Floats:
    try:
        values = np.asarray(cells)
        if values.dtype.kind in "Mmc" or values.ndim != 1:
            raise ValueError("it holds dates, durations or lists")
        values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the feature {name!r} must be a number, but {error}") from None
    for row in np.flatnonzero(~(abs(values) <= MAX_VALUE))[:1]:
        place = f" in row {row}" * (values.size > 1)
        raise ValueError(f"the feature {name!r} is {values[row]}{place}; it must be finite, and within 1e30 of 0")
    return values


def _indicators(name: str, categories: tuple[str, ...], cells: Any) -> Floats:
    distinct, codes = np.unique(np.asarray(cells, object).astype(str), return_inverse=True)
    # A DataFrame's row of numbers turns the category 3 into 3.0.
    texts = [text if text in categories else text.removesuffix(".0") for text in distinct.tolist()]
    for text in sorted(set(texts) - set(categories)):
        raise names.unknown(f"category of {name!r},", text, categories)
    return np.eye(len(categories))[[*map(categories.index, texts)]][codes]


FeaturesLike = Features | int | Iterable[str] | Mapping[str, Iterable[object] | None]


def as_features(given: FeaturesLike) -> Features:
    """From their number, their names, or a dict from each name to its categories, or to None if it is numeric."""
    if isinstance(given, Features):
        return given
    if isinstance(given, str) or not isinstance(given, Iterable):
        count = checks.integer("the number of features", given, 1, MAX_FEATURES)
        return Features(tuple(f"x{place}" for place in range(count)), ((),) * count, is_named=False)
    pairs = list(given.items()) if isinstance(given, Mapping) else [(name, None) for name in given]
    for name, listed in pairs:
        if isinstance(listed, str) or not isinstance(listed, Iterable | None):
            raise TypeError(f"the feature {name!r} takes a list of its categories, or None; not {listed!r}")
    categories = tuple(() if listed is None else tuple(map(str, listed)) for _, listed in pairs)
    return Features(tuple(str(name) for name, _ in pairs), categories)


def features_of(table: Any) -> Features:
    """Those of a table with a row for each observation. A column of text is categorical."""
    if (labels := _labels_of(table)) is None:
        if np.ndim(table) != 2:
            raise ValueError(f"features must have a row for each observation, not the shape {np.shape(table)}")
        return as_features(np.shape(table)[1])
    columns = {label: np.asarray(table[label], object).tolist() for label in labels}
    texts = {label: {each for each in cells if isinstance(each, str)} for label, cells in columns.items()}
    return as_features({label: sorted(each) or None for label, each in texts.items()})
