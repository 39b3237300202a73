"""The user's function and a trained model as extractors, whose answers are stored as they arrive."""

import asyncio
import hashlib
import inspect
import traceback
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from relcf._support.progress import progress_bar
from relcf.auditing.folder import AuditFolder, ExtractorId
from relcf.auditing.matching import Answer, End, Statement
from relcf.auditing.questions import Example, Question
from relcf.backends.llm.cache import request_key
from relcf.backends.llm.chat import MOST_ERRORS_IN_A_ROW, redacted
from relcf.errors import RelcfError, get_logger, quoted
from relcf.scoring.verdict import counted

if TYPE_CHECKING:
    from relcf.models import RelationModel

logger = get_logger(__name__)

_FIELDS = (
    *(("head", "relation", "tail"), ("head", "type", "tail"), "hrt"),
    *(("subject", "relation", "object"), ("subject", "predicate", "object")),
    *(("source", "relation", "target"), ("source", "type", "target")),
)


@dataclass(frozen=True)
class NoAnswer:
    """Why there is no answer. It is never scored as "no relations"."""

    reason: str


@dataclass(frozen=True)
class Workload:
    """What an audit would ask. Of its distinct `examples`, `to_ask` have no stored answer. None means not known.

    `pairs` counts the pairs or the texts, as `unit` says. `answered_pairs` is the highest `limit` that asks nothing.
    """

    pairs: int
    examples: int
    to_ask: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    dollars: float | None = None
    answered_pairs: int = 0
    unit: str = "pair"

    def __add__(self, later: "Workload") -> "Workload":
        names = ("pairs", "examples", "to_ask", "input_tokens", "output_tokens", "dollars")
        sums = {name: getattr(self, name) + getattr(later, name) for name in names if getattr(self, name) is not None}
        return replace(self, **sums, answered_pairs=self.answered_pairs + (0 if self.to_ask else later.answered_pairs))

    @property
    def stored(self) -> int:
        return self.examples - self.to_ask

    def summary(self) -> str:
        text = f"Answers still to ask for: {self.to_ask:,} of {self.examples:,}, on {counted(self.pairs, self.unit)}."
        if self.input_tokens is not None:
            text += f" That is about {self.input_tokens:,} input and {self.output_tokens:,} output tokens"
            text += ", at a price that is not known." if self.dollars is None else f", or ${self.dollars:.2f}."
        return f"{text} {self.so_far()}".strip() if self.to_ask else text

    def so_far(self) -> str:
        if not (whole := self.answered_pairs):
            return ""
        covered = f"The answers so far cover {counted(whole, f'whole {self.unit}')}"
        return f"{covered}: --resume with --limit {whole} gives the figures without asking."


class Extractor(ABC):
    """Anything that answers questions, once it is `using` a folder. Its `id.kind` is function, run, chat or answers.

    A chat model has `max_facts`, and `ended` counts its replies that were "full" or "looped". One that `defers` may
    have paid for answers that are still to come.
    """

    id: ExtractorId
    max_facts: int | None = None
    ended: Mapping[str, int] = {}
    defers = False

    @abstractmethod
    def using(self, folder: AuditFolder) -> AbstractContextManager[None]: ...

    @abstractmethod
    def answer(self, questions: Sequence[Question]) -> list[Answer | NoAnswer]: ...

    @abstractmethod
    def workload(self, questions: Sequence[Question]) -> Workload: ...


