from typing import SupportsFloat

from risk_envs.envs.layers import GymEnv
from risk_envs.measures import Measure

from .base import LossWrapper
from .keys import Key
from .reward_rule import RewardRule, refuse_constraint
from .stack import Pull


class RiskReward(LossWrapper, RewardRule):
    """Reshapes the reward so that each arm's mean reward settles at minus its risk. The true risks are never read.

    What was learnt lasts across episodes and seeds, follows shuffled arms, and is cleared by other arms. Giving the
    last seed again returns to what was known then, so that the episode repeats exactly.
    Under features that is its risk given those, by the regressions of `agents.FeatureLCB`.
    A `BestArmEnv` already rewards the least risky answer, so its rewards pass through.

    Args:
        env: One of ours, or any bandit with discrete actions and no state. The loss is minus its reward.
        risk: The measure; by default the environment's. Under a constraint it must be given.
        signal: "estimate", the arm's risk as estimated so far, with some hope for an arm that is seldom pulled. Or
            "surrogate", a cost of this very loss whose mean is the risk. By default the first, unless the arms are
            drawn anew: an estimate that restarts can be gamed.
        relative: Make the reward free of units, which is the form to train on and never to evaluate with. An estimate
            then runs from 0 for the lowest to -1 for the highest, and a surrogate is standardised.
        window: Remember only the last so many steps, or half as many. Arms that drift need one.
        key: A function from an observation to its context, on somebody else's bandit. Each context's arms are learnt
            apart, as they are on a `ContextualBanditEnv`.

    Examples:
        >>> from risk_envs import RiskBanditEnv
        >>> env = RiskReward(RiskBanditEnv([[10.0], [20.0], [50.0]]), relative=True)
        >>> _ = env.reset(seed=0)
        >>> [env.step(arm)[1] for arm in (0, 2, 1, 0)]
        [0.0, -1.0, -0.25, 0.0]
    """

    reshapes_reward = True

    def __init__(
        self,
        env: GymEnv,
        risk: Measure | str | None = None,
        *,
        signal: str | None = None,
        relative: bool = False,
        window: int | None = None,
        key: Key | None = None,
    ) -> None:
        super().__init__(env, risk, key, signal=signal, relative=relative, window=window)
        refuse_constraint(bandit := self._stack.bandit, risk)
        self._features = bandit.problem.features if bandit and not (self.has_key or self._stack.keyed) else None
        self._set_rule(signal, relative, window, bandit.scenario if bandit else None, self._stack.identifies)

    def _begin_episode(self, seed: int | None, other_arms: bool) -> None:
        if other_arms:
            self._refuse_drift(self._stack.bandit.scenario if self._stack.bandit else None)
            self._meet_other_arms()
        self._after_reset(seed)

    def _take(self, pull: Pull, reward: SupportsFloat) -> SupportsFloat:
        if self._stack.identifies:
            return reward
        return self._reward_of(self._learnt.memory, pull.context, pull.identity, pull.loss, pull.features)
