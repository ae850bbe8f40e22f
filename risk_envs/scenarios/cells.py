"""Features that take a few values together, each with arms of its own: what a table of losses becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arms import Arm, ArmsLike, as_arms
from ..checks import Floats
from ..features import FeaturesLike, as_features, features_of
from ..measures import Measure
from ..values import Value
from .contextual import Contextual
from .knowledge import NOTHING, Knowledge
from .with_features import feature_space


class Cells(Value):
    """A table of arms by features. A *cell* is one combination of the features' values, and has every arm.

    Args:
        arms: A dict from a cell's values, as a tuple, to its arms. A value that is text makes its feature categorical.
        names: As the `features` of a `Problem`.
        counts: How frequent each cell is, in order. By default all are equally so.

    Attributes:
        features: What agents are told of them.
        vectors: A row for each cell.
        arms: By the cells' names, as in "hour=7, origin=JFK".
        probabilities: Of the cells, in order.
        reading: For a table that was read, what was read of it and how its rows were grouped.

    Examples:
        >>> cells = Cells({(7, "JFK"): [[1], [2]], (19, "EWR"): [[9], [4]]}, names=["hour", "origin"])
        >>> list(cells.arms), cells.vectors.tolist()
        (['hour=7, origin=JFK', 'hour=19, origin=EWR'], [[7.0, 0.0, 1.0], [19.0, 1.0, 0.0]])
    """

    def __init__(
        self, arms: Mapping[Any, ArmsLike], names: FeaturesLike | None = None, counts: Sequence[float] | None = None
    ) -> None:
        keys = [key if isinstance(key, tuple) else (key,) for key in arms]
        if len({len(key) for key in keys}) != 1:
            raise ValueError("there must be at least one cell, and every cell must have the same number of features")
        self.features = as_features(len(keys[0]) if names is None else names)
        if len(self.features) == len(keys[0]) and not any(self.features.categories):
            found = features_of(dict(zip(self.features.names, zip(*keys, strict=True), strict=True)))
            self.features = replace(found, is_named=self.features.is_named)
        self.vectors, self.reading = self.features.vectors(keys), dict[str, str]()
        self.arms: dict[str, dict[str, Arm]] = dict(zip(self._labels(keys), map(as_arms, arms.values()), strict=True))
        weights = np.ones(len(keys)) if counts is None else np.asarray(counts, np.float64)
        self.probabilities: Floats = weights / weights.sum()

    def _labels(self, keys: list[tuple[Any, ...]]) -> list[str]:
        """With as few digits as tell the cells apart."""
        for digits in range(4, 18):
            texts = ([each if isinstance(each, str) else f"{each:.{digits}g}" for each in key] for key in keys)
            labels = [", ".join(map("{}={}".format, self.features.names, each)) for each in texts]
            if len(set(labels)) == len(labels):
                return labels
        raise ValueError(f"two cells have the features {max(labels, key=labels.count)}")


class Tabulated(Contextual):
    """The scenario of a `FeatureBanditEnv` of `Cells`. A cell is drawn as a context is, but shows only its features.

    Args:
        cells: The arms by features.
        risk: The measure, or its text form.
        declared: What agents are told of the losses, in place of the truth. It must hold for the arms.

    Examples:
        >>> Tabulated(Cells({7: [[1], [2]], 19: [[9], [4]]}), "mean").regimes.gaps.tolist()
        [[0.0, 1.0], [5.0, 0.0]]
    """

    _kind = "cell"

    def __init__(self, cells: Cells, risk: Measure | str, declared: Knowledge = NOTHING) -> None:
        if len({frozenset(each) for each in cells.arms.values()}) > 1:
            raise ValueError("every cell must have the same arms")
        super().__init__(cells.arms, cells.probabilities, risk, declared)
        self.problem, self.vectors = replace(self.problem, contexts=None, features=cells.features), cells.vectors
        self.observation_space = feature_space(cells.vectors.min(axis=0), cells.vectors.max(axis=0))
