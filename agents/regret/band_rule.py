"""The variance-aware confidence bound on an arm's risk, and the rule that pulls the lowest."""

import math
from typing import NamedTuple

import numpy as np

from risk_envs import Problem
from risk_envs.checks import Floats
from risk_envs.measures import Measure, VaR

from .._kernels import anchors, confidence_band, samples
from .._kernels.anchors import Anchoring
from .._kernels.atoms import Atoms
from .._kernels.history import History, choices, lowest_score
from .._kernels.jit import kernel, spliced
from .._kernels.measure import MOMENTS, OTHER, CompiledMeasure, combine_moments
from .._kernels.rule import Rule
from .._kernels.samples import Samples
from .._kernels.types import Record, Records

_IN_BATCH = ("in_batch", "counted", "counted_at")
_BOUND = np.dtype([(name, "f8") for name in ("value", "on_trial", "due", "renewed", "root", *_IN_BATCH)])


def _caution(risk: Measure, reach: float) -> float:
    """The level's factor. A quantile rests on one rank, so luck moves it most. A far tail flatters a small sample."""
    if risk.computes(VaR):
        return 1.3
    return 0.75 if reach <= 0.050001 else 1.0


class Band(NamedTuple):
    """An arm's bound is next computed when it has had `due` pulls, and all are at the step `all_due[0]`.

    `renewed` is the step at which it last was, and `root` the square root of the arm's pulls. `in_batch` is the
    bound with so many pending choices `counted` as pulls, at the step `counted_at`.
    """

    measure: CompiledMeasure
    losses: Samples
    atoms: Atoms
    bounds: Records
    all_due: Floats
    refresh: float
    anchoring: Anchoring
    caution: float

    @classmethod
    def empty(cls, measure: CompiledMeasure, problem: Problem, capacity: int, refresh: float, anchor: str) -> "Band":
        bounds = np.array([(-math.inf, -math.inf, 1, -math.inf, 0, 0, 0, 0)] * problem.n_arms, _BOUND)
        stores = Samples.empty(problem.n_arms, capacity), Atoms.empty(capacity)
        return cls(
            measure,
            *stores,
            bounds,
            np.zeros(1),
            refresh,
            Anchoring.of(anchor, measure, problem),
            _caution(problem.risk, measure.reach),
        )


@spliced
def _moment_bound(band: Band, seen: Record, losses: Floats, lowest: float, angle: float) -> float:
    sd, kurtosis = math.sqrt(seen.squares / seen.pulls), 0.0
    if sd > 0:
        for loss in losses:
            kurtosis += ((loss - seen.mean) * (1 / sd)) ** 4
    # 2 * angle is sqrt(2 level) standard errors of a mean, in units of sd.
    kept = confidence_band.lowered(1.0, math.cos(angle), math.sin(angle))
    mean = max(seen.mean - 2 * angle * sd - (1 - kept) * (seen.mean - lowest), lowest)
    sd *= max(1 - angle * math.sqrt(kurtosis / seen.pulls), 0.0)
    return combine_moments(mean, sd * sd, band.measure.gamma)


@kernel
def _bound(history: History, band: Band, arm: int, lowest: float, angle: float) -> float:
    seen, measure, cosine, sine = history.arms[arm], band.measure, math.cos(angle), math.sin(angle)
    if measure.kind == MOMENTS:
        start = band.losses.spans[arm].start
        return _moment_bound(band, seen, band.losses.losses[start : start + seen.pulls], lowest, angle)
    count = confidence_band.within_reach(seen.pulls, measure.reach, cosine, sine)
    start = samples.leading(band.losses, arm, count)
    top = band.losses.losses[start : start + count]
    bound = confidence_band.arcsine_edge(measure, band.atoms, top, seen.pulls, lowest, seen.highest, cosine, sine)
    if measure.kind == OTHER:
        return min(bound, confidence_band.squeezed_risk(measure, band.atoms, top, cosine, sine))
    return bound


@spliced
def _level(history: History, band: Band, arm: int, length: float) -> float:
    """It explores less when the rivals are many, and when little time is left."""
    rivals, root = 0.0, band.bounds[arm].root
    for other in band.bounds:
        rivals += min(root, other.root)
    return band.caution * math.log1p((length - history.total[0].steps) / (root * rivals)) / 2


@spliced
def _angle(history: History, band: Band, arm: int, length: float, pulls: float) -> float:
    return min(math.sqrt(_level(history, band, arm, length) / (2 * pulls)), math.pi / 2)


@spliced
def _anchor(history: History, band: Band, arm: int, to_beat: float) -> float:
    return anchors.own_floor(history, arm, to_beat) if band.anchoring.adapts else anchors.floor(history, arm)


