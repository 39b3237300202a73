"""`relcf.audit`: choosing the texts, asking about them under both sets of names, and writing down what was found."""

import json
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

from relcf._support.files import file_name
from relcf._support.text import read_text, unique_keys
from relcf.auditing import asking
from relcf.auditing.chat import MAX_FACTS, ChatExtractor
from relcf.auditing.exchange import AnswerFiles, write_questions
from relcf.auditing.extractors import Extractor, FunctionExtractor, RunExtractor, Workload
from relcf.auditing.figures import NameLedger
from relcf.auditing.folder import AuditFolder, locked
from relcf.auditing.inputs import Annotated, Texts, open_input, with_counterfactuals
from relcf.auditing.matching import Relations
from relcf.auditing.outputs import summed_up, write_outputs
from relcf.auditing.questions import Example
from relcf.auditing.result import Audit
from relcf.auditing.samples import PairSample, Plan, Sample, TextSample, whole_number
from relcf.backends.llm.settings import ModelSettings
from relcf.backends.pretrained import best_device
from relcf.dataset.loading import Data, DatasetSource, Split
from relcf.dataset.pairing import Rules
from relcf.errors import RelcfError, quoted, suggest
from relcf.formats import Rows
from relcf.renaming.find import DEFAULT_FINDER
from relcf.renaming.renamer import Renamer
from relcf.scoring import choose_negative
from relcf.scoring.scorer import checked_rules

if TYPE_CHECKING:
    from relcf.models import RelationModel
    from relcf.training.runs import Run


_RUN_FILES = ("relcf.json", "model/relcf.json", "checkpoint")


class _Trained(NamedTuple):
    model: "RelationModel[Any]"
    name: str


class _Paired(NamedTuple):
    data: Data
    factual: Split
    edited: Split


Audited: TypeAlias = "Callable[[Example], Any] | RelationModel[Any] | Run | str | Path | None"
Input: TypeAlias = "DatasetSource | Iterable[str] | Rows"


