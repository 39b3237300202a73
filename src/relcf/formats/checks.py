"""What is odd about a corpus's valid records, alone and beside other splits. Spellings and repeated ids are fixed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import cast

from relcf._support.spool import each
from relcf._support.text import plain_key
from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import WHOLE_FILE, Context, Corpus, Problem
from relcf.formats.fields import COLUMNS
from relcf.formats.spelling import (
    WIKIDATA_PROPERTY,
    Census,
    names_used,
    relations_of,
    respell,
    respellings,
    uses_semeval_labels,
)
from relcf.labels import SEMEVAL_LABELS, undirected
from relcf.records import Document, Entity, Record, Sentence, Span, join_words


def check_records(records: Sequence[Record], places: Sequence[str], context: Context) -> Sequence[Record]:
    """The records, which stand at these places, as a corpus holds them."""
    records = _with_one_spelling(records, places, context)
    if records and isinstance(records[0], Sentence):
        records = tuple(_with_unique_ids(cast(Sequence[Sentence], records), places, context))
    labels, unlabelled = _check_each(records, places, context)
    if records and isinstance(records[0], Document):
        context.symmetric |= undirected(labels.counts, context.layout)
    if records and not any(isinstance(record, Sentence) or record.entities for record in records):
        message = "no document has entities, and relations are only found between the entities that are given"
        context.warn("no entities at all", message, place=WHOLE_FILE)
    if context.layout != "brat":  # Its relations may well link events, which are left out.
        _require_most_relations(labels.counts.total(), context)
    _warn_of_unread_labels(records, unlabelled, context)
    _warn_of_unknown_labels(labels, places, context)
    if context.layout in ("tacred", "dygie"):
        _warn_of_exclusive_ends(records, context)
    return records


def _check_each(records: Sequence[Record], places: Sequence[str], context: Context) -> tuple[Census, list[str]]:
    """Warn of each record's oddities. Return the labels, and the places of the records without any."""
    titles: dict[str, str] = {}
    pairs: dict[tuple[str, Span, Span], tuple[str, str]] = {}
    labels, unlabelled = Census(), []
    for position, (place, record) in enumerate(zip(places, records, strict=True)):
        labels.add(relations_of(record), position)
        if (record.triples if isinstance(record, Document) else record.relation) is None:
            unlabelled.append(place)
        oddities = _document_oddities(record) if isinstance(record, Document) else _sentence_oddities(record)
        for kind, field, message in oddities:
            context.warn(kind, message, field=field, place=place)
        if isinstance(record, Document):
            if (first := titles.setdefault(record.title, place)) != place:
                context.warn("repeated title", f"{first} has it too, and predictions are matched by title", place=place)
        elif record.relation is not None:
            first, label = pairs.setdefault((record.text, record.head, record.tail), (place, record.relation))
            if label != record.relation:
                message = f"it is {quoted(record.relation)}, but the same text and pair are {quoted(label)} in {first}"
                context.warn("conflicting labels", message, place=place)
    return labels, unlabelled


def _require_most_relations(kept: int, context: Context) -> None:
    if len(lost := [problem for problem in context.problems if problem.kind == "relation left out"]) > kept:
        raise RelcfError(
            f"{context.file}: {len(lost):,} of its {len(lost) + kept:,} relations cannot be read. The first is in "
            f"{lost[0].place}: {lost[0].message}. Give each relation a label, and ends that the file marks."
        )


def _warn_of_exclusive_ends(records: Sequence[Record], context: Context) -> None:
    """Some copies of TACRED and DyGIE files count their span ends exclusively, which shows in no single record."""
    names = [s.name(span) for s in records if isinstance(s, Sentence) for span in (s.head, s.tail)]
    names += [m.name for d in records if isinstance(d, Document) for entity in d.entities for m in entity]
    if len(names) >= 40 and all(" " in name for name in names):
        message = (
            f"no entity is one word long: the first is {quoted(names[0])}. If its last word does not belong to it, "
            "subtract 1 from the end of each span, which this layout counts inclusively"
        )
        context.warn("span ends look exclusive", message, place=WHOLE_FILE)


def _document_oddities(document: Document) -> Iterator[tuple[str, str, str]]:
    for e, entity in enumerate(document.entities):
        for m, mention in enumerate(entity):
            if not document.holds(mention):
                found = join_words(document.words(mention))
                message = f"the name is {quoted(mention.name)}, but the span holds {quoted(found)}"
                yield "span misses its text", f"vertexSet[{e}][{m}]", message
        if names := _unrelated_names(entity):
            yield "mixed entity", f"vertexSet[{e}]", f"{quoted(names)} are one entity. Check that they are aliases"
    seen: dict[tuple[int, int, str], int] = {}
    for t, triple in enumerate(document.triples or ()):
        if triple.head == triple.tail:
            name = document.entities[triple.head][0].name
            yield "self-relation", f"labels[{t}]", f"{quoted(triple.relation)} relates {quoted(name)} to itself"
        if (first := seen.setdefault((triple.head, triple.tail, triple.relation), t)) != t:
            yield "repeated triple", f"labels[{t}]", f"it repeats labels[{first}]"
    if not document.entities:
        yield "no entities", "", "the document mentions nothing"


