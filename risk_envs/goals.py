"""Goals. Each alone says when an episode ends, how it is scored, and which agents can play."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from . import checks, constraints, theory
from .answers import Verdict
from .checks import Floats, Integers, Numbers
from .measures import MeanVariance, Measure
from .problem import Problem
from .scenarios import Instance

DEFAULT_HORIZON = 1000
DEFAULT_CAP = 10_000_000

Score = dict[str, float | Floats]


class Run(NamedTuple):
    """An episode, as it was played.

    Attributes:
        facts: For each of the goal's `recorded` info keys, its value at every step.
        instance: The arms, if they are known and stayed the same.
        cut_short: Whether something other than the goal or the agent ended it.
        answer: Gives the agent's answer, and returns the verdict.
    """

    problem: Problem
    losses: Floats
    facts: dict[str, np.ndarray]
    instance: Instance | None
    cut_short: bool
    answer: Callable[[], Verdict]


@dataclass(frozen=True)
class Goal(ABC):
    """What a run of at most `max_pulls` is judged by.

    Attributes:
        name: What results call it.
        identifies: Whether the run ends with an answer, and so as soon as the agent is done.
        recorded: The info keys that its score reads.
    """

    max_pulls: int
    name: ClassVar[str]
    identifies: ClassVar[bool] = False
    recorded: ClassVar[tuple[str, ...]] = ()
    _limit_is_called: ClassVar[str] = "horizon"

    def __post_init__(self) -> None:
        vars(self)["max_pulls"] = checks.integer(self._limit_is_called, self.max_pulls, 1, checks.MAX_HORIZON)

    def posed(self, problem: Problem) -> Problem:
        """A scenario's problem, with what agents are told of the goal."""
        return replace(problem, horizon=self.max_pulls)

    @cached_property
    def ends_at(self) -> int:
        """The pull that ends an episode."""
        return self.max_pulls

    def objection(self, agent: object) -> str | None:
        """Why the agent cannot play, if it cannot."""
        if getattr(agent, "identifies", False):
            return "names an arm, so it needs a budget or a delta; for regret, use RiskLCB"
        return None

    def is_over(self, agent: object) -> bool:
        """Whether the agent has ended the run."""
        return False

    def facts_of(self, losses: Floats, costs: Callable[[], Floats]) -> dict[str, np.ndarray]:
        """The `facts` of a run whose steps had these losses, and the `costs_of` of its environment."""
        return {}

    @abstractmethod
    def score(self, run: Run, checkpoints: Integers) -> Score:
        """The run's figures. Any curve among them has a value for each of the `checkpoints`, which are steps."""


@dataclass(frozen=True)
class Regret(Goal):
    """The sum of each step's gap."""

    name = "regret"
    recorded: ClassVar[tuple[str, ...]] = ("cumulative_risk_regret", "is_optimal")

    @staticmethod
    def account(loss: Numbers, gap: Numbers, regret: Numbers) -> dict[str, Numbers]:
        """The info on a step, or on many, from its loss, its gap, and the sum of the gaps up to it."""
        return {"loss": loss, "risk_regret": gap, "cumulative_risk_regret": regret, "is_optimal": gap == 0}

    def facts_of(self, losses: Floats, costs: Callable[[], Floats]) -> dict[str, np.ndarray]:
        facts = self.account(losses, each := costs(), each)
        each.cumsum(out=each)  # in place, as a run may be long
        return {key: facts[key] for key in self.recorded}

    def score(self, run: Run, checkpoints: Integers) -> Score:
        curve, risk = _at(checkpoints, run.facts["cumulative_risk_regret"]), run.problem.risk
        score: Score = {"regret": float(curve[-1]), "best_arm_share": float(run.facts["is_optimal"].mean())}
        score["curve"] = curve
        if run.instance and isinstance(risk, MeanVariance) and not run.problem.constraint:
            score["path_regret"] = theory.path_regret(run.losses, risk, float(run.instance.risks.min()))
        return score


