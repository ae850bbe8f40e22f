"""Choices whose losses have not come yet, and choices among some of the arms only.

A choice goes through `forbid`, `cap_unknown_arms`, the rule, `accept` and `await_loss`. Its loss goes through `settle`.
"""

import math

import numpy as np

from risk_envs.checks import Flags, Integers

from .._compiler import inlined
from . import variates
from .statistics import NO_ARM, Statistics, lowest_score

FORBIDDEN, CAPPED = 1, 2
"""Why an arm is `masked`: the caller does not allow it, or too little is known of it for more pending choices."""


def is_unknown(pulls: Integers, most_pulls: int) -> Flags:
    """Whether an arm has no losses, or under ten while another has over twenty and four times as many."""
    return (pulls == 0) | ((pulls < 10) & (4 * pulls < most_pulls) & (most_pulls > 20))


_is_unknown = inlined(is_unknown)


@inlined
def forbid(stats: Statistics, allowed: Flags) -> None:
    """Mask the arms that are not allowed. An empty array allows all."""
    left = 0
    for arm in range(allowed.size):
        stats.arms[arm].masked = 0 if allowed[arm] and stats.arms[arm].masked != FORBIDDEN else FORBIDDEN
        left += not stats.arms[arm].masked
    if allowed.size and not left:
        raise ValueError("no arm is allowed; allow at least one")


@inlined
def unmask(stats: Statistics) -> None:
    """Lift every mask."""
    for record in stats.arms:
        record.masked = 0


@inlined
def cap_unknown_arms(stats: Statistics, n_old_arms: int) -> None:
    """Hold each unknown arm to an even share of the pending choices, since optimism would give it all of them.

    The first `n_old_arms` arms are older than the window. If one of them is unknown it was seldom pulled, and so is
    probably bad: it may have two choices pending, or as many as it has losses.
    """
    allowed = pending = most = 0
    for arm, record in enumerate(stats.arms):
        if record.masked != FORBIDDEN:
            allowed, pending, most = allowed + 1, pending + stats.pending[arm].count, max(most, record.pulls)
    for arm, record in enumerate(stats.arms):
        if record.masked != FORBIDDEN and _is_unknown(record.pulls, most):
            cap = max((pending + 1) // allowed, 1) if most else pending // allowed + 1
            cap = min(cap, max(record.pulls, 2)) if most and arm < n_old_arms else cap
            record.masked = CAPPED if stats.pending[arm].count >= cap else 0


@inlined
def accept(stats: Statistics, arm: int) -> int:
    """The choice that stands, given the rule's; NO_ARM if the rule must be asked again.

    The built-in rules heed the masks. For one that does not, a capped arm gives way to another untried one, or else to
    the most pulled; and a forbidden one is drawn again, in case the rule is random.
    """
    total = stats.total[0]
    if stats.arms[arm].masked == FORBIDDEN:
        total.redraws = (total.redraws + 1) % (1000 + 20 * stats.arms.size)
        if not total.redraws:
            raise ValueError("the agent keeps choosing an arm that is not allowed; let it choose with lowest(scores)")
        return NO_ARM
    total.redraws = 0
    if stats.arms[arm].masked:
        for record in stats.arms:
            record.score = -record.pulls if record.pulls else -math.inf
        return lowest_score(stats)
    return arm


@inlined
def draw(stats: Statistics, picks: Integers, explore: float) -> tuple[int, float]:
    """An arm and its probability: the share `explore` goes to the allowed arms, and the rest to the `picks`."""
    allowed = repeats = 0
    for record in stats.arms:
        allowed += record.masked != FORBIDDEN
    if variates.uniform(stats.rng) < explore:
        arm, left = -1, variates.below(stats.rng, allowed) + 1
        while left:
            arm += 1
            left -= stats.arms[arm].masked != FORBIDDEN
    else:
        arm = np.int64(picks[variates.below(stats.rng, picks.size)])  # type: ignore[assignment]
    for pick in picks:
        repeats += pick == arm
    probability = (1 - explore) * repeats / picks.size + explore / allowed
    return arm, probability if allowed > 1 else 1.0


@inlined
def _set_deadline(stats: Statistics, arm: int) -> None:
    """An arm's next loss is overdue once as many losses have come as are pending now, and a margin more.

    An arm that holds a large share of the pending choices should get that share of the losses, and has less time.
    """
    own, whole = stats.pending[arm], stats.pending[-1]
    wait = min(whole.count, 16 * whole.count // max(own.count, 1), stats.total[0].longest_wait)
    own.deadline = whole.deadline + wait + 32 + 4 * stats.arms.size


@inlined
def await_loss(stats: Statistics, arm: int) -> None:
    """Count a choice as pending."""
    stats.pending[arm].count += 1
    stats.pending[-1].count += 1
    if stats.pending[arm].count == 1:
        _set_deadline(stats, arm)


@inlined
def settle(stats: Statistics, arm: int) -> None:
    """A loss settles one pending choice of its arm, and an arm whose loss is overdue has all its choices written off.

    A sole pending choice is settled by any arm, since a caller may overrule it.
    """
    own, whole = stats.pending[arm], stats.pending[-1]
    is_overruled = whole.count == 1 and not own.count
    whole.deadline += 1
    if own.count:
        own.count, whole.count = own.count - 1, whole.count - 1
        if own.count:
            _set_deadline(stats, arm)
    for other in range(stats.arms.size if whole.count else 0):
        if is_overruled or stats.pending[other].deadline < whole.deadline:
            whole.count -= stats.pending[other].count
            stats.pending[other].count = 0
