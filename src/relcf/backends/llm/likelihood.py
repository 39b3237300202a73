"""How likely a causal language model finds each of many texts that begin alike."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from itertools import accumulate, groupby, pairwise
from typing import Any

from relcf._support.progress import progress_bar
from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.backends.pretrained import Pretrained
from relcf.errors import RelcfError

# A forward pass reads all the weights, so short texts are much cheaper together. Attention is quadratic in this.
_TOKENS_A_PASS = 320

Text = tuple[str, ...]


class Likelihood:
    def __init__(self, pretrained: Pretrained, cache: ReplyCache) -> None:
        self._pretrained, self._cache = pretrained, cache
        self._preambles: dict[str, tuple[Any, int]] = {}

    def score(self, texts: Iterable[Text], description: str, *, preamble: str = "") -> dict[Text, list[float]]:
        """Return the log-probability of each part of each text, given `preamble` and the parts before it.

        Only the texts that the cache lacks reach the model, and each pass is stored as soon as it is done.
        """
        model = astuple(self._pretrained.weights_id)
        keys = {text: request_key(["text-likelihood", model, preamble, text]) for text in texts}
        scores = {text: self._cache.get(key) for text, key in keys.items()}
        if missing := sorted((text for text, score in scores.items() if score is None), key="".join):
            with progress_bar(description, len(missing)) as advance:
                for found in self._passes(missing, preamble):
                    self._cache.put_all({keys[text]: score for text, score in found.items()})
                    scores |= found
                    advance(len(found))
        return scores

    def _passes(self, texts: Sequence[Text], preamble: str) -> Iterator[dict[Text, list[float]]]:
        """Score sorted texts. A text costs only the tokens that it does not share with the one before it."""
        encoded = self._pretrained.tokenizer(
            list(map("".join, texts)), add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        ids: list[list[int]] = encoded["input_ids"]
        offsets = encoded["offset_mapping"]
        costs = [max(len(now) - 1 - shared_length(before[:-1], now), 0) for before, now in pairwise([[], *ids])]
        totals = list(accumulate(costs))
        for _, group in groupby(range(len(texts)), lambda row: totals[row] // _TOKENS_A_PASS):
            rows = list(group)
            by_token = self._log_probabilities([ids[row] for row in rows], preamble)
            yield {texts[r]: _by_part(texts[r], offsets[r], values) for r, values in zip(rows, by_token, strict=True)}

    def _log_probabilities(self, sequences: list[list[int]], preamble: str) -> list[list[float]]:
        """Make one forward pass over the tree of the sequences' prefixes, in which a node attends to its ancestors."""
        import torch

        model = self._pretrained.model.requires_grad_(False)
        state, root = self._read(preamble)
        nodes, paths = _prefix_tree(root, sequences)
        tokens, visible = [token for _, token in nodes], torch.eye(len(nodes), dtype=torch.bool)
        for node, (parent, _) in enumerate(nodes[1:], 1):
            visible[node] |= visible[parent]
        past = state.get_seq_length()
        visible = torch.cat([visible.new_ones(len(tokens), past), visible], dim=1)
        mask = torch.zeros(visible.shape, dtype=model.dtype).masked_fill(~visible, torch.finfo(model.dtype).min)
        try:
            logits = model(
                input_ids=torch.tensor([tokens], device=model.device),
                attention_mask=mask[None, None].to(model.device),
                position_ids=(visible.sum(dim=1) - 1)[None].to(model.device),
                cache=state,
            ).logits[0]
        finally:
            state.crop(-len(tokens))
        table = logits.float().log_softmax(dim=-1)
        return [table[path, sequence].tolist() for path, sequence in zip(paths, sequences, strict=True)]

    def _read(self, preamble: str) -> tuple[Any, int]:
        """Return the model's state before the preamble's last token, and that token."""
        if preamble not in self._preambles:
            model, tokenizer = self._pretrained.model, self._pretrained.tokenizer
            *tokens, last = tokenizer(f"Text:\n\n{preamble}")["input_ids"]
            state = read_prefix(model, tokens)
            if not has_full_attention(state):
                raise RelcfError(
                    f"{self._pretrained.id.name} cannot rank options here: that takes full attention in every layer. "
                    'Choose another --model, or set mode = "prompt" under [pspc].'
                )
            self._preambles[preamble] = state, last
        return self._preambles[preamble]


def read_prefix(model: Any, tokens: Sequence[int]) -> Any:
    """Return the model's key-value cache after these tokens, or None if it has none."""
    import torch

    inputs = torch.tensor([tokens], device=model.device)
    return getattr(model(input_ids=inputs, use_cache=True, logits_to_keep=1), "cache", None) if tokens else None


def has_full_attention(state: Any) -> bool:
    return state is not None and state.is_croppable and not any(state.is_sliding)


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    """Count the tokens with which both sequences begin."""
    return next((i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _by_part(text: Text, offsets: Sequence[tuple[int, int]], values: Sequence[float]) -> list[float]:
    ends, sums = list(accumulate(map(len, text))), [0.0] * len(text)
    for (_, end), value in zip(offsets, values, strict=True):
        sums[bisect_left(ends, end)] += value
    return [round(value, 3) for value in sums]


def _prefix_tree(root: int, sequences: list[list[int]]) -> tuple[list[tuple[int, int]], list[list[int]]]:
    """Return each node's parent and token, and for each sequence the nodes that predict its tokens."""
    nodes: dict[tuple[int, int], int] = {(-1, root): 0}
    paths = []
    for sequence in sequences:
        path = [0]
        for token in sequence[:-1]:
            path.append(nodes.setdefault((path[-1], token), len(nodes)))
        paths.append(path)
    return list(nodes), paths
