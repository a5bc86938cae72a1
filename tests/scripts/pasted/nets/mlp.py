from torch import nn

from .sizes import HIDDEN


class Mlp(nn.Sequential):
    def __init__(self, width):
        super().__init__(nn.Linear(width, HIDDEN), nn.Tanh(), nn.Linear(HIDDEN, 1))
