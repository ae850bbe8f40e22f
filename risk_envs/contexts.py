"""A finite set of contexts, as agents are told of it."""

import operator
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from . import checks, names
from .checks import Flags, Integers


class Position(int):
    """A context's position, as an environment shows it where a bare number could be taken for another one's name."""


@dataclass(frozen=True)
class Contexts:
    """An observation is a context's position, counted from 0, or its name as text.

    Where the names are numbers, as hours are, a number is taken as a name. If it could also be another context's
    position it is refused, unless it is the environment's own observation.

    Attributes:
        names: In order.
        shares: How likely each is.
        offered: For each, the arms that it offers; None if all offer every arm.
    """

    names: tuple[str, ...]
    shares: tuple[float, ...]
    offered: tuple[tuple[int, ...], ...] | None = None

    def __post_init__(self) -> None:
        checks.integer("the number of contexts", len(self.names), 1, checks.MAX_CONTEXTS)
        if not all(isinstance(name, str) for name in self.names):
            raise TypeError(f"contexts are named by text, since a number is a position; not {reprlib.repr(self.names)}")
        if len(self._positions) < len(self.names):
            raise ValueError(f"two contexts are named {max(self.names, key=self.names.count)!r}")
        checks.probabilities("probabilities of the contexts", self.shares, len(self.names))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _numbered(self) -> dict[float, int]:
        """The positions of the contexts whose names read as numbers, or as True or False."""
        numbers: dict[float, int] = {}
        for position, name in enumerate(self.names):
            with suppress(ValueError):
                numbers[float({"true": "1", "false": "0"}.get(name.lower(), name))] = position
        return numbers

    @cached_property
    def is_ambiguous(self) -> bool:
        """Whether some context is named by the position of another."""
        return any(self._numbered.get(position, position) != position for position in range(len(self)))

    def as_observations(self, positions: Integers) -> Any:
        """Positions, in a form that cannot be taken for names."""
        return [*map(Position, map(operator.index, positions.tolist()))] if self.is_ambiguous else positions

    def check_arms(self, n_arms: int) -> None:
        """Raise unless each context offers some of so many arms."""
        for name, arms in zip(self.names, self.offered, strict=True) if self.offered else ():
            if not arms or list(arms) != sorted(set(arms)) or not 0 <= arms[0] <= arms[-1] < n_arms:
                raise ValueError(f"the context {name!r} must offer some of the {n_arms} arms, in order; not {arms}")

    def masks(self, n_arms: int) -> Flags:
        """For each context and arm, whether it is offered."""
        if n_arms not in self._masks:
            rows = [np.isin(range(n_arms), arms) for arms in self.offered or [range(n_arms)] * len(self)]
            self._masks[n_arms] = np.array(rows)
        return self._masks[n_arms]

    @cached_property
    def _masks(self) -> dict[int, Flags]:
        return {}

    def position(self, observation: Any) -> int:
        """The position of the observed context."""
        kind = type(observation)
        if (kind is Position or (kind is int and not self._numbered)) and 0 <= observation < len(self.names):
            return int(observation)
        if isinstance(observation, str):
            if observation not in self._positions:
                raise names.unknown("context", str(observation), self.names)
            return self._positions[observation]
        try:
            position = operator.index(
                observation := bool(observation) if isinstance(observation, np.bool_) else observation
            )
        except TypeError:
            raise TypeError(
                f"the observation must be a context, by its position or its name; not {reprlib.repr(observation)}"
            ) from None
        if self._numbered and type(observation) is not Position:
            if self.is_ambiguous and not (
                isinstance(observation, bool) and str(observation).lower() in map(str.lower, self.names)
            ):
                raise ValueError(
                    f"the contexts are named by numbers, so {observation} could be a name or a position; "
                    f"give the name as text, as in {self.names[0]!r}"
                )
            position = self._numbered.get(position, position)
        if not 0 <= position < len(self.names):
            raise ValueError(f"unknown context {position}; their positions run from 0 to {len(self.names) - 1}")
        return position

    def positions(self, observations: Any) -> Integers:
        """As `position`, for a list."""
        given = np.asarray(observations)
        if given.ndim != 1:
            raise ValueError(f"the observations must be a list of contexts, not of shape {given.shape}")
        may_be_positions = given.dtype.kind in "iu" and given.size and not self.is_ambiguous
        if may_be_positions and all(self.position(extreme) == extreme for extreme in (given.min(), given.max())):
            return given.astype(np.int32)
        return np.fromiter(map(self.position, observations), np.int32, given.size)

    def not_offered(self, context: int, arm: int) -> ValueError:
        """The error for pulling an arm where it is not offered."""
        return ValueError(f"the arm {arm} is not offered in the context {self.names[context]!r}")


ContextsLike = Contexts | int | Iterable[str] | Mapping[str, float]


def as_contexts(given: ContextsLike) -> Contexts:
    """From their number, their names, or a dict from names to probabilities. The first two are equally likely."""
    if isinstance(given, Contexts):
        return given
    if hasattr(given, "items"):
        shares = dict(given.items())
        return Contexts(tuple(shares), tuple(checks.vector("probabilities", [*shares.values()]).tolist()))
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = map(str, range(checks.integer("the number of contexts", given, 1, checks.MAX_CONTEXTS)))
    listed = tuple(given)
    return Contexts(listed, tuple(1 / len(listed) for _ in listed))


def offering(contexts: Contexts, offered: Mapping[str, Iterable[int]], n_arms: int) -> Contexts:
    """The contexts, of which those named offer only these arms."""
    arms = list(contexts.offered or [tuple(range(n_arms))] * len(contexts))
    for name, listed in offered.items():
        arms[contexts.position(str(name))] = tuple(sorted(set(listed)))
    return replace(contexts, offered=tuple(arms))
