"""From a file to a corpus: find the container, then the layout, then read each record and check them all."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice, tee
from math import inf
from pathlib import Path
from typing import Any, cast

from relcf._support.files import file_name, in_counting_order, shards
from relcf._support.limits import Limits
from relcf._support.spool import each, selected
from relcf._support.text import UTF8, decode, encoding_of, plain_key, plain_lines, read_bytes, unfenced, unpack
from relcf.errors import RelcfError, quoted
from relcf.formats import bioc, brat, webanno, workbook
from relcf.formats.checks import check_records
from relcf.formats.corpus import Context, Corpus, HeadRoles
from relcf.formats.fields import Field, RawRecord, unread_fields
from relcf.formats.json_records import is_json, json_records
from relcf.formats.layouts import ANNOTATION_TOOLS, LAYOUTS, TABLE_LAYOUTS, layout_named, layout_of, records_in
from relcf.formats.offsets import UnknownUnit, unit_named
from relcf.formats.pubtator import is_pubtator, pubtator_records
from relcf.formats.rows import Rows, memory_records, parquet_records
from relcf.formats.semeval import is_semeval, semeval_records, with_tabs
from relcf.formats.sentence_tables import is_table, read_table
from relcf.formats.spooling import spooled
from relcf.records import Document, InvalidRecord, Record

NO_FIELDS = ("pubtator", "brat", "webanno")
_PAIRING = set(
    map(plain_key, ("id", "original_id", "original_doc_id", "is_counterfactual", "entity_map", "supported", "text"))
)
_WRITE_SPANS = (
    'Convert it to the layout `spans`, which has one such object on each line:\n  {"text": "Ann met Bo.", "entities": '
    '[{"id": "a", "start": 0, "end": 3, "type": "PER"}, ...], "relations": [{"head": "a", "tail": "b", "type": "met"}]}'
    f"\nOr name its layout with --format: {', '.join(LAYOUTS)}."
)


class UnknownLayout(RelcfError):
    """A file that is sound, but is no corpus in any layout."""


def read(
    source: str | os.PathLike[str] | Rows, *, name: str | None = None, layout: str | None = None, **reading: Any
) -> Corpus:
    """Read a file, the shards that a pattern such as `train-*.json` names, a brat folder, or rows in memory.

    The layout is recognised by content. A source that cannot be read raises `RelcfError`. A record that cannot be read
    is left out, and is an invalid `Problem`. `name` is what messages call the corpus, and `reading` is as for
    `new_context`.
    """
    layout = layout and layout_named(layout)
    context = new_context(name or "rows", **reading)
    if isinstance(source, str | os.PathLike):
        paths = shards(path := Path(source))
        context.file = name or file_name(path.resolve() if path.is_dir() else path)
        if layout == "brat" or (not layout and any(map(brat.is_brat, paths))):
            return read_brat(_brat_files(paths, context.limits), context)
        parts = ((file_name(shard), read_bytes(shard, context.limits)) for shard in paths)
        return read_parts(parts, layout, context)
    if layout in NO_FIELDS:
        title = LAYOUTS[layout].title
        raise RelcfError(f"{title} is read from a file, not from rows. Give the file's path, or leave out --format.")
    context.saved_as = "rows in memory"
    return _corpus(_read_records(memory_records(source, context), layout, context), context)


def new_context(
    name: str,
    raise_limits: float = 1,
    encoding: str | None = None,
    offsets: str | None = None,
    head_roles: HeadRoles | None = None,
) -> Context:
    """From the flags of these names. Files that are given the same `head_roles` agree in BioC's directions."""
    unit = offsets and unit_named(offsets)
    roles = {} if head_roles is None else head_roles
    return Context(name, Limits(raise_limits), encoding=encoding or UTF8, offsets=unit, head_roles=roles)


