"""`relcf.audit`: choosing the pairs, asking an extractor about both sides, and writing down what was found."""

import json
import os
import random
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, overload

from relcf._support.files import default_cache_dir, file_name, write_whole
from relcf.auditing.chat import MAX_FACTS, ChatExtractor, token_limit
from relcf.auditing.extractors import Extractor, FunctionExtractor, RunExtractor, Workload, so_far
from relcf.auditing.figures import AskedSplit, Ledger
from relcf.auditing.folder import AUDIT, FAILURES, REPORT, AnswerLog
from relcf.auditing.matching import Relations
from relcf.auditing.outputs import lost_triples, page
from relcf.auditing.questions import Example, Question
from relcf.auditing.result import Audit, AuditCounts, UnmatchedAnswer, findings
from relcf.backends.llm import chat_model
from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.backends.llm.settings import ModelSettings
from relcf.backends.pretrained import best_device
from relcf.dataset.loading import Data, DatasetSource, Split, load
from relcf.dataset.pairing import Pair, Pairing
from relcf.errors import RelcfError, get_logger, quoted, suggest
from relcf.records import key
from relcf.relation_names import relation_name
from relcf.scoring import choose_negative
from relcf.scoring.consistency import checked_pairing
from relcf.scoring.intervals import pack
from relcf.scoring.results import DataId
from relcf.scoring.scorer import checked_rules

if TYPE_CHECKING:
    from relcf.models import RelationModel
    from relcf.training.runs import Run

logger = get_logger(__name__)

_COMPARED = ("f1", "counterfactual_f1", "consistency", "consistency_changed", "consistency_supported", "memorised")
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
        output_dir: Gets `audit.json`, `failures.jsonl` and `report.html`, and the answers, so that a stopped audit
            goes on. Without it nothing is written, except a chat model's replies to the cache.
        limit: Audit this many pairs, drawn with `seed`. A higher limit keeps the pairs of a lower one.
        split: The factual split. Its counterfactuals are the split of that name with `_cf`.
        names_only: Also ask about each original's names without its text, which is one more call for every two.
        negative_label, symmetric: As in `score`.
        concurrency: How many calls run at once. The default is 1 for a function and 8 for a server.
        version: Any text. Answers are reused only under the same one, so change it when something that relcf cannot
            see has changed: a file that a function reads, or the weights behind a server.
        dry_run: Ask nothing, and return how much there is to ask.
        chat: For a chat model: `base_url`, `max_facts`, `max_tokens`, `budget`, `input_price`, `output_price`,
            `reasoning_effort`, `extra_body` and the other settings of a server.
    """
    if callable(dataset):
        raise RelcfError("The extractor comes first, and the dataset second.")
    limit = None if limit is None else _whole_number("--limit", limit, least=1)
    concurrency = None if concurrency is None else _whole_number("--concurrency", concurrency, least=1)
    seed = _whole_number("--seed", seed, least=0)
    folder = None if output_dir is None else Path(output_dir)
    log = AnswerLog(folder)
    data = load(dataset, revision=revision)
    factual, edited = _splits(data, split)
    pairing = checked_pairing(factual, edited)
    drawn = random.Random(seed).sample(pairing.pairs, len(pairing.pairs))[:limit]
    pairs = sorted(drawn, key=lambda p: p.counterfactual)
    for p in pairs:
        if p.replaced and factual.text[p.factual] == edited.text[p.counterfactual] and factual.task == "documents":
            raise RelcfError(
                f"{edited}: {key(edited.records[p.counterfactual])!r} has new names, but its column `text` is its "
                "original's. Update the column, or remove it."
            )
    run = _trained_model(extractor, factual)
    if run and run.model.config.negative_label in factual.relations:
        negative_label = negative_label or run.model.config.negative_label
    rules = checked_rules(factual, choose_negative(factual, negative_label), symmetric)
    relations = Relations(_relation_names(data, factual, edited, rules.negative), rules)

    originals = AskedSplit(factual, {p.factual: Question.of(factual, p.factual) for p in pairs})
    counterfactuals = AskedSplit(edited, {p.counterfactual: Question.of(edited, p.counterfactual) for p in pairs})
    names = AskedSplit(factual, {row: q.names_only(seed) for row, q in originals.questions.items() if names_only})
    sides = originals, counterfactuals, names
    asked = _in_order(drawn, sides, seed)
    questions = [side.questions[row] for side, row in asked]

    with _extractor(run or extractor, relations, log, concurrency, version, chat) as source:
        if dry_run:
            return replace(source.workload(questions, len(pairs)), answered_pairs=_answered(source, drawn, sides))
        log.start()
        try:
            answers = source.answer(questions)
        except (KeyboardInterrupt, RelcfError):
            if source.stores_answers and (answered := _answered(source, drawn, sides)):
                logger.warning(so_far(answered))
            raise
    for (side, row), answer in zip(asked, answers, strict=True):
        side.record(row, answer, relations)

    ledger = Ledger(*sides, pairs, rules)
    result = _result(source, sides, ledger, pairs, relations, of=pairing, limit=limit, seed=seed)
    if folder:
        lost = lost_triples(ledger, originals, counterfactuals, relations)
        write_whole(folder / FAILURES, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lost))
        write_whole(folder / REPORT, page(result, originals, counterfactuals, pairs))
        write_whole(folder / AUDIT, result.model_dump_json(indent=2) + "\n")
    return result


def _whole_number(option: str, value: Any, *, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise RelcfError(f"{option} must be a whole number of at least {least}, not {quoted(value)}.")
    return int(value)


def _in_order(pairs: Sequence[Pair], sides: Sequence[AskedSplit], seed: int) -> list[tuple[AskedSplit, int]]:
    """Pair by pair, so that a stopped audit has whole pairs for a lower limit. A call's place never tells its side."""
    rng, asked = random.Random(f"order {seed}"), []
    for p in pairs:
        rows = zip(sides, (p.factual, p.counterfactual, p.factual), strict=True)
        calls = [(side, row) for side, row in rows if row in side.questions]
        asked += rng.sample(calls, len(calls))
    return list(dict.fromkeys(asked))


