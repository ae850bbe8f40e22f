"""The risk of one edge of a confidence band around a sorted sample."""

import math

from risk_envs.checks import Floats
from risk_envs.measures.arcsine import turned

from .._compiler import Kernel, inlined, kernel
from . import atoms
from .atoms import Atoms
from .measure import CompiledMeasure


def _edge(move: Kernel) -> Kernel:
    """A kernel for the band that moves each tail mass to `move(mass, a, b)`.

    `top` are the highest of `size` losses, descending: as many as the measure can reach.
    """

    @kernel
    def risk(
        measure: CompiledMeasure, scratch: Atoms, top: Floats, size: int, low: float, high: float, a: float, b: float
    ) -> float:
        cursor = atoms.add(scratch, atoms.begin(scratch), high, move(0.0, a, b))
        for rank in range(1, top.size + 1):
            if rank == top.size or top[rank] < top[rank - 1]:
                mass = move(rank / size, a, b)
                cursor = atoms.add(scratch, cursor, top[rank - 1], mass)
                if mass > measure.reach:
                    break
        return atoms.finish(scratch, cursor, low, measure)

    return risk


_turned = inlined(turned)


@inlined
def lowered(mass: float, cosine: float, sine: float) -> float:
    """As `_turned`, which near a mass of 1 moves only half the mass that Chernoff's bound does; this moves it all."""
    return min(_turned(mass, cosine, sine), mass * (cosine * cosine) ** 2)


@inlined
def within_reach(size: int, reach: float, cosine: float, sine: float) -> int:
    """How many of the highest losses it takes for their `lowered` mass to pass `reach`."""
    if math.sqrt(reach) >= cosine:
        return size
    mass = max((math.sqrt(reach) * cosine + math.sqrt(1 - reach) * sine) ** 2, reach / (cosine * cosine) ** 2)
    return int(min(mass * size + 2, size))


@inlined
def _chernoff(mass: float, divergence: float, side: float) -> float:
    """A mass q at least as far to that `side` as the root of kl(mass, q) = divergence."""
    p = mass if side < 0 else 1 - mass
    # kl is at least the squared angle, so this starts outside the root, where Newton's steps stay since kl is convex.
    angle = min(math.sqrt(divergence), math.pi / 2)
    q = _turned(p, math.cos(angle), math.sin(angle))
    if q > 1e-30:
        for _ in range(3):
            kl = p * math.log(p / q) + ((1 - p) * math.log((1 - p) / (1 - q)) if p < 1 else 0.0)
            q += (kl - divergence) * q * (1 - q) / (p - q)
    return q if side < 0 else 1 - q


arcsine_edge, chernoff_edge = _edge(lowered), _edge(_chernoff)


@kernel
def squeezed_risk(measure: CompiledMeasure, scratch: Atoms, losses: Floats, cosine: float, sine: float) -> float:
    """The risk of the law in the arcsine band that is gathered most closely around its median. `losses` descend."""
    cursor, size = atoms.begin(scratch), losses.size
    for rank in range(size - 1, 0, -1):
        upper_half = 2 * rank > size
        mass = _turned((size - rank if upper_half else rank) / size, cosine, sine)
        cursor = atoms.add(scratch, cursor, losses[size - 1 - rank], mass if upper_half else 1 - mass)
    return atoms.finish(scratch, cursor, losses[size - 1], measure)
