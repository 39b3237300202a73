"""What annotation tools have in common: stray spans, and relations between single mentions."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from relcf.errors import quoted
from relcf.formats import tokens
from relcf.formats.corpus import Context
from relcf.formats.offsets import TextMention, in_characters, require_name
from relcf.formats.spans import TextRelation, document_from_spans
from relcf.records import Document, InvalidRecord, Mention, Triple, join_words


def located(text: str, mentions: Sequence[TextMention], context: Context) -> list[TextMention]:
    """The mentions with their offsets in characters. One that does not hold its name makes the record invalid."""
    found = in_characters(text, mentions, context)
    for mention in found:
        if not _is_blank(text, mention):
            require_name(text, mention, context)
    return [mention._replace(name="") for mention in found]


def _is_blank(text: str, mention: TextMention) -> bool:
    """A stray click leaves a span that is empty, or that holds only spaces."""
    in_range = 0 <= mention.start <= mention.end <= len(text)
    return in_range and not (mention.name + text[mention.start : mention.end]).strip()


def contiguous(text: str, fragments: Sequence[tokens.Offsets], place: str, context: Context) -> tokens.Offsets | None:
    """The one span that fragments make when only spaces part them. Any others are left out."""
    ordered = sorted(fragments)
    start, end = ordered[0][0], max(end for _, end in ordered)
    gaps = zip((end for _, end in ordered), (start for start, _ in ordered[1:]), strict=False)
    if any(text[left:right].strip() for left, right in gaps):
        context.warn("discontinuous span left out", "a mention must be one stretch of text", field=place)
        return None
    return start, end


def annotated_text(
    title: str,
    text: str,
    mentions: Sequence[TextMention],
    relations: Iterable[TextRelation] | None,
    context: Context,
    *,
    same: Iterable[Iterable[Hashable]] = (),
    breaks: Collection[int] = (),
) -> Document:
    """A document whose mentions each have an id of their own, in `entity`. Each group in `same` is one entity."""
    ids = set[Hashable]()
    for mention in mentions:
        if mention.entity in ids:
            raise InvalidRecord(mention.place, f"an earlier mention has the id {quoted(mention.entity)} too")
        ids.add(mention.entity)
        if _is_blank(text, mention):
            context.warn("mention left out", "it marks no text", field=mention.place)
    mentions = [mention for mention in mentions if not _is_blank(text, mention)]
    document = document_from_spans(title, text, mentions, None, context, breaks=breaks)
    by_id = {mention.entity: entity[0] for mention, entity in zip(mentions, document.entities, strict=True)}
    return _linked(document, by_id, relations, same, context)


def annotated_tokens(
    title: str,
    words: Sequence[str],
    mentions: Sequence[TextMention],
    relations: Iterable[TextRelation] | None,
    context: Context,
    *,
    same: Iterable[Iterable[Hashable]] = (),
) -> Document:
    """The same for one sentence of tokens, which the offsets count. A repeated id is the same mention again."""
    context.require_within(words=len(words), mentions=len(mentions))
    words, by_id = tokens.unescape(words), dict[Hashable, Mention]()
    for mention in mentions:
        id, start, end, type, name, place, _ = mention
        if not 0 <= start < end <= len(words):
            raise InvalidRecord(
                place, f"{mention.offsets} is empty or out of range: the sentence has {len(words)} tokens"
            )
        context.require_within(words_in_one_mention=end - start)
        found = join_words(words[start:end])
        if name and not tokens.spells(name, found):
            raise InvalidRecord(place, f"the name is {quoted(name)}, but the span holds {quoted(found)}")
        if by_id.setdefault(id, Mention(found, 0, start, end, type)).type != type and type:
            context.warn("span with two types", "the first type was kept", field=place)
    return _linked(Document(title, (words,), (), None), by_id, relations, same, context)


def _linked(
    document: Document,
    mentions: Mapping[Hashable, Mention],
    relations: Iterable[TextRelation] | None,
    same: Iterable[Iterable[Hashable]],
    context: Context,
) -> Document:
    """The document with its mentions grouped into entities. A triple's evidence is where its two mentions stand."""
    groups = {id: [id] for id in mentions}
    for ids in same:
        joined = {groups[id][0]: groups[id] for id in ids if id in groups}
        merged = [id for group in joined.values() for id in group]
        groups.update(dict.fromkeys(merged, merged))
    entities: dict[Hashable, list[Mention]] = {}
    for id, mention in mentions.items():
        entities.setdefault(groups[id][0], []).append(mention)
    numbers = {first: number for number, first in enumerate(entities)}

    # A relation that the file itself repeats stays repeated, as in every other layout.
    evidence, repeats = dict[tuple[int, int, str, int], set[int]](), Counter[tuple[Hashable, Hashable, str]]()
    for head, tail, name, place in relations or ():
        if unknown := [id for id in (head, tail) if id not in mentions]:
            context.warn("relation left out", f"{quoted(unknown[0])} is not a mention that was read", field=place)
        elif not name.strip():
            context.warn("relation left out", "it has no label", field=place)
        else:
            repeats[head, tail, name] += 1
            key = numbers[groups[head][0]], numbers[groups[tail][0]], name, repeats[head, tail, name]
            if key in evidence:
                context.warn("merged relation", "an earlier one links the same entities, so they are one", field=place)
            evidence.setdefault(key, set()).update((mentions[head].sentence, mentions[tail].sentence))
    triples = tuple(Triple(h, t, name, tuple(sorted(shown))) for (h, t, name, _), shown in evidence.items())
    return replace(
        document, entities=tuple(map(tuple, entities.values())), triples=None if relations is None else triples
    )


def closest_mentions(document: Document, triple: Triple) -> tuple[int, int]:
    """Which mention of the head and which of the tail a tool should draw the triple between."""

    def distance(pair: tuple[int, int]) -> tuple[int, int, int]:
        head, tail = heads[pair[0]], tails[pair[1]]
        outside = sum(mention.sentence not in triple.evidence for mention in (head, tail))
        return outside, abs(head.sentence - tail.sentence), abs(head.start - tail.start)

    heads, tails = document.entities[triple.head], document.entities[triple.tail]
    return min(((h, t) for h in range(len(heads)) for t in range(len(tails))), key=distance)
