"""`relcf.json`: everything about a saved model but its weights, encoder and tokenizer."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from relcf._support.settings import Settings
from relcf.backends.pretrained import ModelId

FORMAT_VERSION = 4

ModelName = Literal["kd-docre", "atlop", "r-bert"]


class PairHead(Settings):
    """The layers above a document model's encoder. The defaults are ATLOP's.

    `axial_width` is the encoder's width when None. `hints` adds what helps a small encoder and neither paper has:
    centred states, `PairEmbeddings`, a linear term beside the bilinear one, and a threshold that starts high.
    `layout_hints` chooses among those embeddings, and `chain_width` adds a `ChainLayer` of that many channels.
    """

    width: PositiveInt = 768
    block_width: PositiveInt = 64
    axial_layers: NonNegativeInt = 0
    axial_width: PositiveInt | None = None
    hints: bool = False
    layout_hints: bool = False
    chain_width: NonNegativeInt = 0


class ModelConfig(Settings):
    """`labels` are the relations in the order of the logits; a document model's threshold class comes before them.

    A document model predicts at most `max_relations` for a pair, each with a logit above the threshold's + `margin`.
    With `mask_entities` the model reads every name as its type. A fact of a `symmetric` relation is predicted once.
    """

    format_version: int = FORMAT_VERSION
    model: ModelName
    encoder: ModelId
    labels: tuple[str, ...]
    entity_types: tuple[str, ...] = ()
    head: PairHead = PairHead()
    max_relations: PositiveInt = 4
    margin: float = 0.0
    negative_label: str | None = None
    symmetric: tuple[str, ...] = ()
    mask_entities: bool = False
    sample: bool = False