def stored_rows(
    source: str | os.PathLike[str] | Rows, *, encoding: str | None = None, raise_limits: float = inf
) -> Iterator[Any]:
    """The rows of one file, or of a table in memory, with all their columns and unchecked."""
    if not isinstance(source, str | os.PathLike):
        return (raw.value for raw in memory_records(source, Context("rows", Limits(raise_limits))))
    context = new_context(str(source), raise_limits, encoding, None)
    return (raw.value for raw in open_records(read_bytes(Path(source), context.limits), None, context)[2])


def _brat_files(paths: list[Path], limits: Limits) -> dict[str, bytes]:
    """The content of each file of the folders and pairs that `paths` name, under its name within them."""
    if not any(map(brat.is_brat, paths)):
        raise RelcfError(f"{paths[0]} is not brat's: expected a folder of .txt and .ann files, or one file of a pair.")
    found = {file for path in paths if path.is_dir() for file in brat.files_in(path)}
    halves = (path.with_suffix(suffix) for path in paths if not path.is_dir() for suffix in (".ann", ".txt"))
    found.update(filter(Path.is_file, halves))
    found.update(filter(Path.is_file, {file.with_name(brat.CONFIGURATION) for file in found}))
    root = paths[0] if len(paths) == 1 and paths[0].is_dir() else paths[0].parent
    files, size = {}, 0
    for file in sorted(found, key=in_counting_order):
        files[os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace")] = content = read_bytes(
            file, limits
        )
        limits.require("bytes", size := size + len(content), str(root))
    return files


def read_brat(files: Mapping[str, bytes], context: Context) -> Corpus:
    """Read the named contents of a brat collection's files."""
    context.saved_as = ".txt and .ann files"
    for file, content in files.items():
        context.digest.update(f"{file} {len(content)} ".encode() + content)
    return _corpus(_read_records(brat.brat_records(files, context), "brat", context), context)


def read_parts(parts: Iterable[tuple[str, bytes]], layout: str | None, context: Context) -> Corpus:
    """Read the named contents of one or more files as one corpus. Default ids count through all of them."""
    return _corpus(_records_of_parts(parts, layout and layout_named(layout), context), context)


def _records_of_parts(parts: Iterable[tuple[str, bytes]], layout: str | None, context: Context) -> Iterator[Record]:
    name, forms = context.file, list[tuple[str, tuple[str, ...] | None]]()
    for context.file, content in parts:
        context.digest.update(content)
        found, saved_as, raws = open_records(content, layout, context)
        context.saved_as, start = context.saved_as or saved_as, len(context.places)
        for record in _read_records(raws, found, context):
            if forms and context.layout != forms[0][0]:
                break
            yield record
        forms.append((context.layout, context.labels))
        if forms[-1] != forms[0]:
            raise RelcfError(f"{context.file} differs from the other files of {name} in its layout or its classes.")
        if context.file != name:  # A warning about the whole corpus must still say which shard its record is in.
            context.places[start:] = [f"{context.file}, {place}" for place in context.places[start:]]
    context.file = name


def read_rows(rows: Iterable[Mapping[str, Any]], *, name: str, labels: Sequence[str] | None = None) -> Corpus:
    """Read a built dataset's rows, which may be none and have no limits. `labels` names the class ids."""
    context, rows = Context(name, Limits(inf), tuple(labels) if labels else None), iter(rows)
    if not (first := list(islice(rows, 1))):
        return Corpus(name, "rows", "", (), labels=context.labels)
    return replace(_corpus(_read_records(map(RawRecord, chain(first, rows)), None, context), context), sha256="")


