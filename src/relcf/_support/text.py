"""Files as bytes and as text."""

import codecs
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from relcf._support.limits import Limits
from relcf.errors import RelcfError, quoted

UTF8 = "UTF-8"
_CHUNK = 2**20
# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "UTF-8": (codecs.BOM_UTF8,),
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook that cannot be read here. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file. Save the sheet as CSV",
    b"\xfd7zXZ\x00": "compressed with xz. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
    b"BZh91AY&SY": "compressed with bzip2. Unpack it, or use gzip",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`",
}


def read_text(
    path: str | Path, *, encoding: str | None = None, raise_limits: float = 1, keep_fence: bool = False
) -> str:
    """A file's text, gzipped or not, with every line end as `\\n`. `encoding` is as for `decode`.

    A code fence round the whole text is dropped. Markdown, where it is content, is read with `keep_fence`.
    """
    limits = Limits(raise_limits)
    text = plain_lines(decode(unpack(read_bytes(Path(path), limits), str(path), limits), str(path), encoding))
    return text if keep_fence else unfenced(text)


def read_bytes(path: Path, limits: Limits) -> bytes:
    if path.is_dir():
        raise RelcfError(f"{path} is a folder without brat's .ann files. Name a file in it.")
    try:
        limits.require("bytes", path.stat().st_size, str(path))
        content = io.BytesIO()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):  # A pipe has no size to ask for.
                content.write(chunk)
                limits.require("bytes", content.tell(), str(path))
        return content.getvalue()
    except FileNotFoundError as error:
        raise RelcfError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise RelcfError(f"Cannot read {path}: {error.strerror}.") from error


def unpack(content: bytes, name: str, limits: Limits) -> bytes:
    """Undo gzip, if `content` is gzipped. It is measured first, so that refusing it takes no memory."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            while file.read(_CHUNK):
                limits.require("bytes", file.tell(), f"{name}, once decompressed,")
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise RelcfError(f"{name} is a damaged or unfinished gzip file: {error}. Fetch it again.") from error


def encoding_of(content: bytes, encoding: str | None) -> str:
    """What the byte-order mark says, or else `encoding`, or else UTF-8."""
    return next((name for name, marks in _BYTE_ORDER_MARKS.items() if content.startswith(marks)), encoding or UTF8)


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """The text, with its line ends as they are and without a byte-order mark. Nothing is guessed.

    `encoding` is the value of `--encoding`. It is None for a file to which that option does not apply.
    """
    for magic, what in _NOT_TEXT.items():
        if content.startswith(magic):
            raise RelcfError(f"{name} is {what}.")
    codec = encoding_of(content, encoding)
    remedy = "Save it as UTF-8" + (", or name its encoding with --encoding, such as cp1252." if encoding else ".")
    try:
        text = content.decode(codec)
    except LookupError as error:
        raise RelcfError(f"--encoding {quoted(codec)} is not known. Give a name such as cp1252 or gbk.") from error
    except UnicodeDecodeError as error:
        line = plain_lines(content[: error.start].decode(codec, errors="replace")).count("\n") + 1
        raise RelcfError(f"{name}: line {line} is not valid {codec}. {remedy}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RelcfError(f"{name}: line {line} holds NUL bytes, so the file is damaged or is not {codec}. {remedy}")
    return text.removeprefix("\ufeff")


def plain_lines(text: str) -> str:
    """The text with every line end as `\\n`."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files that were joined with `cat` keep a byte-order mark each, and DOS tools end a file with Ctrl-Z.
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n").removesuffix("\x1a")


def unfenced(text: str) -> str:
    """The text without the code fence that it has when it is copied from a chat."""
    if (fence := re.match(r"```\w*(?=\n)", text)) and text.rstrip().endswith("\n```"):
        return text[fence.end() :].rstrip().removesuffix("```")
    return text


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. Only `\\n` ends one: `splitlines` would also cut at U+2028 and form feeds."""
    number, counted = 1, 0
    for line in re.finditer(r"[^\n]+", text):
        number, counted = number + text.count("\n", counted, line.start()), line.start()
        if not line[0].isspace():
            yield number, line[0]


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    """A key or column name without its letter case and separators."""
    return re.sub(r"[\s_-]+", "", key).casefold()


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses what `json` would drop without a word."""
    if len(members := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {quoted(key)} stands twice in one object")
    return members
