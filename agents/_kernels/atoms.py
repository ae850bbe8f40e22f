"""Scratch space in which a kernel lays out a distribution, from its highest loss down, to take its risk."""

from typing import NamedTuple

import numpy as np

from risk_envs.checks import Floats

from .._compiler import inlined, spliced
from .measure import CompiledMeasure, risk_of


class Atoms(NamedTuple):
    """Filled from the end. A cursor is the pair (first slot in use, mass laid out so far)."""

    losses: Floats
    weights: Floats

    @classmethod
    def empty(cls, capacity: int) -> "Atoms":
        return cls(np.empty(capacity + 2), np.empty(capacity + 2))


Cursor = tuple[int, float]


@inlined
def begin(atoms: Atoms) -> Cursor:
    """The cursor of an empty layout."""
    return atoms.losses.size, 0.0


@inlined
def add(atoms: Atoms, cursor: Cursor, loss: float, mass: float) -> Cursor:
    """Put an atom at `loss`, such that `mass` of the mass is at or above it. An atom of no weight is left out."""
    first, laid = cursor
    if mass <= laid:
        return cursor
    atoms.losses[first - 1], atoms.weights[first - 1] = loss, mass - laid
    return first - 1, mass


@spliced
def finish(atoms: Atoms, cursor: Cursor, lowest: float, measure: CompiledMeasure) -> float:
    """The risk of the layout, with all remaining mass at `lowest`."""
    first, _ = add(atoms, cursor, lowest, 1.0)
    return risk_of(measure, atoms.losses[first:], atoms.weights[first:])
