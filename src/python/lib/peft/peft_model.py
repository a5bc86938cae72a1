"""Puts adapters into a model, and wraps it."""

from __future__ import annotations

import torch
from _stand_in import ignore, refuse
from torch import nn

from peft._layers import Embedding, Linear, LoraLayer, ModulesToSaveWrapper
from peft.config import LoraConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

_TARGETS = {
    "gpt2": ["c_attn"],
    **dict.fromkeys(("bert", "roberta", "xlm-roberta"), ["query", "value"]),
    **dict.fromkeys(("llama", "mistral", "gemma", "qwen2", "qwen3"), ["q_proj", "v_proj"]),
}
_HALVES = (torch.float16, torch.bfloat16)


def _matches(path: str, names: str | Iterable[str] | None) -> bool:
    """One string is a pattern for the whole path. Several are the path's possible ends."""
    if isinstance(names, str):
        import re

        return re.fullmatch(names, path) is not None
    return f".{path}".endswith(tuple(f".{name}" for name in names or ()))


def _for_path(path: str, patterns: dict[str, Any] | None, default: Any) -> Any:
    return next(
        (value for pattern, value in (patterns or {}).items() if _matches(path, rf"(.*\.)?({pattern})")), default
    )


def _is_linear(module: nn.Module) -> bool:
    return isinstance(module, nn.Linear) or type(module).__name__ == "Conv1D"


def _in_chosen_layer(path: str, config: Any) -> bool:
    chosen = [config.layers_to_transform] if isinstance(config.layers_to_transform, int) else config.layers_to_transform
    lists = [config.layers_pattern] if isinstance(config.layers_pattern, str) else config.layers_pattern
    parts = path.split(".")
    numbers = [
        int(part)
        for before, part in zip(parts, parts[1:-1], strict=False)
        if part.isdigit() and (not lists or before in lists)
    ]
    return not chosen or (bool(numbers) and numbers[0] in chosen)


def _targets(model: Any, config: Any, saved: list[str]) -> list[tuple[str, Any]]:
    names = config.target_modules or _TARGETS.get(getattr(getattr(model, "config", None), "model_type", ""))
    if names is None:
        raise ValueError("Please specify `target_modules` or `target_parameters`in `peft_config`")
    if names == "all-linear":
        head = model.get_output_embeddings() if hasattr(model, "get_output_embeddings") else None
        found = [(path, module) for path, module in model.named_modules() if _is_linear(module) and module is not head]
    else:
        found = [(path, module) for path, module in model.named_modules() if _matches(path, names)]
    found = [
        (path, module)
        for path, module in found
        if _in_chosen_layer(path, config)
        and not _matches(path, config.exclude_modules)
        and not any(f".{name}." in f".{path}." for name in saved)
    ]
    if not found:
        raise ValueError(
            f"Target modules {names} not found in the base model. Please check the target modules and try again."
        )
    return found


class _Wrapper(nn.Module):
    """Whatever it lacks is the wrapped module's."""

    _wrapped = ""

    def __getattr__(self, name: str) -> Any:
        inner = vars(self).get("_modules", {}).get(self._wrapped)
        if inner is None or name in self._modules or name.startswith("__"):
            return nn.Module.__getattr__(self, name)
        return getattr(inner, name)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._modules[self._wrapped](*args, **kwargs)


