"""BioC, in XML or JSON: passages or sentences of raw text, and relations between annotations or between concept ids."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from xml.etree import ElementTree

from relcf.errors import RelcfError
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, RawRecord, first_item
from relcf.formats.offsets import TextMention
from relcf.formats.pubtator import NO_CONCEPT, concept_document
from relcf.formats.spans import TextRelation
from relcf.formats.spelling import label_key
from relcf.formats.standoff import annotated_text, contiguous, located
from relcf.formats.tokens import Offsets
from relcf.records import Document, InvalidRecord

_CONCEPT = ("identifier", "MESH", "NCBI Gene", "concept_id", "cui")
# The infons that name a relation's concepts, in BioRED, PubTator 3, BC5CDR and BioCreative's protein interactions.
_CONCEPT_PAIRS = (("entity1", "entity2"), ("role1", "role2"), ("Chemical", "Disease"), ("Gene1", "Gene2"))
_HEAD_ROLE = re.compile(r"(arg|role|entity|e)_?1|subj(ect)?|head|source|from")
_TAIL_ROLE = re.compile(r"(arg|role|entity|e)_?2|obj(ect)?|tail|target|to")
_PARTS = {"document": "passage", "passage": "sentence"}


def is_xml(text: str) -> bool:
    return bool(re.match(r"\s*<(\?xml|!DOCTYPE|!--|collection\b|document\b)", text))


def xml_records(text: str, context: Context) -> Iterator[RawRecord]:
    """Each document, as BioC's JSON would hold it."""
    if "<!ENTITY" in text:
        raise RelcfError(f"{context.file} defines XML entities, which BioC does not use. Write their text out.")
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise RelcfError(f"{context.file} is broken XML: {error}. Fix it, or fetch it again.") from error
    if root.find(".//passage") is None:
        raise RelcfError(f"{context.file} is XML, but has no <passage> as BioC does. No other XML can be read.")
    return (RawRecord(_as_json(document)) for document in root.iter("document"))


def _as_json(element: ElementTree.Element) -> dict[str, Any]:
    members: dict[str, Any] = {tag: element.findtext(tag) for tag in ("id", "offset", "text")} | element.attrib
    members["infons"] = {infon.get("key", ""): infon.text for infon in element.findall("infon")}
    if element.tag in ("annotation", "relation"):
        return members | {f"{tag}s": [child.attrib for child in element.findall(tag)] for tag in ("location", "node")}
    tags = filter(None, (_PARTS.get(element.tag), "annotation", "relation"))
    return members | {f"{tag}s": list(map(_as_json, element.findall(tag))) for tag in tags}


def documents_in(collection: Field) -> list[Any] | None:
    """The documents, if this is a collection."""
    documents = collection.get("documents").value
    first = first_item(documents)
    return documents if isinstance(first, Mapping) and not Field(first).get("passages").missing else None


def read_document(row: Field, context: Context) -> Document:
    """Relations between concept ids make each concept one entity, as in PubTator."""
    passages = row.get("passages").items()
    levels = [row, *(part for one in passages for part in (one, *one.get("sentences").items(optional=True)))]
    text, breaks, mentions, concepts = _text_and_mentions(passages, levels, context)
    title = context.title(row.get("id", "pmid"))
    by_concept, by_node = _relations(levels, concepts, context)
    if by_node and not by_concept:
        same: dict[tuple[str, str], list[object]] = {}
        for mention, concept in zip(mentions, concepts, strict=True):
            if concept.casefold() not in NO_CONCEPT:
                same.setdefault((concept, mention.type), []).append(mention.entity)
        return annotated_text(title, text, mentions, by_node, context, same=same.values(), breaks=breaks)
    concept_of = {mention.entity: concept for mention, concept in zip(mentions, concepts, strict=True)}
    by_concept += [r._replace(head=concept_of.get(r.head, ""), tail=concept_of.get(r.tail, "")) for r in by_node]
    listed = [m._replace(entity=id, name=text[m.start : m.end]) for m, id in zip(mentions, concepts, strict=True)]
    return concept_document(title, text, listed, by_concept, context, breaks=breaks)


def _relations(
    levels: list[Field], concepts: list[str], context: Context
) -> tuple[list[TextRelation], list[TextRelation]]:
    """The relations between concept ids, and those between annotations, which are known by their paths."""
    paths: dict[str, list[str]] = {}
    for annotation in (one for level in levels for one in level.get("annotations").items(optional=True)):
        paths.setdefault(annotation.get("id").key(), []).append(annotation.path)
    concept_ids = {id for concept in concepts for id in (concept, *re.split("[,;|]", concept))} - paths.keys()

    def path_of(id: str, level: Field) -> str:
        """Some corpora number their annotations anew in each passage or sentence."""
        found = [path for path in paths.get(id, ()) if path.startswith(level.path)] or paths.get(id, [])
        return found[0] if len(found) == 1 else id

    by_concept, by_node = [], []
    for level, relation in ((part, one) for part in levels for one in part.get("relations").items(optional=True)):
        label, nodes = _infon(relation, "relation type", "relation", "type"), relation.get("nodes").items(optional=True)
        roles = [node.get("role").text("").strip().casefold() for node in nodes]
        ids = [node.get("refid").key() for node in nodes]
        if len(roles) == 2 and _is_reversed(label, roles[0], roles[1], context):
            ids.reverse()
        if pair := next((pair for pair in _CONCEPT_PAIRS if all(_infon(relation, key) for key in pair)), None):
            # PubTator 3 writes the type before the id.
            head, tail = (_infon(relation, key).split("|", key.startswith("role"))[-1] for key in pair)
            by_concept.append(TextRelation(head, tail, label, relation.path))
        elif len(ids) != 2 or "trigger" in roles:
            context.warn("event left out", "it does not link exactly two entities", field=relation.path)
        elif concept_ids.issuperset(ids):
            by_concept.append(TextRelation(ids[0], ids[1], label, relation.path))
        else:
            by_node.append(TextRelation(path_of(ids[0], level), path_of(ids[1], level), label, relation.path))
    return _distinct(by_concept, context), _distinct(by_node, context)


