"""WebAnno TSV 3, which INCEpTION exports: one row for each token, and one column for each feature of each layer."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import PurePath
from typing import NamedTuple

from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, RawRecord
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation
from relcf.formats.standoff import annotated_text
from relcf.formats.tables import unquoted
from relcf.records import Document, InvalidRecord

_FORMAT = re.compile(r'^[ "]*#FORMAT=WebAnno TSV *(\d*)', re.MULTILINE | re.IGNORECASE)
_ROW = re.compile(r"(\d+-\d+(\.\d+)?) *\t *(\d{1,18})-(\d{1,18}) *\t([^\t]*)(.*)")
_STACKED = re.compile(r"(?:\\.?|[^\\|])+")
_NUMBERED = re.compile(r"(.*?)(?:\[(\d+)\])?")
_SOURCE = re.compile(r"([\d.-]+)(?:\[(\d+)_(\d+)\])?")
_ESCAPE = re.compile(r"\\([\\\[\]|_;*tnrf]|->)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_FLAGS = ("", "true", "false")
_LABEL_FEATURES = ("value", "label", "type", "category")
# The built-in layers for parts of speech, lemmas, syntax and page layout.
_NOT_ENTITIES = re.compile(r"dkpro\.core\.api\.(lexmorph|segmentation|syntax|transform|pdf|xml|metadata)\.")


class _Layer(NamedTuple):
    """`kind` is SP, CH or RL: spans, chains or relations. `columns` has each feature's place among a row's cells."""

    kind: str
    name: str
    columns: dict[str, int]


class _Token(NamedTuple):
    """A token or a part of one, with its offsets in characters and the stacked values of each of its cells."""

    id: str
    start: int
    end: int
    cells: list[list[str]]
    place: str


def is_webanno(text: str) -> bool:
    return bool(_FORMAT.search(text, 0, 2**12))


def webanno_records(text: str, context: Context) -> Iterator[RawRecord]:
    """One document, which is named after its file. Files that were joined give one each."""
    text = unquoted(text) if re.search(r'^"(#|\d+-\d+")', text, re.MULTILINE) else text
    headers = list(_FORMAT.finditer(text))
    if not headers or any(header[1] != "3" for header in headers):
        raise RelcfError(f"{context.file} does not begin with #FORMAT=WebAnno TSV 3. Export it as WebAnno TSV 3.")
    for number, (_, *lines) in enumerate(context.blocks(text, _FORMAT.match, "the header"), 1):
        title = PurePath(context.file).stem + f" {number}" * (len(headers) > 1)
        yield RawRecord({"id": title, "lines": [(at, line.lstrip()) for at, line in lines]})


def read_document(row: Field, context: Context) -> Document:
    """Mentions come from the span layers that relations attach to. A chain or an `identifier` makes them one entity."""
    layers = _layers(lines := row.get("lines").value)
    text, breaks, tokens = _tokens(lines, sum(len(layer.columns) for layer in layers), context)
    usable = [layer for layer in layers if not _NOT_ENTITIES.search(layer.name)]
    bases = {list(layer.columns)[-1].removeprefix("BT_") for layer in usable if layer.kind == "RL"}
    read = [layer for layer in layers if layer.name in bases] or [layer for layer in usable if layer.kind == "SP"]
    mentions, same = dict[Hashable, TextMention](), defaultdict(list)
    on_token = defaultdict[str, list[tuple[str, str]]](list)
    for layer in read:
        for token, values, type in _annotations(layer, tokens, context):
            number = _split(next(iter(values.values())))[1]
            id = f"{layer.name}[{number}]" if number else f"{layer.name} {token.id} {len(on_token[token.id])}"
            first = mentions.get(id, TextMention(id, token.start, token.end, type, place=token.place))
            mentions[id] = first._replace(start=min(first.start, token.start), end=max(first.end, token.end))
            on_token[token.id].append((layer.name, id))
            if identifier := _split(values.get("identifier", "*"))[0]:
                same[identifier].append(id)
    relations = list[TextRelation]()
    for layer in layers:
        if layer in usable and layer.kind == "RL":
            relations += _relations(layer, tokens, on_token, context)
        elif layer.kind == "CH":
            same.update(_chains(layer, tokens, list(mentions.values()), context))
        elif layer not in read and (count := sum(bool(t.cells[min(layer.columns.values())]) for t in tokens)):
            context.warn("layer left out", f"{layer.name}, which is on {count:,} tokens")
    if any(base.endswith(".Token") for base in bases):
        ends = {end for relation in relations for end in (relation.head, relation.tail)}
        mentions |= {t.id: TextMention(t.id, t.start, t.end, place=t.place) for t in tokens if t.id in ends}
    title = row.get("id").value
    return annotated_text(title, text, list(mentions.values()), relations, context, same=same.values(), breaks=breaks)


def _layers(lines: list[tuple[int, str]]) -> list[_Layer]:
    layers, width = [], 0
    for _, line in lines:
        if declared := re.fullmatch(r"#T_(SP|CH|RL)=([^|]+)\|?(.*)", line.strip()):
            # A layer without features still has a column, and two slots may name the same type of target.
            features = declared[3].split("|")
            names = [f"{name} {at}" if name in features[:at] else name for at, name in enumerate(features)]
            layers.append(_Layer(declared[1], declared[2], {name: at for at, name in enumerate(names, width)}))
            width += len(features)
    return layers


def _tokens(lines: list[tuple[int, str]], width: int, context: Context) -> tuple[str, set[int], list[_Token]]:
    """The text, where its sentences start, and its tokens. The file has only the length of a gap between sentences.

    Tokens are found in their sentence, since their offsets count UTF-16 units.
    """
    text, breaks, tokens, waiting = "", set(), [], list[str]()
    word_start = word_end = stated_start = stated_end = 0
    for number, line in lines:
        place = f"line {number}"
        if line.startswith("#"):
            waiting += [_unescaped(line.removeprefix("#Text=").rstrip("\t"))] * line.startswith("#Text=")
            continue
        if not (row := _ROW.fullmatch(line)) or len(cells := row[6].rstrip().split("\t")[1:]) != width:
            raise InvalidRecord(place, f"expected a token with {width} annotation cells, but found {quoted(line)}")
        start, end, word = int(row[3]), int(row[4]), _unescaped(row[5].strip())
        if waiting:
            gap = start - stated_end if start >= stated_end else 1
            context.require_within(characters=len(text) + gap)
            breaks.add(word_end := len(text) + gap)
            text, waiting = text + " " * gap + "\n".join(waiting).rstrip(), []
        if row[2]:
            units = text[word_start:word_end].encode("utf-16-le")
            left, right = (len(units[: 2 * (at - stated_start)].decode("utf-16-le", "ignore")) for at in (start, end))
            span = word_start + left, word_start + right
        elif (word_start := text.find(word, word_end)) < 0:
            raise InvalidRecord(place, f"the token {quoted(word)} is not in the #Text line above it")
        else:
            span = word_start, (word_end := word_start + len(word))
            stated_start, stated_end = start, end
        stacks = [[] if cell.strip() == "_" else _STACKED.findall(cell.strip()) for cell in cells]
        tokens.append(_Token(row[1], *span, stacks, place))
    if waiting or not tokens or text[word_end:].strip():
        raise InvalidRecord("", "its last sentence lacks some of its tokens, so the file is cut short")
    return text, breaks, tokens


def _annotations(layer: _Layer, tokens: list[_Token], context: Context) -> Iterator[tuple[_Token, dict[str, str], str]]:
    """Each annotation on each token, with its cells and its label. Without features, that is the layer's name."""
    found = [(token, values) for token in tokens for values in _unstacked(layer, token)]
    features = [name for name in layer.columns if not re.match(r"BT_|ROLE_|identifier$|.*\.", name)]
    filled = {name: sum(bool(_split(values.get(name, "*"))[0]) for _, values in found) for name in features}
    varied = [name for name in filled if not all(_split(v.get(name, "*"))[0] in _FLAGS for _, v in found)]
    own_name = layer.name.rpartition(".")[2]

    def likeness(feature: str) -> tuple[bool, bool, int]:
        """The name counts for more than the contents, so that each file of a project gets the same feature."""
        name = feature.casefold()
        return name in (*_LABEL_FEATURES, own_name.casefold()), name.endswith(_LABEL_FEATURES[1:]), filled[feature]

    chosen = max(varied, key=likeness, default=None)
    for name in layer.columns:
        if name != chosen and (filled.get(name) or (name.startswith("ROLE_") and found)):
            context.warn(
                "attribute left out", f"{name} of {layer.name}, which is on {filled.get(name, len(found)):,} tokens"
            )
    if found and chosen is None and layer.kind == "RL":
        context.warn("layer as label", f"the relations of {layer.name} have no label, so they got the layer's name")
    for token, values in found:
        yield token, values, own_name if chosen is None else _split(values.get(chosen, "*"))[0]


