"""`relcf.audit`: choosing the pairs, asking an extractor about both sides, and writing down what was found."""

import sys
from collections.abc import Callable, Collection, Iterator
from inspect import signature
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

from relcf._support.files import file_name
from relcf.auditing.asking import Sample, ask, open_folder, workload
from relcf.auditing.chat import MAX_FACTS, ChatExtractor
from relcf.auditing.extractors import Extractor, FunctionExtractor, RunExtractor, Workload
from relcf.auditing.figures import Ledger
from relcf.auditing.folder import REPORT
from relcf.auditing.matching import Relations
from relcf.auditing.outputs import summed_up, write_outputs
from relcf.auditing.questions import Example
from relcf.auditing.result import Audit
from relcf.backends.llm.settings import ModelSettings
from relcf.backends.pretrained import best_device
from relcf.dataset.loading import Data, DatasetSource, Split, load
from relcf.errors import RelcfError, quoted, suggest
from relcf.relation_names import relation_name
from relcf.scoring import choose_negative
from relcf.scoring.scorer import checked_rules

if TYPE_CHECKING:
    from relcf.models import RelationModel
    from relcf.training.runs import Run


_RUN_FILES = ("relcf.json", "model/relcf.json", "checkpoint")


class _Trained(NamedTuple):
    model: "RelationModel[Any]"
    name: str


Audited: TypeAlias = "Callable[[Example], Any] | RelationModel[Any] | Run | str | Path"


# Editors show the overloads and not the function, so the first spells out every argument.
@overload
def audit(
    extractor: Audited,
    dataset: DatasetSource,
    *,
    output_dir: str | Path | None = None,
    limit: int | None = None,
    seed: int = 0,
    split: str = "test",
    revision: str | None = None,
    names_only: bool = True,
    negative_label: str | None = None,
    symmetric: Collection[str] = (),
    concurrency: int | None = None,
    resume: bool = False,
    version: str | None = None,
    dry_run: Literal[False] = False,
    **chat: Any,
) -> Audit: ...
@overload
def audit(extractor: Audited, dataset: DatasetSource, *, dry_run: Literal[True], **options: Any) -> Workload: ...
def audit(
    extractor: Audited,
    dataset: DatasetSource,
    *,
    output_dir: str | Path | None = None,
    limit: int | None = None,
    seed: int = 0,
    split: str = "test",
    revision: str | None = None,
    names_only: bool = True,
    negative_label: str | None = None,
    symmetric: Collection[str] = (),
    concurrency: int | None = None,
    resume: bool = False,
    version: str | None = None,
    dry_run: bool = False,
    **chat: Any,
) -> Audit | Workload:
    """Find out whether an extractor reads the text or remembers the entities.

    Example:
        def extract(example):  # example.text, example.entities, example.relations
            return [("Ines Varga", "founder of", "Norlight")]  # For a sentence, return one label.

        print(relcf.audit(extract, "redocred_cf", limit=100, output_dir="audit").summary())

    Args:
        extractor: A function of an `Example`, plain or async; a trained model, its run or its folder; or a chat
            model's name.
        dataset: A built dataset's folder or Hub id at `revision`, a `DatasetDict`, or what `generate` returned.
        output_dir: Gets `audit.json`, `failures.jsonl`, `report.html` and the answers. An earlier audit's files
            move to a folder inside it.
        limit: Audit this many pairs, drawn with `seed`. A higher limit keeps the pairs of a lower one.
        split: The factual split. Its counterfactuals are the split of that name with `_cf`.
        names_only: Also ask about each original's names without its text, which is one more call for every two.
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
    limit = None if limit is None else _whole_number("--limit", limit, least=1)
    concurrency = None if concurrency is None else _whole_number("--concurrency", concurrency, least=1)
    seed = _whole_number("--seed", seed, least=0)
    if resume and output_dir is None:
        raise RelcfError("--resume needs the --output-dir of the audit to go on with.")
    data = load(dataset, revision=revision)
    factual, edited = _splits(data, split)
    sample = Sample(factual, edited, limit=limit, seed=seed, names_only=names_only)
    run = _trained_model(extractor, factual)
    if run and run.model.config.negative_label in factual.relations:
        negative_label = negative_label or run.model.config.negative_label
    rules = checked_rules(factual, choose_negative(factual, negative_label), symmetric)
    relations = Relations(_relation_names(data, factual, edited, rules.negative), rules)

    source = _extractor(run or extractor, relations, concurrency, None if version is None else str(version), chat)
    with open_folder(output_dir, source, resume=resume, dry_run=dry_run) as folder:
        if dry_run:
            return workload(source, sample)
        reused = ask(source, sample, relations, folder)
        ledger = Ledger(*sample.sides, sample.pairs, rules)
        result = summed_up(source, sample, ledger, relations, reused=reused)
        if folder.path and (output_dir is not None or result.counts.too_many_failures):
            write_outputs(folder.path, result, sample, ledger, relations)
        if result.counts.too_many_failures:
            raise RelcfError(" ".join([*result.findings, *_how_to_retry(source, folder.path)]))
    return result


def _how_to_retry(source: Extractor, folder: Path | None) -> Iterator[str]:
    if folder:
        yield f"{folder / REPORT} shows each failed pair."
        flags = "--resume and --retry-unusable" if source.id.kind == "chat" else "--resume"
        yield f"When the cause is mended, give {flags} to ask again for those alone."


def _whole_number(option: str, value: Any, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RelcfError(f"{option} must be a whole number of at least {least}, not {quoted(value)}.")
    return int(value)


def _splits(data: Data, name: str) -> tuple[Split, Split]:
    if name not in data.splits or f"{name}_cf" not in data.splits:
        paired = [split for split in data.splits if f"{split}_cf" in data.splits]
        remedy = f"Give --split one of: {', '.join(paired)}." if paired else "Build it with a test split."
        raise RelcfError(f"An audit needs the splits {name!r} and '{name}_cf', which {data.name} lacks. {remedy}")
    return data.split(name), data.split(f"{name}_cf")


def _relation_names(data: Data, factual: Split, edited: Split, negative: str | None) -> dict[str, str]:
    """The whole split's relations, whatever the sample: sentences' in class id order, and documents' by name."""
    seen = {*factual.relations, *edited.relations, *data.relation_names}
    ids = factual.classes or sorted(seen)
    names = {id: data.relation_names.get(id) or relation_name(id) for id in (*ids, *sorted(seen - set(ids)))}
    if factual.task == "sentences":
        return names
    return {id: names[id] for id in sorted(seen - {negative}, key=lambda id: (names[id].casefold(), id))}


