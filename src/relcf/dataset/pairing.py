"""Which factual row each counterfactual came from, and what each of its entities and triples became."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from relcf._support.spool import each, selected
from relcf.dataset.loading import Link, Split, shared_text, unmarked
from relcf.formats.shards import Sharded
from relcf.records import Document, Entity, Record, Sentence, Triple, key

Key = tuple[int, int, str]  # head, tail, relation
Words = tuple[str, ...]
Extent = tuple[int, int]

_SAME_TEXT = 0.5  # Ids and positions recur in every dataset, so the text must confirm what they say.
_SEMEVAL_TEST = range(8001, 10718)
_NO_ORIGINAL = "its original is not among the factual rows"


class Unaligned(Exception):
    """The reason why a counterfactual cannot be set against its original."""


@dataclass(frozen=True)
class Rules:
    """What counts as one answer. `negative` means "no relation", and `symmetric` relations have no direction."""

    negative: str | None = None
    symmetric: frozenset[str] = frozenset()

    def key(self, head: int, tail: int, relation: str) -> Key | None:
        if relation == self.negative:
            return None
        return (tail, head, relation) if tail < head and relation in self.symmetric else (head, tail, relation)

    def keys(self, triples: Iterable[Triple] | None) -> list[Key]:
        return [key for t in triples or () if (key := self.key(int(t.head), int(t.tail), t.relation))]

    def answers(self, given: Iterable[Triple] | str | None) -> set[Key]:
        """A document's distinct triples, or a sentence's label, even the negative one, as the key (0, 1, label)."""
        return {(0, 1, given)} if isinstance(given, str) else set(self.keys(given))

    def positives(self, given: Iterable[Triple] | str | None) -> set[Key]:
        """The answers that F1 counts."""
        return {answer for answer in self.answers(given) if answer[2] != self.negative}


AS_GIVEN = Rules()


def gold_of(record: Record) -> tuple[Triple, ...] | str | None:
    return record.triples if isinstance(record, Document) else record.relation


@dataclass(frozen=True)
class Pair:
    """Two row numbers. `entity_map` takes the original's entities to the counterfactual's, or to -1 if removed.

    `replaced` are the counterfactual's entities that have a new name. A sentence's head is 0 and its tail 1.
    """

    factual: int
    counterfactual: int
    entity_map: tuple[int, ...] = ()
    replaced: frozenset[int] = frozenset()

    def align(self, original: Record, changed: Record, rules: Rules = AS_GIVEN) -> list[tuple[Key | None, Key | None]]:
        """Each distinct triple of the original with what it became or None, then the counterfactual's other triples."""
        if not isinstance(original, Document) or not isinstance(changed, Document):
            return list(zip(rules.answers(gold_of(original)), rules.answers(gold_of(changed)), strict=True))
        after = dict.fromkeys(rules.keys(changed.triples))
        aligned: list[tuple[Key | None, Key | None]] = []
        for head, tail, relation in dict.fromkeys(rules.keys(original.triples)):
            moved = rules.key(self.entity_map[head], self.entity_map[tail], relation)
            aligned.append(((head, tail, relation), moved if moved in after else None))
        reached = {moved for _, moved in aligned}
        return aligned + [(None, triple) for triple in after if triple not in reached]


@dataclass(frozen=True)
class Pairing:
    """`unaligned` holds each counterfactual row that is in no pair, with the reason."""

    pairs: tuple[Pair, ...]
    unaligned: tuple[tuple[int, str], ...]


def pair(factual: Split, counterfactual: Split) -> Pairing:
    """Pair the counterfactual rows of one split with the factual rows of another, or of the same one."""
    pairs, unaligned = [], []
    for row, candidates in _candidates(factual, counterfactual):
        try:
            if not candidates:
                raise Unaligned(_NO_ORIGINAL)
            if len(candidates) > 1:
                raise Unaligned("several factual rows could be its original")
            original, changed = factual.records[candidates[0]], counterfactual.records[row]
            if isinstance(original, Document) and isinstance(changed, Document):
                entity_map = _entity_map(original, changed, counterfactual.links[row])
                pairs.append(Pair(candidates[0], row, entity_map, _replaced(original, changed, entity_map)))
            elif isinstance(original, Sentence) and isinstance(changed, Sentence):
                old, new = ((s.name(s.head), s.name(s.tail)) for s in (original, changed))
                pairs.append(Pair(candidates[0], row, replaced=frozenset(e for e in (0, 1) if old[e] != new[e])))
            else:
                raise Unaligned("one of it and its original is a document, and the other a sentence")
        except Unaligned as reason:
            unaligned.append((row, str(reason)))
    return Pairing(tuple(pairs), tuple(unaligned))


