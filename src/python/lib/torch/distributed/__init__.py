"""Rank 0 of a group of processes. A collective takes every other rank to hold what this one does."""

from __future__ import annotations

import os

import _library
import _torch

import torch
from torch._inert import nothing, submodule
from torch._support import lazy, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor

__getattr__ = lazy(globals(), {"device_mesh": "DeviceMesh init_device_mesh", "fsdp": "", "tensor": ""})

_LAUNCHER = {"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "1", "LOCAL_WORLD_SIZE": "1"}


class _Environment(type(os.environ)):  # type: ignore[misc]
    """With one GPU, a script that can't do without torchrun's variables gets them. One that only asks takes its plain path."""

    def __getitem__(self, key: str) -> str:
        if key not in _LAUNCHER or key in self:
            return super().__getitem__(key)
        _library.note("torchrun", "the script runs as the only process")
        return self.setdefault(key, _LAUNCHER[key])

    def __contains__(self, key: str) -> bool:
        return self.encodekey(key) in self._data

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default

    def setdefault(self, key: str, value: str) -> str:
        if key not in self:
            self[key] = value
        return self[key]


os.environ.__class__ = _Environment


class ReduceOp:
    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


class Backend(str):
    GLOO, NCCL, MPI = "gloo", "nccl", "mpi"


class ProcessGroup:
    def __init__(self, backend: str, size: int) -> None:
        self._backend, self._size = backend, size

    def rank(self) -> int:
        return 0

    def size(self) -> int:
        return self._size


class Work:
    def wait(self, timeout: Any = None) -> bool:
        return True

    is_completed = wait


class group:
    WORLD: ProcessGroup | None = None


GroupMember, reduce_op, _Group = group, ReduceOp, group


def _get_default_group() -> ProcessGroup:
    if _Group.WORLD is None:
        raise ValueError(
            "Default process group has not been initialized, please make sure to call init_process_group."
        )
    return _Group.WORLD


def is_available() -> bool:
    return True


is_nccl_available = is_gloo_available = is_available
is_mpi_available = bool


def is_torchelastic_launched() -> bool:
    return torch.cuda.device_count() > 1


def is_initialized() -> bool:
    return _Group.WORLD is not None


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: Any = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    if is_initialized():
        raise ValueError("trying to initialize the default process group twice!")
    size = world_size if world_size > 0 else int(os.environ.get("WORLD_SIZE", 1))
    if rank > 0:
        unsupported("a rank other than 0")
    if size == 1:
        _library.note("torch.distributed", "the group has one process, and NCCL's own buffers are left out")
    else:
        description = f"all its processes do alike, and these are the figures of one rank of {size}, without NCCL's own buffers"
        _torch.assume_data("the process group", description)
    for name, value in (_LAUNCHER | {"WORLD_SIZE": str(size)}).items():
        os.environ.setdefault(name, value)
    _Group.WORLD = ProcessGroup(backend or "nccl", size)


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    if group in (None, _Group.WORLD):
        _Group.WORLD = None


def new_group(ranks: Any = None, timeout: Any = None, backend: str | None = None, **options: Any) -> ProcessGroup:
    return ProcessGroup(backend or get_backend(), get_world_size() if ranks is None else len(ranks))


def get_backend(group: ProcessGroup | None = None) -> str:
    return (group or _get_default_group())._backend


def get_default_backend_for_device(device: Any) -> str:
    return "nccl" if torch.device(device).type == "cuda" else "gloo"


def get_rank(group: ProcessGroup | None = None) -> int:
    return (group or _get_default_group()).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    return (group or _get_default_group()).size()


def _collective(*args: Any, async_op: bool = False, **options: Any) -> Work | None:
    _get_default_group()
    return Work() if async_op else None


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    return 0


broadcast = barrier = _collective
broadcast_object_list = monitored_barrier = nothing


def all_reduce(tensor: Tensor, op: int = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Work | None:
    if (size := get_world_size(group)) > 1 and tensor.dtype != torch.bool:
        if op == ReduceOp.SUM:
            tensor.data.mul_(size)
        elif op == ReduceOp.PRODUCT:
            tensor.data.pow_(size)
    return _collective(async_op=async_op)


def reduce(tensor: Tensor, dst: int = 0, op: int = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Work | None:
    return all_reduce(tensor, op, group, async_op)


def gather(
    tensor: Tensor, gather_list: list[Tensor], dst: int = 0, group: Any = None, async_op: bool = False
) -> Work | None:
    for place in gather_list:
        place.data.copy_(tensor.data)
    return _collective(async_op=async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Work | None:
    """NCCL gathers into one flat tensor, and copies out of that."""
    _flat = tensor.new_empty(get_world_size(group) * tensor.numel())
    return gather(tensor, tensor_list, async_op=async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    output_tensor.data.view(get_world_size(group), -1).copy_(input_tensor.data.reshape(-1))
    return _collective(async_op=async_op)


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: int = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    output.data.copy_(input.data.view(get_world_size(group), *output.shape)[0])
    return all_reduce(output, op, group, async_op)


def scatter(
    tensor: Tensor, scatter_list: list[Tensor], src: int = 0, group: Any = None, async_op: bool = False
) -> Work | None:
    return gather(scatter_list[0], [tensor], async_op=async_op)


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """The object travels as a pickle, so its tensors arrive as copies without their graphs."""
    from io import BytesIO

    torch.save(obj, wire := BytesIO())
    for rank in range(get_world_size(group)):
        object_list[rank] = torch.load(BytesIO(wire.getvalue()), weights_only=False)


def gather_object(obj: Any, object_gather_list: list[Any], dst: int = 0, group: Any = None) -> None:
    all_gather_object(object_gather_list, obj, group)


distributed_c10d = submodule(
    "torch.distributed.distributed_c10d", **{name: value for name, value in globals().items() if name[:2] != "__"}
)
