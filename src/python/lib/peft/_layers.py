"""The modules that take the place of a model's own."""

from __future__ import annotations

import _library
import torch
from _stand_in import refuse
from torch import Tensor, nn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _factorize(weight: Tensor, method: str) -> None:
    """The temporaries of a start from the weight's own factors: a float32 copy, two factors and their product."""
    _library.note(
        f"init_lora_weights='{method}'",
        "adapters start as plain LoRA's do, and the solver's workspace is left out",
        True,
    )
    wide, rank = weight.data.float(), min(weight.shape)
    left, right = wide.new_empty(wide.shape[0], rank), wide.new_empty(rank, wide.shape[1])
    left @ right


class LoraLayer(nn.Module):
    """A frozen layer, and a pair of thin matrices whose product is added to its weight."""

    def __init__(self, base: Any, name: str, config: Any, rank: int, alpha: float) -> None:
        if rank <= 0:
            raise ValueError(f"`r` should be a positive integer value but the value passed is {rank}")
        is_transposed = not isinstance(base, nn.Linear)
        inputs, outputs = base.weight.shape if is_transposed else (base.in_features, base.out_features)
        scaling = alpha / (rank**0.5 if config.use_rslora else rank)
        self._configure(
            in_features=inputs, out_features=outputs, fan_in_fan_out=is_transposed, active_adapter=name, r={name: rank},
            lora_alpha={name: alpha}, scaling={name: scaling}, disable_adapters=False, merged=False, _bits=getattr(base, "_bits", None),
        )  # fmt: skip
        self.base_layer = base
        self.lora_dropout = nn.ModuleDict(
            {name: nn.Dropout(config.lora_dropout) if config.lora_dropout else nn.Identity()}
        )

    @property
    def weight(self) -> Tensor:
        return self.base_layer.weight

    @property
    def bias(self) -> Tensor | None:
        return self.base_layer.bias

    def get_base_layer(self) -> nn.Module:
        return self.base_layer

    def _whole_weight(self) -> Tensor:
        return self.weight._dequantized() if self._bits else self.weight

    def merge(self, sign: int = 1) -> None:
        if "lora_magnitude_vector" in self._modules:
            refuse("merging DoRA")
        with torch.no_grad():
            change = self._product().mul_(sign * self.scaling[self.active_adapter])
            if self._bits:
                # The sum is quantized again, to the same size.
                self._whole_weight() + change
            else:
                self.weight.data.add_(change.T if self.fan_in_fan_out else change)
        self.merged = sign > 0

    def forward(self, x: Tensor) -> Tensor:
        if self.disable_adapters and self.merged:
            self.merge(-1)
        return self.base_layer(x) if self.disable_adapters or self.merged else self._adapted(x)

    def _get_name(self) -> str:
        return f"lora.{type(self).__name__}" + {None: "", 4: "4bit", 8: "8bitLt"}[self._bits]


def _row_norms(weight: Tensor, change: Tensor, scaling: float) -> Tensor:
    adapted: Any = weight + change * scaling
    return adapted.norm(dim=1).to(adapted.dtype)


