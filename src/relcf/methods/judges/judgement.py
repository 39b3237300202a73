"""What a judge found in a whole corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from relcf._support.parallel import spread
from relcf.backends.pretrained import ModelId
from relcf.methods.counterfactuals import Splits
from relcf.methods.judges.facts import Flags
from relcf.methods.judges.rules import judge_by_rules
from relcf.records import Document
from relcf.relation_names import is_unnamed, is_wikidata


@dataclass(frozen=True)
class Judgement:
    """`supported` has the verdicts on each document of each split. The rest goes into the manifest."""

    judge: str
    supported: Splits[Flags]
    models: Mapping[str, ModelId] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def by_rules(splits: Splits[Document]) -> Judgement:
    supported = {}
    for split, documents in splits.items():
        with spread(judge_by_rules, documents) as verdicts:
            supported[split] = list(verdicts)
    return Judgement("rules", supported, notes=lacking(splits))


def relations_of(splits: Splits[Document]) -> list[str]:
    return sorted({t.relation for documents in splits.values() for d in documents for t in d.triples or ()})


def lacking(splits: Splits[Document]) -> list[str]:
    """Notes on what the rules had to do without."""
    notes: list[str] = []
    if not any(document.triples for documents in splits.values() for document in documents):
        return notes
    if bare := [split for split, documents in splits.items() if not _has_evidence(documents)]:
        notes.append(
            f"No label of {' or '.join(bare)} has evidence, so the judge of support went by the sentences that "
            "the entities stand in."
        )
    if not any(is_wikidata(t.relation) for documents in splits.values() for d in documents for t in d.triples or ()):
        notes.append("The relations are not Wikidata's, so the judge of support knew no inverses or chains.")
    return notes


def unnamed(relation_names: Mapping[str, str]) -> list[str]:
    """A note on the relations that a model could not be asked about, if there are any."""
    if not (codes := [relation for relation, name in relation_names.items() if is_unnamed(name)]):
        return []
    return [
        f"{len(codes)} of the {len(relation_names)} relations, such as {codes[0]}, have no name that a model can read, "
        "so the rules judged their labels. --relation-names gives names."
    ]


def _has_evidence(documents: Iterable[Document]) -> bool:
    return any(triple.evidence for document in documents for triple in document.triples or ())
