"""Paired training: a row and its counterfactual in one step, with a penalty where their predictions differ."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from relcf._support.spool import Lazy, by_position, joined
from relcf.dataset.loading import Data, Split
from relcf.dataset.pairing import counterfactual_rows, entity_maps
from relcf.errors import RelcfError, get_logger
from relcf.models import RelationModel
from relcf.models.losses import disagreement
from relcf.models.marking import MarkedDocument, MarkedSentence
from relcf.records import Document

logger = get_logger(__name__)

# Below the threshold, so that relations which only just miss it must agree too.
_MARGIN = -1.5
_VARIANT = re.compile(r"train(_v\d+)?")


class DocumentTwin(NamedTuple):
    """A marked counterfactual. Its entities `theirs` are the original's entities `ours`."""

    example: MarkedDocument
    ours: Tensor
    theirs: Tensor

    def disagreement(self, original: Tensor, logits: Tensor) -> Tensor:
        """Summed over the pairs of entities that both documents have, but for the triples that are left out."""
        ours, theirs = self.ours.to(logits.device), self.theirs.to(logits.device)
        distinct = theirs[:, None] != theirs
        before, after = original[ours[:, None], ours][distinct], logits[theirs[:, None], theirs][distinct]
        counted = torch.ones_like(logits, dtype=torch.bool)
        counted[self.example.left_out.to(logits.device).unbind(-1)] = False
        return (disagreement(before, after, margin=_MARGIN) * counted[theirs[:, None], theirs][distinct][:, 1:]).sum()


class SentenceTwin(NamedTuple):
    """A marked counterfactual, and its original's class."""

    example: MarkedSentence
    was: int

    def disagreement(self, original: Tensor, logits: Tensor) -> Tensor:
        """Both KL divergences. If the edit changed the label, the old and the new one first trade places."""
        order, now = list(range(len(logits))), self.example.label
        assert now is not None
        order[self.was], order[now] = now, self.was
        before, after = original.log_softmax(-1), logits[order].log_softmax(-1)
        return ((before.exp() - after.exp()) * (before - after)).sum()


Twin = DocumentTwin | SentenceTwin


@dataclass(frozen=True)
class Variant:
    """Counterfactuals, and for each the row of its original and the map of that row's entities."""

    split: Split
    originals: Sequence[int]
    entity_maps: Sequence[tuple[int, ...]]


def choose_variants(data: Data, factual: Split, *, limited: bool) -> list[Variant]:
    """The counterfactuals of `factual`'s rows: in its own split first, then in each variant after it in turn."""
    names = [name for name in data.splits if _VARIANT.fullmatch(name)]
    at = names.index(factual.name) if factual.name in names else None
    variants = []
    for name in [factual.name] if at is None else names[at:] + names[:at]:
        split = data.split(name)
        if limited:
            split = split.select(counterfactual_rows(factual, split))
        pairing = entity_maps(factual, split)
        if unaligned := [reason for _, reason in pairing.unaligned]:
            logger.warning(f"{split}: {len(unaligned):,} counterfactuals are not used. For the first, {unaligned[0]}.")
        if pairing.factual:
            variants.append(Variant(split.select(pairing.counterfactual).both_ways(), pairing.factual, pairing.maps))
    if not variants:
        raise RelcfError(
            f"--paired needs rows and their counterfactuals, and {factual} has no such pair. Use --config mixed."
        )
    return variants


def mark_twins(
    model: RelationModel[Any], variants: Sequence[Variant], originals: Sequence[Any]
) -> Sequence[Sequence[Twin]]:
    """For each marked original, its counterfactuals."""
    twins, positions = joined(_twins(model, variant, originals) for variant in variants), defaultdict(list)
    for at, row in enumerate(original for variant in variants for original in variant.originals):
        positions[row].append(at)
    return Lazy(lambda row: Lazy(twins.__getitem__, positions[row]), range(len(originals)))


def _twins(model: RelationModel[Any], variant: Variant, originals: Sequence[Any]) -> Sequence[Twin]:
    split = variant.split
    examples = model.mark(split.records, name=str(split))

    def twin(at: int) -> Twin:
        example, record = examples[at], split.records[at]
        if not isinstance(record, Document):
            if example.label is None:
                raise RelcfError(f"{split} has the label {record.relation!r}, which the training split never has.")
            return SentenceTwin(example, originals[variant.originals[at]].label)
        if (supported := split.supported[at]) is not None:
            example = _only_supported(example, record, supported, model.config.labels)
        targets = torch.tensor(variant.entity_maps[at])
        kept = (targets >= 0).nonzero()[:, 0]
        return DocumentTwin(example, kept, targets[kept])

    return by_position(twin, examples)


def _only_supported(
    example: MarkedDocument, document: Document, supported: Sequence[bool], labels: Sequence[str]
) -> MarkedDocument:
    """A label that rests on the old names is neither true nor false of a counterfactual, so it is left out."""
    stated = {(t.head, t.tail, t.relation) for t in compress(document.triples or (), supported)}
    kept = torch.tensor([(h, t, labels[r - 1]) in stated for h, t, r in example.triples.tolist()], dtype=torch.bool)
    return replace(example, triples=example.triples[kept], left_out=example.triples[~kept])
