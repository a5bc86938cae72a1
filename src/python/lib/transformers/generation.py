"""`generate`: greedy, sampled and beam search. It never stops early, since the longest answer sets the peak."""

from __future__ import annotations

import _library
import torch
from _stand_in import ignore, refuse, submodules
from torch import Tensor

from transformers.cache_utils import DynamicCache
from transformers.modeling_outputs import _output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DEFAULTS = dict(
    max_length=None, max_new_tokens=None, do_sample=False, num_beams=1, num_return_sequences=1, use_cache=True, temperature=1.0,
    top_k=50, top_p=1.0, repetition_penalty=1.0, output_scores=False, output_logits=False, output_attentions=False,
    output_hidden_states=False, return_dict_in_generate=False, pad_token_id=None, bos_token_id=None, eos_token_id=None,
    cache_implementation=None,
)  # fmt: skip
# These decide only which tokens are chosen, or when to stop.
_INERT = """bad_words_ids begin_suppress_tokens disable_compile early_stopping epsilon_cutoff eta_cutoff forced_bos_token_id
    forced_eos_token_id length_penalty max_time min_length min_new_tokens min_p no_repeat_ngram_size prefix_allowed_tokens_fn
    remove_invalid_values renormalize_logits sequence_bias stop_strings stopping_criteria suppress_tokens synced_gpus tokenizer
    typical_p""".split()
# A call runs about this many layers. For its other tokens only the cache grows, in at most so many steps.
_LAYERS_RUN = 256
_GROWTH_STEPS = 128

GenerateDecoderOnlyOutput = _output(
    "GenerateDecoderOnlyOutput", "sequences scores logits attentions hidden_states cache"
)
GenerateBeamDecoderOnlyOutput = _output(
    "GenerateBeamDecoderOnlyOutput", "sequences sequences_scores scores logits attentions hidden_states cache"
)


class GenerationConfig:
    def __init__(self, **settings: Any) -> None:
        vars(self).update(dict.fromkeys([*_DEFAULTS, *_INERT]) | settings)

    @classmethod
    def from_model_config(cls, config: Any) -> GenerationConfig:
        return cls(
            **{
                name: getattr(config, name, None)
                for name in ("pad_token_id", "bos_token_id", "eos_token_id", "use_cache")
            }
        )

    @classmethod
    def from_pretrained(cls, pretrained_model_name: Any, **settings: Any) -> GenerationConfig:
        return cls(**{name: value for name, value in settings.items() if name in _DEFAULTS})

    def update(self, **settings: Any) -> None:
        vars(self).update(settings)

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))

    save_pretrained = ignore


def _settled(*layers: dict[str, Any]) -> Any:
    settings = dict(_DEFAULTS)
    for layer in layers:
        settings |= {name: value for name, value in layer.items() if value is not None}
    for name in settings:
        if name not in _DEFAULTS and name not in _INERT and settings[name] is not False:
            refuse(f"generate({name}=...)")
    if settings["cache_implementation"] not in (None, "dynamic"):
        refuse(f"cache_implementation='{settings['cache_implementation']}'")
    return GenerationConfig(**settings)


def _penalized(scores: Tensor, ids: Tensor, penalty: float) -> Tensor:
    padded = torch.nn.functional.pad(scores, (0, 1))
    used = padded.gather(1, ids)
    return padded.scatter(1, ids, torch.where(used < 0, used * penalty, used / penalty))[:, :-1]


def _nucleus(scores: Tensor, share: float) -> Tensor:
    ranked, order = scores.sort()
    below = ranked.softmax(-1).cumsum(-1)
    is_rare = below <= 1 - share
    is_rare[:, -1:] = False
    return scores.masked_fill(is_rare.scatter(1, order, is_rare), -torch.inf)


def _processed(scores: Tensor, ids: Tensor, settings: Any, processors: Any) -> Tensor:
    if settings.repetition_penalty != 1:
        scores = _penalized(scores, ids, settings.repetition_penalty)
    for processor in processors or ():
        scores = processor(ids, scores)
    if settings.do_sample and settings.temperature != 1:
        scores = scores / settings.temperature
    if settings.do_sample and settings.top_k:
        scores = scores.masked_fill(scores < scores.topk(min(settings.top_k, scores.shape[-1]))[0][:, -1:], -torch.inf)
    return _nucleus(scores, settings.top_p) if settings.do_sample and settings.top_p < 1 else scores


