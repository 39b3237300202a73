"""Building a dataset: read the recipe and the source corpus, run the method, and write the rows."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from relcf._support import parallel
from relcf._support.files import write_whole
from relcf.dataset.card import read_prose
from relcf.dataset.manifest import Manifest
from relcf.dataset.recipe import Recipe, read_recipe
from relcf.dataset.result import BuildResult, Result, install, save_drafts
from relcf.dataset.source import describe, read_source
from relcf.dataset.staging import current_manifest, staging
from relcf.dataset.writing import DataWriter
from relcf.errors import RelcfError, get_logger
from relcf.formats import Corpus, Rows
from relcf.labels import ordered_labels
from relcf.methods.base import BaseMethod
from relcf.methods.counterfactuals import Generated, SentenceCounterfactual, Splits
from relcf.methods.judges.judgement import Judgement, relations_of
from relcf.methods.rows import RowMaker
from relcf.records import Document, Record, Sentence

logger = get_logger(__name__)

_LIBRARIES = ("relcf", "faiss-cpu", "numpy", "onnxruntime", "pyarrow", "sentence-transformers", "torch", "transformers")


def build(
    folder: str | Path,
    *,
    train: str | Path | Rows | Mapping[str, Rows] | None = None,
    validation: str | Path | Rows | None = None,
    test: str | Path | Rows | None = None,
    method: str | BaseMethod | None = None,
    cache_dir: str | Path | None = None,
    **options: Any,
) -> BuildResult:
    """Build a counterfactual dataset in a folder, which `datasets.load_dataset` then reads.

    ```python
    relcf.build("my_cf", train="train.json", test=test_rows, method=relcf.Covered(variants=2))
    ```

    The folder's last dataset stays whole until the new one replaces it. Under `accelerate launch`, every process
    must call this; each does a share, and gets the same result.

    Args:
        folder: Where the dataset goes. Its `recipe.toml` is read, if it has one.
        train: A file, a `*` pattern, or rows: a list of dicts, a `Dataset` or a DataFrame. So are `validation` and
            `test`. A `DatasetDict` given here alone stands for all three.
        method: A method's name, or a `Method`, whose settings then replace the recipe's.
        cache_dir: Where embeddings and replies are kept.
        **options: Any other key of a recipe, laid over the folder's, such as `limit`, `license` or `variants`.
            `from_hub` is the Hub id of the source corpus.
    """
    options |= {"train": train, "validation": validation, "test": test, "method": method, "cache_dir": cache_dir}
    with parallel.quiet_unless_main(), _few_collections(), ExitStack() as held:
        folder = Path(folder)
        job = Job.read(folder, options)
        inputs = job.recipe.source.files.values()
        prose, stage = parallel.from_main(lambda: (read_prose(folder), held.enter_context(staging(folder, inputs))))
        parallel.from_main(lambda: save_drafts(folder, job.method.drafts(job.splits)))

        def finish() -> BuildResult:
            with held:
                return install(stage, manifest, prose)

        with job.run(lambda name, content: write_whole(stage / name, content)) as manifest:
            return parallel.from_main(finish)


def generate(**options: Any) -> Result:
    """`build`, with the files kept in memory."""
    with parallel.quiet_unless_main(), _few_collections():
        job, files = Job.read(None, options), dict[str, bytes]()
        with job.run(files.__setitem__) as manifest:
            if manifest.advice:
                logger.warning(manifest.advice)
            inputs = tuple(job.recipe.source.files.values())
            return Result(manifest, parallel.from_main(lambda: files), inputs, job.method.drafts(job.splits))


def estimate(folder: str | Path, *, cache_dir: str | Path | None = None, **options: Any) -> Any:
    """The requests, tokens and cost of a build that asks an LLM, without calling a model or writing the dataset.

    ```python
    print(relcf.estimate("my_cf", train="train.txt", model="gpt-6-luna"))
    ```

    It takes the arguments of `build`. The result has `model`, `usage` and `dollars`, and `sentences` for PSPC or
    `documents` for the `llm` judge.
    """
    job = Job.read(Path(folder), options | {"cache_dir": cache_dir})
    job.method.confirm(job.set_by_file)
    return job.method.estimate(job.splits)


@dataclass(frozen=True)
class Job:
    """A build that is ready to run. `splits` are the rows that the method selected from `corpora`."""

    recipe: Recipe
    method: BaseMethod
    set_by_file: set[str]
    corpora: Mapping[str, Corpus]
    splits: Splits[Record]

    @classmethod
    def read(cls, folder: Path | None, options: Mapping[str, Any]) -> "Job":
        recipe = read_recipe(folder, options)
        source, corpora = read_source(recipe)
        recipe = replace(recipe, source=source)
        method, set_by_file = recipe.configured_method("sentences" if _sentences(corpora) else "documents")
        last = current_manifest(folder) if folder else None
        whole = {split: corpus.records for split, corpus in corpora.items()}
        method = method.for_build(whole, folder, last.details if last else {})
        splits = method.select({split: corpus.records[: recipe.limit] for split, corpus in corpora.items()})
        return cls(recipe, method, set_by_file, corpora, splits)

    @contextmanager
    def run(self, store: Callable[[str, bytes], object]) -> Iterator[Manifest]:
        """Make the counterfactuals, and hand each data file to `store`. Checkpoints stay until the block succeeds."""
        method = self.method
        parallel.require_same(self._inputs())
        parallel.from_main(lambda: method.confirm(self.set_by_file))
        documents = None if _sentences(self.corpora) else cast(Splits[Document], self.splits)
        names = method.name_relations(relations_of(documents)) if documents else {}
        judgement = parallel.from_main(lambda: method.judge_support(documents)) if documents else None
        rows = RowMaker(self.splits, judgement.supported if judgement else None)
        # Documents are written as they are made. Sentences wait, as their columns depend on the labels that they get.
        symmetric = {relation for corpus in self.corpora.values() for relation in corpus.symmetric}
        writer = DataWriter(rows, store, symmetric=symmetric) if documents else None
        generated = method.make(self.splits, None if method.filters else writer)

        def finish() -> Manifest:
            final = method.finalized(method.filtered(generated, rows) if method.filters else generated, self.splits)
            if not (writer and writer.kept):
                _require_counterfactuals(final)
            manifest = self._manifest(final, writer or self._sentence_writer(final, store))
            return _with_judgement(manifest, judgement, names) if judgement else manifest

        yield parallel.from_main(finish)
        for path in generated.checkpoints:
            path.unlink(missing_ok=True)

    def _inputs(self) -> dict[str, object]:
        """What decides the rows, under names that a message can use."""
        settings = {**self.method.public(), "seed": self.method.seed}
        return {
            "the version of relcf": version("relcf"),
            "the method": self.method.name,
            **{f"the {split} data": corpus.sha256 for split, corpus in self.corpora.items()},
            **{f"the number of {split} rows": len(records) for split, records in self.splits.items()},
            **{f"the setting {key}": value for key, value in settings.items()},
        }

    def _sentence_writer(self, generated: Generated, store: Callable[[str, bytes], object]) -> DataWriter:
        # From the whole corpus, so that class ids do not change with --limit or --fraction.
        sentences = _sentences(self.corpora)
        sentences += [made.sentence for made in generated.kept if isinstance(made, SentenceCounterfactual)]
        seen = {sentence.relation for sentence in sentences if sentence.relation} | set(generated.labels or ())
        declared = next((corpus.labels for corpus in self.corpora.values() if corpus.labels), generated.labels)
        labels = [*declared, *sorted(seen - set(declared))] if declared else ordered_labels(seen)
        return DataWriter(RowMaker(self.splits), store, labels, any(s.head.type or s.tail.type for s in sentences))

    def _manifest(self, generated: Generated, writer: DataWriter) -> Manifest:
        manifest = Manifest(
            sample=self.recipe.source.sample,
            recipe=self.recipe.public(self.method),
            method=self.method.about(),
            python_objects=[*self.recipe.rows, *self.method.python_objects()],
            # A method may hold validation out of train.
            inputs={s: describe(self.corpora.get(s) or self.corpora["train"], len(r)) for s, r in self.splits.items()},
            models=dict(generated.models),
            libraries={name: version(name) for name in _LIBRARIES},
            details=dict(generated.details),
            notes=list(generated.notes),
            advice=generated.advice,
            **writer.finish(generated),
        )
        for split in (split for split, count in manifest.counts.items() if not count.kept):
            logger.warning(f"No counterfactual was kept for {split}, so the configs that need it lack that split.")
        return manifest


def _with_judgement(manifest: Manifest, judgement: Judgement, relation_names: dict[str, str]) -> Manifest:
    for note in judgement.notes:
        logger.info(note)
    added = {
        "judge": judgement.judge,
        "relation_names": relation_names,
        "models": manifest.models | dict(judgement.models),
        "details": manifest.details | dict(judgement.details),
        "notes": [*manifest.notes, *judgement.notes],
    }
    return manifest.model_copy(update=added)


def _sentences(corpora: Mapping[str, Corpus]) -> list[Sentence]:
    of_sentences = (corpus for corpus in corpora.values() if isinstance(corpus.records[0], Sentence))
    return [cast(Sentence, record) for corpus in of_sentences for record in corpus.records]


def _require_counterfactuals(generated: Generated) -> None:
    if not generated.kept:
        reasons = Counter(reject.reason for reject in generated.rejects)
        details = {reject.reason: reject.detail for reject in reversed(generated.rejects)}
        lines = [f"  {count} {reason}: {details[reason]}".rstrip(": ") for reason, count in reasons.most_common()]
        opening = "No counterfactual was kept, so nothing was written. The reasons:"
        raise RelcfError("\n".join([opening, *lines, generated.advice]).rstrip())


@contextmanager
def _few_collections() -> Iterator[None]:
    """A corpus is millions of objects that stay. Python's collector would walk them again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
