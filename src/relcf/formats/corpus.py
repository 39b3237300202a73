"""The corpus that reading returns, and the context in which a layout reads each of its records."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from relcf._support.limits import Limits
from relcf._support.spool import Spool
from relcf._support.text import UTF8, numbered_lines
from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats.fields import COLUMNS, Field
from relcf.records import Document, InvalidRecord, Record, Sentence, Span

logger = get_logger(__name__)

UNTITLED = "Untitled "
WHOLE_FILE = "the whole file"
_SAME_TASK = "is of the same task, and was read"
# For a label and the two roles that BioC gives its ends, the role of the head.
HeadRoles = dict[tuple[str, ...], str]


@dataclass(frozen=True)
class Problem:
    """Something wrong at one place of one file. An invalid record is not among its corpus's records."""

    kind: str
    file: str
    place: str
    message: str
    invalid: bool = False

    def __str__(self) -> str:
        return f"{self.file}: {self.place}: {self.message}"


@dataclass(frozen=True)
class Corpus:
    """The records of one file or split.

    `name` has no folder in it, `labels` are the classes that it declares, and `saved_as` is its container and encoding.
    `unread` has the source's fields that were not kept, such as `h.id`, each with the number of records that have it.
    `pairing[i]` has the columns that tie `records[i]` to its original, and `skipped` the positions of the invalid rows.
    `left_out` counts the valid rows that gave no record, such as rejected tasks, and `overlap` those that were left
    to another split. `symmetric` are the relations that have no direction.
    """

    name: str
    layout: str
    sha256: str
    records: Sequence[Record]
    problems: tuple[Problem, ...] = ()
    labels: tuple[str, ...] | None = None
    saved_as: str = ""
    unread: Mapping[str, int] = field(default_factory=dict, compare=False)
    pairing: Sequence[Mapping[str, Any]] = field(default=(), compare=False, repr=False)
    skipped: tuple[int, ...] = ()
    left_out: int = 0
    overlap: int = 0
    symmetric: frozenset[str] = frozenset()
    head_roles: HeadRoles = field(default_factory=dict, compare=False, repr=False)

    def require_valid(self, remedy: str = "Fix it") -> None:
        if invalid := [problem for problem in self.problems if problem.invalid]:
            others = f" `relcf check` lists all {len(invalid)} invalid records." if len(invalid) > 1 else ""
            raise RelcfError(f"{invalid[0]}\n{remedy}.{others}")

    def require_every_row(self) -> None:
        """For a caller whose answers are matched to the source's rows by position."""
        self.require_valid()
        if self.left_out:
            raise RelcfError(f"{self._rows_left_out()}\nRemove such rows, so that each row gets its own answer.")

    def warn_of_dropped_records(self) -> None:
        if self.left_out:
            logger.warning(self._rows_left_out())

    def _rows_left_out(self) -> str:
        first = next(p for p in self.problems if p.kind == "task left out" or _SAME_TASK in p.message)
        return f"{self.left_out:,} of {self.left_out + len(self.records):,} rows are left out. The first is in {first}"


@dataclass
class Context:
    """A corpus as it is being read. `file`, `number` (from 1) and `place` are the current record's.

    `places` and `pairing` have an entry for each record so far. `saved_as` is the first file's. `offsets` is the unit
    that the user named, and `shown_offsets` the one that the file's own records have shown.
    """

    file: str
    limits: Limits
    labels: tuple[str, ...] | None = None
    encoding: str = UTF8
    offsets: str | None = None
    shown_offsets: str | None = None
    symmetric: set[str] = field(default_factory=set)
    head_roles: HeadRoles = field(default_factory=dict)
    layout: str = ""
    saved_as: str = ""
    number: int = 0
    place: str = ""
    problems: list[Problem] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)
    places: list[str] = field(default_factory=list)
    pairing: Spool[Mapping[str, Any]] = field(default_factory=Spool)
    skipped: list[int] = field(default_factory=list)
    _said: set[str] = field(default_factory=set)
    _tasks: dict[str, str] = field(default_factory=dict)
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)

    def warn(self, kind: str, message: str, *, field: str = "", place: str = "") -> None:
        self.problems.append(Problem(kind, self.file, self._at(place, field), message))

    def warn_once(self, kind: str, message: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            self.warn(kind, message, place=WHOLE_FILE)

    def is_first_annotation(self, task: str) -> bool:
        """Whether no earlier record has this task's id. A later one is another annotator's, and gets a warning."""
        if task in self._tasks:
            self.warn("second annotation left out", f"{self._tasks[task]} {_SAME_TASK}")
            return False
        if task:
            self._tasks[task] = self.place
        return True

    def blocks(self, text: str, starts: Callable[[str], object], first: str) -> Iterator[list[tuple[int, str]]]:
        """The numbered lines of each record, which `starts` at one of them. Lines above the `first` get a warning."""
        block: list[tuple[int, str]] = []
        for number, line in numbered_lines(text):
            if starts(line):
                yield from [block] if block else []
                block = [(number, line)]
            elif block:
                block.append((number, line))
            else:
                self.warn("skipped line", f"{quoted(line)} stands above {first}", place=f"line {number}")
        yield from [block] if block else []

    def note_symmetric(self, row: Field) -> None:
        """A built dataset's rows, and so its exports, list the relations that have no direction."""
        if isinstance(names := row.get("symmetric").value, list):
            self.symmetric.update(map(str, names))

    def refuse(self, error: InvalidRecord) -> None:
        self.problems.append(Problem("invalid record", self.file, self._at("", error.field), error.problem, True))
        self.skipped.append(self.number - 1)

    def require_within(self, **counts: int) -> None:
        for things, count in counts.items():
            self.limits.require(things.replace("_", " "), count, f"{self.file}: {self.place}")

    def sentence(self, row: Field, text: str, spans: Iterable[Span], ids: Sequence[str] = ("id",)) -> Sentence:
        """The row's sentence, with its label, and its id or else its number in the file."""
        head, tail = spans
        id = row.get(*ids).key() or str(self.number)
        return Sentence(id, text, head, tail, self._relation(row.get(*COLUMNS["relation"])))

    def title(self, field: Field) -> str:
        return field.text("") or f"{UNTITLED}{self.number}"

    def _relation(self, field: Field) -> str | None:
        """A label by name, also where the file holds class ids. A blank label and the class id -1 are missing."""
        if not (label := field.key()):
            return None
        if not self.labels or (isinstance(field.value, str) and not label.lstrip("-").isdecimal()):
            return label
        if not -1 <= (index := field.integer()) < len(self.labels):
            raise InvalidRecord(field.path, f"{index} is out of range: there are {len(self.labels)} classes")
        return None if index == -1 else self.labels[index]

    def _at(self, place: str, field: str) -> str:
        return ", ".join(filter(None, (place or self.place, field)))


def named(record: Record) -> str:
    return f"document {quoted(record.title)}" if isinstance(record, Document) else f"sentence {quoted(record.id)}"
