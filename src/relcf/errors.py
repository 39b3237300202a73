"""The errors and messages that users see. They are written with flags, which Python knows as keyword arguments."""

import logging
import re
from collections.abc import Iterable
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path

on_command_line = ContextVar("on_command_line", default=False)

# Quoted text is a user's value or a shell command, so it is matched only to be passed over.
_FLAG = re.compile(
    r"""`[^`]*` | (?<!\w)'[^']*' | "[^"]*"
    | (?<![^\s(])--(?P<choice>config|format|method|names|precision|recipe)\ (?P<word>[a-z][\w-]*)(?=[.,]|$)
    | (?<![^\s(])--(?P<flag>[a-z][a-z-]*)(?![\w/]|\.\w)(?:\ (?P<value>N|ID|FILE|\d+)\b)?""",
    re.VERBOSE,
)


class RelcfError(Exception):
    """A problem that the user can fix. The message says where it is, what is wrong and what to do.

    ```python
    try:
        relcf.build("my_cf", train="train.json")
    except relcf.RelcfError as error:
        print(error)
    ```
    """

    def __str__(self) -> str:
        return super().__str__() if on_command_line.get() else _FLAG.sub(_as_argument, super().__str__())


class RequestsWritten(RelcfError):
    """A build with `ask` stopped for a round of replies. `count` requests are in the file `path`.

    ```python
    try:
        relcf.build("my_cf", train="train.txt", model="my-model", ask="requests.jsonl")
    except relcf.RequestsWritten as written:
        print(written.count, written.path)
    ```
    """

    def __init__(self, path: Path, count: int) -> None:
        super().__init__(
            f"Requests to answer: {count:,}, in {path}. The dataset is not built yet.\n"
            "Have the model answer them, and build again with --answers FILE beside --ask."
        )
        self.path = path
        self.count = count


def get_logger(name: str) -> logging.Logger:
    """A module's logger. Its records name arguments, and keep the message as it was written in `with_flags`."""
    logger = logging.getLogger(name)
    logger.addFilter(_name_arguments)
    return logger


def _name_arguments(record: logging.LogRecord) -> bool:
    record.with_flags = message = record.getMessage()
    record.msg, record.args = _FLAG.sub(_as_argument, message), ()
    return True


def _as_argument(match: re.Match[str]) -> str:
    if match["choice"]:
        return f'`{match["choice"]}="{match["word"]}"`'
    if match["flag"]:
        return f"`{match['flag'].replace('-', '_')}{'=' + match['value'] if match['value'] else ''}`"
    return match[0]


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest right one, or else all of them."""
    choices = list(choices)
    if nearest := get_close_matches(word.casefold(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}."


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, and without control characters."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"
