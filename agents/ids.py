"""The ids of decisions: which are still open, and which have had their losses."""

import hashlib
import numbers
import os
import re
from typing import Any, NamedTuple

import numpy as np

from risk_envs.checks import Flags, Floats, Integers

from .log import Decisions, blank

MAX_OPEN = 10_000_000
OUR_ID = re.compile("d[0-9a-f]{16}")


class Decision(NamedTuple):
    """What `Agent.decide` returns.

    Attributes:
        id: Text that no other decision has, of any worker. `Agent.resolve` takes it.
        arm: The arm to pull.
        name: Its name; or its number as text, if the arms have no names.
        probability: With which it was drawn.

    Examples:
        >>> from agents import Uniform
        >>> from risk_envs import Problem
        >>> Uniform(Problem(["bus", "car"], "mean")).decide(allowed=["car"])[1:]
        (1, 'car', 1.0)
    """

    id: str
    arm: int
    name: str
    probability: float


Open = tuple[int, int, float, Floats | None, int]
"""The context, the arm, the probability, any features and the `order` of a decision that awaits its loss.

It is a plain tuple, since the garbage collector would walk through every named one, again and again.
"""


def new_key() -> int:
    """64 bits from the system. No seed would do: a worker that restarts from the same file would repeat its ids."""
    return int.from_bytes(os.urandom(8)) or 1


def text_of(key: int) -> str:
    """The letter in front keeps a spreadsheet from reading it as a number."""
    return f"d{key:016x}"


def key_of(id: object) -> int:
    """An id as 64 bits. One that is the user's own, a text or a whole number, is hashed."""
    if isinstance(id, str) and OUR_ID.fullmatch(id):
        return int(id[1:], 16)
    is_whole = isinstance(id, numbers.Integral) or (isinstance(id, float) and id.is_integer() and abs(id) < 2**53)
    if not (is_whole or (isinstance(id, str) and id.strip())):
        raise ValueError(f"an id must be a text or a whole number, not {id!r}")
    text = id.strip() if isinstance(id, str) else str(int(id))  # type: ignore[call-overload]
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) or 1


class Ids:
    """Every id that an agent knows. A closed one takes 8 bytes for good, since a window must not let it in again."""

    def __init__(self) -> None:
        self.open: dict[int, Open] = {}
        self._sorted, self._recent = np.empty(0, np.uint64), set[int]()

    def __copy__(self) -> "Ids":
        twin = Ids()
        twin.open, twin._sorted, twin._recent = self.open.copy(), self._sorted, self._recent.copy()
        return twin

    @property
    def closed(self) -> Integers:
        """The keys of the decisions that have had their losses, ascending."""
        self._merge_recent()
        return self._sorted  # type: ignore[return-value]

    def _merge_recent(self) -> None:
        if self._recent:
            merged = np.concatenate([self._sorted, np.fromiter(self._recent, np.uint64)])
            self._sorted, self._recent = np.sort(merged, kind="stable"), set()

    def are_closed(self, keys: Any) -> Flags:
        """For each key."""
        older = self._sorted.take(self._sorted.searchsorted(keys), mode="clip") if self._sorted.size else 0
        return (older == keys) | np.array([key in self._recent for key in keys.tolist()], bool)

    def close(self, keys: list[int]) -> None:
        """These have had their losses."""
        self._recent.update(keys)
        for key in keys:
            self.open.pop(key, None)
        if len(self._recent) > 4096 + self._sorted.size // 16:
            self._merge_recent()

    def add_closed(self, keys: Any) -> None:
        """As `close`, for the many keys of a file."""
        self._sorted = np.union1d(self.closed, keys.astype(np.uint64, casting="safe"))

    def check_room(self, count: int) -> None:
        """Raise unless so many more decisions may be open."""
        if len(self.open) + count > MAX_OPEN:
            raise ValueError(f"at most {MAX_OPEN:,} decisions may await their losses; resolve or cancel some")

    def find(self, id: object) -> tuple[int, Open]:
        """The key of an open decision, and that decision."""
        if (found := self.open.get(key := key_of(id))) is not None:
            return key, found
        if self.are_closed(np.array([key], np.uint64))[0]:
            raise ValueError(f"the decision {id!r} has been resolved already, and its first loss stands")
        raise ValueError(f"unknown decision {id!r}; if another worker made it, learn that worker's decisions first")

    def as_rows(self, width: int) -> Decisions:
        """The open decisions, with NaN for their losses."""
        rows = blank(len(self.open), width)
        if self.open:
            rows.context[:], rows.arm[:], rows.probability[:], features, rows.order[:] = zip(
                *self.open.values(), strict=True
            )
            rows.loss[:], rows.id[:] = np.nan, np.fromiter(self.open, np.uint64)
            rows.features[:] = features if width else 0
        return rows

    def add_rows(self, rows: Decisions) -> None:
        """The inverse of `as_rows`."""
        features = rows.features if rows.features.shape[1] else [None] * rows.arm.size
        decisions = zip(
            rows.context.tolist(),
            rows.arm.tolist(),
            rows.probability.tolist(),
            features,
            rows.order.tolist(),
            strict=True,
        )
        self.open.update(zip(rows.id.tolist(), decisions, strict=True))

    def sifted(self, rows: Decisions) -> tuple[Decisions, Decisions]:
        """Of rows with ids: those whose losses are new, and those that are new and still open. Each id counts once."""
        order = np.lexsort((np.isnan(rows.loss), rows.id))
        repeats = np.flatnonzero(rows.id[order[1:]] == rows.id[order[:-1]])
        one, other = rows.rows(order[repeats]), rows.rows(order[repeats + 1])
        differ = (one.arm != other.arm) | (one.context != other.context)
        for row in order[repeats + 1][differ | ((one.loss != other.loss) & ~np.isnan(other.loss))][:1]:
            raise ValueError(f"the id of row {row} is that of another row, with another arm, context or loss")
        is_new = ~self.are_closed(rows.id)
        is_new[order[repeats + 1]] = False
        for row, key in (
            zip(np.flatnonzero(is_new).tolist(), rows.id[is_new].tolist(), strict=True) if self.open else ()
        ):
            if known := self.open.get(key):
                if known[:2] != (rows.context[row], rows.arm[row]):
                    raise ValueError(f"the decision of row {row} was made with another arm or context than the row has")
                rows.probability[row], is_new[row] = known[2], not np.isnan(rows.loss[row])
        self.check_room(int((is_open := is_new & np.isnan(rows.loss)).sum()))
        return rows.rows(is_new & ~is_open), rows.rows(is_open)