@spliced
def _length(history: History, band: Band) -> float:
    horizon = band.anchoring.horizon
    return anchors.run_length(history, horizon if history.total[0].steps < horizon else 0)


@spliced
def _renew(history: History, band: Band, arm: int, length: float, to_beat: float) -> None:
    seen, bound, anchoring = history.arms[arm], band.bounds[arm], band.anchoring
    angle, lowest = _angle(history, band, arm, length, seen.pulls), _anchor(history, band, arm, to_beat)
    bound.value = _bound(history, band, arm, lowest, angle)
    if anchoring.adapts:
        # This is the longest trial that the bound can meet before the steps double.
        quota = anchors.quotas(history, max(length, anchors.run_length(history, 0)), anchoring.reach)
        far = anchoring.trial_floor
        if far == lowest:
            bound.on_trial = bound.value
        elif far > -math.inf and anchors.on_trial(history, anchoring, seen, seen.pulls, quota, to_beat):
            bound.on_trial = _bound(history, band, arm, far, angle)


@spliced
def _wait(history: History, band: Band, steps: int, length: float) -> float:
    """Renewing all costs the square of their number, so it waits for at least as many steps as there are arms."""
    return min(4 * band.refresh * max(min(steps, length / 6), 8.0 * history.arms.size), steps / 2)


@spliced
def _observe(history: History, band: Band, arm: int, loss: float) -> bool:
    samples.append(band.losses, arm, loss)
    band.bounds[arm].root = math.sqrt(history.arms[arm].pulls)
    steps, horizon = history.total[0].steps, band.anchoring.horizon
    all_move = steps >= band.all_due[0] or steps == horizon  # the level and the floor move for every arm
    is_due = history.arms[arm].pulls >= band.bounds[arm].due
    if all_move or is_due:
        length = _length(history, band)
        wait, first_read = _wait(history, band, steps, length), history.total[0].replayed_to
        # Within two waits every bound is renewed again, so a replay need compute only the last few.
        may_be_read = steps + 2 * _wait(history, band, first_read, math.inf) + 2 >= first_read
        to_beat = anchors.lowest_mean(history) if band.anchoring.adapts else 0.0
        for each in range(0 if all_move else arm, history.arms.size if all_move else arm + 1):
            # A bound that was renewed lately can wait for the next round.
            is_old = steps - band.bounds[each].renewed >= 0.9 * wait or steps == horizon
            if history.arms[each].pulls and (is_old or (each == arm and is_due)):
                band.bounds[each].renewed, band.bounds[each].due = steps, history.arms[each].pulls * (1 + band.refresh)
                if may_be_read:
                    _renew(history, band, each, length, to_beat)
        if all_move:
            band.all_due[0] = steps + wait
    return False


@spliced
def _lowest_after_trials(history: History, band: Band) -> int:
    anchoring = band.anchoring
    if anchoring.adapts:
        quota = anchors.quotas(history, anchors.run_length(history, anchoring.horizon), anchoring.reach)
        to_beat = anchors.lowest_mean(history) if quota.most else 0.0
        for arm in range(history.arms.size):
            seen = history.arms[arm]
            if anchors.on_trial(history, anchoring, seen, choices(seen), quota, to_beat):
                seen.score = band.bounds[arm].on_trial
    return lowest_score(history)


@spliced
def _choose(history: History, band: Band) -> int:
    for arm in range(history.arms.size):
        history.arms[arm].score = band.bounds[arm].value
    return _lowest_after_trials(history, band)


@spliced
def _choose_in_batch(history: History, band: Band) -> int:
    """Pending choices narrow an arm's band as pulls would, whenever they have grown by the share `refresh`."""
    for arm in range(history.arms.size):
        seen, bound, steps = history.arms[arm], band.bounds[arm], history.total[0].steps
        seen.score = bound.value
        if seen.pending and seen.pulls and seen.pending >= seen.pulls * band.refresh:
            grain = max(seen.pulls * band.refresh, 1.0)
            counted = grain * math.floor(seen.pending / grain)
            if bound.counted != counted or bound.counted_at != steps:
                angle = _angle(history, band, arm, _length(history, band), seen.pulls + counted)
                lowest = _anchor(history, band, arm, anchors.lowest_mean(history))
                bound.in_batch = _bound(history, band, arm, lowest, angle)
                bound.counted, bound.counted_at = counted, steps
            seen.score = bound.in_batch
    return _lowest_after_trials(history, band)


RULE = Rule("band", _choose, _observe, _choose_in_batch)
