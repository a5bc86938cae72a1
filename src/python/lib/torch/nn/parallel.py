"""`DataParallel` on one GPU, and one rank of `DistributedDataParallel`."""

from __future__ import annotations

from weakref import ref

import _library
import _torch
from _library import gap

import torch
from torch import Tensor
from torch._inert import Block, nothing, submodule
from torch._support import by_device_and_dtype, lazy, unsupported
from torch.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

__getattr__ = lazy(globals(), {})

_MIB = 1 << 20
_copying_streams: dict[int, Any] = {}


def _only_gpu(wrapper: str, device_ids: Sequence[Any] | None) -> int:
    devices = range(torch.cuda.device_count()) if device_ids is None else device_ids
    if len(devices) != 1:
        raise gap(
            NotImplementedError(
                f"memgrad models {wrapper} on one GPU, and this has {len(devices)}. "
                "Give it one, with one GPU's share of the batch."
            )
        )
    return _torch.gpu_index(devices[0])


def _moved(value: Any, gpu: int) -> Any:
    """Inputs are copied on a stream of their own, and so take their blocks from another pool."""
    if isinstance(value, Tensor):
        if value.get_device() == gpu:
            return value
        if gpu not in _copying_streams:
            _copying_streams[gpu] = torch.cuda.Stream(gpu)
        with _copying_streams[gpu]:
            return value.cuda(gpu)
    if isinstance(value, dict):
        return type(value)([(key, _moved(item, gpu)) for key, item in value.items()])
    if isinstance(value, tuple | list):
        items = [_moved(item, gpu) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else (list if isinstance(value, list) else tuple)(items)
    return value


class DataParallel(Module):
    def __init__(self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0) -> None:
        super().__init__()
        gpu = _only_gpu("DataParallel", device_ids)
        self.dim, self.device_ids, self.src_device_obj = dim, [gpu], torch.device("cuda", gpu)
        self.output_device = gpu if output_device is None else _torch.gpu_index(output_device)
        self.module = module.to(self.src_device_obj)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        inputs, kwargs = _moved((inputs, kwargs), self.device_ids[0])
        return self.module(*inputs, **kwargs)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Any = None,
    output_device: Any = None,
    dim: int = 0,
    module_kwargs: Any = None,
) -> Any:
    inputs = inputs if isinstance(inputs, tuple) else (inputs,)
    inputs, kwargs = _moved((inputs, module_kwargs or {}), _only_gpu("data_parallel", device_ids))
    return module(*inputs, **kwargs)


def _buckets(tensors: Iterable[Tensor], first_limit: float, limit: float) -> list[list[Tensor]]:
    """Runs of tensors of one dtype. Each is closed by the tensor that takes it to its limit in bytes."""
    buckets: list[list[Tensor]] = []
    for group in by_device_and_dtype(tensors):
        room = 0.0
        for tensor in group:
            if room <= 0:
                room = first_limit if tensor is group[0] else limit
                buckets.append([])
            buckets[-1].append(tensor)
            room -= tensor.nbytes
    return buckets


def _flat(bucket: list[Tensor]) -> Tensor:
    return bucket[0].new_empty(sum(tensor.numel() for tensor in bucket))


def _broadcast(tensors: Iterable[Tensor]) -> None:
    """Tensors travel in flat copies, two at a time. A tensor that fills a bucket alone needs no copy."""
    in_flight: list[Tensor | None] = []
    for bucket in _buckets(tensors, 250 * _MIB, 250 * _MIB):
        del in_flight[:-1]
        in_flight.append(_flat(bucket) if len(bucket) > 1 else None)


