"""KD-DocRE's first stage and ATLOP: relations between all the entities of a document."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from transformers import PreTrainedModel

from relcf._support.spool import each, is_on_disk
from relcf.errors import get_logger
from relcf.formats import totals
from relcf.formats.pairs import as_document
from relcf.models.base import Relation, RelationModel
from relcf.models.config import ModelConfig
from relcf.models.encoder import encode_documents
from relcf.models.losses import adaptive_focal_loss, adaptive_threshold_loss, predicted
from relcf.models.marking import MarkedDocument, mark_documents, type_id
from relcf.models.masking import mask_document
from relcf.models.pair_classifier import PairClassifier
from relcf.records import Document, Record, Triple

logger = get_logger(__name__)


class DocumentModel(RelationModel[MarkedDocument]):
    """A document's logits are (entities, entities, 1 + relations), whatever else is in its batch."""

    task = "documents"
    prediction_batch_size = 1  # One document already fills the matrix products, and needs no padding.

    def __init__(self, config: ModelConfig, encoder: PreTrainedModel, tokenizer: Any) -> None:
        super().__init__(config, encoder, tokenizer)
        self.head = PairClassifier(
            config.head,
            encoder_width=encoder.config.hidden_size,
            n_classes=1 + len(config.labels),
            n_types=len(config.entity_types),
        )
        # Distributed training waits for a gradient from every trainable weight.
        if pooler := getattr(encoder, "pooler", None):
            pooler.requires_grad_(False)

    def relations(self, records: Sequence[Record], *, name: str) -> list[list[Relation]]:
        documents = each(lambda r: r if isinstance(r, Document) else as_document(r, negative=None), records)
        found: list[list[Relation]] = [[] for _ in documents]
        for row, logits in self.logits(self.mark(documents, name=name), "Predicting"):
            names, margin = [entity[0].name for entity in documents[row].entities], self.config.margin
            for triple in self.decode(logits, margin=margin):
                head, tail, pair = triple.head, triple.tail, logits[triple.head, triple.tail]
                score = (pair[1 + self.config.labels.index(triple.relation)] - pair[0] - margin).sigmoid().item()
                found[row].append(Relation(names[head], names[tail], head, tail, triple.relation, score))
        return found

    def mark(self, records: Sequence[Record], *, name: str) -> Sequence[MarkedDocument]:
        documents, config = cast(Sequence[Document], records), self.config
        types = totals.type_counts(documents)
        unknown = {type_: n for type_, n in types.most_common() if not type_id(type_, config.entity_types)}
        if config.head.hints and unknown:
            listed = ", ".join(f"{type_!r} ({count:,})" for type_, count in unknown.items())
            logger.warning("%s: mentions of types that training did not see are read as untyped: %s", name, listed)
        if not types and documents:
            logger.warning(f"{name}: no document has entities. The model relates the entities that it is given.")
        if config.mask_entities:
            documents = each(mask_document, documents)
        mark = partial(mark_documents, tokenizer=self.tokenizer, labels=config.labels, entity_types=config.entity_types)
        # Tokenising each distinct word once takes a pass over all the documents, which a large corpus cannot wait for.
        return each(lambda document: mark([document])[0], documents) if is_on_disk(documents) else mark(documents)

    def forward(self, batch: Sequence[MarkedDocument]) -> list[Tensor]:
        ids = [document.ids.to(self.encoder.device) for document in batch]
        markers = [document.markers.to(self.encoder.device) for document in batch]
        encoded = encode_documents(self.encoder, ids, markers, window=self.window)
        return [self.head(document, *outputs) for document, outputs in zip(batch, encoded, strict=True)]

    def n_decisions(self, example: MarkedDocument) -> int:
        return len(example.types) * (len(example.types) - 1)

    def loss(self, example: MarkedDocument, logits: Tensor) -> Tensor:
        logits = logits.float()
        gold = torch.zeros_like(logits, dtype=torch.bool)
        gold[example.triples.to(logits.device).unbind(-1)] = True
        pairs = _off_diagonal(logits)
        loss = adaptive_threshold_loss if self.config.model == "atlop" else adaptive_focal_loss
        return loss(logits[pairs], gold[pairs]).sum()

    def decode(self, logits: Tensor, *, margin: float) -> list[Triple]:
        chosen = predicted(logits, at_most=self.config.max_relations, margin=margin)
        chosen &= _off_diagonal(logits)[..., None]
        for relation in map(self.config.labels.index, self.config.symmetric):
            chosen[..., relation] &= ~chosen[..., relation].T.tril()
        found = chosen.nonzero().tolist()
        return [Triple(head, tail, self.config.labels[relation]) for head, tail, relation in found]


def _off_diagonal(logits: Tensor) -> Tensor:
    return ~torch.eye(len(logits), dtype=torch.bool, device=logits.device)
