"""Tells the planner how a script trains. `src/explain/facts/survey.rs` describes each note. Nothing here keeps a tensor."""

from __future__ import annotations

import atexit
import sys

import torch
from torch import Tensor, nn
from torch.nn.modules import module as modules
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim.optimizer import Optimizer
from torch.utils import checkpoint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

LOSSES = (
    "binary_cross_entropy binary_cross_entropy_with_logits cross_entropy huber_loss kl_div l1_loss mse_loss nll_loss "
    "smooth_l1_loss"
)
SCALINGS = ("Clone", "Div", "Neg", "ToCopy")
REDUCTIONS = "amax amin cumsum flip log_softmax logsumexp max mean min softmax std sum var"
PRODUCTS = "__matmul__ cdist einsum matmul mm"
CONTAINERS = (nn.ModuleDict, nn.ModuleList, nn.Sequential)


def _json(value: Any) -> str:
    """Bytes are JSON already. The page would have to download the `json` module."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, str):
        return '"' + "".join(it for it in value if it.isalnum() or it in "._") + '"'
    return value.decode() if isinstance(value, bytes) else "null" if value is None else str(value).lower()


def _tensors(value: Any, depth: int = 2) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif depth and isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item, depth - 1)


def _unwrapped(model: Any) -> Any:
    """The model inside the wrappers of DDP, `torch.compile` and peft."""
    if "peft_config" in dir(type(model)) or type(model).__name__.startswith("PeftModel"):
        return model.get_base_model()
    names = list(model._modules)
    is_wrapper = names in (["module"], ["_orig_mod"]) and not model._parameters
    return _unwrapped(model._modules[names[0]]) if is_wrapper else model


def _blocks(model: nn.Module, counts: dict[type, int]) -> Iterator[str]:
    """The classes of the outermost modules that have layers inside and come more than once."""
    for child in model.children():
        if child._modules and counts[type(child)] > 1 and not isinstance(child, CONTAINERS):
            yield type(child).__name__
        else:
            yield from _blocks(child, counts)


def _roots(node: Any, depth: int = 8) -> Iterator[str]:
    """The ops whose results a loss adds up."""
    name, parents = node.name(), [parent for parent, _ in node.next_functions if parent is not None]
    op = name.partition("Backward")[0]
    if depth and (
        op in ("Add", "Sub")
        or (op in SCALINGS and len(parents) == 1 and node.next_functions[0][0] is not None)
        or (op == "Mul" and len(parents) == 1)
    ):
        for parent in parents:
            yield from _roots(parent, depth - 1)
    else:
        yield name


def _is_summed(args: Any, kwargs: Any) -> bool:
    """Whether a loss is told to add up its terms."""
    return any(isinstance(it, str) and it == "sum" for it in (*args, *kwargs.values())) or kwargs.get("size_average") is False


def _variables() -> dict[str, Any]:
    """The tensors, and the dicts of tensors, among the variables of the code that called `backward`."""
    frame: Any = sys._getframe()
    while frame.f_globals["__name__"].partition(".")[0] in ("_sandbox", "accelerate", "torch"):
        frame = frame.f_back
    found: dict[str, Any] = {}
    for name, value in dict(frame.f_locals).items():
        if isinstance(value, Tensor):
            found[name] = {"Rows": len(value)} if value.dim() else "Scalar"
        elif isinstance(value, dict) or any(kind.__name__ == "UserDict" for kind in type(value).__mro__):
            rows = {len(item) if isinstance(item, Tensor) and item.dim() else None for item in value.values()}
            if len(rows) == 1 and None not in rows:
                found[name] = {"Columns": rows.pop()}
    return found


class _Survey:
    def __init__(self, send: Callable[[str], None], stack: Callable[[], bytes], reads_variables: bool) -> None:
        self.send, self.stack, self.reads_variables = send, stack, reads_variables
        self.births: dict[tuple[int, type], bytes] = {}
        # By id: the modules inside a model, and the models that have been seen with and without gradients.
        self.inner: set[int] = set()
        self.seen: set[tuple[int, bool]] = set()
        # In the forward pass that is being trained: its rows, its reductions to one number, and whether rows have met.
        self.rows, self.totals, self.mixes_rows = 0, 0, False
        self.open_steps, self.backwards, self.has_mask = 0, 0, False
        # A model in training, until its call has had the time to turn on autocast, as accelerate's wrapper does.
        self.waiting: dict[str, Any] | None = None

    def note(self, kind: str, **facts: Any) -> None:
        self.flush()
        self.send(_json({kind: facts}))

    def flush(self) -> None:
        model, self.waiting = self.waiting, None
        if model:
            self.send(_json({"Model": model}))

    def cast(self, *_: Any) -> None:
        if self.waiting and torch.is_autocast_enabled("cuda"):
            self.waiting["autocast"] = str(torch.get_autocast_dtype("cuda"))

    def born(self, made: object, *_: Any, **__: Any) -> None:
        self.births[id(made), type(made)] = self.stack()

    def called(self, outer: nn.Module, args: Any, kwargs: Any) -> None:
        key = (id(outer), torch.is_grad_enabled())
        if key in self.seen or id(outer) in self.inner or not (parameters := list(outer.parameters())):
            return
        self.seen.add(key)
        model, parts = _unwrapped(outer), dict(outer.named_modules())
        self.inner.update(id(part) for part in parts.values() if part is not outer)
        counts: dict[type, int] = {}
        for part in parts.values():
            counts[type(part)] = counts.get(type(part), 0) + 1
        inputs = [tensor for tensor in _tensors((*args, *kwargs.values())) if tensor.dim()]
        config = model.config if hasattr(type(model), "gradient_checkpointing_enable") else None
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        if key[1] and inputs and not self.rows:
            self.rows, self.has_mask = len(inputs[0]), kwargs.get("attention_mask") is not None
        self.flush()
        self.waiting = dict(
            call=self.stack(),
            made=self.births.get((id(model), type(model)), []),
            name=type(model).__name__,
            has_grad=key[1] and bool(trained),
            weights=sum(parameter.numel() for parameter in parameters),
            trained=sum(parameter.numel() for parameter in trained),
            dtype=str(max(parameters, key=Tensor.numel).dtype),
            autocast=str(torch.get_autocast_dtype("cuda")) if torch.is_autocast_enabled("cuda") else None,
            input=list(inputs[0].shape) if inputs else [],
            takes_floats=any(tensor.is_floating_point() for tensor in inputs),
            classes=sorted({base.__name__ for kind in counts for base in kind.__mro__}),
            layers=sorted({path.rpartition(".")[2] for path in parts}),
            blocks=sorted(set(_blocks(model, counts))),
            has_batch_statistics=any(part.training and isinstance(part, _BatchNorm) for part in parts.values()),
            attention=config and config._attn_implementation,
            needs_scores=any(
                getattr(config, it, None) or kwargs.get(it) for it in ("attn_logit_softcapping", "output_attentions")
            ),
        )
        if not key[1]:
            self.flush()

    def optimizer_made(self, _: None, optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
        self.born(optimizer)
        optimizer.register_step_pre_hook(self.updating)
        optimizer.register_step_post_hook(self.updated)

    def updating(self, *_: Any) -> None:
        self.open_steps += 1

    def updated(self, optimizer: Optimizer, *_: Any) -> None:
        self.open_steps -= 1
        if self.open_steps:  # One optimizer has handed its work to another.
            return
        groups = optimizer.param_groups
        self.note(
            "Optimizer",
            call=self.stack(),
            made=self.births.get((id(optimizer), type(optimizer)), []),
            name=type(optimizer).__name__,
            package=type(optimizer).__module__.partition(".")[0],
            options=sorted(
                {
                    name
                    for group in groups
                    for name, value in group.items()
                    if name != "params" and not isinstance(value, Tensor) and value
                }
            ),
            rate=float(groups[0].get("initial_lr") or groups[0].get("lr") or 0),
            reached=sum(parameter.grad is not None for group in groups for parameter in group["params"]),
        )

    def backward(self, loss: Tensor, *_: Any, **__: Any) -> None:
        variables, self.reads_variables = _variables() if self.reads_variables else {}, False
        roots = list(_roots(loss.grad_fn)) if variables and loss.grad_fn else []
        if self.totals > roots.count("MeanBackward0"):
            roots.append("OverRows")
        self.backwards += 1
        self.note("Backward", call=self.stack(), variables=variables, roots=roots, mixes_rows=self.mixes_rows)

    def _is_uneven(self, scores: Tensor, target: Any = None, weight: Any = None, _: Any = None, ignore_index: int = -100, *rest: Any, **others: Any) -> bool:
        """Whether a cross-entropy may count some rows of a batch for more than others."""
        if weight is not None or ignore_index >= 0 or (self.has_mask and scores.numel() > self.rows * scores.shape[1]):
            return True
        if not self.rows or target.is_floating_point() or target.numel() % self.rows:
            return False
        ignored = (target == ignore_index).reshape(self.rows, -1).sum(1).tolist()
        return len({count for count in ignored if type(count) is int}) > 1

    def loss(self, name: str, *args: Any, **kwargs: Any) -> None:
        given = [*args, *kwargs.values()]
        scores = next(_tensors(given), None)
        has_classes = name in ("cross_entropy", "nll_loss") and scores is not None and scores.dim() > 1
        is_summed, classes = _is_summed(args, kwargs), scores.shape[1] if scores is not None and has_classes else 0
        is_mean = self.reads_variables and classes and torch.is_grad_enabled() and not is_summed
        is_uneven = bool(is_mean) and self._is_uneven(scores, *args[1:], **kwargs)  # type: ignore[arg-type]
        self.note("Loss", classes=classes, is_summed=is_summed, is_uneven=is_uneven)

    def totalled(self, is_mean: bool, result: Any, args: Any, kwargs: Any) -> None:
        """Has the first backward tell what a sum or a mean counts for in the loss."""
        if self.backwards or not isinstance(result, Tensor) or result.dim() or not result.requires_grad:
            return
        elements = next(_tensors([*args, *kwargs.values()])).numel()

        def reached(grad: Tensor) -> None:
            factor = grad.item()
            if self.backwards == 1:
                is_known = type(factor) is float and abs(factor) < float("inf")
                self.note("Term", is_mean=is_mean, elements=elements, factor=factor if is_known else None)

        result.register_hook(reached)

    def reduced(self, result: Any, tensor: Any = None, *args: Any, **kwargs: Any) -> None:
        if isinstance(tensor, Tensor) and tensor.requires_grad and tensor.shape[:1] == (self.rows,):
            dim = kwargs.get("dim", kwargs.get("axis", args[0] if args else None))
            dims = dim if isinstance(dim, (list, tuple)) else [dim] if type(dim) is int else []
            if isinstance(result, Tensor) and not result.dim():
                self.totals += result.requires_grad
            elif 0 in dims or -tensor.dim() in dims:
                self.mixes_rows = True

    def multiplied(self, result: Any, *_: Any, **__: Any) -> None:
        self.mixes_rows |= (
            isinstance(result, Tensor) and result.requires_grad and result.shape == (self.rows, self.rows)
        )

    def attended(self, _: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("need_weights", len(args) < 5):
            self.note("Scores", call=self.stack())


def _before(owner: Any, name: str, watcher: Callable[..., None]) -> None:
    original = getattr(owner, name)

    def watched(*args: Any, **kwargs: Any) -> Any:
        watcher(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, watched)


def _after(owner: Any, name: str, watcher: Callable[..., None]) -> None:
    """The watcher gets the result, and then the arguments."""
    original = getattr(owner, name)

    def watched(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        watcher(result, *args, **kwargs)
        return result

    setattr(owner, name, watched)


def install(send: Callable[[str], None], stack: Callable[[], bytes], reads_variables: bool) -> None:
    survey = _Survey(send, stack, reads_variables)
    atexit.register(survey.flush)
    modules.outermost_watchers.append(survey.called)
    _before(nn.Module, "__init__", survey.born)
    _before(nn.MultiheadAttention, "forward", survey.attended)
    _after(Optimizer, "__init__", survey.optimizer_made)
    _after(torch.autocast, "__enter__", survey.cast)
    _before(Tensor, "backward", survey.backward)
    _before(checkpoint._Replay, "__init__", lambda *_: survey.note("Checkpoint"))
    for name in LOSSES.split():
        _before(nn.functional, name, lambda *args, _name=name, **kwargs: survey.loss(_name, *args, **kwargs))
        _after(nn.functional, name, lambda result, *args, **kwargs: survey.totalled(not _is_summed(args, kwargs), result, args, kwargs))
    for owner in (torch, Tensor):
        _after(owner, "mean", lambda result, *args, **kwargs: survey.totalled(True, result, args, kwargs))
        _after(owner, "sum", lambda result, *args, **kwargs: survey.totalled(False, result, args, kwargs))
    for names, watcher in [(REDUCTIONS, survey.reduced), (PRODUCTS, survey.multiplied)] if reads_variables else []:
        for owner, name in [(owner, name) for owner in (torch, Tensor) for name in names.split()]:
            if hasattr(owner, name):
                _after(owner, name, watcher)
