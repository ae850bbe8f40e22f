"""Whether a save would destroy what the agent has never seen."""

import hashlib
from typing import Any

import numpy as np

from ..ids import Ids

State = dict[str, Any]
_MOST_STAMPS = 256


def stamp(state: State) -> str:
    """A hash of the losses and the ids that a file holds."""
    digest = hashlib.blake2b(digest_size=16)
    for name, kind in (("arms", np.int32), ("losses", np.float64), ("closed", np.uint64), ("open_ids", np.uint64)):
        digest.update(np.ascontiguousarray(state[name], kind).data)
    return digest.hexdigest()


def noted(stamps: tuple[str, ...], state: State) -> tuple[str, ...]:
    """The stamps of the files that an agent has read or written, with that of one more."""
    return (*stamps[-_MOST_STAMPS:], stamp(state))


def unseen(theirs: State, ours: State, ids: Ids, stamps: tuple[str, ...]) -> int:
    """How many of a file's decisions an agent lacks. Those with no ids are seen if its own begin with them."""
    if stamp(theirs) in stamps:
        return 0
    keys = np.concatenate([theirs["closed"], np.setdiff1d(theirs["open_ids"], ours["open_ids"])])
    old, new = (np.column_stack([each["arms"], each["losses"]])[each["ids"] == 0] for each in (theirs, ours))
    alike = (old[: len(new)] == new[: len(old)]).all(axis=1)
    return int((~ids.are_closed(keys)).sum()) + len(old) - int(np.cumprod(alike).sum())
