"""Files: hashing them, the one rule for writing them, and the one reader of what relcf stored as JSON."""

import errno
import hashlib
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from relcf.errors import RelcfError

# The cache's folder for the finished blocks of a stopped build.
BLOCKS = "blocks"

_REMEDIES = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.EACCES: "Check the permissions of the file and its folder, or choose another path.",
}


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_name(path: Path) -> str:
    """The last part of a path as text that can be stored, whatever the locale made of its bytes."""
    return os.fsencode(path.name).decode(errors="replace")


def write_whole(path: Path, content: str | bytes | Iterable[str]) -> None:
    """Write a file so that a kill leaves the old content or the new. Text is UTF-8, with its line ends as given.

    A file keeps its permissions, a symbolic link is written through, and a pipe or a device is written straight into.
    """
    parts = [content] if isinstance(content, str | bytes) else content
    data = (part.encode() if isinstance(part, str) else part for part in parts)
    with write_errors(path):
        if is_stdout(path):
            sys.stdout.flush()
            with open(1, "wb", closefd=False) as stdout:  # Opened again by name, a redirected stdout would be emptied.
                stdout.writelines(data)
        elif path.exists() and not path.is_file():
            with path.open("wb") as file:
                file.writelines(data)
        else:
            _replace(Path(os.path.realpath(path)), data)


def _replace(path: Path, data: Iterable[bytes]) -> None:
    if path.exists() and not os.access(path, os.W_OK):  # A rename would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name[:50]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with aside.open("wb") as file:
            if path.exists():
                shutil.copymode(path, aside)
            file.writelines(data)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_output(path: Path, content: bytes, option: str = "--output") -> None:
    """`write_whole`, but a file is replaced only if it is empty or is as this function last wrote it.

    What was written where is noted in the cache, because the formats of other programs have no room for a mark.
    """
    new = _note(path, hashlib.sha256(content).hexdigest())
    old = _note_of_content(path)
    if old != new:
        require_replaceable(path, option)
    with suppress(OSError):  # Without its note, the file is only kept more safely.
        new.parent.mkdir(parents=True, exist_ok=True)
        new.touch()
    write_whole(path, content)
    if old and old != new:
        with suppress(OSError):
            old.unlink()


def require_replaceable(path: Path, option: str = "--output") -> None:
    """Refuse what `write_output` would, before the work is done."""
    if (note := _note_of_content(path)) and not note.exists():
        raise RelcfError(
            f"{path} was not written by relcf, or was edited since. Delete it, or give {option} another name."
        )


def _note_of_content(path: Path) -> Path | None:
    with write_errors(path):
        has_content = path.is_file() and path.stat().st_size and not is_stdout(path)
        return _note(path, file_sha256(path)) if has_content else None


def _note(path: Path, sha256: str) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(path)) + sha256.encode()).hexdigest()
    return default_cache_dir() / "outputs-v1" / name


def is_stdout(path: Path) -> bool:
    """Whether `path` is this process's standard output, as `/dev/stdout` is."""
    try:
        return os.path.samestat(path.stat(), os.fstat(1))
    except OSError:
        return False


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a `RelcfError` that names it."""
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has all it wants, as in `relcf ... | head`.
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Choose another path.")
        raise RelcfError(f"{path} could not be written: {error.strerror or error}. {remedy}") from error


def require_unread(output: str | Path, inputs: Iterable[object], option: str = "--output") -> None:
    """Refuse an output that is one of the inputs, under any name.

    An input is a file, a `*` pattern, or a folder, which stands for the files that it holds now. Inputs that are not
    paths, such as `None` and rows in memory, are passed over.
    """
    for source in inputs:
        if isinstance(source, str | os.PathLike) and source and _reads(Path(source), Path(output)):
            raise RelcfError(f"{output} is part of the input ({source}), so it is kept. Give {option} another name.")


def _reads(source: Path, output: Path) -> bool:
    files: Iterable[Path]
    if source.is_dir():
        files = source.rglob("*")
    elif source.exists() or "*" not in source.name:
        files = [source]
    elif output.resolve().parent == source.parent.resolve() and matches(output.resolve().name, source.name):
        return True  # Even a new file would be read as a shard the next time.
    else:
        files = (shard for shard in source.parent.glob("*") if matches(shard.name, source.name))
    return output.is_file() and any(file.is_file() and file.samefile(output) for file in files)


def shards(path: Path) -> list[Path]:
    """In the order of their names, with 2 before 10. Only the last part of the path is a pattern."""
    if path.exists() or "*" not in path.name:
        return [path]
    files = [file for file in path.parent.glob("*") if matches(file.name, path.name)]
    # Square brackets are first taken as part of the name, and then as a set of characters.
    if not (found := files or [file for file in path.parent.glob(path.name) if matches(file.name, "*")]):
        raise RelcfError(f"No file matches {path}. Check the path.")
    return sorted(found, key=in_counting_order)


def in_counting_order(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix()), path


def matches(name: str, pattern: str) -> bool:
    """Whether a file's name fits a pattern. Square brackets are plain, and hidden files are not matched by chance."""
    return fnmatchcase(name, pattern.replace("[", "[[]")) and (pattern.startswith(".") or not name.startswith("."))


def require_known_version(found: object, newest: int, *, where: str | Path) -> None:
    """Refuse a stored thing whose format version is newer than `newest`, the one that this relcf writes."""
    if not isinstance(found, int):
        raise RelcfError(f"{where} is damaged: its format version is {found!r}, where a whole number belongs.")
    if found > newest:
        raise RelcfError(f"{where} has format version {found}, and this relcf reads up to {newest}. Upgrade relcf.")


@contextmanager
def stored_json(path: Path, newest: int, remedy: str, *, inside: str | None = None) -> Iterator[Any]:
    """The content of a JSON file that relcf wrote, with a `format_version` at its top or in the member `inside`.

    A key or a value that the block finds missing or wrong, as pydantic does, means that the file is damaged.
    """
    try:
        content = json.loads(path.read_bytes())
        require_known_version((content[inside] if inside else content)["format_version"], newest, where=path)
        yield content
    except OSError as error:
        raise RelcfError(f"{error.filename or path} cannot be read: {error.strerror or error}. {remedy}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise RelcfError(f"{path} is damaged, or relcf did not write it. {remedy}") from error


def default_cache_dir() -> Path:
    """`RELCF_CACHE`, or else `relcf` in the user's cache folder."""
    if chosen := os.environ.get("RELCF_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "relcf"