class EntityMaps(NamedTuple):
    """A pairing as training needs it: for each pair both rows and the entity map, which may be read only when used."""

    factual: Sequence[int]
    counterfactual: Sequence[int]
    maps: Sequence[tuple[int, ...]]
    unaligned: Sequence[tuple[int, str]]


def entity_maps(factual: Split, counterfactual: Split) -> EntityMaps:
    """As `pair`, for two splits of one dataset. Rows in shards are paired by their ids: their build made the maps."""
    if not (isinstance(factual.links, Sharded) and isinstance(counterfactual.links, Sharded)):
        pairing = pair(factual, counterfactual)
        ours, theirs = [p.factual for p in pairing.pairs], [p.counterfactual for p in pairing.pairs]
        return EntityMaps(ours, theirs, [p.entity_map for p in pairing.pairs], pairing.unaligned)
    originals = {row: found[0] if found else None for row, found in _candidates(factual, counterfactual)}
    paired = {row: original for row, original in originals.items() if original is not None}
    maps = each(lambda link: link.entity_map or (), selected(counterfactual.links, list(paired)))
    unaligned = [(row, _NO_ORIGINAL) for row in originals if row not in paired]
    return EntityMaps(list(paired.values()), list(paired), maps, unaligned)


def counterfactual_rows(factual: Split, counterfactual: Split) -> list[int]:
    """The rows of `counterfactual` whose originals are among the rows of `factual`."""
    return [row for row, candidates in _candidates(factual, counterfactual) if candidates]


def semeval_ids(records: Sequence[Record]) -> list[str]:
    """The sentences' ids as SemEval's official scorer takes them, which is as whole numbers.

    `8001-cf2` is 2000008001: the variant, then the original's id in nine digits. The 2,717 rows of the official test
    set, which the Hub's copy leaves numbered from 1, are 8001 to 10717. Every other id stays as it is.
    """
    ids = list(map(key, records))
    if len(ids) == len(_SEMEVAL_TEST) and all(id == str(number) for number, id in enumerate(ids, 1)):
        return list(map(str, _SEMEVAL_TEST))
    numbers = list(map(whole_number, ids))
    return numbers if len(set(numbers)) == len(set(ids)) else ids


def whole_number(id: str) -> str:
    marked = re.fullmatch(r"(0|[1-9][0-9]{0,8})-cf([0-9]+)", id)
    return f"{marked[2]}{marked[1]:0>9}" if marked else id


def _candidates(factual: Split, counterfactual: Split) -> Iterator[tuple[int, list[int]]]:
    """Each counterfactual row, with the factual rows that it may have come from: by columns, or else by its mark."""
    by_id, by_position, by_key = _by_id(factual), defaultdict(list), defaultdict(list)
    if by_id and isinstance(counterfactual.links, Sharded):  # Each names its original, so no text need be read.
        named = enumerate(lineage.original_id for lineage in counterfactual.lineage())
        yield from ((row, by_id.get(original_id, [])) for row, original_id in named if original_id)
        return

    for row, (record, link) in enumerate(zip(factual.records, factual.links, strict=True)):
        if not link.is_counterfactual:
            by_key[key(record)].append(row)
            by_position[link.position].append(row)
    if list(by_key) == list(map(str, _SEMEVAL_TEST)):  # `semeval_ids` may have moved them, and never moves variants.
        by_key.update({str(number): rows for number, rows in enumerate(by_key.values(), 1)})

    for row, (record, link) in enumerate(zip(counterfactual.records, counterfactual.links, strict=True)):
        marked = unmarked(record)
        if not isinstance(record, Document) and re.fullmatch(r"[0-9]{10,}", record.id):
            marked = str(int(record.id[-9:]))
        if link.is_counterfactual is False or not (link.is_counterfactual or marked):
            continue
        if link.original_id and by_id:
            yield row, by_id[link.original_id]
            continue
        placed = by_position[link.position] if link.is_counterfactual and link.position is not None else []
        placed = [at for at in placed if shared_text(factual.records[at], record) >= _SAME_TEXT]
        yield row, placed or by_key.get(link.original_id or "") or by_key.get(marked or "", [])


def _by_id(factual: Split) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, (is_counterfactual, id, _) in enumerate(factual.lineage()):
        if id and is_counterfactual is False:
            rows[id].append(row)
    return rows