def _is_reversed(label: str, first: str, second: str, context: Context) -> bool:
    """Whether the tail's role comes first. Unknown roles keep the order in which the corpus first has them."""
    if first == second:
        if first:
            context.symmetric.add(label)
        return False
    known = [bool(_TAIL_ROLE.fullmatch(role)) - bool(_HEAD_ROLE.fullmatch(role)) for role in (first, second)]
    if known[0] != known[1]:
        return known[0] > known[1]
    return context.head_roles.setdefault((label_key(label), *sorted((first, second))), first) != first


def _distinct(relations: list[TextRelation], context: Context) -> list[TextRelation]:
    """A file may list a relation once for each order of its nodes."""
    firsts: dict[object, TextRelation] = {}
    for relation in relations:
        if (first := firsts.setdefault((*relation[:2], label_key(relation.name)), relation)) is not relation:
            context.warn("merged relation", f"it repeats {first.place}, so they are one", field=relation.place)
    return list(firsts.values())


class _Part(NamedTuple):
    """A passage or sentence. It says that it starts at `offset`, and does start at `start` of the joined text."""

    path: str
    text: str
    offset: int
    start: int


def _joined(passages: list[Field], context: Context) -> tuple[str, list[_Part]]:
    text = ""
    parts: list[_Part] = []
    for passage in passages:
        whole = [passage] if passage.get("text").text("") else passage.get("sentences").items(optional=True)
        for number, part in enumerate(whole):
            offset = part.get("offset").integer()
            content = part.get("text").text("")
            if offset < (parts[-1].offset if parts else 0):
                raise InvalidRecord(part.path, f"its offset, {offset}, lies before that of the text above it")
            end = parts[-1].offset + len(parts[-1].text) if parts else offset
            gap = offset - end if offset >= end else 1
            context.require_within(characters=len(text) + gap + len(content))
            text += (" " if number else "\n")[:gap].ljust(gap)
            parts.append(_Part(part.path, content, offset, len(text)))
            text += content
    if not parts:
        raise InvalidRecord("passages", "the document has no text")
    return text, parts


def _text_and_mentions(
    passages: list[Field], levels: list[Field], context: Context
) -> tuple[str, set[int], list[TextMention], list[str]]:
    """The text, where its parts start, its mentions, and the concept id of each.

    Offsets may count bytes or characters, so each mention is placed within its own passage or sentence.
    """
    text, parts = _joined(passages, context)
    by_path = {part.path: part for part in parts}
    listed: dict[_Part, list[tuple[Field, list[Offsets]]]] = {part: [] for part in parts}
    for level, annotation in ((one, a) for one in levels for a in one.get("annotations").items(optional=True)):
        places = annotation.get("locations").items(optional=True)
        spans = [(start := one.get("offset").integer(), start + one.get("length").integer()) for one in places]
        if all(start == end for start, end in spans):
            context.warn("attribute left out", "an annotation that marks no text", field=annotation.path)
            continue
        part = parts[max(0, bisect_right(parts, spans[0][0], key=lambda part: part.offset) - 1)]
        holder = by_path.get(level.path)
        name = annotation.get("text").text("")
        misplaced = holder and name in holder.text and not part.text.startswith(name, spans[0][0] - part.offset)
        listed[holder if holder and misplaced else part].append((annotation, spans))
    mentions, concepts, before = [], [], 0
    for number, (part, annotations) in enumerate(listed.items()):
        # A passage's own offset may be wrong, where its annotations count through the text as it is, or from 0.
        origin = _origin(part, annotations, (part.offset, before + number, before, 0))
        if origin != part.offset:
            context.warn(
                "offsets recounted", f"its annotations count from {origin}, not {part.offset}", field=part.path
            )
        before += len(part.text)
        own = []
        for annotation, spans in annotations:
            if span := contiguous(part.text, [(a - origin, b - origin) for a, b in spans], annotation.path, context):
                name = annotation.get("text").text("")
                written = (span[0] + origin, span[1] + origin)
                own.append(
                    TextMention(annotation.path, *span, _infon(annotation, "type"), name, annotation.path, written)
                )
                concepts.append(_infon(annotation, *_CONCEPT))
        mentions += [m.moved(part.start + m.start, part.start + m.end) for m in located(part.text, own, context)]
    return text, {part.start for part in parts}, mentions, concepts


def _origin(part: _Part, annotations: list[tuple[Field, list[Offsets]]], origins: tuple[int, ...]) -> int:
    """The first of the origins from which every annotation finds its name, or else the passage's own."""
    names = [(annotation.get("text").text(""), spans[0][0]) for annotation, spans in annotations if len(spans) == 1]
    fitting = (o for o in origins if all(start >= o and part.text.startswith(name, start - o) for name, start in names))
    return next(fitting, part.offset)


def _infon(element: Field, *keys: str) -> str:
    if (infons := element.get("infons")).missing:
        return ""
    if isinstance((value := infons.get(*keys)).value, Mapping):  # PubTator 3 describes each concept of a relation.
        return f"{value.get('type').text('')}|{value.get('identifier').key()}"
    return value.key()
