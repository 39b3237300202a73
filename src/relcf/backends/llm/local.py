"""A `transformers` model in this process, answering chat requests."""

import copy
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForCausalLM

from relcf.backends.llm.cache import ReplyCache
from relcf.backends.llm.chat import ChatModel, Deliver, Reply, Request, Source
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.likelihood import has_full_attention, read_prefix, shared_length
from relcf.backends.llm.settings import DEFAULT_MODEL, ModelSettings
from relcf.backends.pretrained import Pretrained
from relcf.errors import RelcfError

# For a model whose template opens its reasoning even when it is told not to.
_REASONING_ROOM = 8192


class _Prompt(NamedTuple):
    key: str
    tokens: list[int]
    limit: int


class LocalModel(ChatModel):
    """Decodes greedily, `concurrency` requests at a time. The tokens with which they all begin are read once."""

    pretrained: Pretrained

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        super().__init__(settings, cache)
        self.pretrained = Pretrained(str(settings.model or DEFAULT_MODEL), AutoModelForCausalLM, option="--model")
        self.id = self.pretrained.id
        if self.id != self.pretrained.weights_id:
            self._source = Source(self.id.revision, "its present chat template")

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        tokenizer = self.pretrained.tokenizer
        if not tokenizer.chat_template:
            raise RelcfError(f'{self.id.name} has no chat template. Choose an instruct model, or set mode = "guided".')
        # Writing bears rounding better than the guided mode's ranking by small differences does.
        self.pretrained.prefers_bfloat16 = True
        window, prompts = getattr(self.pretrained.config, "max_position_embeddings", math.inf), []
        for key, request in requests.items():
            chat = tokenizer.apply_chat_template(
                list(request.messages), add_generation_prompt=True, enable_thinking=False
            )
            tokens, limit = chat["input_ids"], request.answer_limit
            if tokenizer.decode(tokens[-8:]).rstrip().endswith("<think>"):
                limit = max(limit, int(min(limit + _REASONING_ROOM, window - len(tokens))))
            prompt = _Prompt(key, tokens, self._settings.max_tokens or limit)
            if (needed := len(prompt.tokens) + prompt.limit) > window:
                deliver(
                    key, Reply(f"the prompt and its reply need {needed} tokens, and the model reads {window}", "error")
                )
            else:
                prompts.append(prompt)
        if prompts:
            self._decode(sorted(prompts, key=lambda prompt: len(prompt.tokens)), window, deliver)

    @torch.inference_mode()
    def _decode(self, prompts: list[_Prompt], window: float, deliver: Deliver) -> None:
        shared = min(shared_length(prompts[0].tokens[:-1], prompt.tokens) for prompt in prompts)
        state = read_prefix(self.pretrained.model, prompts[0].tokens[:shared])
        # Padding stands after the shared tokens, where it would take up a sliding window or enter a recurrent state.
        if not has_full_attention(state):
            shared, state = 0, None
        while prompts:
            batch = prompts[: self._settings.concurrency]
            if len(batch[-1].tokens) + max(prompt.limit for prompt in batch) > window:
                batch = batch[:1]
            prompts = prompts[len(batch) :]
            for prompt, written in zip(batch, self._generate(batch, shared, copy.deepcopy(state)), strict=True):
                deliver(prompt.key, self._reply(prompt, written[: prompt.limit]))

    def _generate(self, batch: list[_Prompt], shared: int, state: Any) -> list[list[int]]:
        model, width = self.pretrained.model, len(batch[-1].tokens)

        def padded(rows: list[list[int]]) -> torch.Tensor:
            filled = [row[:shared] + [0] * (width - len(row)) + row[shared:] for row in rows]
            return torch.tensor(filled, device=model.device)

        if state is not None:
            state.batch_repeat_interleave(len(batch))
        output = model.generate(
            input_ids=padded([prompt.tokens for prompt in batch]),
            attention_mask=padded([[1] * len(prompt.tokens) for prompt in batch]),
            do_sample=False,
            max_new_tokens=max(prompt.limit for prompt in batch),
            cache=state,
        )
        return output[:, width:].tolist()

    def _reply(self, prompt: _Prompt, written: list[int]) -> Reply:
        ends = self.pretrained.model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        length = next((at for at, token in enumerate(written, 1) if token in ends), None)
        self.meter.record(Usage(1, len(prompt.tokens), length or len(written)))
        text = self.pretrained.tokenizer.decode(written[:length], skip_special_tokens=True)
        return Reply(text, "complete" if length else "truncated")