def _corpus(stream: Iterable[Record], context: Context) -> Corpus:
    records = spooled(stream)
    places: Sequence[str] = context.places
    pairing = context.pairing.finish()
    if context.layout in ANNOTATION_TOOLS:
        records, kept = _annotated(cast(Sequence[Document], records), context)
        places, pairing = selected(places, kept), selected(pairing, kept)
    checked = check_records(records, places, context)
    return Corpus(
        context.file,
        context.layout,
        context.digest.hexdigest(),
        checked,
        tuple(context.problems),
        context.labels,
        context.saved_as,
        dict(context.unread),
        pairing,
        tuple(context.skipped),
        context.number - len(context.skipped) - len(records),
        symmetric=frozenset(context.symmetric),
        head_roles=context.head_roles,
    )


def _annotated(documents: Sequence[Document], context: Context) -> tuple[Sequence[Record], Sequence[int]]:
    """The documents to keep, and their positions.

    A project without any relation is unlabelled. In any other, the tasks that nobody annotated are left out.
    """
    if not any(document.triples for document in documents):
        return each(lambda document: replace(document, triples=None), documents), range(len(documents))
    kept = []
    for at, document in enumerate(documents):
        if document.triples is None:
            context.warn("task left out", "nobody has annotated it", place=context.places[at])
        else:
            kept.append(at)
    return selected(documents, kept), kept


def open_records(content: bytes, layout: str | None, context: Context) -> tuple[str | None, str, Iterator[RawRecord]]:
    """The layout if it is known by now, how the file was saved, and its raw records."""
    unpacked = unpack(content, context.file, context.limits)
    gzipped = "" if unpacked is content else ", gzipped"
    if unpacked.startswith(b"PAR1") and layout not in NO_FIELDS:
        return layout, f"Parquet{gzipped}", parquet_records(unpacked, context)
    if workbook.is_workbook(unpacked):
        layout, _, raws = _open_text(
            _sheet(workbook.sheets(unpacked, context.file, context.limits), context), layout, context
        )
        return layout, f"an Excel workbook{gzipped}", raws
    text = decode(unpacked, context.file, context.encoding)
    layout, container, raws = _open_text(unfenced(plain_lines(text)), layout, context)
    return layout, f"{container} in {encoding_of(unpacked, context.encoding)}{gzipped}", raws


def _sheet(sheets: dict[str, str], context: Context) -> str:
    """The one sheet of a workbook that holds a table of sentences."""
    tables = [name for name in sheets if is_table(sheets[name])] or list(sheets)[:1]
    if len(tables) > 1:
        raise RelcfError(f"{context.file} has sentences in the sheets {quoted(tables)}. Give each a file of its own.")
    for name in (name for name in sheets if name not in tables):
        context.warn("sheet left out", "it holds no table of sentences", place=f"sheet {quoted(name)}")
    return plain_lines(sheets[tables[0]]) if tables else ""


def _open_text(text: str, layout: str | None, context: Context) -> tuple[str | None, str, Iterator[RawRecord]]:
    def is_in(name: str, looks_so: Callable[[str], bool]) -> bool:
        return layout == name or (not layout and not is_json(text) and looks_so(text))

    if not text or text.isspace():
        raise UnknownLayout(f"{context.file} is empty.")
    if layout == "brat":
        raise RelcfError(f"{context.file} is one file, and brat is read from a folder on this machine.")
    if is_in("webanno", webanno.is_webanno):
        return "webanno", "text", webanno.webanno_records(text, context)
    if layout in (None, "bioc") and bioc.is_xml(text):
        return "bioc", "XML", bioc.xml_records(text, context)
    if is_in("pubtator", is_pubtator):
        return "pubtator", "text", pubtator_records(text, context)
    if is_json(text) or layout not in (None, "semeval", *TABLE_LAYOUTS):
        container, raws = json_records(text, context, lambda value: bool(layout_of(value) or records_in(value)))
        return layout, container, _out_of_collections(raws)
    if is_in("semeval", lambda text: is_semeval(with_tabs(text))):
        return "semeval", "text", semeval_records(with_tabs(text), context)
    if layout or is_table(text):
        found, container, raws = read_table(text, context)
        return layout or found, container, raws
    raise UnknownLayout(
        f"{context.file} is not JSON, Parquet or PubTator, and has no sentences with <e1> and <e2> tags. "
        f"It begins {quoted(text.lstrip()[:60])}. {_WRITE_SPANS}"
    )


