"""What there is to audit: plain texts, an annotated corpus, or a dataset that has its counterfactuals."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple

from relcf import formats
from relcf._support.files import file_name
from relcf._support.spool import Spool
from relcf._support.text import UTF8, read_bytes
from relcf.dataset.loading import Data, Split, load
from relcf.dataset.manifest import CARD, MANIFEST
from relcf.dataset.result import BuildResult, Result
from relcf.errors import RelcfError, quoted
from relcf.formats.fields import Field
from relcf.formats.layouts import layout_of
from relcf.formats.reading import UnknownLayout, new_context, open_records
from relcf.formats.tables import read_columns, tables_in
from relcf.formats.texts import SUFFIXES, text_files
from relcf.methods.document_text import document_text
from relcf.records import InvalidRecord, Record, Sentence, key
from relcf.renaming.renamer import require_short
from relcf.scoring.results import DataId

_DATA_SUFFIXES = (".arrow", ".csv", ".gz", ".json", ".jsonl", ".parquet", ".tsv", ".xlsx")
_LOOKED_AT = 50


class Text(NamedTuple):
    """`spans` are its entities, where a corpus gives them."""

    name: str
    text: str
    spans: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Texts:
    """Texts without labels. `left_out` has the names of those that are not among them, by reason."""

    items: Sequence[Text]
    id: DataId
    left_out: dict[str, list[str]]


class Annotated(NamedTuple):
    """A labelled corpus that has no counterfactuals yet, and the `source` that it was read from."""

    split: Split
    source: Any


def open_input(source: Any, split: str, revision: str | None, **reading: Any) -> Texts | Annotated | Data:
    """`reading` is the `layout`, `encoding` and `offsets` of files."""
    if _is_a_dataset(source):
        data = load(source, revision=revision)
        if data.built or split not in data.splits or any(name.endswith("_cf") for name in data.splits):
            return data
        return _from_rows(data.tables[split], data.name, reading)
    if revision:
        raise RelcfError("Only a Hub dataset has revisions. Leave --revision out.")
    if not isinstance(source, str | os.PathLike):
        return _from_rows(source, "the input", reading)
    path = Path(source)
    if reading["layout"] or formats.is_brat(path) or (not path.exists() and "*" in path.name):
        return _from_corpus(path, None, reading)
    return _from_files(path, reading["encoding"]) if path.is_dir() else _from_file(path, reading)


def _is_a_dataset(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, Mapping | Result | BuildResult)
    path = Path(source)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a whole text that was given as a path.)
        if len(os.fsencode(path)) > 255 and " " in str(path):
            raise RelcfError(f"There is no file {quoted(str(path))}. If that is a text, put it in a list.")
        return "*" not in path.name and path.suffix.lower() not in (*SUFFIXES, *_DATA_SUFFIXES)
    if not path.is_dir() or formats.is_brat(path):
        return False
    if (path / "recipe.toml").exists() or (
        (path / MANIFEST).is_file() and b'"recipe"' in (path / MANIFEST).read_bytes()
    ):
        return True
    tables = [file.relative_to(path) for file in path.rglob("*") if file.suffix.lower() in _DATA_SUFFIXES]
    has_texts = any(file.suffix.lower() in SUFFIXES and file != path / CARD for file in path.rglob("*"))
    return any("_cf" in table.as_posix() or not has_texts for table in tables)


def _from_files(source: Path, encoding: str | None) -> Texts:
    files = text_files(source)
    texts = (Text(os.fsencode(p.as_posix()).decode(errors="replace"), files.read(p, encoding)) for p in files.paths)
    others = [os.fsencode(path.as_posix()).decode(errors="replace") for path in files.others]
    return _collected(texts, file_name(source.resolve()), {"not .txt or .md": others} if others else {})


def _from_file(path: Path, reading: Mapping[str, Any]) -> Texts | Annotated:
    """A corpus is told by its content, as SemEval's and PubTator's files end in .txt too."""
    is_plain = path.suffix.lower() in SUFFIXES
    context = new_context(str(path), encoding=reading["encoding"])
    content = read_bytes(path, context.limits)
    try:
        layout, _, raws = open_records(content, None, context)
        rows = [] if layout else [raw.value for raw in raws]
    except RelcfError as error:
        if is_plain:
            return _from_files(path, reading["encoding"])
        if not isinstance(error, UnknownLayout):
            raise
        layout = None
        rows = [row for _, row in read_columns(tables_in(content, str(path), reading["encoding"] or UTF8), ["text"])]
    if layout or any(map(layout_of, rows[:_LOOKED_AT])):
        return _from_corpus(path, None, reading)
    if is_plain:
        return _from_files(path, reading["encoding"])
    return _collected(_texts_of(rows, str(path)), file_name(path), {})


def _from_rows(source: Any, name: str, reading: Mapping[str, Any]) -> Texts | Annotated:
    if isinstance(source, Iterator):
        source = list(source)
    rows = Spool[Any]().of(formats.stored_rows(source))
    if reading["layout"] or any(map(layout_of, rows[:_LOOKED_AT])):
        return _from_corpus(source, name, reading)
    return _collected(_texts_of(rows, name), name, {})


def _texts_of(rows: Iterable[Any], where: str) -> Iterator[Text]:
    """A row without a name of its own is called by its number, from 1."""
    for number, value in enumerate(rows, 1):
        try:
            if isinstance(value, InvalidRecord):
                raise value
            row = Field({"text": value} if isinstance(value, str) else value)
            text = row.get("text")
            if text.missing and "text" not in value:
                raise InvalidRecord("text", f"it is none of {quoted(list(value))}")
            yield Text(row.get("id", "title").key() or str(number), text.text(""))
        except InvalidRecord as error:
            place = ", ".join(filter(None, (f"row {number}", error.field)))
            raise RelcfError(f"{where}: {place}: {error.problem}. Give strings, or rows with a `text`.") from error


def _from_corpus(source: Any, name: str | None, reading: Mapping[str, Any]) -> Texts | Annotated:
    split = Split.from_file(source, name=name, **reading)
    if split.relations:
        return Annotated(split, source)
    return _collected(map(_with_spans, split.records), split.source.name, {})


def _with_spans(record: Record) -> Text:
    if isinstance(record, Sentence):
        spans = [{"start": s.start, "end": s.end, "type": s.type or "thing"} for s in (record.head, record.tail)]
        return Text(key(record), record.text, spans)
    text = document_text(record)
    # The words are the text, spaces aside.
    places = [at for at, character in enumerate(text) if not character.isspace()]
    edges = [0, *accumulate(len("".join(word.split())) for word in chain(*record.sentences))]
    firsts = [0, *accumulate(map(len, record.sentences))]
    spans = []
    for e, entity in enumerate(record.entities):
        for mention in entity:
            start, end = (edges[firsts[mention.sentence] + word] for word in (mention.start, mention.end))
            if start < end:
                spans.append(
                    {"start": places[start], "end": places[end - 1] + 1, "type": mention.type or "thing", "id": e}
                )
    return Text(key(record), text, spans or None)


def _collected(texts: Iterable[Text], name: str, left_out: dict[str, list[str]]) -> Texts:
    """Every text is checked before any is asked about. A second copy of one would pass for more evidence."""
    kept = Spool[Text](list, lambda values: Text(*values), in_memory=_LOOKED_AT)
    digest = hashlib.sha256()
    seen = set[bytes]()
    for text in texts:
        require_short(text.text, f"The text {quoted(text.name)} of {name}")
        own = hashlib.sha256(text.text.encode(errors="replace")).digest()
        if not text.text.strip() or own in seen:
            left_out.setdefault("a copy of another" if own in seen else "empty", []).append(text.name)
            continue
        seen.add(own)
        digest.update(own)
        kept.add(text)
    if not seen:
        raise RelcfError(f"There is no text in {name}{', only empty ones' * ('empty' in left_out)}. Give some.")
    id = DataId(name=name, config=None, revision=None, split=None, rows=len(seen), sha256=digest.hexdigest())
    return Texts(kept.finish(), id, left_out)


def with_counterfactuals(corpus: Annotated, variants: int, reading: Mapping[str, Any], **options: Any) -> Data:
    """The corpus as the split `train` of a dataset, which is the one that gets several variants."""
    from datasets import concatenate_datasets

    from relcf.generators import Covered

    method = Covered(variants=variants, min_affected=0, extra_share=1, **options)
    result = method.generate(train=corpus.source, **{name: value for name, value in reading.items() if value})
    variant_splits = list(result.dataset("cf-only").values())
    tables = {"train": result.dataset("factual")["train"], "train_cf": concatenate_datasets(variant_splits)}
    return Data(corpus.split.source.name, tables=tables, manifest=result.manifest)
