"""Mixed precision."""

from torch._support import lazy

__getattr__ = lazy(globals(), {"autocast_mode": "autocast custom_fwd custom_bwd", "grad_scaler": "GradScaler"})
