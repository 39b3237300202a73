"""Plain texts: a file, or a folder of `.txt` and `.md` files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from relcf._support.limits import Limits
from relcf._support.text import UTF8, decode, read_bytes
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

SUFFIXES = (".txt", ".md")
_NAMED = 5


class TextFiles(NamedTuple):
    """`paths` are relative to `folder`. `others` are the files of other kinds, which are not read."""

    folder: Path
    paths: list[Path]
    others: list[Path]

    def read(self, path: Path, encoding: str | None = None) -> str:
        """A text with its own line ends."""
        return decode(read_bytes(self.folder / path, Limits()), str(self.folder / path), encoding or UTF8)


def text_files(source: Path) -> TextFiles:
    """One file of any name, or the texts in a folder and below it. Hidden files and folders are no part of it."""
    if not source.exists():
        raise RelcfError(f"{source} does not exist. Check the path.")
    if not source.is_dir():
        return TextFiles(source.parent, [Path(source.name)], [])
    files = sorted(path.relative_to(source) for path in source.rglob("*") if path.is_file())
    files = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    others = [path for path in files if path.suffix.lower() not in SUFFIXES]
    if not paths:
        found = f", only {named(others)}" if others else ""
        raise RelcfError(f"{source} has no .txt or .md file{found}. Save the texts as plain text.")
    if others:
        logger.warning(
            f"{len(others):,} of the files in {source} are not .txt or .md, and are left out: {named(others)}."
        )
    return TextFiles(source, paths, others)


def named(paths: Sequence[Path]) -> str:
    """The first few, for a message."""
    rest = f" and {len(paths) - _NAMED:,} more" if len(paths) > _NAMED else ""
    return ", ".join(path.as_posix() for path in paths[:_NAMED]) + rest
