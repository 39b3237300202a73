"""brat's standoff files: each `.txt` holds a document, and the `.ann` beside it holds the annotations."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from relcf._support.text import decode, numbered_lines, plain_key, plain_lines
from relcf.errors import RelcfError, quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, RawRecord
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation, text_and_offsets
from relcf.formats.spelling import relations_of, types_of
from relcf.formats.standoff import annotated_text, closest_mentions, contiguous, located
from relcf.formats.tables import unquoted
from relcf.records import Document, InvalidRecord

_MENTION = re.compile(r"(T\S*)\s+([^\t]+?)\s+(\d{1,18} +\d{1,18}(?: *; *\d{1,18} +\d{1,18})*)(?:\s+(.*))?")
_RELATION = re.compile(r"R\S*\s+([^\t]+?)\s+([^\s:]+):(\S+)\s+([^\s:]+):(\S+)(?:\t.*)?")
# brat writes any symmetric and transitive relation as a `*` line. These ones say that two names mean one thing.
_IDENTITY = re.compile(r"(equiv(alen(t|ce))?|coref\w*|alias(es)?|same|ident(ity|ical)?)(as|of|to|entity)?")
_SYMMETRIC = re.compile(r"^[ \t]*([^\s#]+)[ \t].*<REL-TYPE>:\S*symmetric", re.MULTILINE)
CONFIGURATION = "annotation.conf"
_LEFT_OUT = {"E": "event", "A": "attribute", "M": "attribute", "#": "note"}


def is_brat(path: Path) -> bool:
    """Whether `path` is one file of a pair, or a folder with pairs in it that is not a built dataset."""
    if path.is_dir():
        return not (path / "manifest.json").exists() and any(file.suffix == ".ann" for file in files_in(path))
    return path.suffix in (".ann", ".txt") and path.with_suffix(".ann").is_file()


def files_in(folder: Path) -> Iterator[Path]:
    """The `.txt` and `.ann` files of a folder and its subfolders, without the hidden ones."""
    for file in folder.rglob("*"):
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.suffix in (".ann", ".txt") and not hidden and file.is_file():
            yield file


def brat_records(files: Mapping[str, bytes], context: Context) -> Iterator[RawRecord]:
    """One record for each `.ann` among the named files."""

    def text_of(name: str) -> str:
        return decode(files[name], name, context.encoding)

    for name in files:
        stem, _, suffix = name.rpartition(".")
        if name.rpartition("/")[2] == CONFIGURATION:
            declared = _SYMMETRIC.findall(plain_lines(text_of(name)))
            context.symmetric.update(label for label in declared if not _IDENTITY.fullmatch(plain_key(label)))
        elif suffix == "txt" and f"{stem}.ann" not in files:
            context.warn("file left out", "it has no .ann file beside it", place=name)
        elif suffix == "ann" and f"{stem}.txt" not in files:
            yield RawRecord(InvalidRecord(name, f"its text, {stem}.txt, is missing"))
        elif suffix == "ann":
            yield RawRecord({"id": stem, "text": text_of(f"{stem}.txt"), "ann": _ann_lines(text_of(name))})


def _ann_lines(ann: str) -> str:
    """A name that runs over a CRLF of the text keeps its CR, which then ends no line."""
    return plain_lines(re.sub(r"\r(?![\r\n])", " ", ann) if "\n" in ann else ann)


def read_document(row: Field, context: Context) -> Document:
    """Mentions are one entity when an `Equiv` line joins them, or when they are normalised to one id."""
    text, mentions, relations = row.get("text").text(), [], []
    same = defaultdict[str, list[str]](list)
    ann = row.get("ann").text()
    for number, written in numbered_lines(unquoted(ann) if re.search(r'^"', ann, re.MULTILINE) else ann):
        line, place = written.strip(), f"line {number}"
        words = line.split()
        if mention := _MENTION.fullmatch(line):
            mentions += _mention(mention, text, place, context)
        elif mentions and (whole := _continued(mentions[-1], line, text)):
            mentions[-1] = whole
        elif relation := _RELATION.fullmatch(line):
            name, head_role, head, tail_role, tail = relation.groups()
            ends = (tail, head) if (head_role, tail_role) == ("Arg2", "Arg1") else (head, tail)
            relations.append(TextRelation(*ends, name, place))
        elif line[0] == "*" and len(words) > 2:
            if _IDENTITY.fullmatch(plain_key(words[1])):
                same[place] = words[2:]
            else:
                context.require_within(triples=len(relations) + (len(words) - 2) * (len(words) - 3) // 2)
                context.symmetric.add(words[1])
                relations += [TextRelation(*ends, words[1], place) for ends in combinations(words[2:], 2)]
        elif re.match(r"N\d", line) and len(words) > 3:
            if not re.search(r"(?i)(^|:)(nil|none|null|-1?|cui-less)$", words[3]):
                same[words[3]].append(words[2])
        elif re.match(r"[EAM]\d|#", line):
            context.warn(f"{_LEFT_OUT[line[0]]} left out", quoted(line), field=place)
        else:
            raise InvalidRecord(place, f"expected one of brat's annotations, but found {quoted(line)}")
    mentions = located(text, mentions, context)
    return annotated_text(row.get("id").text(), text, mentions, relations, context, same=same.values())


def _mention(line: re.Match[str], text: str, place: str, context: Context) -> list[TextMention]:
    id, type, offsets, name = line.groups("")
    fragments = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
    span = contiguous(text, fragments, place, context)
    # Quotes round a name are the text's own, or else a spreadsheet's.
    return [TextMention(id, *span, type, name if name in text else unquoted(name), place)] if span else []


def _continued(mention: TextMention, line: str, text: str) -> TextMention | None:
    """The mention with `line` as the next line of its name, which some converters leave broken in two."""
    name = f"{mention.name} {line}"
    fits = "".join(text[mention.start : mention.end].split()).startswith("".join(name.split()))
    return mention._replace(name=name) if fits else None


def allowed_names(names: Iterable[str]) -> dict[str, str]:
    """Each type or label as brat allows it: letters, digits, `_` and `-`, and never empty."""
    originals: dict[str, str] = {}
    for name in sorted(set(names)):
        allowed = re.sub(r"[^\w-]+", "_", name).strip("_") or "Entity"
        if (other := originals.setdefault(allowed, name)) != name:
            raise RelcfError(f"brat would spell both {quoted(other)} and {quoted(name)} {allowed}. Use --format spans.")
    return {name: allowed for allowed, name in originals.items()}


def write_brat(documents: Sequence[Document], symmetric: Collection[str] = ()) -> dict[str, str]:
    """The files of a collection, by name. Each document's title must be fit to be a file's name."""
    files: dict[str, str] = {}
    for document in documents:
        text, entities = text_and_offsets(document)
        lines, ids = list[str](), list[list[str]]()
        for entity, spans in zip(document.entities, entities, strict=True):
            ids.append([])
            for mention, span in zip(entity, spans, strict=True):
                # A line of the file cannot hold a line break, so brat cuts a mention there.
                parts = list(re.compile(r"\S(?:[^\r\n\t]*\S)?").finditer(text, *span))
                offsets = ";".join(f"{part.start()} {part.end()}" for part in parts)
                ids[-1].append(f"T{len(lines) + 1}")
                lines.append(f"{ids[-1][-1]}\t{mention.type} {offsets}\t{' '.join(part[0] for part in parts)}")
        lines += [f"*\tEquiv {' '.join(group)}" for group in ids if len(group) > 1]
        for number, triple in enumerate(document.triples or (), 1):
            head, tail = closest_mentions(document, triple)
            lines.append(f"R{number}\t{triple.relation} Arg1:{ids[triple.head][head]} Arg2:{ids[triple.tail][tail]}")
        files |= {f"{document.title}.txt": text, f"{document.title}.ann": "".join(f"{line}\n" for line in lines)}
    return files | {CONFIGURATION: _configuration(documents, symmetric)}


def _configuration(documents: Sequence[Document], symmetric: Collection[str]) -> str:
    """What brat needs to show and edit these types and labels."""
    anything = "Arg1:<ENTITY>, Arg2:<ENTITY>"
    relations = sorted({name for document in documents for name in relations_of(document)})
    lines = [
        "[entities]",
        *sorted({name for document in documents for name in types_of(document)}),
        "[relations]",
        f"<OVERLAP>\t{anything}, <OVL-TYPE>:<ANY>",
        f"Equiv\t{anything}, <REL-TYPE>:symmetric-transitive",
        *(f"{name}\t{anything}" + ", <REL-TYPE>:symmetric" * (name in symmetric) for name in relations),
        "[events]",
        "[attributes]",
    ]
    return "\n".join(lines) + "\n"
