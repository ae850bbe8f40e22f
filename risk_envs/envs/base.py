"""What all our environments share: a scenario and a goal behind Gymnasium's interface, with strict stepping."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import SupportsIndex

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from .. import checks, names
from ..arms import Arm
from ..checks import Floats, Integers
from ..contexts import Position
from ..goals import Goal
from ..measures.registry import as_plain
from ..problem import Problem
from ..scenarios import Episode, Instance, Observation, Scenario, StationaryEpisode
from ..subclasses import keeps, yielding
from . import rendering
from .layers import Info

Step = tuple[Observation, float, bool, bool, Info]

_NO_PART_OF_A_RUN = ("__init__", "render")
_FIXED = {"arms", "phases", "probabilities", "budget", "max_pulls", "instance_seed", "location", "scale"}
_FIXED |= inspect.signature(Problem).parameters.keys()


def no_one_risk(scenario: Scenario) -> ValueError:
    """The error for asking about the arms of an episode in which they change."""
    cure = "; use risks_at(features)" * bool(scenario.problem.features)
    return ValueError(f"the arms of {type(scenario).__name__} do not stay the same, so they have no one risk{cure}")


class BanditEnv(gym.Env[Observation, SupportsIndex]):
    """The base of our environments. Everything per arm is listed by position, that is by action.

    Attributes:
        scenario: The truth.
        goal: What ends an episode, and scores it.
        problem: All that an agent may know.
        episode_in_play: The scenario's episode, if one has begun.
        arm_order: For each position, the place of its arm in the scenario.
        last_pull: The arm and the loss of the last step, if it was a pull. Each pull is a new tuple.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 30}  # noqa: RUF012
    last_pull: tuple[int, float] | None = None
    _episode: Episode
    _spec: EnvSpec | None = None

    def __init__(self, scenario: Scenario, goal: Goal, shuffle: bool, render_mode: str | None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise names.unknown("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode, self.shuffle = render_mode, checks.flag("shuffle", shuffle)
        self.metadata = dict(self.metadata)  # Gymnasium's vector environments write into it
        self.scenario, self.goal, self.problem = scenario, goal, goal.posed(scenario.problem)
        self.arm_order = list(range(self.problem.n_arms))
        self._pulls = [0] * self.problem.n_arms
        self._running = False
        if scenario.arm_names not in (None, [*map(str, self.arm_order)]):
            self.problem = replace(self.problem, arm_names=tuple(scenario.arm_names or ()))
        self._check_shuffle()

    def _check_shuffle(self) -> None:
        if self.shuffle and self.problem.arm_names:  # which would be those of other positions
            self.problem = replace(self.problem, arm_names=None)
        if self.shuffle and self.problem.contexts and self.problem.contexts.offered:
            raise ValueError("arms cannot be shuffled where a context lacks some, since agents are told which")

    @property
    def episode_in_play(self) -> Episode | None:
        return getattr(self, "_episode", None)

    @property
    def max_pulls(self) -> int:
        """The most pulls that an episode can have."""
        return self.goal.max_pulls

    @property
    def instance_in_play(self) -> Instance | None:
        """This episode's arms, in the scenario's order, if they are known by now and stay the same."""
        return (self.episode_in_play or self.scenario).instance

    @property
    def context(self) -> int:
        """The position of the context in which the next pull is made; 0 if the problem has none."""
        if not self.problem.contexts:
            return 0
        if not self.episode_in_play:
            raise ResetNeeded("no episode has begun: call reset() first")
        position = int(self._episode.observation())
        return Position(position) if self.problem.contexts.is_ambiguous else position

    @yielding
    def present_features(self) -> Floats | None:
        """The features under which the next pull is made, if the problem has any."""
        if self.problem.features and not self.episode_in_play:
            raise ResetNeeded("no episode has begun: call reset() first")
        return np.asarray(self._episode.observation(), np.float64) if self.problem.features else None

    @property
    def arms(self) -> list[Arm]:
        """The loss distributions."""
        return [*map(self._known_instance().arms.__getitem__, self.arm_order)]

    @property
    def arm_names(self) -> list[str]:
        """The arms' names."""
        given = self.scenario.arm_names or list(self._known_instance().named)
        return [given[place] for place in self.arm_order]

    @property
    def risks(self) -> Floats:
        """The true risks: for analysis, never for an agent. Under contexts or phases, a row for each."""
        return (self.scenario.regimes or self._known_instance()).risks[..., self.arm_order]

    @property
    def gaps(self) -> Floats:
        """Each true risk less the lowest."""
        return (self.scenario.regimes or self._known_instance()).gaps[..., self.arm_order]

    def _known_instance(self) -> Instance:
        if self.instance_in_play:
            return self.instance_in_play
        if self.episode_in_play or self.scenario.lasts:
            raise no_one_risk(self.scenario)
        raise ResetNeeded("each episode has arms of its own: call reset() first")

    @property
    def spec(self) -> EnvSpec | None:
        """What `gym.make` was given, with measures in their text form."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, kwargs=as_plain(spec.kwargs))

    @property
    def is_stock(self) -> bool:
        """Whether a step is just its episode's pull. A subclass that changes a method ends that."""
        return False

    def _keeps_methods_of(self, stock: "type[BanditEnv]") -> bool:
        ours = [vars(kind) for kind in stock.__mro__ if issubclass(kind, BanditEnv)]
        methods = (name for each in ours for name in each if callable(each[name]) or isinstance(each[name], property))
        return keeps(self, stock, [name for name in methods if name not in _NO_PART_OF_A_RUN])

    def true_values(self, quantity: Callable[[Arm], float]) -> Floats:
        """`quantity` of each arm."""
        return np.array([quantity(arm) for arm in self.arms])

    def next_block(self, arm: int) -> Floats:
        """The losses of the arm's next pulls, for a compiled run. An episode is read by this or by `step`, not both."""
        if self._episode.draws_by_step:
            return self._episode.next_block(arm)[:, self.arm_order].ravel()
        position = arm % self.problem.n_arms  # under regimes, `arm` is a slot
        return self._episode.next_block(arm - position + self.arm_order[position])

    def costs_of(self, arms: Integers) -> Floats:
        """Each step's gap, in a compiled run of these pulls; under a constraint, the rows of `constraints.costs`."""
        return self._episode.gaps_of(self._places_of(arms))

    def _places_of(self, arms: Integers) -> Integers:
        return arms if self.arm_order == sorted(self.arm_order) else np.array(self.arm_order, np.int32)[arms]

    def set_wrapper_attr(self, name: str, value: object, *, force: bool = True) -> bool:
        """Refuses the arguments that the environment was built from, which would read back and change nothing."""
        if name in _FIXED - vars(self).keys() | {"problem", "scenario", "goal"}:
            raise ValueError(f"{name} is fixed when the environment is made; make a new one with it")
        return super().set_wrapper_attr(name, checks.flag(name, value) if name == "shuffle" else value, force=force)

    def _begin(self, seed: int | None, options: Info | None) -> None:
        if options and not self._has_own_reset():
            raise ValueError(
                f"reset() takes no options, so {options} would have no effect; give them to gym.make. "
                "A wrapper that reads options must not pass them on"
            )
        gym.Env.reset(self, seed=seed)
        self._running = False  # should the scenario refuse
        self._episode = self.scenario.episode(self.np_random)
        self._checks_pulls = type(self._episode) is not StationaryEpisode  # whose losses are checked as they are drawn
        if self.shuffle:
            self._check_shuffle()
            self.arm_order = self.np_random.permutation(self.problem.n_arms).tolist()
        self._pulls = [0] * self.problem.n_arms
        self._steps = 0
        self._running = True

    def _has_own_reset(self) -> bool:
        """Whether a subclass has put its `reset` before ours and Gymnasium's. Any options are then for that one."""
        return sum("reset" in vars(kind) for kind in type(self).__mro__) > 2

    def _checked(self, action: SupportsIndex, n_actions: int) -> int:
        if not self._running:
            when = "the episode has ended" if self.episode_in_play else "no episode has begun"
            raise ResetNeeded(f"{when}: call reset() before step()")
        if type(action) is int and 0 <= action < n_actions:
            return action
        return checks.integer("the action", action, 0, n_actions - 1)

    def _pull(self, arm: int) -> tuple[float, float]:
        loss, gap = self._episode.pull(self.arm_order[arm])
        if self._checks_pulls:
            loss, gap = self._episode.checked(loss, gap)
        self._pulls[arm] += 1
        self._steps += 1
        self.last_pull = arm, loss
        return loss, gap

    def render(self) -> str | NDArray[np.uint8] | None:
        """The pulls of each arm so far, as text or as a bar chart. Neither shows any ground truth."""
        if self.render_mode == "ansi":
            are_named = self.instance_in_play or self.scenario.arm_names
            return rendering.as_text(self.arm_names if are_named else [*map(str, self.arm_order)], self._pulls)
        return rendering.as_image(self._pulls) if self.render_mode == "rgb_array" else None