class _Decoding:
    """The sequences so far. Each step's scores stay until the next step has made its own, as the real ones do."""

    scores: Tensor

    def __init__(self, model: Any, settings: Any, ids: Tensor, mask: Any, cache: Any, processors: Any) -> None:
        self.model, self.settings, self.processors, self.cache = model, settings, processors, cache
        self.prompts, copies = len(ids), max(settings.num_beams, settings.num_return_sequences)
        if copies > 1:
            ids, mask = ids.repeat_interleave(copies, 0), mask.repeat_interleave(copies, 0)
        self.ids, self.positions = ids, (mask.long().cumsum(-1) - 1).masked_fill(mask == 0, 0)
        self.mask = None if mask.all() else mask
        self.kept: dict[str, list[Any]] = {name: [] for name in ("scores", "logits", "attentions", "hidden_states")}
        self.totals = torch.zeros(self.prompts, settings.num_beams, device=ids.device)
        self.totals[:, 1:] = -1e9
        special = settings.bos_token_id, settings.eos_token_id, settings.pad_token_id
        self.special = [torch.tensor(token, device=ids.device) for token in special if token is not None]

    def _keep(self, name: str, value: Any) -> None:
        if self.settings.return_dict_in_generate and getattr(self.settings, f"output_{name}"):
            self.kept[name].append(value)

    def _append(self, tokens: Tensor) -> None:
        count = tokens.shape[1]
        later = torch.arange(1, count + 1, device=tokens.device) + self.positions[:, -1:]
        self.positions = torch.cat([self.positions, later], -1)
        if self.mask is not None:
            self.mask = torch.cat([self.mask, self.mask.new_ones(len(tokens), count)], -1)
        self.ids = torch.cat([self.ids, tokens], -1)

    def _best_beams(self) -> Tensor:
        beams, vocabulary = self.settings.num_beams, self.scores.shape[-1]
        self.scores = (self.scores.view(self.prompts, beams, -1) + self.totals[:, :, None]).flatten(1)
        best = (
            self.scores.softmax(-1).multinomial(2 * beams)
            if self.settings.do_sample
            else self.scores.topk(2 * beams)[1]
        )
        best = best[:, :beams]
        self.totals = self.scores.gather(1, best)
        sources = (best // vocabulary + torch.arange(self.prompts, device=best.device)[:, None] * beams).flatten()
        self.ids = self.ids[sources]
        if self.cache is not None:
            self.cache.reorder_cache(sources)
        return (best % vocabulary).view(-1, 1)

    def step(self) -> None:
        settings, device, seen = (
            self.settings,
            self.model.device,
            0 if self.cache is None else self.cache.get_seq_length(),
        )
        wanted = {name: True for name in ("output_attentions", "output_hidden_states") if getattr(settings, name)}
        self.inputs = self.ids[:, seen:].to(device, copy=True), self.positions[:, seen:].to(device).contiguous()
        output = self.model(
            input_ids=self.inputs[0], attention_mask=self.mask, position_ids=self.inputs[1], cache=self.cache,
            use_cache=settings.use_cache, logits_to_keep=1, return_dict=True, **wanted,
        )  # fmt: skip
        self.logits = output.logits[:, -1].to(self.ids.device, torch.float32, copy=True)
        if settings.num_beams > 1:
            self.scores = self.logits.log_softmax(-1)
        self.scores = _processed(
            self.scores if settings.num_beams > 1 else self.logits, self.ids, settings, self.processors
        )
        for name in self.kept:
            self._keep(name, getattr(self if name in ("scores", "logits") else output, name))
        if settings.num_beams > 1:
            del output
            self.tokens = self._best_beams()
        elif settings.do_sample:
            self.chances = self.scores.softmax(-1)
            self.tokens = self.chances.multinomial(1)
        else:
            self.tokens = self.scores.argmax(-1, keepdim=True)
        self._append(self.tokens)

    def skip(self, count: int) -> None:
        """Repeats the last token, and leaves what that many steps would."""
        for layer in self.cache.layers if self.cache is not None else ():
            layer.update(
                layer.keys[:, :, -1:].expand(-1, -1, count, -1), layer.values[:, :, -1:].expand(-1, -1, count, -1)
            )
        scores, logits = self.kept["scores"], self.kept["logits"]
        are_same = scores and logits and scores[-1] is logits[-1]
        for _ in range(count if scores or logits else 0):
            scores += [scores[-1].clone()] if scores else []
            logits += [scores[-1] if are_same else logits[-1].clone()] if logits else []
        self._append(self.ids[:, -1:].expand(-1, count))

    def result(self) -> Any:
        settings, ids = self.settings, self.ids
        if settings.num_beams > 1:
            ids = ids.view(self.prompts, settings.num_beams, -1)[:, : settings.num_return_sequences].flatten(0, 1)
        if not settings.return_dict_in_generate:
            return ids
        parts = {name: tuple(values) or None for name, values in self.kept.items()}
        if settings.num_beams == 1:
            return GenerateDecoderOnlyOutput(ids, cache=self.cache, **parts)
        totals = self.totals[:, : settings.num_return_sequences].flatten() if settings.output_scores else None
        return GenerateBeamDecoderOnlyOutput(ids, totals, cache=self.cache, **parts)


def _new_tokens(settings: Any, config: Any, given: int) -> int:
    if settings.max_new_tokens is not None:
        count = settings.max_new_tokens
    elif settings.max_length is not None:
        count = settings.max_length - given
    else:
        _library.note(
            "The length of generate's answer", "it is the default of 20 tokens, which a checkpoint may raise"
        )
        count = min(20, getattr(config, "max_position_embeddings", given + 20) - given)
    if count <= 0:
        raise ValueError(f"Input length of input_ids is {given}, but `max_length` is set to {given + count}.")
    return count


def _mask_of(ids: Tensor, settings: Any) -> Tensor:
    """Padding can be told from the tokens only if it is not the token that ends a text."""
    ends = settings.eos_token_id if isinstance(settings.eos_token_id, list) else [settings.eos_token_id]
    return torch.ones_like(ids) if settings.pad_token_id in (None, *ends) else (ids != settings.pad_token_id).long()


class GenerationMixin:
    @torch.no_grad()
    def generate(
        self: Any, inputs: Any = None, generation_config: Any = None, logits_processor: Any = None, *, input_ids: Any = None,
        attention_mask: Any = None, streamer: Any = None, **options: Any,
    ) -> Any:  # fmt: skip
        cache = options.pop("past_key_values", options.pop("cache", None))
        settings = _settled(vars(self.generation_config), vars(generation_config) if generation_config else {}, options)
        if settings.num_return_sequences > settings.num_beams and (settings.num_beams > 1 or not settings.do_sample):
            raise ValueError("`num_return_sequences` needs sampling, or at least as many beams")
        ids = input_ids if inputs is None else inputs
        if ids is None:
            ids = torch.full((1, 1), settings.bos_token_id, device=self.device)
        if cache is None and settings.use_cache:
            cache = DynamicCache(config=self.config)
        _library.note("generate", "it never stops before the longest answer that is allowed", True)
        count, mask = (
            _new_tokens(settings, self.config, ids.shape[1]),
            _mask_of(ids, settings) if attention_mask is None else attention_mask,
        )
        decoding = _Decoding(self, settings, ids, mask, cache, logits_processor)
        del mask

        at_each_end = max(_LAYERS_RUN // self.config.num_hidden_layers // 2, 3)
        skipped = 0 if settings.output_attentions or settings.output_hidden_states else max(count - 2 * at_each_end, 0)
        for _ in range(at_each_end if skipped else count):
            decoding.step()
        if skipped:
            _library.note(
                "The middle of a long answer", "only the cache grows there, so reserved memory is an estimate", True
            )
            stride = -(-skipped // _GROWTH_STEPS)
            for done in range(0, skipped, stride):
                decoding.skip(min(stride, skipped - done))
            for _ in range(at_each_end):
                decoding.step()
        if streamer is not None:
            streamer.put(ids.cpu())
            streamer.put(decoding.ids[:, ids.shape[1] :].cpu())
            streamer.end()
        return decoding.result()


__getattr__ = submodules(__name__)
