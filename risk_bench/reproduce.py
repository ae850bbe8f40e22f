"""Rerun published experiments, which are kept as data in `reproductions/`."""

import math
import tomllib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from risk_envs import checks, names
from risk_envs.arms import Finite
from risk_envs.catalogue import environment_class
from risk_envs.measures import Measure, as_measure

from . import arm_specs, statistics, tables
from .runner import compare

_FOLDER = files(__package__) / "reproductions"
NAMES = sorted(file.name.removesuffix(".toml") for file in _FOLDER.iterdir())


class Figure(NamedTuple):
    """Our estimate, its 95% interval and standard error, and the reference with its own."""

    case: str
    agent: str
    ours: float
    low: float
    high: float
    error: float
    reference: float
    reference_error: float

    @property
    def within_noise(self) -> bool:
        """Whether the two differ by three standard errors at most: there are dozens of figures."""
        return abs(self.ours - self.reference) <= 3 * math.hypot(self.error, self.reference_error)


def load(name: str) -> dict[str, Any]:
    """The experiment's data."""
    if name not in NAMES:
        raise names.unknown("experiment", name, NAMES)
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


def figures(name: str, runs: int | None = None, workers: int | None = None) -> Iterator[Figure]:
    """Run an experiment, with `runs` seeds in place of its default."""
    experiment = load(name)
    runs = checks.integer("runs", experiment["runs"] if runs is None else runs, 2)
    for case in experiment["case"]:
        options = experiment.get("env", {}) | case.get("env", {})
        for reference in case["figures"]:
            given = options | {key: reference[key] for key in ("budget",) if key in reference}
            rows = pd.concat(
                compare(environment_class(given)(arms, **given), [reference["agent"]], seeds, workers=workers).runs
                for arms, seeds in _instances(experiment | case, as_measure(options["risk"]), runs)
            )
            label = case["label"] + (f", budget {reference['budget']:,}" if "budget" in reference else "")
            yield Figure(label, reference["agent"], *_measured(experiment, rows), *_reference(experiment, reference))


def _instances(case: dict[str, Any], measure: Measure, runs: int) -> Iterator[tuple[list[Any], Iterable[int]]]:
    """Sets of arms, each with its seeds."""
    if "random_arms" not in case:
        yield arm_specs.build(case["arms"], measure), range(runs)
        return
    rng, outcomes = np.random.default_rng(0), case["random_arms"]["outcomes"]
    for seed in range(runs):
        draws = rng.dirichlet(np.ones(len(outcomes)), case["random_arms"]["count"])
        yield [Finite(outcomes, probabilities) for probabilities in draws], [seed]


def _measured(experiment: dict[str, Any], rows: Any) -> tuple[float, float, float, float]:
    if experiment["quantity"] != "error rate":
        values = rows[experiment["quantity"]]
        return *statistics.mean_interval(values), values.sem()
    rate, low, high = statistics.share_interval(~rows["correct"])
    return rate, low, high, math.sqrt(rate * (1 - rate) / len(rows))


def _reference(experiment: dict[str, Any], reference: dict[str, Any]) -> tuple[float, float]:
    value = reference["value"]
    if "error" in reference:
        return value, reference["error"]
    if "reading_error" in experiment:
        return value, experiment["reading_error"] * value
    return value, reference.get("sd", math.sqrt(abs(value * (1 - value)))) / math.sqrt(experiment["reference_runs"])


def table(name: str, runs: int | None = None, workers: int | None = None) -> tables.Table:
    """Our figures beside the reference ones."""
    experiment, number = load(name), tables.figure
    rows = [
        [
            each.case,
            each.agent,
            f"{number(each.ours)} ({tables.interval(each.low, each.high)})",
            f"{number(each.reference)} ({each.reference_error:,.{0 if each.reference_error >= 10 else 3}f})",
            "within noise" if each.within_noise else "DIFFERS",
        ]
        for each in figures(name, runs, workers)
    ]
    title = f"{name}: {experiment['source']}; {experiment['quantity']} over {runs or experiment['runs']:,} runs"
    return tables.Table(title, ["case", "agent", "ours (95%)", f"{experiment['origin']} (s.e.)", "verdict"], rows)