class LoraModel(_Wrapper):
    _wrapped = "model"

    def __init__(self, model: Any, config: Any, adapter_name: str, heads: Iterable[str] = ()) -> None:
        config = config[adapter_name] if isinstance(config, dict) else config
        self._configure(peft_config={adapter_name: config}, active_adapter=adapter_name)
        self.model, saved = model, [*(config.modules_to_save or ()), *heads]
        model.requires_grad_(False)
        for path, module in _targets(model, config, saved):
            if not _is_linear(module) and not isinstance(module, nn.Embedding):
                refuse(f"LoRA on {path}, which is a {type(module).__name__}")
            rank, alpha = (
                _for_path(path, config.rank_pattern, config.r),
                _for_path(path, config.alpha_pattern, config.lora_alpha),
            )
            kind = Linear if _is_linear(module) else Embedding
            model.set_submodule(path, kind(module, adapter_name, config, rank, alpha).train(module.training))
            if config.bias == "lora_only" and getattr(module, "bias", None) is not None:
                module.bias.requires_grad_(True)
        for path, module in list(model.named_modules()) if saved else ():
            if _matches(path, saved):
                model.set_submodule(path, ModulesToSaveWrapper(module, adapter_name))
        for path, parameter in model.named_parameters() if config.bias == "all" else ():
            if _matches(path, ["bias"]):
                parameter.requires_grad_(True)
        if config.inference_mode:
            model.requires_grad_(False)

    def _adapted(self) -> list[tuple[str, Any]]:
        return [
            (path, it) for path, it in self.model.named_modules() if isinstance(it, (LoraLayer, ModulesToSaveWrapper))
        ]

    def _switch(self, is_on: bool) -> None:
        for _, layer in self._adapted():
            layer.disable_adapters = not is_on

    def enable_adapter_layers(self) -> None:
        self._switch(True)

    def disable_adapter_layers(self) -> None:
        self._switch(False)

    def merge_adapter(self, *args: Any, **options: Any) -> None:
        for _, layer in self._adapted():
            if isinstance(layer, LoraLayer) and not layer.merged:
                layer.merge()

    def unmerge_adapter(self) -> None:
        for _, layer in self._adapted():
            if isinstance(layer, LoraLayer) and layer.merged:
                layer.merge(-1)

    def unload(self, _merges: bool = False) -> nn.Module:
        for path, layer in self._adapted():
            if isinstance(layer, LoraLayer):
                self.model.set_submodule(path, layer.base_layer)
            else:
                self.model.set_submodule(
                    path, layer.modules_to_save[self.active_adapter] if _merges else layer.original_module
                )
        return self.model

    def merge_and_unload(self, *args: Any, **options: Any) -> nn.Module:
        self.merge_adapter()
        return self.unload(True)


class _Disabled:
    def __init__(self, model: LoraModel) -> None:
        self.model = model

    def __enter__(self) -> None:
        self.model.disable_adapter_layers()

    def __exit__(self, *error: object) -> None:
        self.model.enable_adapter_layers()


class PeftModel(_Wrapper):
    _wrapped = "base_model"
    # The modules that this task trains whole.
    _heads: tuple[str, ...] = ()

    def __init__(
        self, model: Any, peft_config: Any, adapter_name: str = "default", autocast_adapter_dtype: bool = True
    ) -> None:
        super().__init__()
        if isinstance(model, PeftModel):
            refuse("a second adapter")
        self.base_model = LoraModel(model, peft_config, adapter_name, self._heads)
        for _, layer in self.base_model._adapted() if autocast_adapter_dtype else ():
            for name, part in layer._modules.items():
                if name.startswith("lora_") and any(it.dtype in _HALVES for it in part.parameters()):
                    part.float()
        if getattr(model, "is_gradient_checkpointing", False) and not getattr(model, "is_quantized", False):
            model.enable_input_require_grads()

    @classmethod
    def from_pretrained(
        cls, model: Any, model_id: Any, adapter_name: str = "default", is_trainable: bool = False, config: Any = None,
        autocast_adapter_dtype: bool = True, **options: Any,
    ) -> PeftModel:  # fmt: skip
        import _library

        config = config or LoraConfig.from_pretrained(model_id)
        config.inference_mode = not is_trainable
        _library.note(str(model_id), "its adapters are new, not trained", True)
        adapted = get_peft_model(model, config, adapter_name, autocast_adapter_dtype=autocast_adapter_dtype)
        return adapted if is_trainable else adapted.eval()

    def save_pretrained(self, save_directory: Any, *args: Any, **options: Any) -> None:
        """Writes only the settings, which are all that `from_pretrained` reads."""
        self.active_peft_config.save_pretrained(save_directory)

    push_to_hub = ignore

    @property
    def active_peft_config(self) -> Any:
        return self.peft_config[self.active_adapter]

    def set_adapter(self, adapter_name: str) -> None:
        if adapter_name != self.active_adapter:
            raise ValueError(f"Adapter {adapter_name} not found.")

    def get_base_model(self) -> Any:
        return self.base_model.model

    def disable_adapter(self) -> _Disabled:
        return _Disabled(self.base_model)

    def get_nb_trainable_parameters(self) -> tuple[int, int]:
        counts = [(it.numel() * getattr(it, "_weights_in_element", 1), it.requires_grad) for it in self.parameters()]
        return sum(count for count, is_trained in counts if is_trained), sum(count for count, _ in counts)

    def print_trainable_parameters(self) -> None:
        trained, total = self.get_nb_trainable_parameters()
        print(f"trainable params: {trained:,d} || all params: {total:,d} || trainable%: {100 * trained / total:.4f}")