# Editors show the overloads and not the function, so the first spells out every argument.
@overload
def audit(
    extractor: Audited,
    dataset: Input,
    *,
    output_dir: str | Path | None = None,
    limit: int | None = None,
    seed: int = 0,
    repeats: int = 2,
    renamings: int = 2,
    relations: Collection[str] = (),
    relation_map: Mapping[str, str] | str | Path | None = None,
    answers: str | Path | None = None,
    finder: Any = None,
    names: Any = "invented",
    keep: Collection[str] = (),
    language: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    split: str = "test",
    revision: str | None = None,
    names_only: bool = True,
    negative_label: str | None = None,
    symmetric: Collection[str] = (),
    concurrency: int | None = None,
    resume: bool = False,
    version: str | None = None,
    dry_run: Literal[False] = False,
    ask: Literal[False] = False,
    **chat: Any,
) -> Audit: ...
@overload
def audit(extractor: Audited, dataset: Input, *, dry_run: Literal[True], **options: Any) -> Workload: ...
@overload
def audit(extractor: None, dataset: Input, *, ask: Literal[True], **options: Any) -> Workload: ...
def audit(
    extractor: Audited,
    dataset: Input,
    *,
    output_dir: str | Path | None = None,
    limit: int | None = None,
    seed: int = 0,
    repeats: int = 2,
    renamings: int = 2,
    relations: Collection[str] = (),
    relation_map: Mapping[str, str] | str | Path | None = None,
    answers: str | Path | None = None,
    finder: Any = None,
    names: Any = "invented",
    keep: Collection[str] = (),
    language: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    split: str = "test",
    revision: str | None = None,
    names_only: bool = True,
    negative_label: str | None = None,
    symmetric: Collection[str] = (),
    concurrency: int | None = None,
    resume: bool = False,
    version: str | None = None,
    dry_run: bool = False,
    ask: bool = False,
    **chat: Any,
) -> Audit | Workload:
    """Find out whether an extractor reads the text or remembers the entities.

    Example:
        def extract(example):  # example.text, example.entities, example.relations
            return [("Ines Varga", "founder of", "Norlight")]  # For a labelled sentence, return one label.

        print(relcf.audit(extract, "texts/", output_dir="audit").summary())

    Args:
        extractor: A function of an `Example`, plain or async; a trained model, its run or its folder; or a chat
            model's name. It is None with `ask` or `answers`.
        dataset: A folder of .txt and .md files, a list of strings, a file or rows with a `text`, an annotated corpus
            in any layout, or a built dataset: its folder, its Hub id at `revision`, or what `generate` returned.
        output_dir: Gets `audit.json`, `triples.csv`, `report.html` and the answers. An earlier audit's files
            move to a folder inside it.
        limit: Audit this many texts, or pairs of a built dataset, drawn with `seed`. A higher limit keeps those of a
            lower one.
        repeats, renamings: How often a text is asked about as it is, and under other names.
        relations: For texts without labels, the labels to choose from. Without any, every wording will do.
        relation_map: From the extractor's own labels to the gold's, as a mapping or a JSON file.
        ask: Write `questions.jsonl` to `output_dir` in place of asking, for a model that runs elsewhere.
        answers: The file of that model's answers.
        finder, names, keep, language: As in `Renamer`.
        format, encoding, offsets: For files, as in `build`.
        split: A dataset's factual split. Its counterfactuals are the split of that name with `_cf`.
        names_only: With gold labels, also ask about each original's names without its text.
        negative_label, symmetric: As in `score`.
        concurrency: How many calls run at once. The default is 1 for a function and 8 for a server.
        resume: Use the answers in `output_dir`, and ask only for the rest. The extractor must not have changed.
        version: Any text that changes whenever the extractor does. Answers under the same one are used again.
        dry_run: Ask nothing, and return how much there is to ask.
        chat: For a chat model: `base_url`, `api_key_env`, `max_facts`, `max_tokens`, `budget`, `input_price`,
            `output_price`, `reasoning_effort`, `extra_body` and the other settings of a server.

    Raises:
        RelcfError: Also when so many calls failed, or so many on one side, that the figures would mislead.
    """
    if callable(dataset):
        raise RelcfError("The extractor comes first, and the dataset second.")
    if [extractor is not None, ask, answers is not None].count(True) != 1:
        raise RelcfError("Give exactly one of an extractor, --ask and --answers.")
    if output_dir is None and (resume or ask):
        raise RelcfError(f"--{'ask' if ask else 'resume'} needs the --output-dir of the audit.")
    concurrency = None if concurrency is None else whole_number("--concurrency", concurrency, least=1)
    if extractor is None:
        _refuse("an extractor that relcf calls", resume=resume, version=version, concurrency=concurrency, **chat)
    plan = Plan(
        limit=None if limit is None else whole_number("--limit", limit, least=1),
        seed=whole_number("--seed", seed, least=0),
        repeats=whole_number("--repeats", repeats, least=1),
        renamings=whole_number("--renamings", renamings, least=1),
    )
    data = open_input(dataset, split, revision, layout=format, encoding=encoding, offsets=offsets)
    run = _trained_model(extractor)
    own_labels = _read_map(relation_map)
    sample: Sample
    if isinstance(data, Texts):
        _refuse("a corpus with gold labels", run=run, negative_label=negative_label)
        renamer = Renamer(DEFAULT_FINDER if finder is None else finder, names, keep, language)
        sample = TextSample(data, renamer, plan, _given_relations(relations, symmetric, own_labels))
    else:
        _refuse("texts without labels", relations=relations, finder=finder, keep=keep)
        reading = {"format": format, "encoding": encoding, "offsets": offsets}
        paired = _paired(data, split, plan, reading, names, language)
        labels = _gold_relations(paired, run, negative_label, symmetric, own_labels)
        plan = replace(plan, is_steady=bool(run))
        sample = PairSample(
            paired.factual, paired.edited, plan, labels, names_only=names_only, by_original=isinstance(data, Annotated)
        )

    if ask and output_dir is not None:
        _refuse("an extractor that relcf calls", dry_run=dry_run)
        with locked(Path(output_dir)):
            return write_questions(sample, Path(output_dir))
    source = (
        _extractor(run or extractor, sample.relations, concurrency, None if version is None else str(version), chat)
        if answers is None
        else AnswerFiles(Path(answers), sample.relations.shown, encoding)
    )
    with asking.open_folder(output_dir, source, resume=resume, dry_run=dry_run) as folder:
        return (
            asking.workload(source, sample)
            if dry_run
            else _run(source, sample, folder, is_wanted=output_dir is not None)
        )


def _run(source: Extractor, sample: Sample, folder: AuditFolder, *, is_wanted: bool) -> Audit:
    """A folder that is not wanted gets the outputs only when they are needed to mend the failures."""
    ledger = NameLedger(sample.relations, sample.sides[0].is_stated if isinstance(sample, PairSample) else None)
    result = summed_up(source, sample, ledger, reused=asking.ask(source, sample, ledger, folder))
    if folder.path and (is_wanted or result.counts.too_many_failures):
        write_outputs(folder.path, result, sample)
    if result.counts.too_many_failures:
        raise RelcfError(" ".join([result.verdict_sentence, *result.findings, *_how_to_retry(source, folder.path)]))
    return result


def _paired(
    data: Annotated | Data, split: str, plan: Plan, reading: Mapping[str, Any], names: Any, language: str | None
) -> _Paired:
    if isinstance(data, Data):
        _refuse("texts that have no counterfactuals yet", names=names != "invented", language=language)
        return _Paired(data, *_splits(data, split))
    made = with_counterfactuals(data, plan.renamings, reading, names=names, language=language, seed=plan.seed)
    factual, edited = (replace(side, name="") for side in _splits(made, "train"))
    return _Paired(made, factual, edited)