@dataclass(frozen=True)
class ConstrainedRegret(Regret):
    """The regret against the best feasible arm, and the sum of each step's violation of the limit."""

    constraint: Measure | str | None
    limit: float | None
    name = "constrained regret"
    recorded = (*Regret.recorded, "cumulative_violation")

    def posed(self, problem: Problem) -> Problem:
        return replace(super().posed(problem), constraint=self.constraint, limit=self.limit)  # type: ignore[arg-type]

    @classmethod
    def constrained_account(
        cls, loss: Numbers, costs: Sequence[Numbers], regret: Numbers, violation: Numbers
    ) -> dict[str, Any]:
        """As `account`, from a step's `constraints.costs` and the sums of the first two."""
        violations = {"violation": costs[1], "cumulative_violation": violation}
        return cls.account(loss, costs[0], regret) | {"is_optimal": costs[2] > 0, **violations}

    def facts_of(self, losses: Floats, costs: Callable[[], Floats]) -> dict[str, np.ndarray]:
        each: list[Floats] = [*costs()]
        facts = self.constrained_account(losses, each, each[0].cumsum(), each[1].cumsum())
        return {key: facts[key] for key in self.recorded}

    def score(self, run: Run, checkpoints: Integers) -> Score:
        curve = _at(checkpoints, run.facts["cumulative_violation"])
        score = super().score(run, checkpoints)
        score |= {"violation": float(curve[-1]), "violation_curve": curve}
        return score | (
            {"any_feasible": bool(constraints.feasible(run.instance, run.problem).any())} if run.instance else {}
        )


def _at(checkpoints: Integers, sums: Floats) -> Floats:
    return sums[np.minimum(checkpoints, sums.size) - 1]  # level after an early end


@dataclass(frozen=True)
class RealisedRisk(Goal):
    """Where no true risks are known: the measure's estimate on all the losses of the run."""

    name = "realised risk"

    def score(self, run: Run, checkpoints: Integers) -> Score:
        curve = np.array([run.problem.risk.estimate(run.losses[:steps]) for steps in checkpoints])
        return {"realised_risk": float(curve[-1]), "mean_loss": float(run.losses.mean()), "curve": curve}


@dataclass(frozen=True, kw_only=True)
class Identification(Goal):
    """Name the least risky arms. The fields are those of `Problem`."""

    epsilon: float = 0.0
    m: int = 1
    constraint: Measure | str | None = None
    limit: float | None = None
    identifies = True

    @property
    def pull_cost(self) -> float:
        """What a pull takes from the reward of 1 for a right answer."""
        return 0.0

    def objection(self, agent: object) -> str | None:
        return None

    def is_over(self, agent: object) -> bool:
        return getattr(agent, "done", False)

    def reward(self, pulled: Numbers, correct: Numbers) -> Numbers:
        """The reward of a step, or of many, from 1 for yes and 0 for no."""
        return correct - self.pull_cost * pulled

    def share_left(self, pulls: Numbers) -> Numbers:
        """What a learner observes."""
        return 1 - pulls / self.max_pulls

    def _posed(self, problem: Problem, horizon: int | None, delta: float | None) -> Problem:
        choice = {"epsilon": self.epsilon, "m": self.m, "constraint": self.constraint, "limit": self.limit}
        posed = replace(problem, horizon=horizon, delta=delta, **choice)  # type: ignore[arg-type]
        posed.check_choice()
        posed.check_budget()
        return posed

    def score(self, run: Run, checkpoints: Integers) -> Score:
        pulls = run.losses.size
        undecided = run.cut_short or pulls >= self.ends_at
        correct, gap = Verdict(False, np.nan) if undecided else run.answer()
        return {"correct": correct, "undecided": undecided, "pulls": pulls, "risk_gap": gap}


@dataclass(frozen=True)
class FixedBudget(Identification):
    """Answer within `max_pulls`."""

    name = "budget"
    _limit_is_called = "the budget"

    def posed(self, problem: Problem) -> Problem:
        return self._posed(problem, self.max_pulls, None)

    @cached_property
    def ends_at(self) -> int:
        return self.max_pulls + 1  # the budget's last pull leaves room for the answer

    def score(self, run: Run, checkpoints: Integers) -> Score:
        return {"budget": self.max_pulls, **super().score(run, checkpoints)}


@dataclass(frozen=True)
class FixedConfidence(Identification):
    """Answer with a probability of error of at most `delta`. A run that reaches `max_pulls` is undecided."""

    delta: float
    name = "confidence"
    _limit_is_called = "max_pulls"

    @property
    def pull_cost(self) -> float:
        return 1 / self.max_pulls

    def posed(self, problem: Problem) -> Problem:
        return self._posed(problem, None, self.delta)
