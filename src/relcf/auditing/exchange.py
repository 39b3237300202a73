"""Questions as a file and their answers as another, for an extractor that runs somewhere else."""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from relcf._support.files import file_name, shards, write_whole
from relcf._support.spool import Spool
from relcf._support.text import read_bytes
from relcf.auditing.extractors import Extractor, NoAnswer, Unreadable, Workload, read_answer
from relcf.auditing.folder import GIVEN, QUESTIONS, AuditFolder, ExtractorId
from relcf.auditing.matching import Answer
from relcf.auditing.questions import Question
from relcf.auditing.samples import Sample
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats.fields import Field
from relcf.formats.reading import UnknownLayout, new_context, open_records
from relcf.records import InvalidRecord
from relcf.scoring.verdict import counted

logger = get_logger(__name__)

_KEYS = {"id", "text", "entities", "relations"}
_LAYOUT = 'Give one object a line, such as {"id": "...", "triples": [["Ada", "born in", "London"]]}.'


def write_questions(sample: Sample, folder: Path) -> Workload:
    """In shuffled order, so that the versions of a text do not stand together."""
    path = folder / QUESTIONS
    if path.exists() and not _holds_questions(path):
        raise RelcfError(f"{path} would be overwritten, and no audit wrote it. Move it, or give another --output-dir.")
    relations = sample.relations.shown
    ids = set[str]()

    def lines() -> Iterator[str]:
        for batch in sample.batches():
            questions = batch.questions()
            for question in random.Random(sample.plan.seed).sample(questions, len(questions)):
                if (id := question.id(relations)) not in ids:
                    ids.add(id)
                    yield json.dumps({"id": id, **vars(question.example(relations))}) + "\n"

    write_whole(path, lines())
    return Workload(sample.size, len(ids), len(ids), unit=sample.unit)


def _holds_questions(path: Path) -> bool:
    with suppress(OSError, ValueError, TypeError), path.open("rb") as file:
        return set(json.loads(file.readline())) == _KEYS
    return False


class AnswerFiles(Extractor):
    """The answers in a file, or in the files that a pattern names. A question that has none is a failure."""

    def __init__(self, path: Path, relations: Mapping[str, str], encoding: str | None) -> None:
        self.id = ExtractorId(kind=GIVEN, name=file_name(path), version=None, sha256="")
        self._path = path
        self._relations = relations
        self._places: dict[str, int] = {}
        self._used = set[str]()
        answers = Spool[Any](in_memory=0)
        repeated = []
        for at, (where, id, answer) in enumerate(row for file in shards(path) for row in _rows(file, encoding)):
            answers.add(answer)
            if self._places.setdefault(id, at) != at:
                repeated.append((where, id, at))
        self._answers = answers.finish()
        for where, id, at in repeated:
            if self._answers[at] != self._answers[self._places[id]]:
                raise RelcfError(f"{where} is a second, different answer to {quoted(id)}. Keep one of them.")

    @contextmanager
    def using(self, folder: AuditFolder) -> Iterator[None]:
        yield
        if self._used and (unused := len(self._places) - len(self._used)):
            logger.warning(f"{self._path} has {counted(unused, 'answer')} to questions that this audit does not ask.")

    def workload(self, questions: Sequence[Question]) -> Workload:
        ids = {question.id(self._relations) for question in questions}
        return Workload(0, len(ids), len(ids - self._places.keys()))

    def answer(self, questions: Sequence[Question]) -> list[Answer | NoAnswer]:
        answers = list(map(self._answer, questions))
        if not self._used:
            raise RelcfError(
                f"{self._path} answers none of this audit's questions. Give the texts and the options that --ask had, "
                "under the same version of relcf, and keep each question's id."
            )
        return answers

    def _answer(self, question: Question) -> Answer | NoAnswer:
        if (id := question.id(self._relations)) not in self._places:
            return NoAnswer("the file has no answer to the question")
        self._used.add(id)
        try:
            return read_answer(self._answers[self._places[id]], question, self._relations)
        except Unreadable as error:
            return NoAnswer(str(error))


def _rows(path: Path, encoding: str | None) -> Iterator[tuple[str, str, Any]]:
    """Each answer's place, its id and its triples or label. A row with null for those is no answer."""
    context = new_context(str(path), encoding=encoding)
    try:
        _, _, raws = open_records(read_bytes(path, context.limits), None, context)
    except UnknownLayout as error:
        raise RelcfError(f"{path} is empty, or is not JSON. {_LAYOUT}") from error
    for number, raw in enumerate(raws, 1):
        where = f"{path}: line {raw.line}" if raw.line else f"{path}: answer {number}"
        try:
            if isinstance(raw.value, InvalidRecord):
                raise raw.value
            row = Field(raw.value)
            if not (id := row.get("id").key()):
                raise InvalidRecord("id", "it is missing")
        except InvalidRecord as error:
            raise RelcfError(f"{', '.join(filter(None, (where, error.field)))}: {error.problem}. {_LAYOUT}") from error
        if not (answer := row.get("triples", "label")).missing:
            yield where, id, answer.value
        elif raw.value.keys() >= _KEYS - {"entities", "relations"} and "triples" not in raw.value:
            raise RelcfError(f"{where} has a question, and no `triples`. {_LAYOUT}")
