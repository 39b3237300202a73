"""`relcf export`: one split of a built dataset, in a layout that other trainers or annotation tools read."""

import gzip
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, zip_longest
from pathlib import Path

from relcf import formats
from relcf._support.files import file_sha256, matches, shards, stored_json, write_errors, write_output, write_whole
from relcf._support.limits import Limits
from relcf._support.text import plain_key
from relcf.auditing.conversations import conversations
from relcf.dataset.loading import Split
from relcf.dataset.manifest import MANIFEST, Input
from relcf.dataset.pairing import semeval_ids
from relcf.dataset.recipe import RECIPE
from relcf.dataset.release import Release
from relcf.errors import RelcfError, get_logger, suggest
from relcf.formats import Corpus, brat
from relcf.formats.corpus import WHOLE_FILE, Context, named
from relcf.formats.layouts import WRITTEN_LAYOUTS, write
from relcf.formats.pairs import as_document
from relcf.formats.reading import read_brat, read_parts
from relcf.formats.spans import text_and_offsets
from relcf.formats.spelling import relations_of, respell, types_of
from relcf.labels import negative_label
from relcf.methods.rows import Row
from relcf.records import Document, Record, Sentence, join_words

logger = get_logger(__name__)

_RECORD_COLUMNS = {"title", "sents", "vertexSet", "labels", "sentence", "relation", "head_type", "tail_type"}
_LAYOUTS = (*WRITTEN_LAYOUTS, "chat")
_BY_OFFSETS = ("spans", "brat", "label-studio")
_FIELD = "the source's field "
_WRITTEN = ".relcf-export.json"
_Converted = tuple[Sequence[Record], list[Row]]


@dataclass(frozen=True)
class ExportResult:
    """`lost` counts, by reason, what the format could not hold. When it is empty, the file holds the whole split."""

    path: Path
    rows: int
    lost: dict[str, int]


def export(
    folder: str | Path,
    *,
    config: str = "mixed",
    split: str = "train",
    format: str,
    output: str | Path,
    supported_only: bool = False,
    structured: bool = True,
) -> ExportResult:
    """Write a split of a built folder for another trainer, or for review in an annotation tool.

    ```python
    relcf.export("my_cf", split="train", format="docred", output="train_mixed.json").lost
    ```

    `format` is `docred`, `semeval`, `tacred`, `opennre`, `rbert`, `spans`, `label-studio`, `brat` or `chat`. `output`
    is a folder for brat, and otherwise a file, which is gzipped if it ends in `.gz`. `supported_only` leaves out the
    labels that the text does not support, as `chat` always does in a split with counterfactual documents. Its replies
    are JSON, or lines without `structured`. The text is read back before it is saved, and is refused if it differs by
    more than `lost` says. A file is replaced only if an earlier export wrote it and nobody has edited it.
    """
    layout, output = {plain_key(name): name for name in _LAYOUTS}.get(plain_key(format)), Path(output)
    if layout is None:
        raise RelcfError(f"relcf does not export the format {format!r}. {suggest(format, _LAYOUTS)}")
    if layout != "chat" and not structured:
        raise RelcfError("--structured can be turned off only for --format chat.")
    release = Release.open(folder)
    _require_free(output, release, layout)
    if layout == "chat":
        return _export_chat(release, config, split, output, supported_only=supported_only, as_json=structured)
    rows, lost = release.rows(config, split), _unread_fields(release, config, split)
    if supported_only:
        rows = _supported(rows, release, lost, "leave out --supported-only")
    corpus = formats.read_rows(rows, name=f"{config}/{split}", labels=release.manifest.labels)
    corpus.require_valid("Build the dataset again")

    extras = [{name: value for name, value in row.items() if name not in _RECORD_COLUMNS} for row in rows]
    convert = _as_documents if layout == "docred" else _as_text if layout in _BY_OFFSETS else _as_sentences
    records, extras = convert(corpus, extras, layout, lost)
    context = Context(f"The {layout} export", Limits(float("inf")))
    if layout == "brat":
        documents = [record for record in records if isinstance(record, Document)]
        symmetric = brat.allowed_names(corpus.symmetric).values()
        files = {file: text.encode() for file, text in brat.write_brat(documents, symmetric).items()}
        _require_round_trip(records, read_brat(files, context), lost)
        _write_folder(output, files)
    else:
        content = write(records, layout, extras).encode()
        _require_round_trip(records, read_parts([(context.file, content)], layout, context), lost)
        _write_file(output, content)
    _report(+lost, output)
    return ExportResult(output, len(records), dict(+lost))


