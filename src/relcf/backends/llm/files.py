"""A model that runs elsewhere: its requests go into one file, and its replies come back in others."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from relcf._support.files import shards, write_whole
from relcf._support.text import numbered_lines, read_text
from relcf.backends.llm.address import Address
from relcf.backends.llm.batch_format import Result, is_request, read_result, request_line
from relcf.backends.llm.cache import ReplyCache
from relcf.backends.llm.chat import ChatModel, Deliver, Readable, Reply, Request, Source
from relcf.backends.llm.completions import RequestBuilder
from relcf.backends.llm.responses import Response, read_response
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError, RequestsWritten, get_logger

logger = get_logger(__name__)

_EXAMPLE = (
    '{"custom_id": "...", "response": {"status_code": 200, "body": {"choices": [{"message": {"content": "..."}}]}}}'
)


class FileModel(ChatModel):
    """Answers from the cache and from the `answers` files. Any other request fails for now, and `finish` lists it.

    So the caller goes as far as the replies allow, and one round holds every request that can be written yet.
    """

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        super().__init__(settings, cache)
        address = Address.parse(settings.base_url) if settings.served else None
        # A model that relcf could also reach shares its replies with that server, so that none is paid for twice.
        self._source = Source(address.identity, str(address)) if address else Source("files", "files")
        self._builder = RequestBuilder(settings, azure=bool(address and address.is_azure))
        self._options_sent = self._builder.options()
        if settings.ask:
            _require_replaceable(settings.ask)
        self._unread = _read_results(settings.answers) if settings.answers else {}
        self._given = len(self._unread)
        self._passed_over = 0
        self._failures: dict[str, Response] = {}
        self._owed: dict[str, Request] = {}

    def finish(self) -> None:
        ask = self._settings.ask
        # A request that was turned down for good does not hold the build up. It is asked again beside any others.
        waiting = [key for key in self._owed if self._may_yet_be_answered(key)]
        self._account_for_replies()
        if ask:
            options = self._builder.options()
            owed = self._owed.items() if waiting else ()
            write_whole(ask, (request_line(key, self._builder.body(request, options)) for key, request in owed))
        if waiting and ask:
            raise RequestsWritten(ask, len(self._owed))
        if waiting:
            raise RelcfError(
                f"Requests that have no reply yet: {len(waiting):,}. The replies so far are kept, and the dataset is "
                "not built. Add --ask FILE to write the next round."
            )

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        self._owed |= requests
        for key in requests:
            deliver(key, self._failures[key].reply if key in self._failures else Reply("not answered yet", "error"))

    def _stored(self, key: str, request: Request, readable: Readable) -> Reply | None:
        """A usable reply in the cache stays. Otherwise the best in the files is stored, and of equals the first."""
        stored = super()._stored(key, request, readable)
        if not (results := self._unread.pop(key, None)):
            return stored
        responses = [read_response(result.status, result.body, request) for result in results]
        best = max(responses, key=lambda each: (each.reply.is_usable(readable), each.reply.outcome != "error"))
        if best.reply.outcome == "error":
            self._failures[key] = responses[-1]
            return stored
        if not stored and best.reply.outcome == "truncated" and self._is_cached(key, best.reply):
            return None  # The token limit has changed since, and this is the old file.
        if not (stored and stored.is_usable(readable)):
            self._store(key, stored := best.reply)
        self._passed_over += any(each.reply != stored and each.reply.is_usable(readable) for each in responses)
        return stored

    def _is_cached(self, key: str, reply: Reply) -> bool:
        return (self._cache.get(key) or {}).get("text") == reply.text

    def _may_yet_be_answered(self, key: str) -> bool:
        failure = self._failures.get(key)
        return not failure or self._builder.adapt(self._owed[key], self._options_sent, failure) or failure.transient

    def _account_for_replies(self) -> None:
        answers = self._settings.answers
        if self._given and len(self._unread) == self._given:
            raise RelcfError(
                f"{answers} answers none of this build's requests. Give the corpus, the options and the --cache-dir "
                "that --ask had, and keep each custom_id. With a new cache, give all rounds' replies by a * pattern."
            )
        if self._unread:
            logger.warning(f"Replies in {answers} to requests that this build does not make: {len(self._unread):,}.")
        if self._passed_over:
            logger.warning(f"Requests with two different replies: {self._passed_over:,}. The first reply counts.")
        failures = [failure for key, failure in self._failures.items() if key in self._owed]
        for kind, count in Counter(failure.reply.text for failure in failures).items():
            cause = next(failure.cause for failure in failures if failure.reply.text == kind)
            logger.warning(f"Requests that failed: {count:,}, the first with {cause}")


def _read_results(pattern: Path) -> dict[str, list[Result]]:
    results: dict[str, list[Result]] = {}
    for path in shards(pattern):
        for number, line in numbered_lines(read_text(path)):
            if result := read_result(line):
                results.setdefault(result.key, []).append(result)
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


def _require_replaceable(path: Path) -> None:
    if path.is_dir():
        raise RelcfError(f"{path} is a folder. Give --ask the name of a file, such as requests.jsonl.")
    if path.is_file():
        with path.open("rb") as file:
            if not all(map(is_request, file)):
                raise RelcfError(f"{path} holds something other than requests, so it is kept. Give --ask another name.")
