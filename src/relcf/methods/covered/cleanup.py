"""Mention clean-up (section 2.1 of the paper), and the alternative that loses nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from relcf.methods.edit import WordSpan
from relcf.records import Document, Entity, Mention, Triple, join_words


@dataclass(frozen=True)
class Cleaned:
    """A document in which every span holds its mention's name.

    `entity_map` maps the original's entities to this document's. `misplaced` are the entities with a span that
    did not hold its name in the original, and `changes` counts what was merged, dropped or renamed.
    """

    document: Document
    entity_map: tuple[int, ...]
    misplaced: frozenset[int]
    changes: Counter[str] = field(default_factory=Counter)


def keep_everything(original: Document) -> Cleaned:
    return _respell(original, tuple(range(len(original.entities))), Counter())


def merge_and_prune(original: Document, *, published: bool = False) -> Cleaned:
    """Merge entities that share a name, and of two mentions that overlap keep the longer.

    In the `published` script a merged entity stands where its largest part stood, and an entity that loses every
    mention leaves its triples to the one that overlapped it.
    """
    groups = _name_groups(original.entities)
    if published:
        groups = sorted(sorted(group, key=lambda e: -len(original.entities[e])) for group in groups)
    mentions = [(g, mention) for g, group in enumerate(groups) for e in group for mention in original.entities[e]]
    survivors: dict[int, list[Mention]] = {}
    for g, mention in _without_overlaps(mentions):
        survivors.setdefault(g, []).append(mention)
    index = {e: new for new, g in enumerate(survivors) for e in groups[g]}
    for e in (e for e in range(len(original.entities)) if published and e not in index):
        lost = WordSpan.of(original.entities[e][0])
        index[e] = next(
            new for new, kept in enumerate(survivors.values()) if any(lost.overlaps(WordSpan.of(m)) for m in kept)
        )
    entity_map = tuple(index.get(e, -1) for e in range(len(original.entities)))
    triples = _carry(original.triples or (), entity_map)
    changes = Counter(
        entities_merged=len(original.entities) - len(groups),
        entities_removed=len(groups) - len(survivors),
        mentions_dropped=len(mentions) - sum(map(len, survivors.values())),
        triples_merged_or_dropped=len(original.triples or ()) - len(triples),
    )
    document = replace(original, entities=tuple(map(tuple, survivors.values())), triples=triples)
    return _respell(document, entity_map, changes)


def _name_groups(entities: Sequence[Entity]) -> list[list[int]]:
    """Entities that are linked by shared names, in the original's order."""
    groups: list[tuple[set[str], list[int]]] = []
    for e, entity in enumerate(entities):
        names, members = {mention.name for mention in entity}, [e]
        for linked in [group for group in groups if group[0] & names]:
            groups.remove(linked)
            names |= linked[0]
            members += linked[1]
        groups.append((names, members))
    return sorted(sorted(members) for _, members in groups)


def _without_overlaps(mentions: Sequence[tuple[int, Mention]]) -> list[tuple[int, Mention]]:
    taken: set[tuple[int, int]] = set()
    kept = []
    for i, (_, mention) in sorted(enumerate(mentions), key=lambda item: item[1][1].start - item[1][1].end):
        words = {(mention.sentence, word) for word in range(mention.start, mention.end)}
        if taken.isdisjoint(words):
            taken |= words
            kept.append(i)
    return [mentions[i] for i in sorted(kept)]


def _carry(triples: Sequence[Triple], entity_map: Sequence[int]) -> tuple[Triple, ...]:
    """Re-index triples. Those that lost an end, or whose two ends were merged, go; repeats pool their evidence."""
    evidence: dict[tuple[int, int, str], tuple[int, ...]] = {}
    for triple in triples:
        head, tail = entity_map[triple.head], entity_map[triple.tail]
        if head >= 0 and tail >= 0 and (head != tail or triple.head == triple.tail):
            known = evidence.get((head, tail, triple.relation))
            pooled = triple.evidence if known is None else tuple(sorted({*known, *triple.evidence}))
            evidence[head, tail, triple.relation] = pooled
    return tuple(Triple(*fact, sentences) for fact, sentences in evidence.items())


def _respell(document: Document, entity_map: tuple[int, ...], changes: Counter[str]) -> Cleaned:
    misplaced = frozenset(e for e, entity in enumerate(document.entities) if not all(map(document.holds, entity)))
    if misplaced:
        entities = tuple(
            tuple(m if document.holds(m) else replace(m, name=join_words(document.words(m))) for m in entity)
            for entity in document.entities
        )
        document = replace(document, entities=entities)
    changes["entities_named_after_their_span"] = len(misplaced)
    return Cleaned(document, entity_map, misplaced, changes)
