"""The features that an agent's caller hands over, with each choice and with each loss."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from risk_envs.checks import Floats
from risk_envs.features import Features


class ObservedFeatures:
    """Checks observations, and remembers the features of a sole choice, so that its loss may come without them.

    An agent that does not read the features still logs them, and logs NaN where it is given none that are valid.

    Attributes:
        features: The problem's. If those have no names, they take the labels of the first DataFrame that is accepted.
        unanswered: The choices less the losses. They are never written off, since a guess could misfile a loss.
        sole: The features of the one unanswered choice, if those are known.
    """

    def __init__(self, features: Features, are_read: bool) -> None:
        self.features, self._are_read, self.unanswered = features, are_read, 0
        self.sole: Floats | None = None

    def of_choice(self, observation: object) -> Floats:
        """The vector of one observation."""
        return self._checked(self.features.vector, observation)

    def of_loss(self, observation: object) -> Floats:
        """As `of_choice`. With no observation, the vector of the sole unanswered choice."""
        if observation is None and self.sole is not None:
            return self.sole
        if observation is None and self._are_read:
            count = "no choice awaits its loss" if not self.unanswered else "several choices were made together"
            raise ValueError(f"{count}, so the features of this loss are unknown; give observation=")
        return self.of_choice(observation)

    def of_losses(self, observations: object, count: int) -> Floats:
        """The vectors of so many losses."""

        def vectors(given: Any) -> Floats:
            if given is None:
                raise ValueError(
                    "the problem has features, so update_many needs those of each loss; give observations="
                )
            if len(rows := self.features.vectors(given)) != count:
                raise ValueError(f"there are {count:,} arms but {len(rows):,} observations")
            return rows

        return self._checked(vectors, observations, count)

    def note_choices(self, observation: object, vector: Floats, count: int) -> None:
        """Once so many choices have been made under these features."""
        if count:
            self.unanswered += count
            self.sole = vector if self.unanswered == 1 else None
            self._adopt_names(observation, vector)

    def note_losses(self, observations: object, vectors: Floats, count: int) -> None:
        """Once so many losses have been learnt."""
        self.unanswered, self.sole = max(self.unanswered - count, 0), None
        self._adopt_names(observations, vectors)

    def _adopt_names(self, observations: object, vectors: Floats) -> None:
        if not (self.features.is_named or type(observations) is np.ndarray or math.isnan(vectors.item(0))):
            self.features = self.features.named_as(observations)

    def _checked(self, convert: Callable[[Any], Floats], given: object, *rows: int) -> Floats:
        try:
            return convert(given)
        except (ValueError, TypeError):
            if self._are_read:
                raise
            return np.full((*rows, self.features.width), np.nan)