def _export_chat(
    release: Release, config: str, name: str, output: Path, *, supported_only: bool, as_json: bool
) -> ExportResult:
    rows, lost = release.rows(config, name), Counter[str]()
    split = Split.from_release(release, name, rows)
    split.require_labels()
    known = dict.fromkeys(split.relations, "") | release.manifest.relation_names
    # The originals lose these labels too. More facts under the real names would teach a model to go by them.
    if supported_only or (split.task == "documents" and any(link.is_counterfactual for link in split.links)):
        remedy = "leave out --supported-only" if supported_only else "export the originals with --config factual"
        split = Split.from_release(release, name, _supported(rows, release, lost, remedy))
    lines = [json.dumps({"messages": one}) + "\n" for one in conversations(split, known, lost, as_json=as_json)]
    _write_file(output, "".join(lines).encode())
    _report(+lost, output)
    return ExportResult(output, len(lines), dict(+lost))


def _write_file(output: Path, content: bytes) -> None:
    write_output(output, gzip.compress(content, mtime=0) if output.suffix == ".gz" else content)


def _report(lost: Counter[str], output: Path) -> None:
    """One warning for each reason. A tool's export has dozens of fields, so those share one."""
    lines = [f"{reason} ({count:,})" for reason, count in lost.items() if not reason.startswith(_FIELD)]
    if fields := [f"{reason.removeprefix(_FIELD)} ({n:,})" for reason, n in lost.items() if reason.startswith(_FIELD)]:
        lines.append(f"the source's fields {', '.join(fields)}")
    for line in lines:
        logger.warning(f"not in {output.name}: {line}")


def _supported(rows: list[Row], release: Release, lost: Counter[str], remedy: str) -> list[Row]:
    if any(row.get("supported") is None for row in rows):
        raise RelcfError(
            f"{release.folder} has no `supported` column, which only documents that were built with a judge have. "
            f"Build it again, or {remedy}."
        )
    lost["a label that the text does not support"] = sum(row["supported"].count(False) for row in rows)
    return [
        row | {key: row[key] and list(compress(row[key], row["supported"])) for key in ("labels", "supported")}
        for row in rows
    ]


def _as_documents(corpus: Corpus, extras: list[Row], layout: str, lost: Counter[str]) -> _Converted:
    """Each function of this kind gives the records in the layout's unit and their other columns, and adds to `lost`."""
    negative, documents = negative_label(corpus.labels or ()), []
    for record in corpus.records:
        documents.append(document := record if isinstance(record, Document) else as_document(record, negative=negative))
        if isinstance(record, Sentence):
            lost[f"the label {negative!r}, which became no triple"] += not document.triples
            if layout == "docred":
                lost["spacing of a sentence"] += join_words(document.sentences[0]) != record.text
            else:
                documents[-1] = replace(document, text=record.text)
    return documents, extras


def _as_text(corpus: Corpus, extras: list[Row], layout: str, lost: Counter[str]) -> _Converted:
    documents = [record for record in _as_documents(corpus, extras, layout, lost)[0] if isinstance(record, Document)]
    for document in documents:
        lost["a name that is not what its span holds"] += sum(not document.holds(m) for m in chain(*document.entities))
    if layout != "brat":
        # These layouts have an `id` and a `text` of their own.
        return documents, [{"row_id": e["id"]} | {k: e[k] for k in e if k not in ("id", "text")} for e in extras]
    lost["a row's title and other columns"] = len(documents)
    labels, types = (brat.allowed_names(chain(*map(names_of, documents))) for names_of in (relations_of, types_of))
    for name, allowed in (labels | types).items():
        lost[f"the spelling of {name!r}, which became {allowed!r}"] = int(name != allowed)
    # Numbers keep the rows' order, and tell apart ids that a file system would not.
    width = len(str(len(documents)))
    titles = (f"{n:0{width}}-" + re.sub(r"[^\w-]+", "_", e["id"], flags=re.ASCII)[:80] for n, e in enumerate(extras, 1))
    return [respell(replace(d, title=t), labels, types) for d, t in zip(documents, titles, strict=True)], extras


def _as_sentences(corpus: Corpus, extras: list[Row], layout: str, lost: Counter[str]) -> _Converted:
    records = corpus.records
    if isinstance(records[0], Document):
        lost["a document's other sentences, mentions and columns"] = len(records)
        cut = formats.sentence_pairs(replace(corpus, problems=()))
        for problem in cut.problems:
            if problem.place == WHOLE_FILE:
                logger.warning(problem.message)
            else:
                lost[f"a triple: {problem.kind}"] += 1
        if not (records := cut.records):
            raise RelcfError(f"No triple of {corpus.name} stands within one sentence. Use --format docred.")
        extras = [{} for _ in records]
    if layout not in ("semeval", "rbert"):
        return records, extras
    lost["entity types of a sentence"] = sum(any(types_of(record)) for record in records)
    lost["how a counterfactual was made"] = sum(extra.get("is_counterfactual", False) for extra in extras)
    sentences = [record for record in records if isinstance(record, Sentence)]
    ids = semeval_ids(records) if layout == "semeval" else [str(n) for n in range(1, len(records) + 1)]
    if layout == "rbert":
        lost["a sentence's id"] = sum(sentence.id != id for sentence, id in zip(sentences, ids, strict=True))
    return [replace(_untyped(sentence), id=id) for sentence, id in zip(sentences, ids, strict=True)], extras


