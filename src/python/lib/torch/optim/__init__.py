"""Optimizers and learning rate schedules."""

from torch._support import lazy

_TABLE = {
    "optimizer": "Optimizer",
    "sgd": "SGD",
    "adam": "Adam AdamW",
    "adaptive": "RMSprop Adagrad Adadelta",
    "lr_scheduler": "",
}
__all__ = " ".join(_TABLE.values()).split()
__getattr__ = lazy(globals(), _TABLE)