def _entity_map(original: Document, changed: Document, link: Link) -> tuple[int, ...]:
    if link.entity_map is None:
        return recover_entity_map(original, changed)
    in_range = all(-1 <= entity < len(changed.entities) for entity in link.entity_map)
    if len(link.entity_map) != len(original.entities) or not in_range:
        raise Unaligned("its entity_map does not fit the original's entities")
    if shared_text(original, changed) < _SAME_TEXT:
        raise Unaligned("its text is not that of the row which it names as its original")
    return link.entity_map


def _replaced(original: Document, changed: Document, entity_map: tuple[int, ...]) -> frozenset[int]:
    before: dict[int, set[tuple[int, str]]] = defaultdict(set)
    for entity, target in zip(original.entities, entity_map, strict=True):
        before[target] |= _spellings(original, entity)
    return frozenset(e for e, entity in enumerate(changed.entities) if _spellings(changed, entity) - before[e])


def _spellings(document: Document, entity: Entity) -> set[tuple[int, str]]:
    return {(mention.sentence, " ".join(document.words(mention))) for mention in entity}


def recover_entity_map(original: Document, changed: Document) -> tuple[int, ...]:
    """The entity map of a counterfactual that has none, such as a row of the published Re-DocRED-CF.

    Its clean-up merged and removed entities, so their indexes moved. A map is returned only when the two documents
    leave no other, and when the original's triples, taken through it, are all among the counterfactual's.
    """
    if len(original.sentences) != len(changed.sentences):
        raise Unaligned("it has another number of sentences than its original")
    untouched = _layout(original) == _layout(changed)
    entity_map = tuple(range(len(original.entities))) if untouched else _follow_mentions(original, changed)
    kept = {(t.head, t.tail, t.relation) for t in changed.triples or ()}
    for triple in original.triples or ():
        head, tail = entity_map[triple.head], entity_map[triple.tail]
        if -1 not in (head, tail) and head != tail and (head, tail, triple.relation) not in kept:
            raise Unaligned("it lacks a triple of its original")
    return entity_map


def _layout(document: Document) -> list[tuple[int, int, str]]:
    """The mentions in reading order, each as its sentence, entity and type: all that renaming leaves alone."""
    mentions = sorted((m.sentence, m.start, e, m.type) for e, entity in enumerate(document.entities) for m in entity)
    return [(sentence, entity, kind) for sentence, _, entity, kind in dict.fromkeys(mentions)]


def _follow_mentions(original: Document, changed: Document) -> tuple[int, ...]:
    """Match mentions by the words between them, which renaming does not change."""
    targets: list[set[int]] = [set() for _ in original.entities]
    before, after = _owners(original), _owners(changed)
    for s, (old_words, new_words) in enumerate(zip(original.sentences, changed.sentences, strict=True)):
        extents = sorted(after[s])
        edges = [0, *(edge for extent in extents for edge in extent), len(new_words)]
        if edges != sorted(edges):
            raise Unaligned("its mentions overlap")
        gaps = [new_words[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        readings = list(islice(_readings(old_words, sorted(before[s]), gaps, 0), 2))
        if not readings:
            raise Unaligned("its text differs from its original's outside the mentions")
        if len(readings) > 1:
            raise Unaligned("its mentions fit its original's in more than one way")
        for old, new in zip(readings[0], extents, strict=True):
            if not set.intersection(*({m.name for m in original.entities[e]} for e in before[s][old])):
                raise Unaligned("two entities of its original have one span, and either may have been removed")
            for entity in before[s][old]:
                targets[entity] |= after[s][new]
    if any(len(found) > 1 for found in targets):
        raise Unaligned("an entity of its original is spread over several of its own")
    return tuple(min(found, default=-1) for found in targets)


def _owners(document: Document) -> list[dict[Extent, set[int]]]:
    """For each sentence, the entities that each mentioned stretch of words belongs to."""
    owners: list[dict[Extent, set[int]]] = [defaultdict(set) for _ in document.sentences]
    for e, entity in enumerate(document.entities):
        for mention in entity:
            owners[mention.sentence][mention.start, mention.end].add(e)
    return owners


def _readings(words: Words, mentions: Sequence[Extent], gaps: Sequence[Words], at: int) -> Iterator[list[Extent]]:
    """Every way to read `words[at:]` as the gaps with one mention between each two."""
    gap_end = at + len(gaps[0])
    if words[at:gap_end] != gaps[0]:
        return
    if len(gaps) == 1:
        if gap_end == len(words):
            yield []
        return
    for start, end in mentions:
        if start == gap_end:
            yield from ([(start, end), *rest] for rest in _readings(words, mentions, gaps[1:], end))
