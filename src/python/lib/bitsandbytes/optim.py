"""Adam with 8-bit state. Its sizes follow the package's description, and its updates are plain Adam's."""

from __future__ import annotations

import _library
import _torch
import torch
from _stand_in import refuse, submodules
from torch._support import InsideKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)

# So many values share one scale.
_BLOCK = 256


class GlobalOptimManager:
    _bits: dict[int, int] = {}

    @classmethod
    def get_instance(cls) -> GlobalOptimManager:
        return cls()

    def register_module_override(self, module: Any, param_name: str, config: dict[str, Any]) -> None:
        if "optim_bits" in config:
            self._bits[id(getattr(module, param_name))] = config["optim_bits"]


class Adam(torch.optim.Optimizer):
    _bits: int | None = None
    _is_paged, _weight_decay = False, 0.0

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float | None = None,
        amsgrad: bool = False,
        optim_bits: int = 32,
        args: Any = None,
        min_8bit_size: int = 4096,
        is_paged: bool = False,
    ) -> None:
        decay = self._weight_decay if weight_decay is None else weight_decay
        self._exact = torch.optim.AdamW(params, lr, betas, eps, decay, fused=True)
        super().__init__(self._exact.param_groups, self._exact.defaults)
        self.optim_bits, self.min_8bit_size = self._bits or optim_bits, min_8bit_size
        _library.note("bitsandbytes.optim", "the size of its state is an estimate, and its updates are not rounded", True)
        _torch.mark_estimate("bitsandbytes' optimizers")
        if is_paged or self._is_paged:
            _library.note("a paged optimizer", "its state is counted on the GPU, though the driver may move it to the host")

    def _new_state(self, parameter: torch.Tensor) -> dict[str, Any]:
        count = parameter.numel()
        if hasattr(parameter, "to_local"):
            refuse("bitsandbytes' optimizers on sharded parameters")
        if GlobalOptimManager._bits.get(id(parameter), self.optim_bits) == 32 or count < self.min_8bit_size:
            return {name: torch.zeros_like(parameter, dtype=torch.float32) for name in ("state1", "state2")}
        codes = {name: torch.zeros_like(parameter, dtype=torch.uint8) for name in ("state1", "state2")}
        return codes | {name: parameter.new_zeros(-(-count // _BLOCK), dtype=torch.float32) for name in ("absmax1", "absmax2")}

    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure and closure()
        for parameter in (one for group in self.param_groups for one in group["params"]):
            if parameter.grad is not None and not self.state[parameter]:
                self.state[parameter] = self._new_state(parameter)
        self._exact.param_groups = self.param_groups
        with InsideKernel():
            self._exact.step()
        return loss


class AdamW(Adam):
    _weight_decay = 1e-2


def _variant(base: type, paged: str, bits: int | None) -> None:
    name = f"{paged}{base.__name__}{f'{bits}bit' if bits else ''}"
    globals().setdefault(name, type(name, (base,), {"_bits": bits, "_is_paged": bool(paged), "__module__": __name__}))


for _kind in [(base, paged, bits) for base in (Adam, AdamW) for paged in ("", "Paged") for bits in (None, 8, 32)]:
    _variant(*_kind)
