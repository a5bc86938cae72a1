"""Parameter groups, state, and the step that the built-in optimizers share."""

from __future__ import annotations

import _torch

import torch
from torch import Tensor
from torch._support import InsideKernel, by_device_and_dtype, unsupported, warn
from torch.optim._complex import update_as_real
from torch.utils.hooks import Hooks, RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

required: Any = object()  # The default of an option that every group must give.


class _State(dict):
    """Each parameter's state, empty until it is first used."""

    def __missing__(self, parameter: Tensor) -> dict[str, Any]:
        return self.setdefault(parameter, {})


def _adopt(value: Any, parameter: Tensor, key: Any, step_on_device: bool) -> Any:
    """Loaded state for a parameter. A tensor that already fits is kept, not copied."""
    if isinstance(value, dict):
        return {name: _adopt(item, parameter, name, step_on_device) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_adopt(item, parameter, None, step_on_device) for item in value)
    if not isinstance(value, Tensor):
        return value
    if key != "step":
        return value.to(parameter.device, parameter.dtype if parameter.is_floating_point() else value.dtype)
    return value.to(parameter.device, torch.float32) if step_on_device else value


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    def hooked_step(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        for hook in self._step_pre_hooks.values():
            if (changed := hook(self, (self, *args), kwargs)) is not None:
                args, kwargs = changed[0][1:], changed[1]
        was_in_update = _torch.swap_in_update(True)
        try:
            loss = step(self, *args, **kwargs)
        finally:
            _torch.swap_in_update(was_in_update)
        if step.__module__ != __name__:  # A script's own optimizer does not say which tensors are state.
            self._mark_state()
        for hook in self._step_post_hooks.values():
            hook(self, (self, *args), kwargs)
        return loss

    return hooked_step


class Optimizer:
    # Subclasses that wrap another optimizer never call __init__; they see these empty tables.
    _step_pre_hooks = _step_post_hooks = Hooks()

    def __init__(self, params: Iterable[Any], defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError(
                "params argument given to the optimizer should be an iterable of Tensors or dicts, "
                f"but got {params.type()}"
            )
        self.defaults = defaults
        self.state: dict[Any, Any] = _State()
        self.param_groups: list[dict[str, Any]] = []
        self._step_pre_hooks, self._step_post_hooks = Hooks(), Hooks()
        groups = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def __init_subclass__(cls) -> None:
        if "step" in cls.__dict__:
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._mark_state()

    def _mark_state(self) -> None:
        for state in getattr(self, "state", {}).values():
            for value in state.values() if isinstance(state, dict) else ():
                if isinstance(value, Tensor):
                    _torch.mark_optimizer_state(value)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if not isinstance(param_group, dict):
            raise TypeError(f"param_group must be a dict, but got {type(param_group)}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError(
                "optimizer parameters need to be organized in ordered collections, "
                "but the ordering of tensors in sets will change between runs. Please use a list instead."
            )
        params = param_group["params"] = [given] if isinstance(given, Tensor) else list(given)
        if params and isinstance(params[0], tuple):
            param_group["param_names"] = [name for name, _ in params]
            params = param_group["params"] = [parameter for _, parameter in params]
        for parameter in params:
            if not isinstance(parameter, Tensor):
                raise TypeError(
                    f"optimizer can only optimize Tensors, but one of the params is {type(parameter).__name__}"
                )
            if not (parameter.is_leaf or parameter.retains_grad):
                raise ValueError("can't optimize a non-leaf Tensor")
            _torch.mark_trained(parameter)
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"parameter group didn't specify a value of required optimization parameter {name}")
        distinct = set(map(id, params))
        if len(distinct) != len(params):
            warn("optimizer contains a parameter group with duplicate parameters")
        if any(id(parameter) in distinct for group in self.param_groups for parameter in group["params"]):
            raise ValueError("some parameters appear in more than one parameter group")
        self.param_groups.append(param_group)

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                if set_to_none:
                    parameter.grad = None
                elif parameter.grad is not None:
                    parameter.grad.detach_().zero_()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise NotImplementedError

    @staticmethod
    def _group_tensors_by_device_and_dtype(tensorlistlist: list[list[Any]], with_indices: bool = False) -> Any:
        places: dict[Any, list[int]] = {}
        for place, tensor in enumerate(tensorlistlist[0]):
            places.setdefault((tensor.device, tensor.dtype), []).append(place)
        return {
            key: ([tensors and [tensors[i] for i in group] for tensors in tensorlistlist], group if with_indices else [])
            for key, group in places.items()
        }

    def register_step_pre_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return self._step_pre_hooks.add(hook)

    def register_step_post_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return self._step_post_hooks.add(hook)

    def state_dict(self) -> dict[str, Any]:
        """Holds the live state, not copies, with each parameter replaced by its position."""
        places: dict[int, int] = {}
        for place, parameter in enumerate(p for group in self.param_groups for p in group["params"]):
            places.setdefault(id(parameter), place)
        groups = [
            {
                **{key: group[key] for key in group if key != "params"},
                "params": [places[id(p)] for p in group["params"]],
            }
            for group in self.param_groups
        ]
        state = {places[id(key)] if isinstance(key, Tensor) else key: value for key, value in self.state.items()}
        return {"state": state, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        from copy import deepcopy

        if hasattr(state_dict, "_is_made_up"):
            return
        groups = deepcopy(state_dict["param_groups"])
        if len(groups) != len(self.param_groups):
            raise ValueError("loaded state dict has a different number of parameter groups")
        owners = {}
        for saved, own in zip(groups, self.param_groups, strict=True):
            if len(saved["params"]) != len(own["params"]):
                raise ValueError(
                    "loaded state dict contains a parameter group that doesn't match the size of optimizer's group"
                )
            on_device = saved.get("fused") or saved.get("capturable")
            owners.update({place: (p, on_device) for place, p in zip(saved["params"], own["params"], strict=True)})
            saved["params"] = own["params"]
        state = _State()  # The old state lives until the new one is complete.
        for key, value in state_dict["state"].items():
            if key in owners:
                parameter, on_device = owners[key]
                state[parameter] = _adopt(value, parameter, None, on_device)
            else:
                state[key] = value
        self.__setstate__({"state": state, "param_groups": groups})

    def __repr__(self) -> str:
        text = f"{type(self).__name__} ("
        for index, group in enumerate(self.param_groups):
            text += f"\nParameter Group {index}\n"
            text += "".join(f"    {key}: {group[key]}\n" for key in sorted(group) if key != "params")
        return text + ")"


_LIMITED = {"lr": "learning rate", "eps": "epsilon value"}
_LIMITED.update({name: f"{name} value" for name in ("momentum", "weight_decay", "alpha", "rho", "lr_decay")})


class BuiltIn(Optimizer):
    """An optimizer whose update is written once, as a loop over batches of parameters.

    The three implementations differ in what is alive at once. With foreach, the default on CUDA, a batch is all the
    parameters of one dtype, and so is each temporary. Without it a batch is one parameter. Fused has no temporaries.
    """

    def __init__(self, params: Iterable[Any], **defaults: Any) -> None:
        for name, words in _LIMITED.items():
            if defaults.get(name, 0) < 0:
                raise ValueError(f"Invalid {words}: {defaults[name]}")
        if defaults["differentiable"]:
            unsupported(f"{type(self).__name__}(differentiable=True)")
        if defaults.get("fused") and defaults["foreach"]:
            raise RuntimeError("`fused` and `foreach` cannot be `True` together.")
        super().__init__(params, defaults)

    def _buffers(self, group: dict[str, Any]) -> list[str]:
        """The names of a parameter's zeroed state tensors, in the order of their allocation."""
        return []

    def _update(self, group: dict[str, Any], batches: list[list[Tensor]], foreach: bool) -> None:
        raise NotImplementedError

    def _prepare(self, group: dict[str, Any], params: list[Tensor]) -> None:
        names = self._buffers(group)
        on_device = group.get("fused") or group.get("capturable")
        for parameter in params if names else ():
            state = self.state[parameter]
            if not state:
                state["step"] = torch.zeros((), dtype=torch.float32, device=parameter.device if on_device else "cpu")
                state.update({name: torch.zeros_like(parameter) for name in names})
                for tensor in state.values():
                    _torch.mark_optimizer_state(tensor)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            for group in self.param_groups:
                params = [parameter for parameter in group["params"] if parameter.grad is not None]
                self._prepare(group, params)
                foreach, fused = group["foreach"], bool(group.get("fused"))
                if foreach is None:
                    foreach = not fused and all(parameter.is_cuda for parameter in params)
                update = update_as_real if _torch.has_complex() else type(self)._update
                with InsideKernel(fused):
                    update(self, group, by_device_and_dtype(params) if foreach else [[p] for p in params], foreach)
        return loss


def _default_to_fused_or_foreach(params: list[Tensor], differentiable: bool, use_fused: bool = False) -> tuple[bool, bool]:
    """How optimizers outside PyTorch make the choice that its own make."""
    is_fast = not differentiable and all(parameter.is_cuda for parameter in params)
    return is_fast and use_fused, is_fast and not use_fused


def _use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    def stepped(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        with torch.set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *args, **kwargs)

    return stepped


def learning_rate(group: dict[str, Any]) -> float:
    return group["lr"].item() if isinstance(group["lr"], Tensor) else group["lr"]


def gradients(group: dict[str, Any], params: list[Tensor], foreach: bool, decay: float) -> list[Tensor]:
    """The gradients to descend, with weight decay added. They are copies only if they differ from `.grad`."""
    grads = [-p.grad if group["maximize"] else p.grad for p in params]
    if not decay:
        return grads
    add = Tensor.add_ if foreach and group["maximize"] else Tensor.add
    return [add(grad, p, alpha=decay) for grad, p in zip(grads, params, strict=True)]
