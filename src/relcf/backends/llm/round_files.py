"""The two files of a round: the requests that go out, and the replies that come back."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from relcf._support.files import shards, write_whole
from relcf._support.text import numbered_lines, read_text
from relcf.backends.llm.batch_format import Result, is_request, read_result, request_line
from relcf.errors import RelcfError

# Providers allow a custom_id 64 characters. After the first try, the last of them hold the try's number.
STEM = 58
_EXAMPLE = (
    '{"custom_id": "...", "response": {"status_code": 200, "body": {"choices": [{"message": {"content": "..."}}]}}}'
)


def write_requests(path: Path, requests: Iterable[tuple[str, int, Mapping[str, Any]]]) -> None:
    """Each request is its name, the number of this try, and its body."""
    write_whole(path, (request_line(f"{name[:STEM]}-{n}" if n > 1 else name, body) for name, n, body in requests))


def read_replies(pattern: Path) -> dict[str, list[tuple[int, Result]]]:
    """Return the results under the stem of their request's name, each with the number of its try."""
    results: dict[str, list[tuple[int, Result]]] = {}
    for path in shards(pattern):
        for number, line in numbered_lines(read_text(path)):
            if result := read_result(line):
                later = re.fullmatch(r"-(\d{1,5})", result.key[STEM:])
                results.setdefault(result.key[:STEM], []).append((int(later[1]) if later else 1, result))
            elif is_request(line):
                raise RelcfError(f"{path}: line {number} is a request. Give --answers what the model made of the file.")
            else:
                raise RelcfError(
                    f"{path}: line {number} is cut off, or is not in the output format of a batch. Remove it, or give "
                    f"one object a line, such as {_EXAMPLE}."
                )
    if not results:
        raise RelcfError(f"{pattern} holds no replies. Give the batch's output, or leave out --answers.")
    return results


def require_replaceable(path: Path) -> None:
    if path.is_dir():
        raise RelcfError(f"{path} is a folder. Give --ask the name of a file, such as requests.jsonl.")
    if path.is_file():
        with path.open("rb") as file:
            if not all(map(is_request, file)):
                raise RelcfError(f"{path} holds something other than requests, so it is kept. Give --ask another name.")
