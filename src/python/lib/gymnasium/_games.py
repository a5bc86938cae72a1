"""The classic environments, with their true spaces and time limits. Only the cart and its pole have physics."""

from __future__ import annotations

import math
import random
from types import SimpleNamespace

import _library
import _torch
import numpy as np
from _stand_in import refuse

from gymnasium.core import Env
from gymnasium.spaces import Box, Discrete

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The numbers in an observation; the actions, or their numbers and bound; the time limit; the reward that solves it.
_GAMES: dict[str, tuple[int, Any, int, float | None]] = {
    "CartPole-v0": (4, 2, 200, 195.0),
    "CartPole": (4, 2, 500, 475.0),
    "Acrobot": (6, 3, 500, -100.0),
    "MountainCar": (2, 3, 200, -110.0),
    "MountainCarContinuous": (2, (1, 1.0), 999, 90.0),
    "Pendulum": (3, (1, 2.0), 200, None),
    "LunarLander": (8, 4, 1000, 200.0),
    "LunarLanderContinuous": (8, (2, 1.0), 1000, 200.0),
    "BipedalWalker": (24, (4, 1.0), 1600, 300.0),
    "HalfCheetah": (17, (6, 1.0), 1000, 4800.0),
    "Hopper": (11, (3, 1.0), 1000, 3800.0),
    "Walker2d": (17, (6, 1.0), 1000, None),
}


class Game(Env):
    """Its observations are noise, and each episode runs to the time limit."""

    def __init__(self, name: str, size: int, actions: Any, limit: int, goal: float | None) -> None:
        self.spec = SimpleNamespace(id=name, max_episode_steps=limit, reward_threshold=goal)
        self.observation_space = Box(-math.inf, math.inf, (size,))
        self.action_space = Discrete(actions) if type(actions) is int else Box(-actions[1], actions[1], actions[:1])
        self._max_episode_steps, self._random = limit, random.Random(0)

    def _noise(self, bound: float) -> list[float]:
        return [self._random.uniform(-bound, bound) for _ in range(self.observation_space.shape[0])]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self._random.seed(seed)
        self._time, self.state = 0, self._noise(0.05)
        return np.array(self.state, "float32"), {}

    def _move(self, action: Any) -> tuple[float, bool]:
        self.state = self._noise(1.0)
        return -self._random.random(), False

    def step(self, action: Any) -> Any:
        reward, is_over = self._move(action)
        self._time += 1
        return np.array(self.state, "float32"), reward, is_over, self._time >= self._max_episode_steps, {}


class CartPole(Game):
    """The equations of Barto, Sutton and Anderson (1983), with no friction, in Euler steps of 20 ms."""

    def _move(self, action: Any) -> tuple[float, bool]:
        side = int(action)
        if type(side) is not int:
            _torch.guess_choice()
            side = self._random.randrange(2)
        place, speed, angle, spin = self.state
        sine, cosine = math.sin(angle), math.cos(angle)
        push = ((10.0 if side else -10.0) + 0.05 * spin * spin * sine) / 1.1
        turn = (9.8 * sine - cosine * push) / (0.5 * (4 / 3 - 0.1 * cosine * cosine / 1.1))
        rates = speed, push - 0.05 * turn * cosine / 1.1, spin, turn
        self.state = [value + 0.02 * rate for value, rate in zip(self.state, rates, strict=True)]
        return 1.0, abs(self.state[0]) > 2.4 or abs(self.state[2]) > math.radians(12)


def make(id: str, max_episode_steps: int | None = None, **options: Any) -> Any:
    size, actions, limit, goal = _GAMES.get(id) or _GAMES.get(id.partition("-")[0]) or refuse(f"the environment {id!r}")
    if options.keys() - {"render_mode"}:
        refuse(f"{id} with options: {', '.join(options)}")
    is_cart = id.startswith("CartPole")
    made_up = "its random numbers are not the real ones" if is_cart else "its observations and rewards are made up"
    _library.note(f"the environment {id}", made_up, True)
    return (CartPole if is_cart else Game)(id, size, actions, max_episode_steps or limit, goal)
