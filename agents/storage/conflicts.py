"""Whether a save would destroy what the agent has never seen."""

import hashlib
from typing import Any

import numpy as np

from risk_envs.files import Json

from ..ids import Ids

State = dict[str, Any]
_MOST_STAMPS = 256


def with_roster(header: Json, state: State) -> State:
    """The state, with a phrase for each arm and context that the agent has, and for each arm that it has removed."""
    problem = header["problem"]
    arms = problem.get("arm_names") or range(problem["n_arms"])
    roster = {f"the arm {name!r}" for name in arms} | {f"the removal of {arms[arm]!r}" for arm in state["removed"]}
    return state | {
        "roster": roster | {f"the context {name!r}" for name in (problem.get("contexts") or {"names": ()})["names"]}
    }


def stamp(state: State) -> str:
    """A hash of the losses, the ids and the `roster` that a file holds."""
    digest = hashlib.blake2b(digest_size=16)
    for name, kind in (("arms", np.int32), ("losses", np.float64), ("closed", np.uint64), ("open_ids", np.uint64)):
        digest.update(np.ascontiguousarray(state[name], kind).data)
    digest.update(repr(sorted(state["roster"])).encode())
    return digest.hexdigest()


def noted(stamps: tuple[str, ...], state: State) -> tuple[str, ...]:
    """The stamps of the files that an agent has read or written, with that of one more."""
    return (*stamps[-_MOST_STAMPS:], stamp(state))


def unseen(theirs: State, ours: State, ids: Ids, stamps: tuple[str, ...]) -> str:
    """What a file holds and an agent lacks, if anything. Decisions with no ids are seen if its own begin with them."""
    if stamp(theirs) in stamps:
        return ""
    keys = np.concatenate([theirs["closed"], np.setdiff1d(theirs["open_ids"], ours["open_ids"])])
    old, new = (np.column_stack([each["arms"], each["losses"]])[each["ids"] == 0] for each in (theirs, ours))
    alike = (old[: len(new)] == new[: len(old)]).all(axis=1)
    if count := int((~ids.are_closed(keys)).sum()) + len(old) - int(np.cumprod(alike).sum()):
        return f"{count:,} decision{'s' * (count > 1)}"
    return min(theirs["roster"] - ours["roster"], default="") if stamps else ""  # a new agent is meant to differ
