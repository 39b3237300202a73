"""`SentenceMethod`: what PSPC and its baselines share. It chooses rows, then proposes, checks and sorts edits."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, cast

from pydantic import Field, NonNegativeInt, PositiveInt

from relcf._support import parallel
from relcf._support.drafts import is_edited
from relcf.backends.llm.cache import ReplyCache
from relcf.backends.pretrained import public_name
from relcf.errors import RelcfError, get_logger
from relcf.labels import ordered_labels
from relcf.methods.base import BaseMethod
from relcf.methods.counterfactuals import SOURCE_SPLITS, Generated, Origin, Reject, SentenceCounterfactual, Sink, Splits
from relcf.methods.sentences.derive import DERIVED, as_toml, derive_schema
from relcf.methods.sentences.edit import Editor, Failure, Proposal, Tasks, check, check_paraphrase
from relcf.methods.sentences.review import last_sheet, read_decisions, remember_sheet, review
from relcf.methods.sentences.schema import BUILT_IN_SCHEMAS, Schema, built_in_schema, schema_for
from relcf.records import Sentence

logger = get_logger(__name__)

# SemEval has no validation split, so the paper takes 800 of its 8,000 training rows (table 1).
_FULL_TRAIN, _HELD_OUT = 8000, 800
# About what an entailment model can read. SemEval's longest sentence has a third of it.
_MOST_CHARACTERS = 1500
_SCHEMA_FILE = "relations.toml"
_UNREAD_SCHEMA = "The relations' descriptions and phrases were derived from the corpus by rule, and nobody edited them."

INDEPENDENT = "These rows were made with relcf, an independent implementation, and are not its authors' release."
MADE_UP = (
    "The counterfactuals are made up on purpose. They can be false or implausible, and where the source names real "
    "people they make such statements about them. Do not take facts from them."
)
_CITATION = """@inproceedings{miao2024pspc,
  title = {Episodic Memory Retrieval from {LLM}s: A Neuromorphic Mechanism to Generate Commonsense Counterfactuals
           for Relation Extraction},
  author = {Miao, Xin and Li, Yongqi and Zhou, Shen and Qian, Tieyun},
  booktitle = {Findings of the Association for Computational Linguistics: ACL 2024},
  year = {2024},
  pages = {2489--2511}
}"""


@dataclass(frozen=True)
class EditJob:
    """The sentences to edit, the rejects of those that are not tried, and what an editor may draw on."""

    tasks: Tasks
    rejects: list[Reject]
    schema: Schema
    train: Sequence[Sentence]
    cache: ReplyCache


class SentenceMethod(BaseMethod):
    """A method that keeps a sentence's entities and edits the words around them. A subclass writes `editor_for`."""

    unit = "sentences"
    keeps_label = False
    summary = (
        "A counterfactual is its original with other words in place of those that express the relation. Its entities "
        "stay as they were, and its label is new."
    )
    limits: ClassVar[Sequence[str]] = (
        MADE_UP,
        "Their labels are model-made, and some are wrong. No person checked them, unless the card reports a review.",
    )
    citation = _CITATION
    # Whether labels need a relation schema, or their names are enough.
    needs_schema: ClassVar[bool] = True
    # The settings that name a model, which may be a local folder.
    model_settings: ClassVar[tuple[str, ...]] = ("editor",)
    outputs: ClassVar[tuple[str, ...]] = ("review",)

    relations: str | None = None
    """A built-in relation schema's name, or a file. Without one, a schema is matched or derived."""
    fraction: float = Field(default=1, gt=0, le=1)
    """The share of train to use. A smaller share is a subset of a larger one."""
    validation_rows: NonNegativeInt | None = None
    """Rows held out when the corpus has no validation split. The default is 800 of 8,000 or more."""
    paired_test: NonNegativeInt = 0
    """How many test rows are edited to make `test_cf`."""
    review: Path | None = None
    """A CSV sheet in which a person accepts, rejects or corrects rows. One build writes it, and later ones obey it."""
    editor: str = "openai-community/gpt2"
    """The small model that `pspc-editor`, `mice` and `autocad` fine-tune to write the new term."""
    editor_epochs: PositiveInt = 3
    """That model's epochs."""

    # What `for_build` found: the whole corpus's schema, and the dataset's folder.
    _schema: Schema | None = None
    _folder: Path | None = None

    @abstractmethod
    def editor_for(self, job: EditJob) -> Editor: ...

    @property
    def shares_work(self) -> bool:
        """Whether every process of `accelerate launch` edits a share of the sentences, and not only the main one."""
        return False

    def for_build(self, corpus: Splits[Any], folder: Path | None, last: Mapping[str, Any]) -> Self:
        edits: dict[str, Any] = {}
        if folder and not self.relations and is_edited(folder / _SCHEMA_FILE):
            logger.info(f"Using the relation schema {folder / _SCHEMA_FILE}.")
            edits["relations"] = str(folder / _SCHEMA_FILE)
        if folder and not self.review and "review" in last:
            edits["review"] = last_sheet(folder, last["review"])
        method = self.model_copy(update=edits)
        # Not the rows of --limit or --fraction, or a larger build would have another prompt and pay for them again.
        whole = select_rows(corpus, fraction=1, validation_rows=self.validation_rows, seed=self.seed)
        method._schema = method.schema_of(whole)
        method._folder = folder
        return method

    def select(self, splits: Splits[Any]) -> Splits[Any]:
        return select_rows(splits, fraction=self.fraction, validation_rows=self.validation_rows, seed=self.seed)

    def make(self, splits: Splits[Any], sink: Sink | None = None) -> Generated:
        return self._make(splits) if self.shares_work else parallel.from_main(partial(self._make, splits))

    def plan(self, splits: Splits[Sentence]) -> EditJob:
        schema = self.schema_of(splits)
        if self.review:
            read_decisions(self.review)  # A mistake in the sheet is better found before the model runs.
        chosen = choose_tasks(splits, partial(self.ineligible, schema=schema), self.paired_test, self.seed)
        _warn_of_types(chosen[0], schema)
        return EditJob(*chosen, schema, splits.get("train", ()), ReplyCache(self.cache_dir))

    def schema_of(self, splits: Splits[Sentence]) -> Schema:
        if self._schema:
            return self._schema
        labels = labels_of(splits)
        if self.relations or not self.needs_schema or built_in_schema(labels):
            return schema_for(labels, self.relations)
        # A test set's wording must not reach the training rows.
        return derive_schema(splits.get("train") or [row for rows in splits.values() for row in rows], labels)

    def drafts(self, splits: Splits[Any]) -> dict[str, str]:
        schema = self.schema_of(splits)
        return {_SCHEMA_FILE: as_toml(schema)} if schema.name == DERIVED and not self.relations else {}

    def finalized(self, generated: Generated, splits: Splits[Any]) -> Generated:
        schema = self.schema_of(splits)
        if self.review:
            generated = review(self.review, generated, splits, schema, self.keeps_label)
            if self._folder:
                remember_sheet(self._folder, self.review)
        if self.keeps_label:
            return generated
        kept = cast(Sequence[SentenceCounterfactual], generated.kept)
        changes = [(splits[m.origin.split][m.origin.position].relation, m.sentence.relation) for m in kept]
        labels = dict(Counter(new for _, new in changes).most_common())
        counts = {"reversals": sum(schema.reverses(*change) for change in changes), "new_labels": labels}
        return replace(generated, details={**generated.details, **counts})

    def ineligible(self, sentence: Sentence, schema: Schema) -> str | None:
        """The reason why a sentence is not tried, if there is one."""
        if sentence.relation is None:
            return "unlabelled"
        if sentence.relation == schema.negative and not self.edits_negative(sentence):
            return "negative-class"
        if len(sentence.text) > _MOST_CHARACTERS:
            return "too-long"
        if not self.keeps_label and all(label.name == sentence.relation for label in schema.options(sentence)):
            return "no-other-relation"
        return None

    def edits_negative(self, sentence: Sentence) -> bool:
        """Whether this sentence of the negative class is to be given a relation."""
        return False

    def _make(self, splits: Splits[Sentence]) -> Generated:
        job = self.plan(splits)
        if job.schema.name == DERIVED and not self.relations:
            negative = f"the negative class {job.schema.negative!r}" if job.schema.negative else "no negative class"
            logger.info(f"No built-in schema has these labels, so one was derived from the corpus. It has {negative}.")
        with job.cache:
            editor = self.editor_for(job)
            proposals = editor.propose(job.tasks)
        checked = check_paraphrase if self.keeps_label else partial(check, schema=job.schema)
        kept, rejects = [], job.rejects
        for origin in sorted(proposals, key=lambda origin: origin.order):
            proposal = proposals[origin]
            edit = checked(job.tasks[origin], proposal) if isinstance(proposal, Proposal) else proposal
            if isinstance(edit, Failure):
                rejects.append(Reject(origin, **asdict(edit)))
            else:
                terms = edit.causal_term, edit.new_term
                kept.append(SentenceCounterfactual(origin, edit.sentence, *terms, edit.proposal.reasoning))
        if lost := [reject for reject in rejects if reject.reason == "no-reply"]:
            logger.warning("%d rows got no reply (%s). The next run asks again.", len(lost), lost[0].detail)
        labels = ordered_labels({*job.schema.labels, *labels_of(splits)})
        notes = [*editor.notes, *[_UNREAD_SCHEMA] * (job.schema.name == DERIVED and not self.relations)]
        return Generated(kept, rejects, editor.models, editor.details, notes, labels)

    @classmethod
    def table_of(cls, setting: str) -> str:
        return "pspc"

    def resolved(self, folder: Path) -> Self:
        paths = {key: str(folder / name) for key, name in self._model_names().items() if (folder / name).is_dir()}
        if self.relations and self.relations.casefold() not in BUILT_IN_SCHEMAS:
            paths["relations"] = str(folder / self.relations)
        return super().resolved(folder).model_copy(update=paths)

    def public(self) -> dict[str, Any]:
        names = {key: public_name(name) for key, name in self._model_names().items()}
        return super().public() | names | ({"relations": Path(self.relations).name} if self.relations else {})

    def _model_names(self) -> dict[str, str]:
        return {key: name for key in self.model_settings if isinstance(name := getattr(self, key), str)}


