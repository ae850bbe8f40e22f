"""An agent's rule is two kernels. Its Python methods and its compiled run both call those."""

import numba

from risk_envs.checks import Floats, Integers

from .batches import NO_ARM, cap_untried, end_batch, settled
from .course import follower
from .feed import Feed, next_loss, refill
from .history import History, lowest_score, record
from .jit import entry_point, in_turn, inlined, is_built_in, spliced
from .types import Kernel, State

PAUSED = NO_ARM
"""No arm: the rule has none to pull; or `play` stopped at its last step, or because the rule asked for Python."""


@spliced
def keep_nothing(history: History, state: State, arm: int, loss: float) -> bool:
    """The `observe` of a rule for which the history is enough."""
    return False


class Rule:
    """`choose(history, state) -> arm`, and `observe(history, state, arm, loss) -> whether Python must act`.

    Apart from the random state, `state` must follow from the history alone, whenever `choose` was called:
    an agent is copied, and saved, as its history. `choose_in_batch` is for a rule whose heed of pending choices is
    much code, which a plain run is then spared compiling.
    """

    def __init__(
        self, name: str, choose: Kernel, observe: Kernel = keep_nothing, choose_in_batch: Kernel | None = None
    ) -> None:
        heedful = choose_in_batch or choose

        def act(history: History, state: State) -> int:
            return heedful(history, state)

        def act_many(history: History, state: State, chosen: Integers) -> None:
            made = 0
            while made < chosen.size:
                cap_untried(history)
                chosen[made] = settled(history, heedful(history, state))
                made += chosen[made] != NO_ARM

        def update(history: History, state: State, arm: int, loss: float) -> bool:
            record(history, arm, loss)
            return observe(history, state, arm, loss)

        def replay(history: History, state: State, arms: Integers, losses: Floats) -> None:
            history.total[0].replayed_to = arms.size
            for step in range(history.total[0].steps, arms.size):
                record(history, numba.int64(arms[step]), losses[step])
                if observe(history, state, numba.int64(arms[step]), losses[step]):
                    return

        def play(history: History, state: State, feed: Feed, arm: int, last_step: int) -> int:
            """Returns PAUSED, or a chosen arm that has run dry: refill it, and pass it back as `arm`."""
            while history.total[0].steps < last_step:
                if arm == PAUSED:
                    arm = choose(history, state)
                    if arm == PAUSED:
                        break
                if feed.used[arm] == feed.filled[arm]:
                    return arm
                loss = next_loss(feed, arm)
                record(history, arm, loss)
                if observe(history, state, arm, loss):
                    break
                arm = PAUSED
            return PAUSED

        self.observes = observe is not keep_nothing
        self.act, self.update = Entry(name, act, brief=True), Entry(name, update, brief=True)
        self.replay, self.play = Entry(name, replay), Entry(name, play)
        self.act_many, self.follow = Entry(name, act_many), Entry(name, follower(heedful, observe))


class Entry:
    """A kernel, compiled on its first call. Later calls skip numba's dispatch, so they must pass the same types."""

    def __init__(self, owner: str, function: Kernel, brief: bool = False) -> None:
        self._function, self._name, self._brief = function, f"{owner}.{function.__name__}", brief
        self.call: Kernel = self._compile_and_call

    def _compile_and_call(self, *arguments: object) -> object:
        in_turn(lambda: self._compile(arguments), ours=is_built_in(self._function))
        return self.call(*arguments)

    def _compile(self, arguments: tuple[object, ...]) -> None:
        if self.call == self._compile_and_call:  # another thread may have been first
            self.call = entry_point(self._function, self._name, self._brief).compile(
                tuple(map(numba.typeof, arguments))
            )


REFILL = Entry("feed", refill, brief=True)
CAP_UNTRIED = Entry("cap_untried", lambda history: cap_untried(history), brief=True)
SETTLED = Entry("settled", lambda history, arm: settled(history, arm), brief=True)
END_BATCH = Entry("end_batch", lambda history: end_batch(history), brief=True)


@inlined
def _choose_lowest(history: History, state: tuple[()]) -> int:
    return lowest_score(history)


BOOKKEEPING = Rule("bookkeeping", _choose_lowest)
"""Keeps the history and nothing else, and chooses by the scores that are in it."""
