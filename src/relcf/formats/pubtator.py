"""PubTator, the layout of BioRED and BC5CDR: raw text, mentions by character, and relations between concept ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace

from relcf._support.text import numbered_lines
from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, RawRecord
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation, document_from_spans
from relcf.formats.tables import unquoted
from relcf.records import Document, InvalidRecord

_TEXT = re.compile(r"^ *([^|\t\n ]+)\|([ta])\|(.*)", re.IGNORECASE | re.MULTILINE)
_UNTABBED_MENTION = re.compile(r'^"?\w+"?([,;]| +)"?\d+"?\1"?\d+"?\1', re.MULTILINE)
_NUMBER = re.compile(r"-?\d+(\.0)?")
NO_CONCEPT = ("", "-", "-1", "none")
_ONE_ID = re.compile(r"(?=.*\d)[\w:.()-]+")


def is_pubtator(text: str) -> bool:
    return bool(_TEXT.search(text, 0, 2**12))


def pubtator_records(text: str, context: Context) -> Iterator[RawRecord]:
    """One record for each title line. Only a file in which some document has a relation counts as labelled."""
    if "\t" not in text and (mention := _UNTABBED_MENTION.search(text)):
        raise RelcfError(
            f"{context.file} is PubTator, but {quoted(mention[1])} stands where its tabs should: {quoted(mention[0])}. "
            "Fetch it again, or save it with tabs."
        )
    text = unquoted(text)
    labelled = any(_is_relation(_cells(line)) for _, line in numbered_lines(text) if not _TEXT.match(line))
    id = ""

    def starts(line: str) -> bool:
        nonlocal id
        if not (passage := _TEXT.match(line)) or (passage[2] in "aA" and passage[1] == id):
            return False
        id = passage[1]
        return True

    for lines in context.blocks(text, starts, "the first title"):
        yield RawRecord(
            {"id": lines[0][1].partition("|")[0].strip(), "lines": lines, "labelled": labelled}, lines[0][0]
        )


def read_document(row: Field, context: Context) -> Document:
    id, lines = row.get("id").value, row.get("lines").value
    passages = [passage[3] for _, line in lines if (passage := _TEXT.match(line))]
    listed, relations = _annotations(id, [(number, line) for number, line in lines if not _TEXT.match(line)])
    # An editor may have padded or trimmed a line since the offsets were counted.
    readings = ["\n".join(passages), *(gap.join(map(str.rstrip, passages)) for gap in ("\n", " \n"))]
    text = max(readings, key=lambda text: sum(text.startswith(mention.name, mention.start) for mention in listed))
    document = concept_document(id, text, listed, relations, context)
    return document if row.get("labelled").value else replace(document, triples=None)


def concept_document(
    title: str,
    text: str,
    listed: list[TextMention],
    relations: list[TextRelation],
    context: Context,
    *,
    breaks: Collection[int] = (),
) -> Document:
    """Each concept becomes one entity. A mention of several concepts, such as "MMP-2 and -9", joins each of them."""
    related = {concept for relation in relations for concept in (relation.head, relation.tail)}
    mentions, entities = [], dict[tuple[str, str], None]()
    for mention in listed:
        # Bare numbers come from several databases: gene 9606 is not species 9606.
        keys = [(one, mention.type if one.isdecimal() else "") for one in _concepts(str(mention.entity), related)]
        mentions += [
            mention._replace(entity=key) for key in keys or [("", f"{mention.type} {mention.name.casefold()}")]
        ]
        entities |= dict.fromkeys(keys)
    return document_from_spans(title, text, mentions, _linked(relations, entities, context), context, breaks=breaks)


def _annotations(id: str, lines: list[tuple[int, str]]) -> tuple[list[TextMention], list[TextRelation]]:
    mentions, relations = [], []
    for number, line in lines:
        cells, place = _cells(line), f"line {number}"
        if len(cells) < 4 or not (_is_relation(cells) or len(cells) >= 5):
            raise InvalidRecord(place, f"expected a mention or a relation, parted by tabs, but found {quoted(line)}")
        if cells[0] != id:
            raise InvalidRecord(place, f"it belongs to the document {quoted(cells[0])}, whose title is not above it")
        if _is_relation(cells):
            relations.append(TextRelation(cells[2], cells[3], cells[1], place))
        else:
            start, end = Field(cells[1], place).integer(), Field(cells[2], place).integer()
            mentions.append(TextMention(cells[5] if len(cells) > 5 else "", start, end, cells[4], cells[3], place))
    return mentions, relations


def _concepts(ids: str, related: set[Hashable]) -> list[str]:
    """Split a composite id. A variant's id, such as `p|SUB|V|600|E`, is one id although it holds bars."""
    if ids in related and ids.casefold() not in NO_CONCEPT:
        return [ids]
    for separators in ("[,;|]", ","):
        parts = [part.strip() for part in re.split(separators, ids) if part.strip().casefold() not in NO_CONCEPT]
        if all(map(_ONE_ID.fullmatch, parts)):
            break
    return list(dict.fromkeys(parts))


def _linked(relations: list[TextRelation], keys: Iterable[tuple[str, str]], context: Context) -> Iterator[TextRelation]:
    """The relations whose ids each name one entity. An id may lack its database on one side, as in `MESH:D001`."""
    exact, unprefixed = defaultdict(list), defaultdict(list)
    for key in keys:
        exact[key[0]].append(key)
        unprefixed[key[0].partition(":")[2]].append(key)
    for relation in relations:
        ids = str(relation.head), str(relation.tail)
        ends = {id: exact[id] or (unprefixed[id] if id else []) or exact[id.partition(":")[2]] for id in ids}
        if unclear := [id for id in ids if len(ends[id]) != 1]:
            cause = "entities of several types have" if ends[unclear[0]] else "no mention has"
            context.warn("relation left out", f"{cause} the id {quoted(unclear[0])}", field=relation.place)
        else:
            yield relation._replace(head=ends[ids[0]][0], tail=ends[ids[1]][0])


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t")]


def _is_relation(cells: list[str]) -> bool:
    return len(cells) in (4, 5) and bool(cells[1]) and not _NUMBER.fullmatch(cells[1])