def _out_of_collections(raws: Iterator[RawRecord]) -> Iterator[RawRecord]:
    for raw in raws:
        if (inside := records_in(raw.value)) is None:
            yield raw
            yield from raws  # Collections do not mix with records, so the rest need not be searched.
        else:
            yield from map(RawRecord, inside)


def _read_records(raws: Iterator[RawRecord], layout: str | None, context: Context) -> Iterator[Record]:
    if not (sample := list(islice(raws, 50))):
        raise RelcfError(f"{context.file} holds no records.")
    context.layout = layout or _recognise(sample, context)
    numbered: Iterator[tuple[int, RawRecord]] = enumerate(chain(sample, raws), 1)
    while entry := next(numbered, None):
        number, raw = entry
        context.number += 1
        context.limits.require("records", context.number, context.file)
        context.place = _place(raw, number)
        try:
            try:
                record = _read_record(row := Field(raw.value), context)
            except UnknownUnit as doubt:
                numbered, later = tee(numbered)
                context.shown_offsets = _unit_shown_by((raw for _, raw in later), doubt, context)
                record = _read_record(row, context)
        except InvalidRecord as error:
            context.refuse(error)
            continue
        if record is not None:
            context.require_within(**_sizes(record))
            if isinstance(record, Document):
                context.note_symmetric(row)
            context.unread.update(dict.fromkeys(unread_fields(row.value, row.opened), 1))
            context.pairing.add({key: row.value[key] for key in row.value if plain_key(str(key)) in _PAIRING})
            context.places.append(context.place)
            yield record


def _read_record(row: Field, context: Context) -> Record | None:
    if isinstance(row.value, InvalidRecord):
        raise row.value
    return LAYOUTS[context.layout].read(row, context)


def _unit_shown_by(later: Iterable[RawRecord], doubt: UnknownUnit, context: Context) -> str:
    """One program wrote the whole file, so a later record can show the unit that this one leaves open."""
    trial = Context(context.file, context.limits, context.labels, layout=context.layout)
    for raw in later:
        with suppress(InvalidRecord, UnknownUnit):
            _read_record(Field(raw.value), trial)
        if trial.shown_offsets:
            return trial.shown_offsets
    raise RelcfError(f"{context.file}: {context.place}: {doubt}")


def _recognise(sample: list[RawRecord], context: Context) -> str:
    if votes := Counter(filter(None, (layout_of(raw.value) for raw in sample))):
        return "doccano" if "doccano" in votes and "spans" in votes else votes.most_common(1)[0][0]
    first = sample[0].value
    if isinstance(first, InvalidRecord):
        raise RelcfError(f"{context.file}: line {sample[0].line}: {first.problem}.")
    filled = [key for key in first if first[key] is not None] if isinstance(first, Mapping) else None
    found = f"has the fields {quoted(filled)}" if filled else f"is {quoted(first)}"
    raise UnknownLayout(f"{context.file} is in no known layout: its first record {found}. {_WRITE_SPANS}")


def _place(raw: RawRecord, number: int) -> str:
    name = Field(raw.value).get("title", "doc_key", "id") if isinstance(raw.value, Mapping) else Field(None)
    named = "" if name.missing else f" ({quoted(name.value)})"
    return f"record {number}{named}" + (f" at line {raw.line}" if raw.line else "")


def _sizes(record: Record) -> dict[str, int]:
    if not isinstance(record, Document):
        return {"characters": len(record.text), "words": len(record.text.split())}
    return {
        "characters": sum(len("".join(words)) for words in record.sentences),
        "entities": len(record.entities),
        "mentions": sum(map(len, record.entities)),
        "triples": len(record.triples or ()),
    }