class _Logged(Extractor):
    """An extractor whose answers the folder keeps, under all that it was shown."""

    @contextmanager
    def using(self, folder: AuditFolder) -> Iterator[None]:
        self._folder = folder
        yield

    @abstractmethod
    def _shown(self, question: Question) -> object: ...

    @abstractmethod
    def _ask(self, questions: Mapping[str, Question]) -> dict[str, NoAnswer]:
        """Put an answer in the folder for each key that has none, or else return its failure."""

    def answer(self, questions: Sequence[Question]) -> list[Answer | NoAnswer]:
        keys = list(map(self._key, questions))
        failures = self._ask(dict(zip(keys, questions, strict=True)))
        stored = [failures.get(key) or self._folder.get(key) for key in keys]
        return [[(h, r, t) for h, r, t in one] if isinstance(one, list) else one for one in stored]

    def workload(self, questions: Sequence[Question]) -> Workload:
        keys = set(map(self._key, questions))
        return Workload(0, len(keys), len(self._missing(keys)))

    def _key(self, question: Question) -> str:
        repeat = [question.repeat] if question.repeat else []
        return request_key([self.id.kind, self._folder.header.code_sha256, self._shown(question), *repeat])

    def _missing(self, keys: Iterable[str]) -> list[str]:
        return [key for key in keys if key not in self._folder]


class FunctionExtractor(_Logged):
    """Calls `function(example)`, in the caller's thread unless `concurrency` is above 1. It may be async."""

    def __init__(
        self, function: Callable[[Example], Any], relations: Mapping[str, str], *, concurrency: int, version: str | None
    ) -> None:
        self.id = function_id(function, version)
        self._function = function
        self._relations = relations
        self._concurrency = concurrency
        self._lock = Lock()

    def _shown(self, question: Question) -> object:
        return vars(question.example(self._relations))

    def _ask(self, questions: Mapping[str, Question]) -> dict[str, NoAnswer]:
        missing = {key: questions[key] for key in self._missing(questions)}
        reused = len(questions) - len(missing)
        with (
            progress_bar(f"Asking {self.id.name}", len(questions) if missing else 0, done=reused) as advance,
            closing(self._errors(missing, advance)) as errors,
        ):
            # Stored answers keep their places, or the failures of an earlier audit would all be in a row.
            return self._watch(questions, missing, errors)

    def _errors(self, questions: Mapping[str, Question], advance: Callable[[int], None]) -> Any:
        """Yield, for each question in turn, None or the exception that it ended in."""

        def ask(key: str) -> Exception | None:
            question = questions[key]
            try:
                given = self._function(question.example(self._relations))
                answer = read_answer(
                    _awaited(given) if inspect.isawaitable(given) else given, question, self._relations
                )
            except Exception as error:
                return error
            finally:
                advance(1)
            with self._lock:
                self._folder.put(key, answer)
            return None

        if self._concurrency == 1:
            yield from map(ask, questions)
        else:
            with ThreadPoolExecutor(self._concurrency) as pool:
                yield from pool.map(ask, questions)

    def _watch(
        self, questions: Mapping[str, Question], asked: Container[str], errors: Iterator[Exception | None]
    ) -> dict[str, NoAnswer]:
        """Repeats do not lengthen a streak, or two texts that the function cannot take would stop the audit."""
        failures = dict[str, NoAnswer]()
        streak = 0
        most = min(MOST_ERRORS_IN_A_ROW, sum(not question.repeat for question in questions.values()))
        for key, question in questions.items():
            error = next(errors) if key in asked else None
            streak = streak + (not question.repeat) if error else 0
            if error:
                cause = str(error) if isinstance(error, Unreadable) else _described(error)
                if streak == most:
                    raise RelcfError(f"{streak} calls in a row failed. In the last, {self.id.name} {cause}") from error
                if not failures:
                    logger.warning(f"A call failed, and is in no figure: {self.id.name} {cause}")
                # An exception's message may hold a key or a path, so only its type is kept.
                failures[key] = NoAnswer(cause if isinstance(error, Unreadable) else f"raised {type(error).__name__}")
        return failures


def function_id(function: Callable[..., Any], version: str | None) -> ExtractorId:
    named = function.func if isinstance(function, partial) else function
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    place = [getattr(named, "__module__", None), getattr(named, "__qualname__", name)]
    return ExtractorId(kind="function", name=name, version=version, sha256=request_key(place))


