"""An agent as a file: its arguments, its history and its random state. Nothing in it is code."""

import inspect
import json
import math
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from risk_envs import Problem, checks, names
from risk_envs.files import replacing
from risk_envs.measures import MEASURES, Measure, as_measure
from risk_envs.measures.registry import signature

from .compiled import CompiledAgent
from .registry import AGENTS

FORMAT = 1
_MEASURE_FIELDS = ("risk", "constraint")


def save(agent: CompiledAgent, path: Path) -> None:
    """Write the agent, as a NumPy archive. If that fails, an earlier file at `path` stays as it was."""
    name = next((name for name, kind in AGENTS.items() if kind is type(agent)), None)
    if name is None:
        raise TypeError(f"only the built-in agents can be saved, and {type(agent).__name__} is not one")
    problem = vars(agent.problem) | {key: _described(getattr(agent.problem, key)) for key in _MEASURE_FIELDS}
    header = {"format": FORMAT, "agent": name, "options": agent.options, "seed": agent.seed, "problem": problem}
    arms, losses = agent.history
    with replacing(path) as file:
        text = json.dumps(header, default=lambda number: number.item())
        np.savez_compressed(file, header=text, arms=arms, losses=losses, rng=agent._ledger.rng)


def load(path: str | PathLike[str], risk: Measure | None = None, constraint: Measure | None = None) -> CompiledAgent:
    """The agent that was saved at `path`. It goes on to make the choices that the original would have made.

    A measure that holds your own code is not in the file: give it again, as `risk` or `constraint`.
    """
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(str(archive["header"]))
            if header["format"] > FORMAT:
                raise ValueError(f"it has format {header['format']}, which needs a later risk-envs")
            arms, losses, rng = archive["arms"], archive["losses"], archive["rng"]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise ValueError(f"{path} cannot be opened as a saved agent: {error}") from None
    if header["agent"] not in AGENTS:
        raise names.unknown("agent", header["agent"], AGENTS)
    given = zip(_MEASURE_FIELDS, (risk, constraint), strict=True)
    problem = Problem(**header["problem"] | {key: _restored(key, header["problem"][key], each) for key, each in given})
    agent = AGENTS[header["agent"]](problem, header["seed"], **header["options"])
    if arms.size:  # kernels check nothing
        agent._checked_block(checks.vector("the saved losses", losses))
        if arms.shape != losses.shape or arms.min() < 0 or arms.max() >= problem.n_arms:
            raise ValueError(f"{path} is damaged: its history does not fit its problem")
    agent._relive(arms, losses, rng)
    return agent


def _described(measure: Measure | None) -> dict[str, Any] | None:
    if measure is None:
        return None
    name = next((name for name, kind in MEASURES.items() if kind is type(measure)), None)
    if name is None:
        return {"own": repr(measure), "signature": signature(measure)}
    return {
        "name": name,
        "options": {key: getattr(measure, key) for key in inspect.signature(MEASURES[name]).parameters},
    }


def _restored(role: str, saved: dict[str, Any] | None, given: Measure | None) -> Measure | None:
    if saved is None or "name" in saved:
        measure = saved and MEASURES[saved["name"]](**saved["options"])
        if given is not None and as_measure(given) != measure:
            raise ValueError(f"the agent was saved with {role}={measure}, not {given}")
        return measure or None
    if given is None:
        raise ValueError(f"the agent was saved with your own measure {saved['own']}; give it again, as {role}=")
    if not all(map(math.isclose, signature(given), saved["signature"])):
        raise ValueError(f"the agent was saved with {role}={saved['own']}, and the one given has other values")
    return given