class PeftModelForCausalLM(PeftModel):
    pass


class PeftModelForFeatureExtraction(PeftModel):
    pass


class PeftModelForSequenceClassification(PeftModel):
    _heads = ("classifier", "score", "pre_classifier")


class PeftModelForTokenClassification(PeftModel):
    _heads = PeftModelForSequenceClassification._heads


class PeftModelForQuestionAnswering(PeftModel):
    _heads = ("qa_outputs",)


_BY_TASK = {
    None: PeftModel,
    "CAUSAL_LM": PeftModelForCausalLM,
    "FEATURE_EXTRACTION": PeftModelForFeatureExtraction,
    "QUESTION_ANS": PeftModelForQuestionAnswering,
    "SEQ_CLS": PeftModelForSequenceClassification,
    "TOKEN_CLS": PeftModelForTokenClassification,
}


class AutoPeftModelForCausalLM:
    @staticmethod
    def from_pretrained(pretrained_model_name_or_path: Any, is_trainable: bool = False, **options: Any) -> PeftModel:
        from transformers import AutoModelForCausalLM

        config: Any = LoraConfig.from_pretrained(pretrained_model_name_or_path)
        base = AutoModelForCausalLM.from_pretrained(config.base_model_name_or_path, **options)
        return PeftModel.from_pretrained(base, pretrained_model_name_or_path, is_trainable=is_trainable, config=config)


def get_peft_model(
    model: Any, peft_config: Any, adapter_name: str = "default", mixed: bool = False, autocast_adapter_dtype: bool = True,
    revision: str | None = None, low_cpu_mem_usage: bool = False,
) -> PeftModel:  # fmt: skip
    if mixed or low_cpu_mem_usage or peft_config.task_type not in _BY_TASK:
        refuse(
            "mixed adapters"
            if mixed
            else "adapters on the meta device"
            if low_cpu_mem_usage
            else f"the task {peft_config.task_type}"
        )
    peft_config.base_model_name_or_path = vars(model).get("name_or_path")
    return _BY_TASK[peft_config.task_type](model, peft_config, adapter_name, autocast_adapter_dtype)


def get_peft_model_state_dict(
    model: Any, state_dict: Any = None, adapter_name: str = "default", **options: Any
) -> dict[str, Any]:
    state = model.state_dict() if state_dict is None else state_dict
    own = {path: tensor for path, tensor in state.items() if "lora_" in path or "modules_to_save" in path}
    return {
        path.replace(f".{adapter_name}", "").replace(".modules_to_save", ""): tensor for path, tensor in own.items()
    }


def set_peft_model_state_dict(
    model: Any, peft_model_state_dict: dict[str, Any], adapter_name: str = "default", **options: Any
) -> None:
    for path, tensor in get_peft_model_state_dict(model, None, adapter_name).items():
        if path in peft_model_state_dict:
            tensor.copy_(peft_model_state_dict[path])


def prepare_model_for_kbit_training(
    model: Any, use_gradient_checkpointing: bool = True, activation_checkpointing_kwargs: Any = None, auto_clear_cache: bool = True,
    *, gradient_checkpointing_kwargs: Any = None,
) -> Any:  # fmt: skip
    """Freezes a model and makes its unquantized weights float32. Only a quantized one is checkpointed."""
    for parameter in model.requires_grad_(False).parameters():
        if parameter.dtype in _HALVES and not hasattr(parameter, "quant_state"):
            parameter.data = parameter.data.float()
    if auto_clear_cache:
        torch.cuda.empty_cache()
    if use_gradient_checkpointing and getattr(model, "is_quantized", False):
        model.gradient_checkpointing_enable(gradient_checkpointing_kwargs or activation_checkpointing_kwargs)
    return model


# Its name before version 0.10.
prepare_model_for_int8_training = prepare_model_for_kbit_training