class DoraLinearLayer(nn.Module):
    """DoRA trains the length of each row. Every call builds the adapter's whole product, to find the present lengths."""

    def __init__(self, lengths: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(lengths)

    def forward(self, x: Tensor, layer: Any, frozen: Any) -> Tensor:
        name = layer.active_adapter
        down, up, scaling = layer.lora_A[name], layer.lora_B[name], layer.scaling[name]
        change = up(down(torch.eye(layer.in_features, device=x.device, dtype=down.weight.dtype))).T.to(x.dtype)
        weight = layer._whole_weight().to(x.dtype)
        weight = weight.T if layer.fan_in_fan_out else weight
        lengths = _row_norms(weight, change.detach(), scaling).detach()
        ratio = (self.weight / lengths).view(1, -1)
        thin = up(down(x))
        if frozen is None:
            frozen = nn.functional.linear(x, weight)
        elif layer.bias is not None:
            frozen = frozen - layer.bias
        return (ratio - 1) * frozen + ratio * thin * scaling


class Linear(LoraLayer):
    def __init__(self, base: Any, name: str, config: Any, rank: int, alpha: float) -> None:
        super().__init__(base, name, config, rank, alpha)
        down, up = nn.Linear(self.in_features, rank, bias=False), nn.Linear(rank, self.out_features, config.lora_bias)
        start = config.init_lora_weights
        if start == "gaussian":
            nn.init.normal_(down.weight, std=1 / rank)
        elif str(start).lower().startswith(("olora", "pissa")):
            _factorize(self._whole_weight(), start)
        elif start not in (True, False):
            refuse(f"init_lora_weights='{start}'")
        for parameter in up.parameters() if start else ():
            nn.init.zeros_(parameter)
        dtype = getattr(base, "compute_dtype", base.weight.dtype)
        self.lora_A, self.lora_B = (
            nn.ModuleDict({name: layer.to(base.weight.device, dtype if dtype.is_floating_point else None)})
            for layer in (down, up)
        )
        if config.use_dora:
            weight = self._whole_weight().data
            lengths = _row_norms(weight.T if self.fan_in_fan_out else weight, self._product(), self.scaling[name])
            self.lora_magnitude_vector = nn.ModuleDict({name: DoraLinearLayer(lengths)})

    def _product(self) -> Tensor:
        return self.lora_B[self.active_adapter].weight @ self.lora_A[self.active_adapter].weight

    def _change(self, x: Tensor, frozen: Tensor) -> Tensor:
        parts, name = self._modules, self.active_adapter
        dropout = parts["lora_dropout"][name]
        if "lora_magnitude_vector" not in parts:
            return parts["lora_B"][name](parts["lora_A"][name](dropout(x))) * self.scaling[name]
        is_dropped = self.training and isinstance(dropout, nn.Dropout)
        return parts["lora_magnitude_vector"][name](dropout(x), self, None if is_dropped else frozen)

    def _adapted(self, x: Tensor) -> Tensor:
        """Its input is cast to the adapter's dtype, except under autocast on a quantized layer."""
        result = self.base_layer(x)
        dtype = result.dtype
        result = result.clone() if self._bits == 4 else result
        if self._bits and torch.is_autocast_enabled():
            return result + self._change(x, result)
        x = x.to(self.lora_A[self.active_adapter].weight.dtype)
        if self._bits and "lora_magnitude_vector" not in self._modules:
            return result + self._change(x, result).to(dtype)
        result = result + self._change(x, result)
        return result.to(dtype)


class Embedding(LoraLayer):
    def __init__(self, base: Any, name: str, config: Any, rank: int, alpha: float) -> None:
        super().__init__(base, name, config, rank, alpha)
        if config.use_dora:
            refuse("DoRA on an embedding")
        self.lora_embedding_A = nn.ParameterDict({name: nn.Parameter(base.weight.new_zeros(rank, self.in_features))})
        self.lora_embedding_B = nn.ParameterDict(
            {name: nn.Parameter(torch.randn(self.out_features, rank).to(base.weight))}
        )

    def _product(self) -> Tensor:
        return self.lora_embedding_B[self.active_adapter] @ self.lora_embedding_A[self.active_adapter]

    def _adapted(self, x: Tensor) -> Tensor:
        base, name = self.base_layer, self.active_adapter
        result = base(x)
        dtype, down, up = result.dtype, self.lora_embedding_A[name], self.lora_embedding_B[name]
        change = nn.functional.embedding(x, down.T, base.padding_idx) @ up.T * self.scaling[name]
        if "embed_scale" in base._buffers:
            change = change * base.embed_scale.to(change.dtype)
        result = result + change
        return result.to(dtype)


class ModulesToSaveWrapper(nn.Module):
    """A copy of a module is trained whole, and the original stays beside it."""

    def __init__(self, original: nn.Module, name: str) -> None:
        import copy

        self._configure(active_adapter=name, disable_adapters=False)
        self.original_module = original
        self.modules_to_save = nn.ModuleDict({name: copy.deepcopy(original).requires_grad_(True)})

    def __getattr__(self, name: str) -> Any:
        modules = vars(self).get("_modules", {})
        if name in modules or "modules_to_save" not in modules or name.startswith("__"):
            return nn.Module.__getattr__(self, name)
        return getattr(modules["modules_to_save"][self.active_adapter], name)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return (self.original_module if self.disable_adapters else self.modules_to_save[self.active_adapter])(
            *args, **kwargs
        )
