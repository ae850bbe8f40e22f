"""What a table of losses says before any agent runs, and how far it can be trusted."""

import math
from typing import Any

import numpy as np

from risk_envs import ties
from risk_envs.arms import Arm, Empirical
from risk_envs.checks import Floats
from risk_envs.envs.base import BanditEnv
from risk_envs.measures import Measure, as_measure

from .tables import LISTED_ARMS, Table, figure, interval

_MEASURES = ("mean", "var:0.95", "cvar:0.8", "cvar:0.95", "cvar:0.99", "exponential-spectral:5")
_RESAMPLES, _CELLS, _HANDFUL = 500, 4096, 10


def inspect(env: BanditEnv, support: tuple[float, float] = (-math.inf, math.inf)) -> list[Table]:
    """The arms under the environment's measure; then the winner under each of several."""
    risk, arms = env.problem.risk, dict(zip(env.arm_names, env.arms, strict=True))
    listed = [env.arm_names[position] for position in sorted(np.argsort(env.risks)[:LISTED_ARMS])]
    header = ["arm", "count", "mean", "risk", "95% bootstrap", "95% guaranteed", ""]
    shown = "Arms" if len(listed) == len(arms) else f"The best {len(listed)} of {len(arms):,} arms"
    winners = [_winner(measure, arms) for measure in dict.fromkeys([risk, *map(as_measure, _MEASURES)])]
    return [
        Table(f"{shown} under {risk!r}", header, [[name, *_arm_row(risk, arms[name], support)] for name in listed]),
        Table("Winners", ["measure", "lowest", "next", "wins in resamples", ""], winners),
    ]


def _resampled(measure: Measure, arm: Arm, seed: int = 0) -> Floats:
    """The risk under the Bayesian bootstrap. A large sample's body is gathered into cells; its tails are not."""
    if not isinstance(arm, Empirical):
        return np.full(_RESAMPLES, measure.of(arm))
    atoms, counts = arm.atoms, arm.counts
    if atoms.size > _CELLS:
        ranks = np.cumsum(counts) - counts / 2
        odds = np.linspace(-1, 1, _CELLS) * math.log(2 * counts.sum())
        starts = np.union1d([0], ranks[:-1].searchsorted(counts.sum() / (1 + np.exp(-odds))))
        atoms, counts = np.add.reduceat(atoms * counts, starts), np.add.reduceat(counts, starts)
        atoms = atoms / counts
    draws = [measure.risk(atoms, weights) for weights in np.random.default_rng(seed).dirichlet(counts, _RESAMPLES)]
    return np.array(draws) + (measure.of(arm) - measure.risk(atoms, counts / counts.sum()))


def _thin_tail(measure: Measure, arm: Arm) -> str:
    if not isinstance(arm, Empirical):
        return ""
    behind = math.ceil(round(int(arm.counts.sum()) * (1 - getattr(measure, "alpha", 0)), 6))
    return f"rests on only {behind} sample{'s' * (behind > 1)}" if behind < _HANDFUL else ""


def _arm_row(measure: Measure, arm: Arm, support: tuple[float, float]) -> list[str]:
    values = [figure(arm.expectation()), figure(measure.of(arm))]
    if not isinstance(arm, Empirical):
        return ["", *values, "exact", "exact", ""]
    sure: Any = (
        measure.interval(np.repeat(arm.atoms, arm.counts), 0.95, support) if measure.monotone else [math.nan] * 2
    )
    likely = np.quantile(_resampled(measure, arm), [0.025, 0.975])
    return [f"{arm.counts.sum():,}", *values, interval(*likely), interval(*sure), _thin_tail(measure, arm)]


def _winner(measure: Measure, arms: dict[str, Arm]) -> list[str]:
    try:
        risks = {name: measure.of(arm) for name, arm in arms.items()}
    except ValueError:
        return [repr(measure), "", "", "", "infinite for an arm"]
    ranked = sorted(risks, key=risks.__getitem__)[:LISTED_ARMS]
    draws = np.array([_resampled(measure, arms[name], seed) for seed, name in enumerate(ranked)])
    best = ties.at_most(draws, draws.min(axis=0))
    places = [f"{name} ({figure(risks[name])})" for name in ranked[:2]]
    thin = _thin_tail(measure, arms[ranked[0]])
    sureness = f"{(best[0] / best.sum(axis=0)).mean():.0%}"
    return [repr(measure), *[*places, ""][:2], sureness, thin and f"{ranked[0]} {thin}"]
