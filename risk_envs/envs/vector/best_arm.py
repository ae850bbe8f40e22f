import numpy as np

from ...answers import AnswerKey, allowed_actions
from ...checks import Flags, Integers
from ...goals import Identification
from ..base import no_one_risk
from .base import VectorBanditEnv
from .copies import Steps


class VectorBestArmEnv(VectorBanditEnv):
    """Many copies of a `BestArmEnv`."""

    goal: Identification

    def _begin(self, copies: Integers) -> None:
        super()._begin(copies)
        if copies.size == self.num_envs:
            self._named = np.empty((self.num_envs, self.problem.m), np.int64)
            self._n_named, self._keys = np.zeros(self.num_envs, np.int64), dict[int, AnswerKey]()
        self._named[copies], self._n_named[copies] = -1, 0
        last = next(iter(self._keys.values()), None)
        for copy in copies.tolist():
            if (instance := self._batch.instance(copy)) is None:
                raise no_one_risk(self.scenario)
            self._keys[copy] = last = last if last and last.instance is instance else AnswerKey(instance, self.problem)

    def _play(self, copies: Integers, actions: Integers) -> Steps:
        n_arms, goal = self.problem.n_arms, self.goal
        pulling, naming = actions < n_arms, (n_arms <= actions) & (actions < 2 * n_arms)
        pulled, losses = pulling & (self._steps[copies] < goal.max_pulls), np.zeros(copies.size)
        if pulled.any():
            losses[pulled] = self._pull(copies[pulled], actions[pulled])[0]
        self._named[copies[naming], self._n_named[copies[naming]]] = actions[naming] - n_arms
        self._n_named[copies[naming]] += 1
        answered = (self._n_named[copies] == self.problem.m) | (actions == 2 * n_arms)
        correct, gaps = np.zeros(copies.size, bool), np.zeros(copies.size)
        for place, copy in zip(np.flatnonzero(answered).tolist(), copies[answered].tolist(), strict=True):
            named = self.arm_orders[copy, self._named[copy]].tolist() if naming[place] else []
            correct[place], gaps[place] = self._keys[copy].judge(named)
        pulls = self._steps[copies]
        undecided = pulling & (~pulled | (pulls >= goal.ends_at))
        info = {"loss": losses, "pulled": pulled, "pulls": pulls, "answered": answered, "correct": correct}
        info |= {"risk_gap": gaps, "undecided": undecided}
        return Steps(
            goal.reward(pulled.astype(float), correct.astype(float)),
            answered | undecided,
            np.zeros(copies.size, bool),
            info,
        )

    def action_masks(self) -> Flags:
        """For each copy, as `BestArmEnv.action_masks`."""
        return allowed_actions(self.problem, self._steps + 1 < self.goal.ends_at, self._named)

    def _observations(self) -> np.ndarray:
        return self.goal.share_left(self._steps.astype(float))[:, None].astype(np.float32)
