"""Agents that misbehave, for command lines to name."""

import os
import time

from agents import Uniform


class Sleepy(Uniform):
    def act(self, observation=None):
        time.sleep(0.0005)
        return super().act()


class Fragile(Uniform):
    def act(self, observation=None):
        if self.seed.run == 2:
            raise ZeroDivisionError("a bug")
        return super().act()


class Fatal(Uniform):
    def act(self, observation=None):
        os._exit(1)