def select_rows(
    splits: Splits[Sentence], *, fraction: float, validation_rows: int | None, seed: int
) -> dict[str, list[Sentence]]:
    """Return the factual rows of a build, in the corpus's order.

    Validation and every fraction are cut from one shuffle, so a larger fraction contains each smaller one.
    """
    chosen = {split: list(rows) for split, rows in splits.items()}
    if train := splits.get("train"):
        usual = _HELD_OUT if len(train) >= _FULL_TRAIN else 0
        held_out = 0 if splits.get("validation") else usual if validation_rows is None else validation_rows
        if held_out >= len(train):
            raise RelcfError(f"validation_rows is {held_out}, which leaves none of the {len(train)} rows. Lower it.")
        order, used = shuffled(range(len(train)), seed), max(1, round(fraction * (len(train) - held_out)))
        chosen["train"] = [train[i] for i in sorted(order[held_out : held_out + used])]
        if held_out:
            chosen["validation"] = [train[i] for i in sorted(order[:held_out])]
    elif fraction < 1:
        raise RelcfError("--fraction takes a share of the train split, and the corpus has none. Give --train.")
    return {split: chosen[split] for split in SOURCE_SPLITS if split in chosen}


def choose_tasks(
    splits: Splits[Sentence], ineligible: Callable[[Sentence], str | None], paired_test: int, seed: int
) -> tuple[Tasks, list[Reject]]:
    """Choose all of train and `paired_test` rows of test. A corpus without train has all its other rows edited."""
    whole = ["train"] if "train" in splits else [split for split in splits if not (paired_test and split == "test")]
    tasks, rejects = {}, []
    for split in whole:
        for position, sentence in enumerate(splits[split]):
            if reason := ineligible(sentence):
                rejects.append(Reject(Origin(split, position), reason))
            else:
                tasks[Origin(split, position)] = sentence
    test = splits.get("test", ())
    eligible = [i for i in shuffled(range(len(test)), seed) if not ineligible(test[i])]
    if len(eligible) < paired_test:
        logger.warning(f"--paired-test is {paired_test}, and the corpus has {len(eligible)} test rows with a relation.")
    return tasks | {Origin("test", i): test[i] for i in sorted(eligible[:paired_test])}, rejects


def labels_of(splits: Splits[Sentence]) -> set[str]:
    return {sentence.relation for rows in splits.values() for sentence in rows if sentence.relation is not None}


def shuffled(positions: Sequence[int], seed: int) -> list[int]:
    # Only `random()` is promised to give the same numbers in every Python version; `shuffle` is not.
    draw = random.Random(seed).random
    return sorted(positions, key=lambda _: draw())


def _warn_of_types(tasks: Tasks, schema: Schema) -> None:
    seen = {span.type for sentence in tasks.values() for span in (sentence.head, sentence.tail) if span.type}
    if schema.types and (unknown := sorted(name for name in seen if name.casefold() not in schema.types)):
        logger.warning(
            f"The schema {schema.name!r} lacks the entity types {', '.join(unknown)}, so such entities are offered "
            "every relation. Add them to `types` in a copy of it, and give that with --relations."
        )
    if misfits := [each for each in tasks.values() if not schema.classes[str(each.relation)].fits(each)]:
        first = misfits[0]
        logger.warning(
            f"In {len(misfits)} rows the schema's `types` forbid the row's own label, such as {first.relation} between "
            f"{first.head.type} and {first.tail.type}. They may be offered the wrong relations, or none."
        )
