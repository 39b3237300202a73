"""Reading a batch of short rows as one sequence, so that no time goes to padding."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

# These take their positions and their mask as given, and their pooler reads a row's first state.
_PACKABLE = ("bert", "roberta", "xlm-roberta")


def can_pack(encoder: PreTrainedModel, ids: Sequence[Tensor], *, window: int) -> bool:
    """Attention costs the square of the whole length, so beyond a window padding is cheaper. On a GPU it always is."""
    return encoder.device.type == "cpu" and encoder.config.model_type in _PACKABLE and sum(map(len, ids)) <= window


def encode_packed(encoder: PreTrainedModel, ids: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
    """The states (rows, longest, width) and the pooler's output that a padded batch would give."""
    lengths = [len(row) for row in ids]
    # RoBERTa counts positions from one past the padding id.
    first = getattr(encoder.embeddings, "padding_idx", -1) + 1
    positions = torch.cat([torch.arange(first, first + length) for length in lengths])
    own_row = torch.block_diag(*(torch.ones(length, length, dtype=torch.bool) for length in lengths))
    output = encoder(torch.cat(list(ids))[None], position_ids=positions[None], attention_mask=own_row[None, None])
    states = pad_sequence(list(output.last_hidden_state[0].split(lengths)), batch_first=True)
    pooler = encoder.pooler
    return states, pooler(states) if isinstance(pooler, nn.Module) else None
