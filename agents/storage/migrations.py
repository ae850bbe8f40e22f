"""Files of earlier formats, brought up to the present one."""

import inspect
from typing import Any

import numpy as np

from risk_envs.files import Json

from ..registry import AGENTS
from .arrays import COLUMNS

FORMAT = 4


class TooNew(ValueError):
    """A later version wrote the file."""


def upgrade(header: Json, state: dict[str, Any]) -> None:
    """Change a file's header and arrays in place."""
    if header["format"] > FORMAT:
        raise TooNew(f"it has format {header['format']}, which needs a later risk-envs")
    for step in (_from_1, _from_2, _from_3)[header["format"] - 1 :]:
        step(header, state)


def _from_1(header: Json, state: dict[str, Any]) -> None:
    """Format 1 had one learner. Version 0.1.0 knew only one anchor, and did not name it."""
    if header["agent"] in AGENTS and "anchor" in inspect.signature(AGENTS[header["agent"]]).parameters:
        header["options"] = {"anchor": "lowest"} | header["options"]
    state |= {"contexts": np.zeros(state["arms"].shape, np.int32), "first": 0, "awaiting": np.zeros((0, 2), int)}
    state |= {"learners": np.zeros(1, int), "rng": state["rng"][None]}


def _from_2(header: Json, state: dict[str, Any]) -> None:
    """Format 2 had no probabilities, and did not know the arms of its pending decisions."""
    state |= {"probabilities": np.zeros(state["arms"].shape), "pending": np.zeros((0, 2), np.int64)}
    state["old_arms"] = header["problem"]["n_arms"] * bool(state["first"])


def _from_3(header: Json, state: dict[str, Any]) -> None:
    """Format 3 had no features, no ids and no removed arms."""
    state |= {"features": np.zeros((state["arms"].size, 0)), "ids": np.zeros(state["arms"].size, np.uint64)}
    state |= dict.fromkeys(["orders", "overlaps"], np.zeros(state["arms"].size, np.int32))
    state |= {f"open_{name}": state[name][:0] for name in COLUMNS}
    state |= {"closed": np.zeros(0, np.uint64), "removed": np.zeros(0, np.int64)}
