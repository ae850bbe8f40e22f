"""Users' tables of losses, as arms."""

from .arms import read_arms
from .sheets import SUFFIXES

__all__ = ["SUFFIXES", "read_arms"]