def _gold_relations(
    paired: _Paired,
    run: _Trained | None,
    negative: str | None,
    symmetric: Collection[str],
    own_labels: Mapping[str, str],
) -> Relations:
    factual = paired.factual
    if run and run.model.task != factual.task:
        raise RelcfError(f"{run.name} was trained on {run.model.task}, but {factual} holds {factual.task}.")
    if run and run.model.config.negative_label in factual.relations:
        negative = negative or run.model.config.negative_label
    rules = checked_rules(factual, choose_negative(factual, negative), symmetric)
    return Relations.of([factual, paired.edited], paired.data.relation_names, rules, own_labels)


def _refuse(purpose: str, **options: Any) -> None:
    """An option that would do nothing here is a mistake."""
    for name in (name for name, value in options.items() if value):
        raise RelcfError(f"--{name.replace('_', '-')} is for {purpose}. Leave it out.")


def _read_map(given: Mapping[str, str] | str | Path | None) -> Mapping[str, str]:
    example = 'Give an object from each label to a relation, such as {"citizen_of": "country of citizenship"}.'
    content: Any = {} if given is None else given
    if isinstance(given, str | PathLike):
        try:
            content = json.loads(read_text(given), object_pairs_hook=unique_keys)
        except (ValueError, RecursionError) as error:
            raise RelcfError(f"{given} is not JSON: {error}. {example}") from error
    if not isinstance(content, Mapping) or not all(isinstance(word, str) for both in content.items() for word in both):
        raise RelcfError(f"--relation-map holds {quoted(content)}. {example}")
    return content


def _given_relations(labels: Collection[str], symmetric: Collection[str], own_labels: Mapping[str, str]) -> Relations:
    labels, symmetric = ([given] if isinstance(given, str) else list(given) for given in (labels, symmetric))
    if not all(isinstance(label, str) and label.strip() for label in labels):
        raise RelcfError(f"--relations holds {quoted(labels)}. Give a list of labels, as text.")
    if not labels:
        _refuse("a fixed set of labels, which --relations gives", symmetric=symmetric, relation_map=own_labels)
    for label in (label for label in symmetric if label not in labels):
        raise RelcfError(f"--symmetric {label!r} is not among the relations. {suggest(label, labels)}")
    return Relations({label: label for label in labels}, Rules(None, frozenset(symmetric)), own_labels)


def _how_to_retry(source: Extractor, folder: Path | None) -> Iterator[str]:
    if isinstance(source, AnswerFiles):
        yield "Add the missing answers to the file."
    elif folder:
        flags = "--resume and --retry-unusable" if source.id.kind == "chat" else "--resume"
        yield f"When the cause is mended, give {flags} to ask again for those alone."


def _splits(data: Data, name: str) -> tuple[Split, Split]:
    if name not in data.splits or f"{name}_cf" not in data.splits:
        paired = [split for split in data.splits if f"{split}_cf" in data.splits]
        remedy = f"Give --split one of: {', '.join(paired)}." if paired else "Build it with a test split."
        raise RelcfError(f"An audit needs the splits {name!r} and '{name}_cf', which {data.name} lacks. {remedy}")
    return data.split(name), data.split(f"{name}_cf")


def _extractor(
    given: Any, relations: Relations, concurrency: int | None, version: str | None, chat: dict[str, Any]
) -> Extractor:
    if isinstance(given, str):
        options: dict[str, Any] = chat | ({"concurrency": concurrency} if concurrency else {})
        max_facts = whole_number("--max-facts", options.pop("max_facts", MAX_FACTS), least=1)
        return ChatExtractor(ModelSettings(model=given, **options), relations, max_facts=max_facts, version=version)
    for name in chat:
        if name not in ("max_facts", *ModelSettings.model_fields):
            raise RelcfError(f"`audit` has no option {name!r}. {suggest(name, signature(audit).parameters)}")
        _refuse("a chat model", **{name: True})
    if isinstance(given, _Trained):
        _refuse("a function or a server", concurrency=concurrency)
        return RunExtractor(given.model, given.name, version)
    for method, adapter in (("process_response", "langchain"), ("acall", "llama_index")):
        if hasattr(given, method):
            raise RelcfError(f"To audit a {type(given).__name__}, give `relcf.adapters.{adapter}(...)` of it.")
    if callable(given):
        return FunctionExtractor(given, relations.shown, concurrency=concurrency or 1, version=version)
    raise RelcfError(f"{quoted(given)} is not a function, a trained model, a run's folder or a chat model's name.")


def _trained_model(given: Any) -> _Trained | None:
    """The model, if one of relcf's own was given. Text that names no run's folder is a chat model's name."""
    if isinstance(given, PathLike) or (isinstance(given, str) and any(Path(given, f).exists() for f in _RUN_FILES)):
        from relcf.models import from_pretrained

        return _Trained(from_pretrained(Path(given)).to(best_device()), file_name(Path(given).resolve()))
    if "relcf.models" in sys.modules and isinstance(given, sys.modules["relcf.models"].RelationModel):
        return _Trained(given, given.config.model)
    return None