def _untyped(sentence: Sentence) -> Sentence:
    return replace(sentence, head=replace(sentence.head, type=""), tail=replace(sentence.tail, type=""))


def _require_free(output: Path, release: Release, layout: str) -> None:
    """Refuse to write over the dataset, or over the corpus that it was built from."""
    if layout == "brat" and output.exists() and not output.is_dir():
        raise RelcfError(f"{output} is a file, and brat takes a folder. Give --output another name.")
    if layout == "brat" and output.resolve() == release.folder.resolve():
        raise RelcfError(f"{output} is the dataset itself. Give --output a folder of its own.")
    if layout != "brat" and output.is_dir():
        raise RelcfError(f"{output} is a folder. Give --output the name of a file.")
    if output.is_file() and brat.is_brat(output.resolve()):
        raise RelcfError(f"{output} is part of a brat corpus. Give --output another name.")
    own = [release.folder / name for name in (MANIFEST, RECIPE, "card.md", *release.manifest.files)]
    if output.resolve() in map(Path.resolve, own):
        raise RelcfError(f"{output} is one of the dataset's own files. Give --output another name.")
    if output.is_file() and any(_is_part_of(output.resolve(), given) for given in release.manifest.inputs.values()):
        raise RelcfError(f"{output} is the source that {release.folder} was built from. Give --output another name.")


def _is_part_of(file: Path, source: Input) -> bool:
    """An earlier export may be the source. The manifest has no paths, so it is known by its hash.

    That of a pattern is of all its shards in turn.
    """
    is_shard = "*" in source.name and matches(file.name, source.name)
    digest = hashlib.sha256()
    for part in shards(file.with_name(source.name)) if is_shard else [file]:
        digest.update(part.read_bytes())
    return digest.hexdigest() == source.sha256 or file_sha256(file) == source.sha256


def _unread_fields(release: Release, config: str, split: str) -> Counter[str]:
    """The source's fields that the dataset lacks, with how many of the split's factual rows can have had each."""
    if split.endswith("_cf") or (config == "cf-only" and split.startswith("train")):
        return Counter()
    source = release.manifest.inputs[split.partition("_")[0]]
    return Counter({_FIELD + name: min(count, source.used) for name, count in source.unread.items()})


def _require_round_trip(records: Sequence[Record], again: Corpus, lost: Counter[str]) -> None:
    for record, reread in zip_longest(records, again.records):
        is_same = record == reread
        if again.layout in _BY_OFFSETS and isinstance(record, Document) and isinstance(reread, Document):
            is_same = _annotations(record) == _annotations(reread)
            lost["where a document's sentences and tokens end"] += record.sentences != reread.sentences
            shown = set(reread.triples or ())
            lost["a triple's evidence"] += sum(bool(t.evidence) and t not in shown for t in record.triples or ())
            lost["a repeated triple"] += len(record.triples or ()) - len(reread.triples or ())
        if not is_same:
            raise RelcfError(
                f"The format {again.layout} cannot hold {named(record or reread)} unchanged, so nothing was written. "
                "SemEval's and R-BERT's files cannot hold a line break or a tab; docred, tacred and opennre can."
            )


def _annotations(document: Document) -> object:
    """What the layouts with character offsets hold of a document. An untyped mention has its entity's type there."""
    types = [[m.type or next((o.type for o in entity if o.type), "") for m in entity] for entity in document.entities]
    triples = {(triple.head, triple.tail, triple.relation) for triple in document.triples or ()}
    return document.title, text_and_offsets(document), types, triples


def _write_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Write brat's files. Only those that an earlier export wrote, and that nobody has edited since, are replaced."""
    ours = _written_before(folder / _WRITTEN)
    # Any other annotations would be read as part of the export.
    for path in sorted({*(folder / name for name in (*files, *ours)), *folder.glob("*.ann")}):
        if os.path.lexists(path) and not (path.is_file() and file_sha256(path) in ours.get(path.name, ())):
            raise RelcfError(f"{path} was not written by relcf, or was edited since. Give --output another folder.")

    def record(hashes: dict[str, list[str]]) -> None:
        write_whole(folder / _WRITTEN, json.dumps({"format_version": 1, "files": hashes}, indent=1))

    # Until the end, a file may have its old content or its new, so an export that is killed can be run again.
    new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
    record(ours | {name: [*hashes, *ours.get(name, ())] for name, hashes in new.items()})
    for name, content in files.items():
        write_whole(folder / name, content)
    with write_errors(folder):
        for name in ours.keys() - files.keys():
            (folder / name).unlink(missing_ok=True)
    record(new)


def _written_before(path: Path) -> dict[str, list[str]]:
    if not path.exists():
        return {}
    with stored_json(path, 1, "Give --output another folder.") as stored:
        return {name: list(hashes) for name, hashes in stored["files"].items() if Path(name).name == name}
