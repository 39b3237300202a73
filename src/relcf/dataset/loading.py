"""Loading a folder, a Hub dataset, a file or rows in memory as splits of records."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress
from math import inf
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, Literal, NamedTuple, cast

from relcf import formats
from relcf._support import spool
from relcf._support.hub_token import has_token
from relcf._support.progress import without_datasets_bars
from relcf._support.spool import Spool, by_position, each, is_on_disk, selected
from relcf.dataset.manifest import CARD, MANIFEST, Manifest
from relcf.dataset.release import Release, stays_in_shards
from relcf.dataset.result import BuildResult, Result
from relcf.dataset.staging import current_manifest
from relcf.errors import RelcfError, get_logger, suggest
from relcf.formats import Corpus, Rows, totals
from relcf.formats.corpus import HeadRoles
from relcf.formats.fields import Field
from relcf.formats.shards import Row, Sharded, ShardRows, built_document
from relcf.formats.spelling import respellings
from relcf.labels import SEMEVAL_LABELS
from relcf.records import Document, InvalidRecord, Record, join_words, key

logger = get_logger(__name__)

# Oddities that the public corpora are full of, and those that get an error of their own where they matter.
_UNREMARKED = {
    "missing labels",
    "mixed entity",
    "overlapping entities",
    "repeated title",
    "repeated triple",
    "self-relation",
    "span misses its text",
}
_TITLE_MARK, _ID_MARK = re.compile(r" ### \d+\Z"), re.compile(r"-cf\d+\Z")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_TIMEOUT = 15
_BATCH = 256

DatasetSource = str | Path | Mapping[str, Rows] | Result | BuildResult


@dataclass(frozen=True)
class Source:
    """A dataset or file, named without local folders. `sample` is true of what was built from the bundled sample."""

    name: str
    config: str | None = None
    revision: str | None = None
    sample: bool = False


@dataclass(frozen=True)
class Link:
    """A row's columns beside its record. `is_counterfactual` is None when they say nothing of an original.

    `position` is the original's place in its source split, and on a factual row its own. `supported` says of each
    triple whether the text supports it under any names, and `text` is a document as one string.
    """

    is_counterfactual: bool | None = None
    id: str | None = None
    original_id: str | None = None
    position: int | None = None
    entity_map: tuple[int, ...] | None = None
    supported: tuple[bool, ...] | None = None
    text: str = ""

    @classmethod
    def of(cls, record: Record, row: Field, position: int) -> "Link":
        id, original_id = (row.get(name).text("") or None for name in ("id", "original_id"))
        flag, place, entity_map = (row.get(name) for name in ("is_counterfactual", "original_doc_id", "entity_map"))
        if not flag.missing:
            is_counterfactual = _is_true(flag)
            original_id = original_id or (id and _ID_MARK.sub("", id))
        elif place.missing and not original_id:
            is_counterfactual = None
        else:  # The published Re-DocRED-CF has `original_doc_id` on all rows, and marks its counterfactuals' titles.
            is_counterfactual = unmarked(record) is not None and original_id != key(record)
        supported = None
        if isinstance(record, Document) and not (marks := row.get("supported")).missing:
            supported = tuple(map(_is_true, marks.items()))
            if len(supported) != (labels := len(record.triples or ())):
                raise InvalidRecord("supported", f"it has {len(supported)} items for {labels} labels")
        return cls(
            is_counterfactual,
            id,
            original_id if is_counterfactual else None,
            (None if is_counterfactual else position) if place.missing else place.integer(),
            tuple(entity.integer() for entity in entity_map.items()) if isinstance(entity_map.value, list) else None,
            supported,
            text if isinstance(text := row.get("text").value, str) else "",
        )


class Lineage(NamedTuple):
    is_counterfactual: bool | None
    id: str | None
    original_id: str | None


@dataclass(frozen=True)
class Split:
    """Loaded rows. `links[i]` belongs to `records[i]`, and `labels` are the declared classes of sentences, in id order.

    `skipped` are the positions of the invalid rows that were left out. `symmetric` are the relations that the
    dataset or the file records as having no direction.
    """

    source: Source
    name: str
    records: Sequence[Record]
    links: Sequence[Link]
    labels: tuple[str, ...] | None = None
    skipped: tuple[int, ...] = ()
    symmetric: frozenset[str] = frozenset()
    head_roles: HeadRoles = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str] | Rows,
        *,
        name: str | None = None,
        layout: str | None = None,
        raise_limits: float = 1,
        encoding: str | None = None,
        offsets: str | None = None,
        skip_invalid: bool = False,
    ) -> "Split":
        """Read a file, a pattern or rows in memory, in any layout. `name` is what messages call them."""
        corpus = formats.read(
            path, name=name, layout=layout, raise_limits=raise_limits, encoding=encoding, offsets=offsets
        )
        _vet(corpus, skip_invalid)
        return cls(
            Source(corpus.name),
            "",
            corpus.records,
            _links(corpus),
            corpus.labels,
            corpus.skipped,
            corpus.symmetric,
            corpus.head_roles,
        )

    @classmethod
    def from_rows(
        cls, rows: Iterable[Mapping[str, Any]], source: Source, name: str, *, labels: Sequence[str] | None = None
    ) -> "Split":
        """Read the plain rows of a built dataset, whose class ids `labels` names."""
        corpus = formats.read_rows(rows, name=f"{source.name} ({name})" if name else source.name, labels=labels)
        _vet(corpus, skip_invalid=False)
        return cls(source, name, corpus.records, _links(corpus), corpus.labels, symmetric=corpus.symmetric)

    @classmethod
    def from_release(cls, release: Release, name: str, rows: Sequence[Mapping[str, Any]]) -> "Split":
        source = Source(release.folder.resolve().name, sample=release.manifest.sample)
        return cls.from_rows(rows, source, name, labels=release.manifest.labels)

    @classmethod
    def from_shards(cls, rows: ShardRows, source: Source, name: str, symmetric: Iterable[str]) -> "Split":
        """The documents of files that are as their build wrote them. It checked every row, so none is read now."""

        def link(row: Row) -> Link:
            return Link.of(built_document(row), Field(row), row["original_doc_id"])

        split = cls(source, name, Sharded(rows, built_document), Sharded(rows, link), symmetric=frozenset(symmetric))
        if respellings(split.relations) or respellings(totals.type_counts(split.records)):
            return cls.from_rows(rows, source, name)
        return split

    def __str__(self) -> str:
        return f"{self.source.name} ({self.name})" if self.name else self.source.name

    @property
    def task(self) -> Literal["documents", "sentences"]:
        records = self.records
        return "documents" if isinstance(records, Sharded) or isinstance(records[0], Document) else "sentences"

    @cached_property
    def supported(self) -> Sequence[tuple[bool, ...] | None]:
        """Each row's column `supported`, or None where it has none."""
        return each(lambda link: link.supported, self.links)

    @property
    def supported_sha256(self) -> str | None:
        """A hash of that column, or None without it. Two judges may mark the same records differently."""
        if isinstance(self.links, Sharded):
            return totals.column_sha256(self.links.rows, "supported")
        supported = list(self.supported)
        marked = any(marks is not None for marks in supported)
        return hashlib.sha256(json.dumps(supported).encode()).hexdigest() if marked else None

    @cached_property
    def text(self) -> Sequence[str]:
        """Each row as one readable string: a document's `text`, or else its words, and a sentence with its tags."""

        def text(row: int) -> str:
            if not isinstance(record := self.records[row], Document):
                return record.tagged
            return self.links[row].text or record.text or join_words(chain(*record.sentences))

        return by_position(text, self.records)

    @cached_property
    def sha256(self) -> str:
        """A hash of the records themselves, so it is the same from a file, a folder, the Hub or a stale cache."""
        return totals.records_sha256(self.records)

    @cached_property
    def relations(self) -> Counter[str]:
        return totals.relation_counts(self.records)

    @property
    def classes(self) -> tuple[str, ...] | None:
        """Every class that a sentence may have, when that is known: the declared ones, or else SemEval's."""
        if self.task == "documents":
            return None
        return self.labels or (SEMEVAL_LABELS if set(self.relations) <= set(SEMEVAL_LABELS) else None)

    def select(self, rows: Sequence[int]) -> "Split":
        return replace(self, records=selected(self.records, rows), links=selected(self.links, rows))

    def both_ways(self) -> "Split":
        """The rows with each symmetric triple in both directions, for a model that scores ordered pairs."""
        if not self.symmetric:
            return self
        if isinstance(self.records, Sharded) and isinstance(self.links, Sharded):
            return replace(
                self, records=self.records.both_ways(self.symmetric), links=self.links.both_ways(self.symmetric)
            )

        def mirrored(row: int) -> tuple[Document, Link]:
            document, link = cast(Document, self.records[row]), self.links[row]
            triples = document.triples or ()
            written = {(t.head, t.tail, t.relation) for t in triples}
            lacking = [t.relation in self.symmetric and (t.tail, t.head, t.relation) not in written for t in triples]
            mirrors = (replace(t, head=t.tail, tail=t.head) for t in compress(triples, lacking))
            supported = link.supported and (*link.supported, *compress(link.supported, lacking))
            both = document.triples and (*triples, *mirrors)
            return replace(document, triples=both), replace(link, supported=supported)

        records = by_position(lambda row: mirrored(row)[0], self.records)
        return replace(self, records=records, links=by_position(lambda row: mirrored(row)[1], self.records))

    def lineage(self) -> Iterator[Lineage]:
        """That part of each row's link, which in shards is read without the row."""
        if not isinstance(self.links, Sharded):
            yield from (Lineage(link.is_counterfactual, link.id, link.original_id) for link in self.links)
            return
        for table in self.links.rows.tables("is_counterfactual", "id"):
            for edited, id in zip(table["is_counterfactual"].to_pylist(), table["id"].to_pylist(), strict=True):
                yield Lineage(edited, id, _ID_MARK.sub("", id) if edited else None)

    def factual_rows(self) -> list[int]:
        return [row for row, lineage in enumerate(self.lineage()) if not lineage.is_counterfactual]

    def factual_records(self) -> Sequence[Record]:
        return selected(self.records, self.factual_rows())

    def require_labels(self) -> None:
        if bare := totals.unlabelled_rows(self.records):
            raise RelcfError(
                f"{self} has no labels in {len(bare):,} of its {len(self.records):,} rows, such as "
                f"{key(self.records[bare[0]])!r}. Give a labelled split or file."
            )
        if not self.relations:
            raise RelcfError(f"{self} has no labels in any row. Give a labelled split or file.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Data(Source):
    """One config of a dataset, whose splits are read when asked for."""

    tables: Mapping[str, Any] = field(repr=False)
    location: DatasetSource = field(default="", repr=False)
    manifest: Manifest | None = field(default=None, repr=False)

    @property
    def built(self) -> bool:
        """Whether relcf made the dataset."""
        return self.manifest is not None

    @property
    def relation_names(self) -> Mapping[str, str]:
        return self.manifest.relation_names if self.manifest else {}

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(self.tables)

    @property
    def task(self) -> Literal["documents", "sentences"]:
        return "documents" if isinstance(self._first_rows.records[0], Document) else "sentences"

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The classes that the dataset declares, in id order."""
        return self._first_rows.labels

    @cached_property
    def _first_rows(self) -> Corpus:
        corpus = formats.read(_head(self.tables[self.splits[0]], 50), name=self.name, raise_limits=inf)
        if not corpus.records:
            corpus.require_valid()
        return corpus

    def split(self, name: str, *, limit: int | None = None, skip_invalid: bool = False) -> Split:
        """The split's first `limit` rows, or all of them."""
        if name not in self.tables:
            raise RelcfError(f"{self.name} has no split {name!r}. Choose from: {', '.join(self.tables)}.")
        table, source = _head(self.tables[name], limit), Source(self.name, self.config, self.revision, self.sample)
        if isinstance(table, ShardRows):
            if len(table) <= spool.IN_MEMORY:
                return Split.from_rows(table, source, name)
            return Split.from_shards(table, source, name, self.manifest.symmetric if self.manifest else ())
        if self.built and not skip_invalid:  # Its rows are plain, so they take the quick way.
            rows = (row for batch in table.with_format("arrow").iter(_BATCH) for row in batch.to_pylist())
            return Split.from_rows(rows, source, name, labels=self.labels)
        split = Split.from_file(table, name=f"{self.name} ({name})", raise_limits=inf, skip_invalid=skip_invalid)
        return replace(split, source=source, name=name, records=split.records[:limit], links=split.links[:limit])


def load(dataset: DatasetSource, *, config: str | None = None, revision: str | None = None) -> Data:
    """Load a built folder, any other folder that `load_dataset` reads, a Hub id, or a mapping of splits to rows.

    It also takes what `build` and `generate` return. A folder wins over an id.
    """
    if isinstance(dataset, BuildResult):
        dataset = dataset.folder
    if not isinstance(dataset, str | PathLike):
        return _from_memory(dataset, config, revision)
    folder = Path(dataset)
    if folder.is_dir():
        if revision:
            raise RelcfError(f"{dataset} is a folder, and only a Hub dataset has revisions. Leave --revision out.")
        if (folder / "recipe.toml").exists() and not (folder / CARD).exists():
            raise RelcfError(f"{dataset} has not been built. Run `relcf build {dataset}` first.")
        # An absolute path, because `load_dataset` takes a folder called "json" or "text" for its own reader.
        path, name = str(folder.resolve()), folder.resolve().name
    elif folder.exists():
        raise RelcfError(f"{dataset} is a file. Give a dataset's folder or Hub id; `relcf build` makes one of files.")
    elif isinstance(dataset, str) and _HUB_ID.fullmatch(dataset):
        has_token()  # None is needed, but a malformed one would show in the client's error.
        path = name = dataset
    else:
        raise RelcfError(f"There is no folder {dataset}. Give a dataset's folder, or a Hub id as NAMESPACE/NAME.")

    with _explained(path):
        if manifest := _manifest(path, revision):
            config = config or _default_config(manifest)
            if config not in manifest.configs:
                raise RelcfError(f"{dataset} has no config {config!r}. {suggest(config, manifest.configs)}")
        # `datasets` caches a folder by its name and card, so it serves old rows unless the card holds their hash.
        cached = not folder.is_dir() or (manifest is not None and not Release(folder, manifest).damaged_files())
        shards = _shards(path, manifest, config, revision) if manifest and config and cached else None
        tables = shards or _tables(path, config, revision, cached=cached)
    sample = bool(manifest and manifest.sample)
    return Data(name, config, revision, sample, tables=tables, location=dataset, manifest=manifest)


def unmarked(record: Record) -> str | None:
    """The title without its ` ### 1`, or the id without its `-cf1`. It is None when there is no such mark."""
    rest, marks = (_TITLE_MARK if isinstance(record, Document) else _ID_MARK).subn("", key(record))
    return rest if marks else None


def shared_text(original: Record, changed: Record) -> float:
    """The share of a document's distinct words, names aside, that another document has too."""
    if not isinstance(original, Document) or not isinstance(changed, Document):
        return 0
    names = {word for entity in changed.entities for mention in entity for word in changed.words(mention)}
    others = set().union(*changed.sentences) - names
    return len(others & set().union(*original.sentences)) / len(others) if others else 1


def _is_true(flag: Field) -> bool:
    return str(flag.value).casefold() in ("true", "1", "1.0")


def _vet(corpus: Corpus, skip_invalid: bool) -> None:
    if not skip_invalid or not corpus.records:
        corpus.require_valid("Fix it, or leave it out with --skip-invalid" if corpus.records else "Fix it")
    for kind, count in Counter(problem.kind for problem in corpus.problems).items():
        if kind not in _UNREMARKED:
            first = next(problem for problem in corpus.problems if problem.kind == kind)
            others = f" (and {count - 1:,} more like it)" if count > 1 else ""
            logger.warning(f"{'Skipped ' if first.invalid else ''}{first}{others}")


def _links(corpus: Corpus) -> Sequence[Link]:
    def link(values: list[Any]) -> Link:
        return Link(*(tuple(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]

    links = _read_links(corpus)
    return Spool(lambda link: list(vars(link).values()), link).of(links) if is_on_disk(corpus.records) else tuple(links)


def _read_links(corpus: Corpus) -> Iterator[Link]:
    by_key = {key(record): row for row, record in enumerate(corpus.records)}
    for position, (record, row) in enumerate(zip(corpus.records, corpus.pairing, strict=True)):
        try:
            link = Link.of(record, Field(row), position)
        except InvalidRecord as error:
            raise RelcfError(f"{corpus.name}: {key(record)!r}: {error}. Fix the column, or remove it.") from error
        # A source may have such marks of its own, so one counts only beside a row with the same text round the names.
        original = by_key.get(unmarked(record) or "") if link.is_counterfactual is None else None
        if original is not None and shared_text(corpus.records[original], record) == 1:
            link = replace(link, is_counterfactual=True, position=None)
        yield link


def _default_config(manifest: Manifest) -> str:
    return next(name for name, splits in manifest.configs.items() if splits)


def _head(table: Any, limit: int | None) -> Any:
    if limit is not None and hasattr(type(table), "select"):
        return table.select(range(min(limit, len(table))))
    return table[:limit] if isinstance(table, list) else table


def _from_memory(dataset: Any, config: str | None, revision: str | None) -> Data:
    if isinstance(dataset, Result) and not revision:
        manifest = dataset.manifest
        config = config or _default_config(manifest)
        splits = dict(dataset.dataset(config))
        return Data("rows", config, None, manifest.sample, tables=splits, location=dataset, manifest=manifest)
    if config or revision:
        raise RelcfError("Rows in memory have no configs or revisions. Leave --config and --revision out.")
    if not isinstance(dataset, Mapping) or not dataset:
        raise RelcfError('A dataset in memory is a DatasetDict, or a dict of splits such as {"train": rows}.')
    tables = {str(name): list(rows) if isinstance(rows, Iterator) else rows for name, rows in dataset.items()}
    # The config decides a training run's epochs, so the same rows must get the same one as from a folder.
    train = (row for row in formats.stored_rows(tables.get("train", [])) if isinstance(row, Mapping))
    is_mixed = {row.get("is_counterfactual") for row in train} >= {True, False}
    return Data("rows", "mixed" if is_mixed else None, tables=tables)


def _shards(path: str, manifest: Manifest, config: str, revision: str | None) -> dict[str, Any] | None:
    """The splits of a large config that COVERED built, in its own files. `datasets` would first copy every split."""
    splits = manifest.configs[config]
    if not any(stays_in_shards(manifest, config, split) for split in splits):
        return None
    folder, names = Path(path), set(chain(*splits.values()))
    if not folder.is_dir():
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(path, repo_type="dataset", revision=revision, allow_patterns=[CARD, *names]))
        if {CARD, *names}.intersection(Release(folder, manifest).damaged_files()):
            return None
    return Release(folder, manifest).shard_rows(config)


def _tables(path: str, config: str | None, revision: str | None, *, cached: bool) -> dict[str, Any]:
    from datasets import load_dataset, load_dataset_builder

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, without_datasets_bars():
        builder = None if cached else load_dataset_builder(path, config, cache_dir=scratch)
        if builder and builder.name == "json" and not builder.info.features:
            # Arrow takes its types from the first file, and refuses a later one that has an optional key more.
            return {
                str(split): [row for file in files for row in formats.stored_rows(file)]
                for split, files in builder.config.data_files.items()
            }
        afresh: dict[str, Any] = {} if cached else {"cache_dir": scratch, "keep_in_memory": True}
        return {str(name): table for name, table in load_dataset(path, config, revision=revision, **afresh).items()}


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except RelcfError:
        raise
    except Exception as error:  # The libraries raise a dozen unrelated types, from Arrow, YAML and HTTP.
        cause = shorten(str(error.__cause__ or error), 400, placeholder=" ...").rstrip(".") or type(error).__name__
        remedy = (
            "Check that `datasets.load_dataset` reads the folder."
            if Path(path).is_dir()
            else "It is not a folder here, so check the Hub id, the revision, the network and `hf auth login`."
        )
        raise RelcfError(f"Cannot load {path}: {cause}. {remedy}") from error


def _manifest(path: str, revision: str | None) -> Manifest | None:
    """The manifest, if relcf built the dataset. Other datasets may have a file of that name too."""
    local = Path(path).is_dir()
    file = Path(path, MANIFEST) if local else _download_manifest(path, revision)
    if file is None or not file.is_file() or b'"recipe"' not in file.read_bytes():
        return None
    return current_manifest(Path(path)) if local else Manifest.read(file)


def _download_manifest(repo: str, revision: str | None) -> Path | None:
    from huggingface_hub import HfApi, hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    if revision:
        # Fail without the Hub: `load_dataset` would serve its newest cached version, whichever was asked for.
        revision = HfApi().dataset_info(repo, revision=revision, timeout=_TIMEOUT).sha
    try:
        return Path(hf_hub_download(repo, MANIFEST, repo_type="dataset", revision=revision))
    except EntryNotFoundError:
        return None