def _unstacked(layer: _Layer, token: _Token) -> list[dict[str, str]]:
    """The cells of each annotation on a token. A cell that omits some annotations gives the others' numbers."""
    numbers = [_split(value)[1] for value in max((token.cells[at] for at in layer.columns.values()), key=len)]
    annotations: list[dict[str, str]] = [{} for _ in numbers]
    for name, at in layer.columns.items():
        for level, value in enumerate(stack := token.cells[at]):
            by_number = len(stack) < len(numbers) and (number := _split(value)[1]) and number in numbers
            annotations[numbers.index(number) if by_number else level][name] = value
    return annotations


def _relations(
    layer: _Layer, tokens: list[_Token], on_token: dict[str, list[tuple[str, str]]], context: Context
) -> Iterator[TextRelation]:
    """A relation stands in the row of its tail, and its last cell names its head."""

    def mention(token: str, number: str | None) -> str:
        found = on_token.get(token, [])
        ids = [id for name, id in found if f"BT_{name}" == base] or [id for _, id in found]
        if number and number != "0":
            ids = [id for id in ids if id.endswith(f"[{number}]")]
        return ids[0] if len(ids) == 1 else token

    base = list(layer.columns)[-1]
    for token, values, label in _annotations(layer, tokens, context):
        if not (source := _SOURCE.fullmatch(values.get(base, ""))):
            raise InvalidRecord(token.place, f"the relation {quoted(label)} does not name the token that it starts at")
        yield TextRelation(mention(source[1], source[2]), mention(token.id, source[3]), label, token.place)


def _chains(layer: _Layer, tokens: list[_Token], mentions: list[TextMention], context: Context) -> dict[str, list]:
    """The ids of the mentions in each coreference chain. A link is written as `label->chain-link`."""
    links: dict[tuple[str, ...], list[_Token]] = {}
    for token in tokens:
        for value in (value for at in layer.columns.values() for value in token.cells[at]):
            if link := re.search(r"(?<!\\)->(\d+)-(\d+)$", value):
                links.setdefault(link.groups(), []).append(token)
    by_span, chains = {(mention.start, mention.end): mention.entity for mention in mentions}, defaultdict(list)
    for (chain, _), linked in links.items():
        if (span := (linked[0].start, max(token.end for token in linked))) in by_span:
            chains[f"{layer.name} {chain}"].append(by_span[span])
        else:
            context.warn("mention left out", "it is in a chain, but in no span layer", field=linked[0].place)
    return chains


def _split(value: str) -> tuple[str, str | None]:
    """A feature's value, which is empty for `*`, and the number that tells its annotation from others."""
    numbered = _NUMBERED.fullmatch(value)
    assert numbered
    return "" if numbered[1] in ("*", "_") else _unescaped(numbered[1]), numbered[2]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), text)