def _extractor(
    given: Any, relations: Relations, concurrency: int | None, version: str | None, chat: dict[str, Any]
) -> Extractor:
    if isinstance(given, str):
        options: dict[str, Any] = chat | ({"concurrency": concurrency} if concurrency else {})
        max_facts = _whole_number("--max-facts", options.pop("max_facts", MAX_FACTS), least=1)
        return ChatExtractor(ModelSettings(model=given, **options), relations, max_facts=max_facts, version=version)
    for name in chat:
        if name not in ("max_facts", *ModelSettings.model_fields):
            raise RelcfError(f"`audit` has no option {name!r}. {suggest(name, signature(audit).parameters)}")
        raise RelcfError(f"--{name.replace('_', '-')} is for a chat model. Leave it out.")
    if isinstance(given, _Trained):
        if concurrency:
            raise RelcfError("--concurrency is for a function or a server. Leave it out.")
        return RunExtractor(given.model, given.name, version)
    if callable(given):
        return FunctionExtractor(given, relations.shown, concurrency=concurrency or 1, version=version)
    raise RelcfError(f"{quoted(given)} is not a function, a trained model, a run's folder or a chat model's name.")


def _trained_model(given: Any, gold: Split) -> _Trained | None:
    """The model, if one of relcf's own was given. Text that names no run's folder is a chat model's name."""
    if isinstance(given, PathLike) or (isinstance(given, str) and any(Path(given, f).exists() for f in _RUN_FILES)):
        from relcf.models import from_pretrained

        run = _Trained(from_pretrained(Path(given)).to(best_device()), file_name(Path(given).resolve()))
    elif "relcf.models" in sys.modules and isinstance(given, sys.modules["relcf.models"].RelationModel):
        run = _Trained(given, given.config.model)
    else:
        return None
    if run.model.task != gold.task:
        raise RelcfError(f"{run.name} was trained on {run.model.task}, but {gold} holds {gold.task}.")
    return run
