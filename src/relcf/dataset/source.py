"""The source corpus of a build: read from files, rows, the Hub or the bundled sample, and checked before any work."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from relcf import formats
from relcf.dataset.duplicates import without_overlap
from relcf.dataset.holdout import hold_out
from relcf.dataset.manifest import Input
from relcf.dataset.recipe import Recipe, SourceTable
from relcf.errors import RelcfError, get_logger, suggest
from relcf.formats import Corpus, Problem
from relcf.formats.spelling import relations_of
from relcf.methods.base import BaseMethod
from relcf.methods.counterfactuals import SOURCE_SPLITS
from relcf.records import Document, Record, Sentence, key

logger = get_logger(__name__)

_SAMPLE = Path(__file__).parents[1] / "sample"


def read_source(recipe: Recipe) -> tuple[SourceTable, dict[str, Corpus]]:
    """`[source]` with its revision and terms filled in, and the valid records of each split, in the method's unit."""
    source, corpora = _read(recipe)
    corpora = formats.one_spelling(corpora)
    for corpus in corpora.values():
        _require_usable(corpus, source)
    if source.symmetric:
        corpora = _with_symmetric(corpora, source.symmetric)
    _require_one_unit(corpora, recipe.method)
    corpora = without_overlap(corpora)
    if source.holdout:
        corpora = hold_out(corpora, source.holdout, recipe.chosen_seed)
    if recipe.method and recipe.method.unit == "sentences":
        corpora = {split: _as_sentences(corpus) for split, corpus in corpora.items()}
    for corpus in corpora.values():
        _report(corpus.problems)
    return source, corpora


def describe(corpus: Corpus, used: int) -> Input:
    return Input(
        name=corpus.name,
        layout=corpus.layout,
        sha256=corpus.sha256,
        rows=len(corpus.records),
        used=used,
        overlap=corpus.overlap,
        skipped=[f"{problem.place}: {problem.message}" for problem in corpus.problems if problem.invalid],
        warnings=Counter(problem.kind for problem in corpus.problems if not problem.invalid),
        unread=dict(corpus.unread),
    )


def _read(recipe: Recipe) -> tuple[SourceTable, dict[str, Corpus]]:
    source = recipe.source
    reading: dict[str, Any] = {"layout": source.format, "head_roles": {}} | source.model_dump(
        include={"raise_limits", "encoding", "offsets"}
    )
    if source.hub:
        corpora, revision = formats.read_hub(source.hub, revision=source.revision, **reading)
        ordered = {split: corpora[split] for split in SOURCE_SPLITS if split in corpora}
        return source.model_copy(update={"revision": revision}), ordered
    given = {**source.files, **recipe.rows}
    if source.sample:
        pattern = "sentences/{}.txt" if recipe.method and recipe.method.unit == "sentences" else "documents/{}.jsonl"
        given = {split: _SAMPLE / pattern.format(split) for split in SOURCE_SPLITS}
        source = source.model_copy(update={"language": "en", "license": "apache-2.0"})
    return source, {
        split: formats.read(given[split], name=f"the {split} rows" if split in recipe.rows else None, **reading)
        for split in SOURCE_SPLITS
        if split in given
    }


def _with_symmetric(corpora: dict[str, Corpus], named: list[str]) -> dict[str, Corpus]:
    documents = (record for corpus in corpora.values() for record in corpus.records if isinstance(record, Document))
    if not (known := {relation for document in documents for relation in relations_of(document)}):
        raise RelcfError("--symmetric is for the triples of documents, and this corpus has none. Leave it out.")
    if unknown := [relation for relation in named if relation not in known]:
        raise RelcfError(
            f"--symmetric {unknown[0]!r} is no relation of the corpus. {suggest(unknown[0], sorted(known))}"
        )
    return {split: replace(corpus, symmetric=corpus.symmetric.union(named)) for split, corpus in corpora.items()}


def _require_one_unit(corpora: dict[str, Corpus], method: type[BaseMethod] | BaseMethod | None) -> None:
    kinds = {type(corpus.records[0]): corpus.name for corpus in corpora.values()}
    if len(kinds) > 1:
        raise RelcfError(f"{kinds[Document]} holds documents and {kinds[Sentence]} sentences. Build them apart.")
    if method and method.unit == "documents" and Sentence in kinds:
        raise RelcfError(f"The method {method.name} edits documents, and {kinds[Sentence]} holds sentences.")


def _as_sentences(corpus: Corpus) -> Corpus:
    if isinstance(corpus.records[0], Sentence):
        return corpus
    if not (pairs := formats.sentence_pairs(corpus)).records:
        raise RelcfError(f"No triple of {corpus.name} stands within one sentence, so it gives no labelled sentence.")
    return pairs


def _require_usable(corpus: Corpus, source: SourceTable) -> None:
    if not source.skip_invalid:
        corpus.require_valid("Fix it, or leave invalid records out with --skip-invalid")
    if not corpus.records:
        raise RelcfError(f"{corpus.name} has no valid records. `relcf check` says what was found in it.")
    unlabelled = [record for record in corpus.records if not _is_labelled(record)]
    if unlabelled and isinstance(unlabelled[0], Sentence):
        remedy = "A sentence's counterfactual is made from its label: give a labelled file."
    elif 0 < len(unlabelled) < len(corpus.records):
        remedy = "Give them an empty list if nothing holds in them, or else a file of their own."
    else:
        return
    raise RelcfError(
        f"{corpus.name}: {len(unlabelled)} of {len(corpus.records)} records have no labels, first "
        f"{key(unlabelled[0])!r}. {remedy}"
    )


def _is_labelled(record: Record) -> bool:
    return (record.triples if isinstance(record, Document) else record.relation) is not None


def _report(problems: Iterable[Problem]) -> None:
    """Every record that is left out, and the first of each kind of warning."""
    by_kind: dict[str, list[Problem]] = {}
    for problem in problems:
        if problem.invalid:
            logger.warning(f"left out: {problem}")
        else:
            by_kind.setdefault(problem.kind, []).append(problem)
    for kind, (first, *others) in by_kind.items():
        logger.warning(f"{first}" + (f" (and {len(others)} more of the kind {kind})" if others else ""))
