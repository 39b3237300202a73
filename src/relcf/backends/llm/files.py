"""A model that runs elsewhere: its requests go into one file, and its replies come back in others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from relcf.backends.llm.address import Address
from relcf.backends.llm.batch_format import Result
from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.backends.llm.chat import CUT_OFF, ChatModel, Deliver, Readable, Reply, Request, Source
from relcf.backends.llm.completions import RequestBuilder
from relcf.backends.llm.responses import Response, read_response
from relcf.backends.llm.round_files import STEM, read_replies, require_replaceable, write_requests
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError, RequestsWritten, get_logger, quoted

logger = get_logger(__name__)

_FILES = Source("files", "files")
# Each try is a round, which may be a job on a cluster, so there are fewer than a server gets.
_MOST_TRIES = 3


@dataclass(frozen=True)
class _Try:
    """A request's latest try, which the cache keeps between rounds.

    Attributes:
        number: It stands in the custom_id, so an earlier try's failure is not taken for this one's.
        in_a_row: The tries since the last round that had no `answers`.
        options: The optional parts that were sent, as `max_tokens` is the limit that was.
        failure: Why it is not worth another try.
    """

    number: int
    in_a_row: int
    options: list[str]
    max_tokens: int | None
    waiting: bool = True
    failure: str = ""


class FileModel(ChatModel):
    """Answers from the cache and from the `answers` files. Any other request fails for now, and `finish` lists it.

    So the caller goes as far as the replies allow, and one round holds every request that can be written yet.
    """

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        super().__init__(settings, cache)
        if named := sorted(settings.set_by_recipe & {"ask", "answers"}):
            # It may be someone else's recipe, and these would write the user's text anywhere, or fill their cache.
            raise RelcfError(f"A recipe may not set `{named[0]}`. Remove it there, and give --{named[0]} yourself.")
        address = Address.parse(settings.base_url) if settings.served else None
        # A model that relcf could also reach shares its replies with that server, so that none is paid for twice.
        self._source = Source(address.identity, str(address)) if address else _FILES
        self._refusals_note = request_key(["files-refused", settings.model, self._source.identity])
        refused = (cache.get(self._refusals_note) or ()) if settings.answers else ()
        self._builder = RequestBuilder(settings, azure=bool(address and address.is_azure), refused=refused)
        if settings.ask:
            require_replaceable(settings.ask)
        self._unread = read_replies(settings.answers) if settings.answers else {}
        self._given = len(self._unread)
        self._writers = {result.model for results in self._unread.values() for _, result in results}
        self._passed_over = 0
        self._unusable: list[Response] = []
        self._owed: dict[str, Request] = {}

    def finish(self) -> None:
        self._account_for_replies()
        self._cache.put_all({self._refusals_note: sorted(self._builder.refused)})
        if ask := self._settings.ask:
            self._write(ask)
        if self._owed and ask:
            raise RequestsWritten(ask, len(self._owed))
        if self._owed:
            raise RelcfError(
                f"Requests that have no reply yet: {len(self._owed):,}. The replies so far are kept, and the dataset "
                "is not built. Add --ask FILE to write the next round."
            )

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        for key, request in requests.items():
            last = self._last_try(key)
            if not (failure := last.failure if last and self._settings.answers else ""):
                self._owed[key] = request
            deliver(key, Reply(failure or "not answered yet", "error"))

    def _stored(self, key: str, request: Request, readable: Readable) -> Reply | None:
        if results := self._unread.pop(self._name(request)[:STEM], None):
            self._take(key, request, readable, results)
        reply = super()._stored(key, request, readable)
        if reply and self._settings.answers and not reply.is_usable(readable):
            last = self._last_try(key)
            return None if last and last.waiting else reply
        return reply

    def _may_ask_again(self, key: str) -> bool:
        last = self._last_try(key)
        return not (last and self._settings.answers and last.in_a_row >= _MOST_TRIES)

    def _take(self, key: str, request: Request, readable: Readable, results: Sequence[tuple[int, Result]]) -> None:
        """The first usable reply counts, from any try. Without one, what came of the latest try does."""
        responses = [(number, read_response(result.status, result.body, request)) for number, result in results]
        cached = super()._stored(key, request, readable)
        replies = [reply for reply in (cached, *(each.reply for _, each in responses)) if reply]
        if usable := [reply for reply in replies if reply.is_usable(readable)]:
            self._passed_over += len(set(usable)) > 1
            if usable[0] is not cached:
                self._store(key, usable[0], self._settings.max_tokens)
            return
        highest = max(number for number, _ in responses)
        last = self._last_try(key) or self._new_try(highest, highest)
        if last.waiting and (latest := [response for number, response in responses if number == last.number]):
            self._unusable.append(response := min(latest, key=lambda each: each.reply.outcome == "error"))
            self._cache.put_all({_try_note(key): asdict(self._ended(key, request, last, response))})

    def _ended(self, key: str, request: Request, last: _Try, response: Response) -> _Try:
        ended = replace(last, waiting=False)
        if response.reply.outcome != "error":
            self._store(key, response.reply, last.max_tokens)
        elif self._builder.adapt(request, frozenset(last.options), response):
            return replace(ended, in_a_row=0)
        elif not response.transient or last.in_a_row >= _MOST_TRIES:
            return replace(ended, failure=response.reply.text)
        return ended

    def _write(self, path: Path) -> None:
        tries, options = {key: self._next_try(key) for key in self._owed}, self._builder.options()
        bodies = ((self._name(r), tries[key].number, self._builder.body(r, options)) for key, r in self._owed.items())
        write_requests(path, bodies)
        self._cache.put_all({_try_note(key): asdict(each) for key, each in tries.items()})

    def _next_try(self, key: str) -> _Try:
        if not (last := self._last_try(key)):
            return self._new_try(1, 1)
        if last == self._new_try(last.number, last.in_a_row):
            return last
        return self._new_try(last.number + 1, last.in_a_row + 1 if self._settings.answers else 1)

    def _new_try(self, number: int, in_a_row: int) -> _Try:
        return _Try(number, in_a_row, sorted(self._builder.options()), self._settings.max_tokens)

    def _last_try(self, key: str) -> _Try | None:
        return _Try(**note) if (note := self._cache.get(_try_note(key))) else None

    def _name(self, request: Request) -> str:
        """It leaves out the address, so that the same replies serve on any machine."""
        return request_key([_FILES.identity, self._content_key(request)])

    def _account_for_replies(self) -> None:
        answers, name = self._settings.answers, Path(self.id.name).name.casefold()
        if self._given and len(self._unread) == self._given:
            raise RelcfError(
                f"{answers} answers none of this build's requests. Give the corpus, the options and the --cache-dir "
                "that --ask had, and keep each custom_id. With a new cache, give all rounds' replies by a * pattern."
            )
        if self._unread:
            logger.warning(f"Replies in {answers} to requests that this build does not make: {len(self._unread):,}.")
        if self._passed_over:
            logger.warning(f"Requests with two different replies: {self._passed_over:,}. The first reply counts.")
        for writer in sorted(writer for writer in self._writers if writer and name not in writer.casefold()):
            logger.warning(f"Replies in {answers} are from {quoted(writer)}, and the card will name {self.id.name}.")
        if cut := sum(response.reply.outcome == "truncated" for response in self._unusable):
            logger.warning(CUT_OFF, cut)
        failures = [response for response in self._unusable if response.reply.outcome == "error"]
        for kind, count in Counter(failure.reply.text for failure in failures).items():
            cause = next(failure.cause for failure in failures if failure.reply.text == kind)
            logger.warning(f"Requests that failed: {count:,}, the first with {cause}")


def _try_note(key: str) -> str:
    return f"files-try:{key}"
