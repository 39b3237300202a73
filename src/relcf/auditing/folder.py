"""An audit's folder: whose answers it holds, whether they may be used again, and keeping each as it arrives.

Nothing can show that a function or a server still answers as it did. So stored answers are used only on the user's
word, which is `--resume` or the same `--version`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from relcf._support.files import require_known_version, write_errors, write_whole
from relcf.errors import RelcfError, get_logger
from relcf.reporting import is_replaceable

logger = get_logger(__name__)

FORMAT_VERSION = 2
AUDIT, ANSWERS, FAILURES, REPORT = "audit.json", "answers.jsonl", "failures.jsonl", "report.html"
REPLIES, QUESTIONS, TRIPLES, RELATION_MAP = "replies.sqlite", "questions.jsonl", "triples.csv", "suggested-map.json"
GIVEN = "answers"  # The kind of an extractor whose answers come in the user's own file.
# The answers come last, as they mark the folder: a kill while the files are moved leaves one that is still an audit's.
_FILES = (FAILURES, TRIPLES, RELATION_MAP, REPORT, REPLIES, AUDIT, ANSWERS)
_HEADING_LINES = 12
_LOCK = ".audit.lock"
_TOLD_APART_BY = {"function": "module's function", "run": "set of weights", "chat": "server's model"}


class ExtractorId(BaseModel, frozen=True):
    """What can be seen of an extractor. `sha256` is of a function's full name, a run's weights or a served model."""

    kind: str
    name: str
    version: str | None
    sha256: str

    def __str__(self) -> str:
        return self.name + ("" if self.version is None else f" (version {self.version!r})")


class Header(BaseModel, frozen=True):
    """The first line of `answers.jsonl`. Format 1 names no extractor.

    `code_sha256` is part of the keys of a function's answers that were upgraded from format 1.
    """

    relcf_answers: int = FORMAT_VERSION
    extractor: ExtractorId | None = None
    code_sha256: str | None = None


class AuditFolder:
    """The answers that this audit may use, by key. Without a `path` they are kept in memory.

    It `continues` the audit that is there, or else `start` moves that one aside. No answer is ever deleted.
    """

    def __init__(self, path: Path | None, extractor: ExtractorId, *, resume: bool, dry_run: bool) -> None:
        self.path = path
        self.header = Header(extractor=extractor)
        self.continues = False
        self.got_nothing = False
        self.keeps_answers = extractor.kind != GIVEN
        self._started = False
        self._answers: dict[str, Any] = {}  # For an answer on the disk, where its line begins.
        if path is None:
            return
        earlier = read_header(path)
        if earlier and self.keeps_answers and _continues(path, earlier, extractor, resume=resume):
            self.continues = True
            self.header = earlier
            self._load(path / ANSWERS)
        # The user's own answers may well lie here under this name.
        self._files = [name for name in _FILES if name != ANSWERS or earlier or self.keeps_answers]
        is_an_audits = bool(earlier) or _was_given_answers(path / AUDIT)
        for file in (path / name for name in self._files):
            is_ours = (
                earlier if file.name == ANSWERS else is_an_audits and (file.name != REPORT or is_replaceable(file))
            )
            if file.exists() and not is_ours:
                raise RelcfError(
                    f"{file} would be overwritten, and no audit wrote it. Move it away, or give another --output-dir."
                )
        if dry_run and not self.continues:
            self.path = None  # The replies that are there are another audit's.

    def _load(self, path: Path) -> None:
        with path.open("rb") as file:
            place = len(file.readline())
            for number, line in enumerate(file, 2):
                try:
                    self._answers.update(dict.fromkeys(dict([json.loads(line)] if line.strip() else []), place))
                except (ValueError, TypeError):
                    logger.warning(f"Line {number} of {ANSWERS} is damaged, so its answer is asked for again.")
                place += len(line)

    def start(self) -> None:
        """Make the folder this audit's. One that cannot be written is thus found before anything is paid for."""
        if not self.path or self.continues:
            return
        if any((self.path / name).exists() for name in self._files):
            aside = next(place for n in count(1) if not (place := self.path / f"earlier-{n}").exists())
            with write_errors(aside):
                aside.mkdir()
                for name in self._files:
                    with suppress(FileNotFoundError):
                        (self.path / name).rename(aside / name)
            logger.info(f"The audit that was in {self.path} is now in {aside}. This one uses none of its answers.")
        if self.keeps_answers:
            write_whole(self.path / ANSWERS, self.header.model_dump_json())
            self._started = True

    def close(self) -> None:
        """Undo the `start` of an audit that got no answer, so that there is nothing to resume."""
        if self.path and self.got_nothing and self._started:
            for name in (REPLIES, ANSWERS):
                (self.path / name).unlink(missing_ok=True)

    def __contains__(self, key: str) -> bool:
        return key in self._answers

    def get(self, key: str) -> Any:
        if not self.path:
            return self._answers[key]
        with (self.path / ANSWERS).open("rb") as file:
            file.seek(self._answers[key])
            return json.loads(file.readline())[1]

    def put(self, key: str, answer: Any) -> None:
        """The answer is on the disk when this returns."""
        if not self.path:
            self._answers[key] = answer
            return
        # The line end comes first, so a line that a kill cut short does not swallow the next.
        with write_errors(self.path), (self.path / ANSWERS).open("ab") as file:
            place = file.tell() + 1
            file.write(b"\n" + json.dumps([key, answer]).encode())
        self._answers[key] = place


