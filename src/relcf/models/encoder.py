"""Loading a BERT-like encoder, and reading documents of any length with it, through overlapping windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import AttentionInterface, AttentionMaskInterface, AutoModel, AutoTokenizer, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from relcf.backends.pretrained import loading, quietly, require_whole
from relcf.errors import RelcfError
from relcf.models.attention import is_slow_fused, unfused
from relcf.models.layers import skipping_frozen_layers

_PROBED = "relcf_probed_sdpa"
_LONGEST_WINDOW = 512
# In bfloat16 a CPU compiles its kernels anew for each length, which takes far longer than a little padding.
_LENGTH_STEP = 16


@dataclass
class _Probe:
    """The queries and keys of the layer that ran last."""

    query: Tensor
    key: Tensor
    mask: Tensor | None
    scaling: float | None


class Stretch(NamedTuple):
    """Attention (rows, heads, tokens) to a run of a document's `tokens`, from those `rows` that pay it any.

    A marker attends only to the windows that it stands in, so a long document's whole map would be nearly all zeros.
    """

    tokens: slice
    rows: Tensor
    attention: Tensor


def _probed_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    probes: list[_Probe] | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    if probes is not None:
        probes[:] = [_Probe(query, key, attention_mask, options.get("scaling"))]
    if is_slow_fused(query):
        mixed = unfused(query, key, value, attention_mask, options.get("scaling"), options.get("dropout", 0.0))
        return mixed.transpose(1, 2).contiguous(), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, **options)


AttentionInterface.register(_PROBED, _probed_attention)
AttentionMaskInterface.register(_PROBED, sdpa_mask)


def load_encoder(name: str, *, option: str = "--encoder") -> tuple[PreTrainedModel, Any]:
    """The encoder and the tokenizer of a Hub id or a folder."""
    with loading(name, option), quietly():
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if tokenizer.cls_token_id is None or tokenizer.sep_token_id is None:
            raise RelcfError(f"{name!r} has no CLS or SEP token. Give a BERT-like encoder with {option}.")
        encoder, report = AutoModel.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
    # RoBERTa is published without a pooler, and R-BERT trains a new one.
    require_whole(name, (key for key in report["missing_keys"] if not key.startswith("pooler.")), option)
    if encoder.is_backend_compatible():
        encoder.set_attn_implementation(_PROBED)
    return encoder, tokenizer


def window_length(encoder: PreTrainedModel, tokenizer: Any) -> int:
    """How many tokens, CLS and SEP among them, the encoder reads at once."""
    # RoBERTa and its kin count positions from one past the padding id.
    padding = getattr(getattr(encoder, "embeddings", None), "padding_idx", None)
    positions = encoder.config.max_position_embeddings - (0 if padding is None else padding + 1)
    return min(positions, tokenizer.model_max_length, _LONGEST_WINDOW)


def encode(encoder: PreTrainedModel, ids: Sequence[Tensor], *, length: int = 0, **options: Any) -> Any:
    """Run the encoder on sequences of any lengths, padded to the longest or to `length`."""
    length = max(length, *map(len, ids))
    padded = torch.stack([pad(row, (0, length - len(row)), value=encoder.config.pad_token_id or 0) for row in ids])
    mask = torch.stack([pad(torch.ones_like(row), (0, length - len(row))) for row in ids])
    return encoder(input_ids=padded, attention_mask=mask, **options)


def encode_with_attention(
    encoder: PreTrainedModel, ids: Sequence[Tensor], rows: Sequence[Tensor], *, length: int = 0
) -> list[tuple[Tensor, Tensor]]:
    """For each sequence, its states (length, width) and the attention (rows, heads, length) from its `rows`.

    Asking transformers for attention maps makes every layer build a length x length map for each head, without the
    fused kernels. We keep the last layer's queries and keys, and multiply only the rows that are wanted. Encoders
    with attention of their own making, such as MPNet and DeBERTa, do return their maps.
    """
    lengths = [len(row) for row in ids]
    probes: list[_Probe] = []
    asking = {"probes": probes} if encoder.is_backend_compatible() else {"output_attentions": True}
    output = encode(encoder, ids, length=length, **asking)

    def attention(i: int) -> Tensor:
        if not probes:
            return output.attentions[-1][i, :, rows[i], : lengths[i]].float()
        (probe,) = probes
        query, key = probe.query[i][:, rows[i]], probe.key[i, :, : lengths[i]]
        with torch.autocast("cpu", enabled=False):  # No two documents would share a kernel.
            scores = query.float() @ key.float().mT * (probe.scaling or query.shape[-1] ** -0.5)
        if probe.mask is not None:  # Most of ModernBERT's layers attend only to nearby tokens.
            scores = scores.masked_fill(~probe.mask[i, :, :, : lengths[i]][:, rows[i]], -torch.inf)
        return scores.softmax(-1)

    return [(output.last_hidden_state[i, :n].float(), attention(i).transpose(0, 1)) for i, n in enumerate(lengths)]


def windows(length: int, window: int) -> list[Tensor]:
    """The positions that each window reads: the document's CLS, a run of its tokens, and its SEP.

    The runs are evenly spaced, cover every token, and overlap by a quarter or more.
    """
    if length <= window:
        return [torch.arange(length)]
    run, slack = window - 2, length - window
    gaps = math.ceil(slack / (run - run // 4))
    starts = (1 + slack * i // gaps for i in range(gaps + 1))
    return [torch.tensor([0, *range(start, start + run), length - 1]) for start in starts]


def encode_documents(
    encoder: PreTrainedModel, ids: Sequence[Tensor], markers: Sequence[Tensor], *, window: int
) -> list[tuple[Tensor, list[Stretch]]]:
    """For each document, its states (length, width) and the attention from its markers.

    `ids` are (length,), with CLS and SEP. Where windows overlap, states are averaged and attention is
    summed; each row of attention is then scaled to sum to 1.
    """
    cuts = [(d, at.to(whole.device)) for d, whole in enumerate(ids) for at in windows(len(whole), window)]
    found = [(markers[d][:, None] == at).nonzero(as_tuple=True) for d, at in cuts]
    sequences, rows = [ids[d][at] for d, at in cuts], [rows for _, rows in found]
    if encoder.device.type == "cpu":  # One window already fills a CPU's matrix products.
        encoded = []
        step = _LENGTH_STEP if torch.is_autocast_enabled("cpu") else 1
        for sequence, own in zip(sequences, rows, strict=True):
            length = min(window, step * math.ceil(len(sequence) / step))
            with skipping_frozen_layers(encoder, sequence):
                encoded += encode_with_attention(encoder, [sequence], [own], length=length)
    else:
        encoded = encode_with_attention(encoder, sequences, rows)

    parts: list[list[tuple[Tensor, Tensor, Tensor, Tensor]]] = [[] for _ in ids]
    for (d, at), (which, _), (states, attention) in zip(cuts, found, encoded, strict=True):
        parts[d].append((at, which.contiguous(), states, attention))
    return [_join(parts[d], len(ids[d]), len(markers[d])) for d in range(len(parts))]


def _join(
    parts: list[tuple[Tensor, Tensor, Tensor, Tensor]], length: int, n_markers: int
) -> tuple[Tensor, list[Stretch]]:
    _, which, states, attention = parts[0]
    if len(parts) == 1:
        return states, [Stretch(slice(0, length), which, attention)]
    total, readers = states.new_zeros(length, states.shape[1]), states.new_zeros(length, 1)
    sums = attention.new_zeros(n_markers, attention.shape[1], 1)
    read = []
    for i, (at, which, states, attention) in enumerate(parts):
        # Only the first window's CLS and the last one's SEP are the document's own.
        own = slice(0 if i == 0 else 1, None if i == len(parts) - 1 else -1)
        tokens = slice(int(at[own][0]), int(at[own][-1]) + 1)
        total[tokens] += states[own]
        readers[tokens] += 1
        sums[which] += attention[:, :, own].sum(-1, keepdim=True)
        read.append(Stretch(tokens, which, attention[:, :, own]))

    def stretch(start: int, stop: int) -> Stretch:
        covering = [window for window in read if window.tokens.start <= start < window.tokens.stop]
        rows = torch.cat([window.rows for window in covering]).unique()
        summed = sums.new_zeros(len(rows), sums.shape[1], stop - start)
        for tokens, which, attention in covering:
            summed[torch.searchsorted(rows, which)] += attention[:, :, start - tokens.start : stop - tokens.start]
        return Stretch(slice(start, stop), rows, summed / (sums[rows] + 1e-10))

    edges = sorted({edge for window in read for edge in (window.tokens.start, window.tokens.stop)})
    return total / readers, [stretch(start, stop) for start, stop in pairwise(edges)]