def _unrelated_names(entity: Entity) -> list[str]:
    """Three or more proper names in one sentence that share no word. Two are often a name and its alias."""
    by_sentence: dict[int, set[str]] = {}
    for mention in entity if len(entity) > 2 else ():
        if mention.name[:1].isupper() and not mention.name.isupper():
            by_sentence.setdefault(mention.sentence, set()).add(mention.name)
    for names in by_sentence.values():
        stems = [stem for name in names for stem in {word[:4] for word in name.casefold().split()}]
        if len(names) > 2 and len(stems) == len(set(stems)):
            return sorted(names)
    return []


def _sentence_oddities(sentence: Sentence) -> Iterator[tuple[str, str, str]]:
    head, tail = sentence.head, sentence.tail
    if (head.start, head.end) == (tail.start, tail.end):
        yield "self-relation", "", f"both entities are the same span, {quoted(sentence.name(head))}"
    elif head.start < tail.end and tail.start < head.end:
        yield "overlapping entities", "", f"{quoted(sentence.name(head))} overlaps {quoted(sentence.name(tail))}"


def _with_one_spelling(records: Sequence[Record], places: Sequence[str], context: Context) -> Sequence[Record]:
    (relations, types), changes = names_used(records), []
    for census, declared in ((relations, context.labels or ()), (types, ())):
        changes.append(respellings(census.counts, declared))
        for name, right in changes[-1].items():
            message = f"{quoted(name)} was read as {quoted(right)} ({census.counts[name]:,} in all)"
            context.warn("respelt label", message, place=places[census.first[name]])
    context.symmetric = {changes[0].get(name, name) for name in context.symmetric}
    return each(lambda record: respell(record, *changes), records)


def _with_unique_ids(sentences: Sequence[Sentence], places: Sequence[str], context: Context) -> Iterator[Sentence]:
    taken, uses = {sentence.id for sentence in sentences}, Counter[str]()
    for place, sentence in zip(places, sentences, strict=True):
        uses[sentence.id] += 1
        if uses[sentence.id] > 1:
            while (id := f"{sentence.id}-{uses[sentence.id]}") in taken:
                uses[sentence.id] += 1
            taken.add(id)
            context.warn("repeated id", f"an earlier sentence has it, so this one is {quoted(id)}", place=place)
            sentence = replace(sentence, id=id)
        yield sentence


def _warn_of_unread_labels(records: Sequence[Record], missing: Sequence[str], context: Context) -> None:
    if missing and len(missing) == len(records):
        message = "no record has a `relation` or `labels`, so nothing can be trained or scored on the file"
        if context.unread:
            message += f". If one of its fields holds labels, rename it: {quoted(list(context.unread))}"
        context.warn("missing labels", message, place=WHOLE_FILE)
        return
    columns = [name for name in context.unread if plain_key(name) in map(plain_key, COLUMNS["relation"])]
    if columns and any(isinstance(record, Sentence) for record in records[:1]):
        message = f"{quoted(columns)} was not read, since another column has the label. Rename the wrong one"
        context.warn("several label columns", message, place=WHOLE_FILE)
    for place in missing:
        context.warn("missing labels", "it is unlabelled, which is not the same as having no relation", place=place)


def _warn_of_unknown_labels(labels: Census, places: Sequence[str], context: Context) -> None:
    """Labels are free text, so one is unknown only beside a known set: SemEval's, or Wikidata's property ids."""
    counts = labels.counts
    if counts and not context.labels and all(label.isdecimal() for label in counts):
        message = "the labels are numbers without names, so none can be recognised as meaning no relation"
        context.warn("numbered labels", message, place=WHOLE_FILE)
    if len(bare := sorted(label for label in counts if f"{label}(e1,e2)" in SEMEVAL_LABELS)) > 1:
        message = (
            f"{quoted(bare[0])} and others lack SemEval's (e1,e2) or (e2,e1), so both directions are one class. "
            "If the direction stands in another field, join it to the label"
        )
        context.warn("labels without direction", message, place=WHOLE_FILE)
    semeval = uses_semeval_labels(counts)
    wikidata = (
        sum(count for label, count in counts.items() if WIKIDATA_PROPERTY.fullmatch(label)) > 0.9 * counts.total()
    )
    for label, count in counts.items():
        if semeval and label not in SEMEVAL_LABELS:
            nearest = get_close_matches(label[:100], SEMEVAL_LABELS, n=1)
            problem = "is not one of SemEval's" + (f", of which the nearest is {nearest[0]!r}" if nearest else "")
        elif wikidata and not WIKIDATA_PROPERTY.fullmatch(label):
            problem = "is not a Wikidata property id, as the others are"
        elif label.count("(") > label.count(")"):
            problem = "does not close its bracket. Quote a label that holds a comma"
        else:
            continue
        context.warn(
            "unknown label", f"{quoted(label)} ({count:,} in all) {problem}", place=places[labels.first[label]]
        )


def unshared_labels(splits: Mapping[str, Corpus]) -> list[Problem]:
    """A warning for each label that the largest split, which is taken to be the training one, never uses."""
    labels = {split: Counter(name for r in splits[split].records for name in relations_of(r)) for split in splits}
    largest = max(splits, key=lambda split: len(splits[split].records) if labels[split] else 0)
    return [
        Problem("unknown label", splits[split].name, WHOLE_FILE, f"{quoted(label)} ({n:,} in all) is not in {largest}")
        for split, counts in labels.items()
        for label, n in counts.items()
        if label not in labels[largest]
    ]