def read_header(folder: Path) -> Header | None:
    """The header of a folder's answers, or None if it has none of an audit's."""
    try:
        content = json.loads(_first_lines(folder / ANSWERS, 1))
        require_known_version(content["relcf_answers"], FORMAT_VERSION, where=folder / ANSWERS)
        return Header.model_validate(content)
    except (ValueError, KeyError, TypeError):
        return None


def _first_lines(path: Path, lines: int) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return b"".join(islice(file, lines))


def _was_given_answers(path: Path) -> bool:
    """Such an audit leaves no answers to mark its folder."""
    start = _first_lines(path, _HEADING_LINES)
    return b'"name_dependence"' in start and f'"kind": "{GIVEN}"'.encode() in start


def _continues(path: Path, earlier: Header, extractor: ExtractorId, *, resume: bool) -> bool:
    stopped = not (path / AUDIT).exists()
    if earlier.extractor:
        same = (earlier.extractor.sha256, earlier.extractor.version) == (extractor.sha256, extractor.version)
        if resume and not same:
            found = (
                f"another {_TOLD_APART_BY[extractor.kind]}" if str(earlier.extractor) == str(extractor) else extractor
            )
            raise RelcfError(
                f"{path} holds the answers of {earlier.extractor}, and this is {found}. Give the same extractor and "
                "--version, or leave out --resume."
            )
    else:
        # In format 1, a chat model's replies are in the cache, and the lines have keys that need upgrading.
        has_lines = _first_lines(path / ANSWERS, 1).endswith(b"\n")
        same = extractor.kind == "chat" and not has_lines
        if has_lines and extractor.kind == "function" and (resume or stopped):
            raise RelcfError(
                f"The answers in {path} are in format 1. To use them, run `python -m scripts.upgrade_answers --help` "
                "in a clone of relcf, and then give --resume. To ask everything again, give another --output-dir."
            )
    if same and (resume or extractor.version is not None):
        return True
    if same and stopped:
        raise RelcfError(
            f"{path} holds a stopped audit of {extractor}. If that has not changed since, add --resume to use its "
            "answers. Otherwise give another --output-dir, or a new --version."
        )
    return False


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Create a folder, and keep other audits out. Afterwards the lock's file is gone, and so is a new, empty folder."""
    if path.exists() and not path.is_dir():
        raise RelcfError(f"{path} is a file. Give --output-dir a folder.")
    created = [folder for folder in (path, *path.parents) if not folder.exists()]
    lock = FileLock(path / _LOCK)
    with write_errors(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise RelcfError(f"Another audit is using {path}. Let it end, or give another --output-dir.") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (path / _LOCK).unlink()
            for folder in created:
                folder.rmdir()
        lock.release()