def _described(error: Exception) -> str:
    """The exception, and the line of the user's function that it came through. No traceback is shown."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = {__file__, *(frame.filename for frame in frames if Path(frame.filename).match("concurrent/futures/*"))}
    places = (f" at {Path(frame.filename).name}:{frame.lineno}" for frame in frames if frame.filename not in ours)
    return f"raised {redacted(repr(error))}{next(places, '')}"


_STARTING = Lock()


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all audits, as an async client stays tied to its first. A notebook's own is busy with the cell."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="relcf-audit", daemon=True).start()
    return loop


def _awaited(awaitable: Awaitable[Any]) -> Any:
    async def result() -> Any:
        return await awaitable

    with _STARTING:
        future = asyncio.run_coroutine_threadsafe(result(), _event_loop())
    try:
        return future.result()
    finally:
        future.cancel()  # An interrupt stops the call too.


class RunExtractor(_Logged):
    """One of relcf's own models, which reads the records in batches as it did at the end of its training."""

    def __init__(self, model: "RelationModel[Any]", name: str, version: str | None) -> None:
        self.id = ExtractorId(kind="run", name=name, version=version, sha256=_model_sha256(model))
        self._model = model

    def _shown(self, question: Question) -> object:
        return repr(question.record)

    def _ask(self, questions: Mapping[str, Question]) -> dict[str, NoAnswer]:
        model, keys = self._model, self._missing(questions)
        marked = model.mark([record for key in keys if (record := questions[key].record)], name="The audited rows")
        for at, logits in model.logits(marked, f"Asking {self.id.name}"):
            found, place = model.decode(logits, margin=model.config.margin), questions[keys[at]].order.index
            triples = [] if isinstance(found, str) else [(place(t.head), t.relation, place(t.tail)) for t in found]
            self._folder.put(keys[at], found if isinstance(found, str) else triples)
        return {}


def _model_sha256(model: "RelationModel[Any]") -> str:
    import torch

    digest = hashlib.sha256(request_key([model.config.model_dump_json(), model.tokenizer.get_vocab()]).encode())
    for weights in model.state_dict().values():
        digest.update(weights.detach().cpu().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest()


class Unreadable(ValueError):
    """What an extractor gave is not an answer."""


def read_answer(given: Any, question: Question, relations: Mapping[str, str]) -> Answer:
    """What a function returned, as plain statements or one label."""
    given = without_arrays(given)
    if not question.wants_label:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise Unreadable(f"returned something other than a list of (head, relation, tail): {quoted(given)}")
        return [read_statement(item, needs_label=bool(relations)) for item in given]
    if type(given) is int and 0 <= given < len(relations):
        return str(given) if str(given) in relations else list(relations)[given]
    if not isinstance(given, str) or not given.strip():
        raise Unreadable(f"returned something other than one label of example.relations: {quoted(given)}")
    return _text(given)


def read_statement(item: Any, *, needs_label: bool) -> Statement:
    parts = list(item) if isinstance(item := without_arrays(item), list | tuple) else []
    for fields in () if parts else _FIELDS:
        found = [item.get(name) if isinstance(item, Mapping) else getattr(item, name, None) for name in fields]
        parts = parts or (found if None not in found else [])
    if not needs_label:  # Some pipelines give only the ends, or None between them.
        parts = parts or _ends_alone(item)
        parts = [parts[0], "", parts[-1]] if len(parts) == 2 or (len(parts) == 3 and parts[1] is None) else parts
    match list(map(without_arrays, parts)):
        case [str() | int() as head, str() as relation, str() | int() as tail] if bool not in (type(head), type(tail)):
            return _end(head), _text(relation), _end(tail)
    raise Unreadable(f"returned an item that is not (head, relation, tail), in that order: {quoted(item)}")


def _ends_alone(item: Any) -> list[Any]:
    for head, label, tail in map(tuple, _FIELDS) if isinstance(item, Mapping) else ():
        if {head, tail} <= item.keys() <= {head, label, tail}:
            return [item[head], item[tail]]
    return []


def _end(end: End) -> End:
    return _text(end) if isinstance(end, str) else end


def _text(text: str) -> str:
    return text.encode(errors="replace").decode()  # Half of a surrogate pair cannot be written to a file.


def without_arrays(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
