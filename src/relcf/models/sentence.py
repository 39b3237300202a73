"""R-BERT (Wu and He, 2019, arXiv:1905.08284): one relation between the two entities of a sentence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import permutations
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from relcf.errors import get_logger
from relcf.formats.tokens import joined_offsets
from relcf.labels import negative_label
from relcf.models.base import Relation, RelationModel
from relcf.models.config import ModelConfig
from relcf.models.encoder import encode
from relcf.models.layers import skipping_frozen_layers
from relcf.models.marking import MarkedSentence, mark_sentence
from relcf.models.masking import mask_sentence
from relcf.models.packing import can_pack, encode_packed
from relcf.records import Record, Sentence, Span, join_words

logger = get_logger(__name__)

_DROPOUT = 0.1


class _Classifier(nn.Module):
    def __init__(self, width: int, n_classes: int) -> None:
        super().__init__()
        self.sentence = nn.Sequential(nn.Dropout(_DROPOUT), nn.Tanh(), nn.Linear(width, width))
        self.entity = nn.Sequential(nn.Dropout(_DROPOUT), nn.Tanh(), nn.Linear(width, width))
        self.output = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(3 * width, n_classes))

    def forward(self, sentence: Tensor, head: Tensor, tail: Tensor) -> Tensor:
        return self.output(torch.cat([self.sentence(sentence), self.entity(head), self.entity(tail)], -1))


class SentenceModel(RelationModel[MarkedSentence]):
    """A sentence's logits are (classes,), from the pooled sentence and the mean state of each marked entity."""

    task = "sentences"
    prediction_batch_size = 32

    def __init__(self, config: ModelConfig, encoder: PreTrainedModel, tokenizer: Any) -> None:
        super().__init__(config, encoder, tokenizer)
        self.head = _Classifier(encoder.config.hidden_size, len(config.labels))

    def relations(self, records: Sequence[Record], *, name: str) -> list[list[Relation]]:
        labels = self.config.labels
        negative = self.config.negative_label or negative_label(labels)
        # SemEval's labels carry the direction, and its e1 always comes first.
        in_order = any(label.endswith("(e2,e1)") for label in labels)
        asked = [(row, *pair) for row, record in enumerate(records) for pair in _entity_pairs(record, in_order)]
        if silent := len(records) - len({row for row, *_ in asked}):
            logger.warning(f"{name}: {silent:,} rows have no sentence with two entities, so they get no relations.")

        answers: list[list[Relation]] = [[] for _ in records]
        for i, logits in self.logits(self.mark([sentence for *_, sentence in asked], name=name), "Predicting"):
            row, head, tail, sentence = asked[i]
            names, score = (sentence.name(sentence.head), sentence.name(sentence.tail)), logits.softmax(-1).max().item()
            answers[row].append(Relation(*names, head, tail, self.decode(logits, margin=0), score))
        for record, found in zip(records, answers, strict=True):
            found.sort(key=lambda one: (one.relation != negative, one.score))
            if isinstance(record, Sentence) or len(record.entities) == 2:
                del found[:-1]
            else:
                best = {(one.head_index, one.tail_index, one.relation): one for one in found}
                found[:] = [best[key] for key in sorted(best) if best[key].relation != negative]
        return answers

    def mark(self, records: Sequence[Record], *, name: str) -> list[MarkedSentence]:
        sentences = cast(Sequence[Sentence], records)
        if self.config.mask_entities and not any(s.head.type or s.tail.type for s in sentences):
            logger.warning(f"{name} has no entity types, so masking hides all that its entities' words tell.")
        marked = [
            mark_sentence(sentence, self.tokenizer, labels=self.config.labels, window=self.window)
            for sentence in (map(mask_sentence, sentences) if self.config.mask_entities else sentences)
        ]
        if cut := [sentence.cut for sentence in marked if sentence.cut]:
            message = "%s: %d sentences exceed the encoder's %d tokens. The %d farthest from the entities are not read."
            logger.warning(message, name, len(cut), self.window, sum(cut))
        return marked

    def forward(self, batch: Sequence[MarkedSentence]) -> list[Tensor]:
        states, pooled = self._encode([torch.tensor(sentence.ids, device=self.encoder.device) for sentence in batch])
        heads = torch.stack([states[i, sentence.head].mean(0) for i, sentence in enumerate(batch)])
        tails = torch.stack([states[i, sentence.tail].mean(0) for i, sentence in enumerate(batch)])
        # DistilBERT and some others have no pooler.
        return list(self.head(states[:, 0] if pooled is None else pooled, heads, tails))

    def _encode(self, ids: Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
        if self.training and can_pack(self.encoder, ids, window=self.window):
            return encode_packed(self.encoder, ids)
        # Only prediction meets the same batch again, and its rows are of one length already.
        is_repeated = not self.training and self.encoder.device.type == "cpu"
        with skipping_frozen_layers(self.encoder, torch.cat(list(ids))) if is_repeated else nullcontext():
            output = encode(self.encoder, ids)
        return output.last_hidden_state, output.get("pooler_output")

    def n_decisions(self, example: MarkedSentence) -> int:
        return 1

    def loss(self, example: MarkedSentence, logits: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, torch.tensor(example.label, device=logits.device))

    def decode(self, logits: Tensor, *, margin: float) -> str:
        return self.config.labels[int(logits.argmax())]


def _entity_pairs(record: Record, in_order: bool) -> Iterator[tuple[int, int, Sentence]]:
    """The head's index, the tail's index and the sentence, for each two entities that share a sentence."""
    if isinstance(record, Sentence):
        yield 0, 1, record
        return
    spans: dict[int, list[tuple[int, Span]]] = defaultdict(list)
    for e, entity in enumerate(record.entities):
        for m in entity:
            spans[m.sentence].append((e, Span(*joined_offsets(record.sentences[m.sentence], m.start, m.end), m.type)))
    for s, mentions in spans.items():
        for (h, head), (t, tail) in permutations(mentions, 2):
            if h != t and not (in_order and tail.start < head.start):
                yield h, t, Sentence(record.title, join_words(record.sentences[s]), head, tail, None)
