"""Paired training: a row and its counterfactual in one step, with a penalty where their predictions differ."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from relcf._support.spool import by_position, joined
from relcf.dataset.loading import Data, Split
from relcf.dataset.pairing import counterfactual_rows, entity_maps
from relcf.errors import RelcfError, get_logger
from relcf.models import RelationModel
from relcf.models.losses import disagreement
from relcf.models.marking import MarkedDocument, MarkedSentence
from relcf.records import Document, Record
from relcf.training.invented import with_invented_names

logger = get_logger(__name__)

# Below the threshold, so that relations which only just miss it must agree too.
_MARGIN = -1.5
_F1_TO_SPARE = 0.005
_VARIANT = re.compile(r"train(_v\d+)?")


class DocumentTwin(NamedTuple):
    """A marked counterfactual. Its entities `theirs` are the original's entities `ours`."""

    example: MarkedDocument
    ours: Tensor
    theirs: Tensor

    def disagreement(self, original: Tensor, logits: Tensor) -> Tensor:
        """Summed over the pairs of entities that both documents have."""
        ours, theirs = self.ours.to(logits.device), self.theirs.to(logits.device)
        distinct = theirs[:, None] != theirs
        before, after = original[ours[:, None], ours][distinct], logits[theirs[:, None], theirs][distinct]
        return disagreement(before, after, margin=_MARGIN).sum()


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


class Twins:
    """The counterfactual that each training row meets in each epoch.

    It is the row's next variant or, with the probability `invented_share`, the row under names that are invented
    then. As with stored variants, a run's seed does not change them.
    """

    def __init__(
        self,
        model: RelationModel[Any],
        variants: Sequence[Variant],
        records: Sequence[Record],
        examples: Sequence[Any],
        *,
        invented_share: float,
    ) -> None:
        self._model = model
        self._records = records
        self._invented_share = invented_share
        self._stored = joined(_twins(model, variant, examples) for variant in variants)
        self._positions = defaultdict(list)
        for at, row in enumerate(original for variant in variants for original in variant.originals):
            self._positions[row].append(at)

    def of(self, row: int, epoch: int) -> Twin | None:
        if random.Random(f"invented {row} {epoch}").random() < self._invented_share:
            record = self._records[row]
            if isinstance(record, Document) and (renamed := with_invented_names(record, seed=epoch)):
                entities = torch.arange(len(renamed.entities))
                return DocumentTwin(self._model.mark([renamed], name=renamed.title)[0], entities, entities)
        positions = self._positions.get(row)
        return self._stored[positions[epoch % len(positions)]] if positions else None


def choose_margin(f1s: Sequence[float], margins: Sequence[float], *, paired: bool) -> tuple[float, float]:
    """The best F1 on validation, and its margin.

    F1 is flat near its peak, and consistency rises as the margin falls. So a paired run takes the lowest margin that
    costs little F1.
    """
    tried = list(zip(f1s, margins, strict=True))
    if not paired:
        return max(tried)
    return min((one for one in tried if one[0] >= max(f1s) - _F1_TO_SPARE), key=lambda one: one[1])


def _twins(model: RelationModel[Any], variant: Variant, originals: Sequence[Any]) -> Sequence[Twin]:
    split = variant.split
    examples = model.mark(split.records, name=str(split))

    def twin(at: int) -> Twin:
        example, record = examples[at], split.records[at]
        if not isinstance(record, Document):
            if example.label is None:
                raise RelcfError(f"{split} has the label {record.relation!r}, which the training split never has.")
            return SentenceTwin(example, originals[variant.originals[at]].label)
        targets = torch.tensor(variant.entity_maps[at])
        kept = (targets >= 0).nonzero()[:, 0]
        return DocumentTwin(example, kept, targets[kept])

    return by_position(twin, examples)