def _answered(source: Extractor, pairs: Sequence[Pair], sides: Sequence[AskedSplit]) -> int:
    """How many pairs, from the first on, have all their answers stored."""

    def asks(limit: int) -> bool:
        questions = [side.questions[row] for side, row in _in_order(pairs[:limit], sides, seed=0)]
        return source.workload(questions, limit).to_ask > 0

    return bisect_left(range(1, len(pairs) + 1), True, key=asks)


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


@contextmanager
def _extractor(
    given: Any,
    relations: Relations,
    log: AnswerLog,
    concurrency: int | None,
    version: str | None,
    chat: dict[str, Any],
) -> Iterator[Extractor]:
    if isinstance(given, str):
        options: dict[str, Any] = chat | ({"concurrency": concurrency} if concurrency else {})
        max_facts = _whole_number("--max-facts", options.pop("max_facts", MAX_FACTS), least=1)
        options.setdefault("max_tokens", token_limit(max_facts))
        settings = ModelSettings(model=given, structured=False, **options)
        # Two servers may give one name to different models, so each has its own cache.
        place = [settings.remote and (settings.base_url or os.environ.get("OPENAI_BASE_URL")), version]
        with ReplyCache(default_cache_dir() / (f"audit-{request_key(place)[:16]}" if any(place) else "")) as cache:
            yield ChatExtractor(chat_model(settings, cache), relations, max_facts=max_facts, batch=settings.batch)
        return
    for name in chat:
        if name not in ("max_facts", *ModelSettings.model_fields):
            raise RelcfError(f"`audit` has no option {name!r}. {suggest(name, signature(audit).parameters)}")
        raise RelcfError(f"--{name.replace('_', '-')} is for a chat model. Leave it out.")
    if isinstance(given, _Trained):
        if concurrency:
            raise RelcfError("--concurrency is for a function or a server. Leave it out.")
        yield RunExtractor(given.model, given.name, log)
    elif callable(given):
        yield FunctionExtractor(given, relations.shown, log, concurrency=concurrency or 1, version=version)
    else:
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


def _result(
    source: Extractor,
    sides: tuple[AskedSplit, AskedSplit, AskedSplit],
    ledger: Ledger,
    pairs: Sequence[Pair],
    relations: Relations,
    *,
    of: Pairing,
    limit: int | None,
    seed: int,
) -> Audit:
    originals, counterfactuals, names = sides
    # A cause may go on to quote the reply, which differs each time.
    failed = Counter(reason.partition(": ")[0] for side in sides for reason in side.failed.values())
    if not ledger.pairs:
        reason = next(reason for side in sides for reason in side.failed.values())
        raise RelcfError(f"No pair got an answer on both sides, so there is nothing to score. One cause: {reason}")
    figures, answers = ledger.shares(), ledger.answers
    incomplete = {p.factual for p in set(pairs) - set(ledger.pairs)}
    gaps = dict.fromkeys(_COMPARED, incomplete) | {"names_only_recall": incomplete | names.failed.keys()}
    by_document = {name: ledger.by_document(name) | dict.fromkeys(rows) for name, rows in gaps.items()}
    values: dict[str, Any] = {name: figures[name].value for name in gaps}
    ends = {type(end) for side in sides for answer in side.answers.values() for one in answer for end in one[::2]}
    result = Audit(
        extractor=source.name,
        kind=source.kind,
        task=originals.split.task,
        **values,
        by_index=ends == {int},
        max_facts=source.max_facts if originals.split.task == "documents" else None,
        counts=AuditCounts(
            pairs=len(of.pairs),
            unaligned=len(of.unaligned),
            asked=len(pairs),
            scored=len(ledger.pairs),
            failed=dict(failed.most_common()),
            **source.ended,
            **{name: answers[name] for name in ("answers", "unmatched", "ambiguous", "reversed")},
        ),
        data=DataId.of(originals.split),
        counterfactual_data=DataId.of(counterfactuals.split),
        supported_sha256=counterfactuals.split.supported_sha256,
        limit=limit,
        seed=seed,
        negative_label=relations.rules.negative,
        symmetric=sorted(relations.rules.symmetric),
        sample=originals.split.source.sample,
        figures=figures,
        by_relation=ledger.shares_by("relation"),
        by_type=ledger.shares_by("type"),
        relation_names=relations.shown,
        unmatched=[
            UnmatchedAnswer(side=name, row=key(side.split.records[row]), head=m.head, relation=m.relation, tail=m.tail)
            for p in ledger.pairs
            for name, side, row in (
                ("factual", originals, p.factual),
                ("counterfactual", counterfactuals, p.counterfactual),
            )
            for m in side.matched[row].misses
        ],
        by_document={
            name: pack([counts.get(row, (0, 0)) for row in range(len(originals.split.records))])
            for name, counts in by_document.items()
        },
    )
    return result.model_copy(update={"findings": findings(result)})
