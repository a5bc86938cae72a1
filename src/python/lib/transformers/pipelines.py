"""`pipeline`, for generating and classifying text. It runs one batch at a time, and keeps nothing on the GPU but the model."""

from __future__ import annotations

import torch
from _stand_in import missing, refuse, submodules

import transformers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)

_LOADING = "device_map dtype torch_dtype revision token trust_remote_code".split()


class Pipeline:
    _auto = ""

    def __init__(self, model: Any, tokenizer: Any, device: Any = None, **options: Any) -> None:
        stays = device == -1 or getattr(model, "is_quantized", False)
        self.model, self.tokenizer, self._options = model if stays else model.to(device or 0), tokenizer, options
        self.device = model.device

    def __getattr__(self, name: str) -> Any:
        missing("the pipeline", name)

    def _answers(self, items: list[Any], options: dict[str, Any]) -> list[Any]:
        options = self._options | options
        size = options.pop("batch_size", None) or 1
        with torch.no_grad():
            return [answer for at in range(0, len(items), size) for answer in self._answer(items[at : at + size], **options)]

    def _encoded(self, texts: list[Any], **options: Any) -> Any:
        return self.tokenizer(texts, padding=options.pop("padding", len(texts) > 1), return_tensors="pt", **options).to(self.device)


class TextGenerationPipeline(Pipeline):
    _auto = "AutoModelForCausalLM"

    def __call__(self, text_inputs: Any, **options: Any) -> Any:
        is_one = isinstance(text_inputs, str) or isinstance(text_inputs[0], dict)
        answers = self._answers([text_inputs] if is_one else list(text_inputs), options)
        return answers[0] if is_one else answers

    def _answer(
        self, prompts: list[Any], return_full_text: bool = True, truncation: Any = False, padding: Any = None,
        add_special_tokens: bool = True, clean_up_tokenization_spaces: Any = None, **options: Any,
    ) -> list[Any]:  # fmt: skip
        texts = [one if isinstance(one, str) else self.tokenizer.apply_chat_template(one, False, True) for one in prompts]
        limit = options.get("max_length")
        inputs = self._encoded(texts, truncation=truncation, max_length=limit, padding_side="left", add_special_tokens=add_special_tokens)
        usual = {"do_sample": True, "temperature": 0.7} | ({} if limit else {"max_new_tokens": 256})
        rows = self.model.generate(**inputs, **usual | options)[:, inputs["input_ids"].shape[1] :].cpu()

        def whole(prompt: Any, text: str) -> Any:
            return prompt + text if isinstance(prompt, str) else [*prompt, {"role": "assistant", "content": text}]

        return [
            [{"generated_text": whole(prompt, text) if return_full_text else text} for text in self.tokenizer.batch_decode(own)]
            for prompt, own in zip(prompts, rows.chunk(len(prompts)), strict=True)
        ]


class TextClassificationPipeline(Pipeline):
    _auto = "AutoModelForSequenceClassification"

    def __call__(self, inputs: Any, **options: Any) -> Any:
        return self._answers([inputs] if isinstance(inputs, str) else list(inputs), options)

    def _answer(self, texts: list[str], top_k: Any = "", return_all_scores: bool = False, **options: Any) -> list[Any]:
        """Labels come in their own order, since the scores of random weights would rank nothing."""
        names = list(self.model.config.id2label.values())
        rows = self.model(**self._encoded(texts, **options)).logits.cpu().float().softmax(-1).tolist()
        labelled = [[{"label": name, "score": score} for name, score in zip(names, row, strict=True)] for row in rows]
        return [row if return_all_scores else row[0] if top_k == "" else row[:top_k] for row in labelled]


_TASKS: dict[str | None, Any] = {"text-generation": TextGenerationPipeline}
_TASKS |= dict.fromkeys(["text-classification", "sentiment-analysis"], TextClassificationPipeline)


def pipeline(task: str | None = None, model: Any = None, *, tokenizer: Any = None, model_kwargs: Any = None, **options: Any) -> Any:
    kind = _TASKS.get(task) or refuse(f"a pipeline for the task {task!r}")
    loading = {name: options.pop(name) for name in _LOADING if name in options} | (model_kwargs or {})
    if model is None:
        refuse("a pipeline's default model: name one")
    if not isinstance(model, torch.nn.Module):
        model = getattr(transformers, kind._auto).from_pretrained(model, **loading)
    if not hasattr(tokenizer, "pad_token"):
        tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer or model.config._name_or_path)
    return kind(model, tokenizer, **options)