class _Reducer:
    """Flat buckets with room for every gradient. After one backward, they are laid out again in the order of its gradients."""

    def __init__(self, trained: list[Tensor], limits: tuple[float, float], finds_unused: bool, shares: bool) -> None:
        self.limits, self.shares, self.syncs = limits, shares, False
        self.buckets: list[Tensor] = []
        self.views: dict[Tensor, Tensor] = {}
        # `None` once the layout is final.
        self.arrived: dict[Tensor, None] | None = None if finds_unused else {}
        self.lay_out((_buckets(trained, *limits) if finds_unused else by_device_and_dtype(trained))[::-1])
        self.used = trained[0].new_empty(len(trained), dtype=torch.int32) if finds_unused else None
        # A parameter's hook must not keep the buckets alive.
        reducer = ref(self)
        for parameter in trained:
            parameter.register_post_accumulate_grad_hook(lambda leaf: getattr(reducer(), "receive", nothing)(leaf))

    def lay_out(self, groups: list[list[Tensor]]) -> None:
        self.buckets.clear()
        self.views.clear()
        for group in groups:
            self.buckets.append(_flat(group))
            for parameter, view in zip(group, self.buckets[-1].split([one.numel() for one in group]), strict=True):
                self.views[parameter] = view.as_strided(parameter.shape, parameter.stride())
                self.share(parameter)

    def share(self, parameter: Tensor) -> None:
        grad, view = _torch.peek_grad(parameter), self.views[parameter]
        if self.shares and grad is not None and grad.data_ptr() != view.data_ptr():
            parameter.grad = view.data.copy_(grad.data)
            _torch.forward_grad(parameter, _torch.grad_fingerprint(grad))

    def prepare(self, syncs: bool) -> None:
        self.syncs = syncs
        if self.arrived:
            order, self.arrived = list(self.arrived | dict.fromkeys(self.views)), None
            self.lay_out(_buckets(order, *self.limits))

    def receive(self, parameter: Tensor) -> None:
        if self.syncs:
            if self.arrived is not None:
                self.arrived[parameter] = None
            self.share(parameter)


class DistributedDataParallel(Module):
    def __init__(
        self,
        module: Module,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        for name in [name for name, value in options.items() if value]:
            unsupported(f"DistributedDataParallel({name}=...)")
        self.process_group = process_group or torch.distributed._get_default_group()
        trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
        if not trained:
            raise RuntimeError(
                "DistributedDataParallel is not needed when a module doesn't have any parameter that requires a gradient."
            )
        if device_ids is not None and len(device_ids) > 1:
            raise ValueError("device_ids can only be None or contain a single element.")
        self.module, self.dim, self.device = module, dim, trained[0].device
        self.device_ids = [_torch.gpu_index(device_ids[0])] if device_ids else None
        self.output_device = self.device_ids and self.device_ids[0]
        self.broadcast_buffers, self.find_unused_parameters = broadcast_buffers, find_unused_parameters
        self.gradient_as_bucket_view, self.static_graph = gradient_as_bucket_view, static_graph
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        if init_sync:
            _broadcast([*module.parameters(), *(module.buffers() if broadcast_buffers else ())])
        limits = (_MIB, 25 * _MIB) if bucket_cap_mb is None else (bucket_cap_mb * _MIB,) * 2
        self.reducer = _Reducer(trained, limits, find_unused_parameters and not static_graph, gradient_as_bucket_view)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if torch.is_grad_enabled():
            self.reducer.prepare(self.require_backward_grad_sync)
        if self.broadcast_buffers and self.require_forward_param_sync:
            _broadcast(self.module.buffers())
        if self.device_ids:
            inputs, kwargs = _moved((inputs, kwargs), self.device_ids[0])
        output = self.module(*inputs, **kwargs)
        self.require_forward_param_sync = torch.is_grad_enabled() and self.require_backward_grad_sync
        return output

    def no_sync(self) -> Any:
        from contextlib import ExitStack

        block = ExitStack()
        block.callback(setattr, self, "require_backward_grad_sync", self.require_backward_grad_sync)
        self.require_backward_grad_sync = False
        return block

    def join(self, *args: Any, **options: Any) -> Block:
        return Block()

    def register_comm_hook(self, state: Any, hook: Any) -> None:
        _library.note("register_comm_hook", "the hook is never called")
        _torch.mark_estimate("DistributedDataParallel")


distributed = submodule("torch.nn.parallel.distributed", DistributedDataParallel=DistributedDataParallel)
submodule("torch.nn.parallel.data_parallel", DataParallel=DataParallel, data_parallel=data_parallel)
