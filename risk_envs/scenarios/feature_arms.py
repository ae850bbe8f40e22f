"""Arms whose laws are functions of the features."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..arms import Arm, ArmsLike, as_arms
from ..arms.named import naming_arm
from ..checks import Floats
from ..features import MAX_VALUE, Features, FeaturesLike, as_features, features_of
from ..measures import Measure
from ..values import Value

Sampler = Callable[[np.random.Generator, int], Any]
"""A function `(rng, size)` that returns so many rows of features."""

OfFeatures = Callable[[Floats], ArrayLike]
"""A function from rows of features to a row of numbers for each, with a column for each arm."""

Risks = Callable[[Floats], Floats]


class FeatureArms(Value, ABC):
    """How features are drawn, and each arm's law given them.

    Args:
        source: A function `(rng, size)` that draws rows of features, or a table of rows, which is resampled.
        names: As the `features` of a `Problem`. By default those of the table's columns.

    Attributes:
        features: What agents are told of them.
        arm_names: In order.
    """

    arm_names: list[str]

    def __init__(self, source: Sampler | ArrayLike, names: FeaturesLike | None) -> None:
        if callable(source):
            checks.function("features", source, "rng", "size")
        table = source(np.random.default_rng(0), 64) if callable(source) else source
        self.features: Features = features_of(table) if names is None else as_features(names)
        self._sampler, self._rows = source if callable(source) else None, self.features.vectors(table)
        checks.integer("the number of rows of features", len(self._rows), 1)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """So many vectors of features."""
        if self._sampler is None:
            return self._rows[rng.integers(len(self._rows), size=size)]
        if len(rows := self.features.vectors(self._sampler(rng, size))) != size:
            raise ValueError(f"the function of the features was asked for {size} rows, and returned {len(rows)}")
        return rows

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The lowest and the highest vector. No draw shows what the next may hold."""
        if self._sampler is None:
            return self._rows.min(axis=0), self._rows.max(axis=0)
        return np.full(self.features.width, -MAX_VALUE), np.full(self.features.width, MAX_VALUE)

    @abstractmethod
    def losses(self, rows: Floats, rng: np.random.Generator) -> Floats:
        """For each row of features, a loss of each arm."""

    @abstractmethod
    def arms_at(self, vector: Floats) -> dict[str, Arm]:
        """The arms given these features, by name."""

    def risks_under(self, measure: Measure) -> tuple[Risks, bool]:
        """The function from rows of features to each arm's true risk; and whether it takes many as fast as one."""
        return lambda rows: np.array([measure.of_each(self.arms_at(row)) for row in rows]), False


class LocationScale(FeatureArms):
    """Arm k loses `location(x)[k] + scale(x)[k] * Z_k`, where Z_k is a draw of the k-th arm of `noise`."""

    def __init__(
        self,
        noise: ArmsLike,
        source: Sampler | ArrayLike,
        location: OfFeatures | None = None,
        scale: OfFeatures | None = None,
        names: FeaturesLike | None = None,
    ) -> None:
        super().__init__(source, names)
        self._noise, self._functions = as_arms(noise), {"location": location, "scale": scale}
        self.arm_names = list(self._noise)
        for name, function in self._functions.items():
            if function is not None:
                checks.function(name, function, "features")
        # One more row than there are arms, so that a row for each arm cannot pass for a column for each.
        self._moved(np.resize(self._rows, (len(self._noise) + 1, self.features.width)))

    def losses(self, rows: Floats, rng: np.random.Generator) -> Floats:
        locations, scales = self._moved(rows)
        return locations + scales * np.column_stack([arm.sample(rng, len(rows)) for arm in self._noise.values()])

    def arms_at(self, vector: Floats) -> dict[str, Arm]:
        (locations,), (scales,) = self._moved(vector[None])
        return {name: a + b * arm for a, b, (name, arm) in zip(locations, scales, self._noise.items(), strict=True)}

    def risks_under(self, measure: Measure) -> tuple[Risks, bool]:
        rule, arms = measure.equivariance, self._noise
        if rule is None or (rule.power is None and self._functions["scale"]):
            return super().risks_under(measure)
        standard = measure.of_each(arms)
        means = 0.0 if rule.power in (1, None) else np.array([arm.expectation() for arm in arms.values()])
        return lambda rows: rule.risk(*self._moved(rows), standard, means), True

    def _moved(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each arm's location and scale, for each row."""
        locations, scales = self._called("location", rows, 0.0), self._called("scale", rows, 1.0)
        for name, values, allowed in (("location", locations, np.isfinite(locations)), ("scale", scales, scales > 0)):
            if not (allowed := allowed & np.isfinite(values)).all():
                row, arm = np.argwhere(~allowed)[0]
                with naming_arm(self.arm_names[arm]):
                    raise ValueError(
                        f"its {name} is {values[row, arm]} at the features {rows[row].tolist()}; "
                        f"it must be finite{', and above 0' * (name == 'scale')}"
                    )
        return locations, scales

    def _called(self, name: str, rows: Floats, default: float) -> Floats:
        shape, function = (len(rows), len(self._noise)), self._functions[name]
        values = np.asarray(default if function is None else function(rows.copy()), np.float64)
        if values.shape not in ((), shape, (len(rows), 1), shape[1:]):
            raise ValueError(
                f"{name} was given {shape[0]} rows of features, and must return an array of shape {shape}, with a "
                f"column for each arm; not one of shape {values.shape}"
            )
        return np.broadcast_to(values, shape)


class AnyArms(FeatureArms):
    """The arms are whatever `arms_at(x)` returns for one vector of features. It always returns the same names."""

    def __init__(
        self, arms_at: Callable[[Floats], ArmsLike], source: Sampler | ArrayLike, names: FeaturesLike | None = None
    ) -> None:
        super().__init__(source, names)
        checks.function("arms that depend on the features", arms_at, "features")
        self._arms_at, self.arm_names = arms_at, list(as_arms(arms_at(self._rows[0].copy())))

    def losses(self, rows: Floats, rng: np.random.Generator) -> Floats:
        return np.array([[arm.sample(rng, 1)[0] for arm in self.arms_at(row).values()] for row in rows])

    def arms_at(self, vector: Floats) -> dict[str, Arm]:
        if (arms := as_arms(self._arms_at(vector.copy()))).keys() != set(self.arm_names):
            raise ValueError(
                f"the function returned the arms {self.arm_names} at first, and {list(arms)} at the features "
                f"{vector.tolist()}; they must stay the same"
            )
        return {name: arms[name] for name in self.arm_names}
