"""Generators and seeds. Nothing is seeded from outside, so every run of a script is the same."""

from __future__ import annotations

import _torch

from torch import _types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

    from torch import Tensor


class Generator:
    __module__ = "torch"

    def __init__(self, device: Any = "cpu") -> None:
        self.device = _types.device(device)
        self._handle = _torch.generator_handle()

    def manual_seed(self, seed: int) -> Self:
        _torch.seed_generator(self, int(seed) % 2**64)
        return self

    def seed(self) -> int:
        """The next seed of a fixed series, where PyTorch would take one from the system."""
        return self.manual_seed(self.initial_seed() * 6364136223846793005 + 1).initial_seed()

    def initial_seed(self) -> int:
        return _torch.generator_seed(self)

    def get_state(self) -> Tensor:
        return _torch.generator_state(self)

    def set_state(self, new_state: Tensor) -> Self:
        _torch.set_generator_state(self, new_state)
        return self


def _default(device: str) -> Generator:
    generator = Generator(device)
    generator._handle = _torch.generator_handle(device)
    return generator


default_generator, cuda_generator = _default("cpu"), _default("cuda")
initial_seed, get_rng_state = default_generator.initial_seed, default_generator.get_state


def manual_seed(seed: int) -> Generator:
    cuda_generator.manual_seed(seed)
    return default_generator.manual_seed(seed)


def seed() -> int:
    return manual_seed(default_generator.seed()).initial_seed()


def set_rng_state(new_state: Tensor) -> None:
    default_generator.set_state(new_state)


class fork_rng:
    def __init__(self, devices: Any = None, enabled: bool = True) -> None:
        self.generators = [default_generator, cuda_generator] if enabled else []

    def __enter__(self) -> None:
        self.states = [generator.get_state() for generator in self.generators]

    def __exit__(self, *error: object) -> None:
        for generator, state in zip(self.generators, self.states, strict=True):
            generator.set_state(state)
