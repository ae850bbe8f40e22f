"""From what a user gives as a policy, to its probability of each logged row's arm."""

import copy
import math
import numbers
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np

from agents import Agent, Uniform, load
from risk_envs import checks
from risk_envs.checks import Floats, Integers

from ..data.cells import listed
from .logs import Log

Choice = str | int | Mapping[Any, float]
"""An arm, or a dict from arms to their probabilities."""

Policy = Choice | Agent | Callable[[Any], Choice]


class NeverLogged(ValueError):
    """A policy plays what the logging policy never could."""


def of_text(text: str) -> Policy:
    """On the command line: the file of a saved agent, MODULE:FUNCTION, or else an arm's name."""
    if zipfile.is_zipfile(path := Path(text).expanduser()) or path.suffix == ".npz":
        return load(path)
    module, _, name = text.partition(":")
    if name.isidentifier() and all(map(str.isidentifier, module.split("."))) and find_spec(module.partition(".")[0]):
        return getattr(import_module(module), name)
    return text


def is_choice(given: object) -> bool:
    """A dict of policies has labels as its keys, and a dict of probabilities has numbers that sum to 1."""
    if not isinstance(given, Mapping):
        return isinstance(given, str | numbers.Integral)
    are_numbers = all(isinstance(each, numbers.Real) for each in given.values())
    return are_numbers and (
        math.isclose(sum(given.values()), 1) or any(isinstance(each, float) for each in given.values())
    )


def probabilities_of(policy: Any, log: Log) -> Floats:
    """For each row of the log."""
    if isinstance(policy, Agent):
        return _of_agent(policy, log)
    if is_choice(policy):
        return _of_choices([policy], np.zeros_like(log.situations), log)
    if not callable(policy):
        raise TypeError(f"a policy is an arm's name, an agent or a function of a row's context, not {policy!r}")
    distinct: dict[Any, tuple[int, Any]] = {}  # most policies make few different choices
    each = (
        (tuple(one.items()) if hasattr(one, "items") else str(one), one) for one in map(policy, log.for_a_function())
    )
    places = [distinct.setdefault(key, (len(distinct), choice))[0] for key, choice in each]
    return _of_choices([choice for _, choice in distinct.values()], np.take(places, log.situations), log)


def _of_choices(choices: list[Any], places: Integers, log: Log) -> Floats:
    """`places` says which of the choices is that of each row."""
    numbered, slots, shares = {name: arm for arm, name in enumerate(log.arm_names)}, list[int](), list[float]()
    for place, choice in enumerate(choices):
        if hasattr(choice, "items"):
            checks.probabilities("a policy's probabilities", [share for _, share in choice.items()], len(choice))
        for name, share in choice.items() if hasattr(choice, "items") else [(choice, 1.0)]:
            if share and str(name) not in numbered:
                raise NeverLogged(f"the log never has the arm {name!r}; it calls its arms {listed(log.arm_names)}")
            if share:
                slots.append(place * len(numbered) + numbered[str(name)])
                shares.append(share)
    order, wanted = np.argsort(slots), places * len(numbered) + log.arms
    found = order.take(np.searchsorted(slots, wanted, sorter=order), mode="clip")
    return np.where(np.take(slots, found) == wanted, np.take(shares, found), 0.0)


def _of_agent(agent: Agent, log: Log) -> Floats:
    """An agent plays what it recommends. A fixed policy, which learns nothing, plays as it acts."""
    problem, is_named = agent.problem, not set(agent.problem.arm_names or ()).isdisjoint(log.arm_names)
    labels = problem.arm_names if problem.arm_names and is_named else [*map(str, range(problem.n_arms))]
    if set(labels).isdisjoint(log.arm_names):
        raise ValueError(f"the agent's arms are {list(labels)}, and the log's {log.arm_names}; name them alike")
    if problem.contexts and "context" not in log.observed:
        raise ValueError("the agent has contexts; give their column, as context=")
    places, observations = log.situations, cast(Any, log.observed["context"].tolist() if problem.contexts else [None])
    if problem.features and (agent.reads_features or not agent.explores):
        observations = replace(problem.features, names=agent.feature_names or problem.features.names).vectors(
            log.observed
        )
    elif not problem.contexts:
        places = np.zeros_like(places)
    if type(agent) is Uniform:
        arms = [[labels[problem.arm_number(arm)] for arm in agent.estimates(each).index] for each in observations]
        return _of_choices([dict.fromkeys(each, 1 / len(each)) for each in arms], places, log)
    if not (agent.explores or agent.identifies):
        twin = copy.copy(agent)
        chosen = np.array([twin.act(observations[place]) for place in places])
    else:
        chosen = agent.recommend_many(observations)[places]
    distinct, places = np.unique(chosen, return_inverse=True)
    return _of_choices([labels[arm] for arm in distinct], places, log)
