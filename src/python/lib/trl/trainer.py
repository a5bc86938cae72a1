"""`SFTTrainer`, a `Trainer` that prepares its own model and data."""

from __future__ import annotations

import copy

import _library
import _torch
import torch
import transformers
from _stand_in import refuse, submodules
from transformers.trainer import Trainer

from trl import _data, _head
from trl._config import SFTConfig as SFTConfig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)

# Up to version 0.12, the trainer takes these settings itself.
_OLD_KEYWORDS = """chars_per_token dataset_batch_size dataset_kwargs dataset_num_proc dataset_text_field eval_packing infinite
    max_seq_length model_init_kwargs neftune_noise_alpha num_of_sequences packing tokenizer""".split()


def _settled(args: Any, older: dict[str, Any], is_old: bool) -> Any:
    """The settings, as the version that the script is written for has them."""
    settings: Any = copy.copy(args) if isinstance(args, SFTConfig) else SFTConfig("tmp_trainer")
    if args is not None and not isinstance(args, SFTConfig):
        vars(settings).update(vars(args), _implied=[])
    settings._is_old = bool(is_old or older or settings.max_seq_length)
    if settings._is_old:
        _library.note("trl 0.12", "the script needs an older version than today's, and figures are derived from this one's source", True)
        _torch.mark_estimate("trl 0.12")
        vars(settings).update({name: value for name, value in older.items() if value is not None})
        vars(settings).update(dict.fromkeys(settings._implied, False), max_length=settings.max_seq_length or settings.max_length)
    else:
        _library.note("trl 1.21", "it never holds all the logits, and an older version that does needs more", True)
    if settings.assistant_only_loss:
        _library.note("assistant_only_loss", "every token has a label, which is the worst case", True)
    return settings


def _adapted(model: Any, peft_config: Any, args: Any) -> Any:
    from peft import PeftModel, get_peft_model, prepare_model_for_kbit_training

    if isinstance(model, PeftModel):
        return model
    if args._is_old and getattr(model, "is_quantized", False):
        prepare_model_for_kbit_training(model, args.gradient_checkpointing, args.gradient_checkpointing_kwargs)
    model = get_peft_model(model, peft_config)
    if args._is_old and args.bf16 and getattr(model, "is_loaded_in_4bit", False):
        for path, module in model.named_modules():
            if any(part in path for part in ("lm_head", "embed_tokens", "wte", "wpe")):
                module.to(torch.bfloat16)
    return model


class SFTTrainer(Trainer):
    def __init__(
        self, model: Any, args: Any = None, data_collator: Any = None, train_dataset: Any = None, eval_dataset: Any = None,
        processing_class: Any = None, *, quantization_config: Any = None, peft_config: Any = None, formatting_func: Any = None,
        **options: Any,
    ) -> None:  # fmt: skip
        older = {name: options.pop(name) for name in _OLD_KEYWORDS if name in options}
        tokenizer = processing_class or older.get("tokenizer")
        # Today's version has none of these.
        signs = [
            isinstance(data_collator, _data.DataCollatorForCompletionOnlyLM),
            hasattr(tokenizer, "_has_chat_format"),
            peft_config is not None and hasattr(model, "peft_config"),
            _data.takes_batches(formatting_func, train_dataset),
        ]
        args = _settled(args, older, any(signs))
        if isinstance(model, str):
            given = {"quantization_config": quantization_config} | (args.model_init_kwargs or {})
            usual = {"torch_dtype": torch.float32, "device_map": None if args._is_old or args.world_size > 1 else "auto"}
            model = transformers.AutoModelForCausalLM.from_pretrained(model, **usual | given)
        tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(model.config._name_or_path)
        tokenizer.pad_token = args.pad_token or tokenizer.pad_token or tokenizer.eos_token
        if peft_config is not None:
            model = _adapted(model, peft_config, args)
        if args._is_old:
            data_collator = data_collator or (None if args.packing else transformers.DataCollatorForLanguageModeling(tokenizer, False))
        else:
            self._prepare_model(model, args, options)
            data_collator = data_collator or _data.Collator(tokenizer.pad_token_id, args.padding_free, self._multiple(model, args))
        self._formatting_func = formatting_func
        train_dataset = _data.prepared(train_dataset, tokenizer, args, formatting_func, args.packing)
        super().__init__(model, args, data_collator, train_dataset, None if eval_dataset is None else (), tokenizer, **options)
        self.eval_dataset = self._for_evaluation(eval_dataset)
        if not args._is_old:
            self._signature_columns = {"input_ids", "labels", "seq_lengths"}
            _head.fuse(model.get_base_model() if hasattr(model, "get_base_model") else model)

    @staticmethod
    def _prepare_model(model: Any, args: Any, options: dict[str, Any]) -> None:
        if options.get("compute_loss_func") or args.label_smoothing_factor or args.loss_type not in ("nll", "chunked_nll", "dft"):
            refuse("SFTTrainer with label smoothing, a `compute_loss_func` or that `loss_type`")
        if getattr(model, "is_quantized", False) and args.bf16:
            for name, parameter in model.named_parameters():
                if parameter.requires_grad and "lora_magnitude_vector" not in name:
                    parameter.data = parameter.data.bfloat16()

    @staticmethod
    def _multiple(model: Any, args: Any) -> int | None:
        """Where cuDNN may do the attention, few distinct lengths keep it fast."""
        if args.pad_to_multiple_of != "auto":
            return args.pad_to_multiple_of
        has_cudnn = args.device.type == "cuda" and torch.cuda.get_device_capability()[0] in (9, 10)
        return 128 if has_cudnn and model.config._attn_implementation == "sdpa" else None

    def _for_evaluation(self, dataset: Any) -> Any:
        packs = self.args.packing if self.args.eval_packing is None else self.args.eval_packing
        return _data.prepared(dataset, self.processing_class, self.args, self._formatting_func, packs)

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> dict[str, Any]:
        return super().evaluate(self._for_evaluation(eval_dataset), ignore_keys, metric_key_prefix)

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None) -> Any:
        if self.args._is_old:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        terms = model(**inputs, use_cache=False, fused_lm_head=True)
        if self.args.loss_type == "dft":
            terms = terms * terms.exp().detach()
        loss = -terms.sum() / (max(len(terms), 1) if num_items_in_batch is None else num_items_in_batch)
        if not return_outputs:
            return loss
        with torch.no_grad():
            return loss, model(**{key: value for key, value in inputs.items() if key != "labels"}, use_cache=False)

    def prediction_step(self, model: Any, inputs: Any, prediction_loss_only: bool, ignore_keys: Any = None) -> Any:
        if self.args._is_old:
            return super().prediction_step(model, inputs, prediction_loss_only, ignore_keys)
        inputs = self._prepare_inputs(inputs)
        with torch.no_grad():
            made = self.compute_loss(model, inputs, not prediction_loss_only)
        return (made, None, None) if prediction_loss_only else (made[0], made[1].logits, inputs.get("labels"))
