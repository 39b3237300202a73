"""One spelling for each label and entity type, where they differ only in letter case, stray spaces or Unicode form."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from relcf._support.spool import each
from relcf.errors import quoted
from relcf.formats.corpus import WHOLE_FILE, Corpus, Problem
from relcf.labels import SEMEVAL_LABELS
from relcf.records import Record, Sentence

WIKIDATA_PROPERTY = re.compile(r"P\d+")


def label_key(name: str) -> str:
    words = unicodedata.normalize("NFKC", name).casefold().split()
    return re.sub(r" ?([^\w ]) ?", r"\1", " ".join(words))


_SEMEVAL = {label_key(label): label for label in SEMEVAL_LABELS}


def relations_of(record: Record) -> list[str]:
    if isinstance(record, Sentence):
        return [] if record.relation is None else [record.relation]
    return [triple.relation for triple in record.triples or ()]


def types_of(record: Record) -> list[str]:
    if isinstance(record, Sentence):
        return [record.head.type, record.tail.type]
    return [mention.type for entity in record.entities for mention in entity]


class Census:
    """How often each name stands, and the position of the first record that has it."""

    def __init__(self) -> None:
        self.counts, self.first = Counter[str](), dict[str, int]()

    def add(self, names: list[str], position: int) -> None:
        self.counts.update(names)
        self.first |= dict.fromkeys(set(names).difference(self.first), position)


def names_used(records: Iterable[Record]) -> tuple[Census, Census]:
    """The relations and the entity types."""
    relations, types = Census(), Census()
    for position, record in enumerate(records):
        relations.add(relations_of(record), position)
        types.add(types_of(record), position)
    return relations, types


def uses_semeval_labels(counts: Counter[str]) -> bool:
    """Whether most of the labels, "Other" aside, are SemEval's."""
    directed = {label: count for label, count in counts.items() if label_key(label) != "other"}
    return 2 * sum(count for label, count in directed.items() if label_key(label) in _SEMEVAL) > sum(directed.values())


def respellings(counts: Counter[str], declared: Iterable[str] = ()) -> dict[str, str]:
    """The names to change: to a declared spelling, or else SemEval's, or else the commonest."""
    right = dict(_SEMEVAL) if uses_semeval_labels(counts) else {}
    declared = set(declared)
    right |= {label_key(name): name for name in sorted(declared)}
    for name, _ in counts.most_common():
        right.setdefault(label_key(name), " ".join(name.split()))
    return {name: right[label_key(name)] for name in counts if name not in declared and name != right[label_key(name)]}


def respell(record: Record, relations: Mapping[str, str], types: Mapping[str, str]) -> Record:
    if not relations and not types:
        return record
    if isinstance(record, Sentence):
        head, tail = (replace(span, type=types.get(span.type, span.type)) for span in (record.head, record.tail))
        relation = record.relation and relations.get(record.relation, record.relation)
        return replace(record, head=head, tail=tail, relation=relation)
    entities = tuple(tuple(replace(m, type=types.get(m.type, m.type)) for m in entity) for entity in record.entities)
    triples = record.triples and tuple(
        replace(triple, relation=relations.get(triple.relation, triple.relation)) for triple in record.triples
    )
    return replace(record, entities=entities, triples=triples)


def one_spelling(splits: Mapping[str, Corpus]) -> dict[str, Corpus]:
    """The splits with each label and type spelt the same way in all of them, and a warning for each change."""
    if len(splits) == 1:  # Reading has seen to it.
        return dict(splits)
    used = {split: [census.counts for census in names_used(corpus.records)] for split, corpus in splits.items()}
    declared = [label for corpus in splits.values() for label in corpus.labels or ()]
    relations = respellings(sum((relations for relations, _ in used.values()), Counter()), declared)
    types = respellings(sum((types for _, types in used.values()), Counter()))
    symmetric = frozenset(relations.get(name, name) for corpus in splits.values() for name in corpus.symmetric)
    agreed = {}
    for split, corpus in splits.items():
        changes = {
            f"{quoted(name)} was read as {quoted(right[name])}, as another split spells it"
            for names, right in zip(used[split], (relations, types), strict=True)
            for name in names
            if name in right
        }
        problems = tuple(Problem("respelt label", corpus.name, WHOLE_FILE, message) for message in sorted(changes))
        respelt = each(lambda record: respell(record, relations, types), corpus.records)
        agreed[split] = replace(corpus, records=respelt, problems=corpus.problems + problems, symmetric=symmetric)
    return agreed
