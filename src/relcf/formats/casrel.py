"""A text and its triples of names: NYT and WebNLG as CasRel, CopyRE and TPLinker have them, DuIE and SciER."""

from collections.abc import Iterator, Mapping

from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, first_item
from relcf.formats.offsets import TextMention, require_name
from relcf.formats.spans import TextRelation, document_from_spans
from relcf.formats.tokens import occurrences
from relcf.records import Document

_PLACING = "each place where a name without offsets stands, outside any longer name, is a mention of it"
_NO_RELATION = ("None", "NA")


def has_only_names(row: Field) -> bool:
    """SciER lists `ner` as `[name, type]` and `rel` as `[head, relation, tail]`, where CrossRE has offsets."""
    return _is_named(first_item(row.get("ner").value)) or row.get("ner").value == row.get("rel").value == []


def _is_named(entity: object) -> bool:
    return isinstance(entity, list) and len(entity) == 2 and all(isinstance(part, str) for part in entity)


def read_document(row: Field, context: Context) -> Document:
    """A name with offsets is an entity at that place alone. A name without them is one entity wherever it stands."""
    text = row.get("text", "sentText", "sentence").text()
    listed = row.get("triple_list", "spo_list", "relation_list", "relationMentions", "rel")
    triples = [(*_triple(item, context), item.path) for item in listed.items(optional=True)]
    others = list(_other_entities(row, context))
    mentions = _placed(text, [*(end for head, _, tail, _ in triples for end in (head, tail)), *others], context)
    relations, entities = [], {mention.entity for mention in mentions}
    for head, label, tail, place in triples:
        if label in _NO_RELATION:
            context.warn("negative pair left out", "a pair without a triple has no relation", field=place)
        elif absent := [end.name for end in (head, tail) if end.entity not in entities]:
            context.warn("relation left out", f"{quoted(absent[0])} is not in the text", field=place)
        else:
            relations.append(TextRelation(head.entity, tail.entity, label, place))
    for other in others:
        if other.entity not in entities:
            context.warn("mention left out", f"{quoted(other.name)} is not in the text", field=other.place)
    title = context.title(row.get("id", "doc_id"))
    return document_from_spans(title, text, mentions, None if listed.missing else relations, context)


def _placed(text: str, named: list[TextMention], context: Context) -> list[TextMention]:
    """The mentions of each entity, with the first type that it was given."""
    entities = {one.entity: one for one in named}
    types = {one.entity: one.type for one in reversed(named) if one.type}
    context.require_within(characters=len(text), entities=len(entities))
    found = {name: occurrences(name, text) for name in entities if isinstance(name, str)}
    context.require_within(mentions=sum(map(len, found.values())))
    mentions = []
    for entity, one in entities.items():
        if isinstance(entity, str):
            context.warn_once("names placed by search", _PLACING)
            longer = [span for other in found if other != entity and entity in other for span in found[other]]
            alone = [(s, e) for s, e in found[entity] if not any(a <= s and e <= b for a, b in longer)]
            spans = alone or found[entity]
        else:
            require_name(text, one, context)
            spans = [(one.start, one.end)]
        mentions += [TextMention(entity, *span, types.get(entity, ""), place=one.place) for span in spans]
    return mentions


def _triple(item: Field, context: Context) -> tuple[TextMention, str, TextMention]:
    if not isinstance(item.value, Mapping):
        head, label, tail = item.first(3, "[head, relation, tail]")
        return _named(head), label.text(), _named(tail)
    relation = item.get("predicate", "label", "relation").text()
    if not item.get("h").missing:
        h, t = (_named(*map(item.get(role).get, ("name", "type", "pos"))) for role in "ht")
        return h, relation, t
    tail, type = item.get("object", "em2Text"), item.get("object_type")
    if isinstance(tail.value, Mapping):  # DuIE 2 and CMeIE give the object further slots, such as a date.
        for slot in (slot for slot in tail.value if slot != "@value"):
            context.warn("attribute left out", f"the object's {quoted(slot)}", field=item.path)
        tail, type = tail.get("@value"), type.get("@value") if isinstance(type.value, Mapping) else type
    subject = _named(item.get("subject", "em1Text"), item.get("subject_type"), item.get("subj_char_span"))
    return subject, relation, _named(tail, type, item.get("obj_char_span"))


def _other_entities(row: Field, context: Context) -> Iterator[TextMention]:
    for item in row.get("entity_list", "entityMentions", "ner").items(optional=True):
        if isinstance(item.value, Mapping) and not item.get("text").missing:
            yield _named(item.get("text"), item.get("type", "label"), item.get("char_span"))
        elif _is_named(item.value):
            yield _named(*item.items())
        else:
            context.warn("mention left out", "it has no `text`", field=item.path)


def _named(name: Field, type: Field | None = None, offsets: Field | None = None) -> TextMention:
    """A mention whose entity is its span if it has one, and otherwise its name."""
    span = offsets.span() if offsets and not offsets.missing else None
    text = name.text().strip()
    return TextMention(span or text, *(span or (0, 0)), type.text("") if type else "", text, name.path)
