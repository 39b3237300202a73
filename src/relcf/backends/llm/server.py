"""A model on an OpenAI-compatible server, asked concurrently."""

import re
import signal
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

import openai
import tenacity

from relcf.backends.llm.cache import ReplyCache, batch_note
from relcf.backends.llm.chat import MOST_ERRORS_IN_A_ROW, ChatModel, Deliver, Reply, Request, Source
from relcf.backends.llm.completions import RequestBuilder
from relcf.backends.llm.cost import Usage, is_retired
from relcf.backends.llm.endpoint import Endpoint
from relcf.backends.llm.responses import UNBILLED, Response, cut_prompt, read_response
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

_FIRST_WAIT, _LONGEST_WAIT = 1.0, 60.0
_NO_CONNECTION = 599
_CONTEXT_STEP = 1024
_BAD_KEY = re.compile(r"api.?key (is )?not valid|(invalid|incorrect).api.?key", re.I)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|billing_hard_limit|balance is too low", re.I)
_NO_MODEL = re.compile(r"model_not_found|(unknown|invalid|not a valid) model|pinned to", re.I)


class RateLimiter:
    """Spaces requests out, to stay within a server's limits on requests and tokens."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._next = 0.0

    def delay(self, tokens: int) -> float:
        """Book the next free moment for a request of this size, and return the seconds until then."""
        limits = ((1, self._settings.requests_per_minute), (tokens, self._settings.tokens_per_minute))
        share = max((60 * amount / limit for amount, limit in limits if limit), default=0)
        with self._lock:
            now = monotonic()
            start = max(now, self._next)
            self._next = start + share
        return start - now

    def hold(self, seconds: float) -> None:
        """Book nothing for this long, because a limit that one request has hit applies to them all."""
        with self._lock:
            self._next = max(self._next, monotonic() + seconds)


class ServerModel(ChatModel):
    """The client's own retries are off: they would pass the budget unseen, and could not be stopped while they wait."""

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        super().__init__(settings, cache)
        self._endpoint = Endpoint(settings)
        self._builder = RequestBuilder(settings, azure=self._endpoint.address.is_azure)
        # Two servers may give one name to different models.
        self._source = Source(self._endpoint.address.identity, str(self._endpoint.address))
        self._limiter = RateLimiter(settings)
        self._stopping = threading.Event()
        self._prepared = False
        self._reached = False
        self._logged: set[str] = set()

    def _prepare(self) -> None:
        if self._prepared:
            return
        self._endpoint.confirm()
        self._prepared = True
        address = self._endpoint.address
        chosen_by = "" if self._settings.base_url or address.is_openai else ", which OPENAI_BASE_URL names"
        logger.info(f"Sending {self._endpoint.payload} to {address}{chosen_by}.")
        if not self._settings.base_url and is_retired(self.id.name):
            logger.warning("OpenAI's support for %s ends by 14 January 2027. Try gpt-6-luna.", self.id.name)

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        if batched := sum(bool(self._cache.get(batch_note(key))) for key in requests):
            raise RelcfError(
                f"{batched} of these requests were sent in a batch, and would be paid for twice. Run with --batch to "
                "collect it. To stop waiting for it, cancel it with your provider first."
            )
        self._stopping.clear()
        client = self._endpoint.connect(retries=0)
        with _terminate_as_interrupt(), client, ThreadPoolExecutor(self._settings.concurrency) as pool:
            futures = {pool.submit(self._one, client, key, request, deliver): key for key, request in requests.items()}
            try:
                self._watch(futures)
            except KeyboardInterrupt:
                logger.warning("Waiting for the replies that are on their way, so that they are not lost.")
                raise
            finally:
                self._stopping.set()

    def _watch(self, futures: Mapping[Future[Response | None], str]) -> None:
        """Wait for every request, unless the server fails them all."""
        streak, failed = 0, []
        for future in as_completed(futures):
            response, note = future.result(), f"failed-before:{futures[future]}"
            if not (response and response.reply.outcome == "error"):
                streak = 0
                continue
            self._log_failure(response)
            # A later run asks only for the rows that failed, and those alone say nothing about the server.
            if not self._cache.get(note):
                failed.append(note)
                if (streak := streak + 1) == MOST_ERRORS_IN_A_ROW:
                    raise RelcfError(
                        f"{streak} requests in a row failed, the last with: {response.cause}\n"
                        "Replies so far are kept. Run the same command when the server is fixed."
                    )
        self._cache.put_all(dict.fromkeys(failed, True))

    def _one(self, client: openai.OpenAI, key: str, request: Request, deliver: Deliver) -> Response | None:
        """Send one request. The worker delivers the reply, so that it is stored even while the run is stopping."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda response: response.transient),
            stop=self._gives_up,
            wait=tenacity.wait_exponential(_FIRST_WAIT, _LONGEST_WAIT),
            sleep=self._pause,
            retry_error_callback=_last_response,
        )
        try:
            response = retrying(self._attempt, client, key, request)
            if response.status == _NO_CONNECTION and not self._reached:
                raise self._unreachable()
            if response.status == 200 and (usage := response.usage) and -usage.input_tokens % _CONTEXT_STEP <= 1:
                # The count may be the context's size, or chance. If it is the size, a longer prompt counts no more.
                longer = retrying(self._attempt, client, key, _lengthened(request)).usage
                response = cut_prompt(usage) if longer and longer.input_tokens <= usage.input_tokens else response
            deliver(key, response.reply)
        except CancelledError:
            return None
        except Exception:
            self._stopping.set()
            raise
        return response

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        # A server that has never answered is more likely a wrong address than a passing fault.
        absent = _last_response(state).status == _NO_CONNECTION and not self._reached
        return state.attempt_number > self._settings.retries or (absent and state.attempt_number > 2)

    def _pause(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise CancelledError

    def _attempt(self, client: openai.OpenAI, key: str, request: Request) -> Response:
        self._pause(self._limiter.delay(request.usage().tokens))
        options = self._builder.options()
        greatest = self._builder.greatest_usage(request, options)
        if not self.meter.reserve(key, greatest, wait=True):
            self._pause(0)  # If the run is stopping already, its cause is the better news.
            raise self.meter.over_budget(greatest)
        usage: Usage | None = UNBILLED
        try:
            self._pause(0)
            response = self._send(client, request, options)
            usage = response.usage
        finally:
            self.meter.settle(key, usage)
        if self._builder.adapt(request, options, response):
            return self._attempt(client, key, request)
        if response.reply.outcome == "error":
            self._raise_if_fatal(response.status, response.complaint)
        return response

    def _send(self, client: openai.OpenAI, request: Request, options: frozenset[str]) -> Response:
        body, create = self._builder.body(request, options), client.chat.completions.with_raw_response.create
        try:
            raw = create(model=body.pop("model"), messages=body.pop("messages"), extra_body=body).http_response
        except openai.APIStatusError as error:
            raw = error.response
        except openai.APIConnectionError as error:
            # A request that left may be billed, though its reply never came.
            usage = UNBILLED if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout") else None
            if isinstance(error, openai.APITimeoutError):
                return Response(408, Reply(f"no response in {self._settings.timeout:g} seconds", "error"), usage)
            return Response(_NO_CONNECTION, Reply("the connection broke", "error"), usage)
        self._reached = True
        response = read_response(raw.status_code, raw.text, request)
        if response.status == 429:
            self._limiter.hold(_retry_after(raw.headers))
        return response

    def _log_failure(self, response: Response) -> None:
        """Give the server's words once for each kind of failure."""
        if response.complaint and response.reply.text not in self._logged:
            self._logged.add(response.reply.text)
            logger.warning("A request failed with %s", response.cause)

    def _raise_if_fatal(self, status: int, complaint: str) -> None:
        """Stop on an error that every other request would meet too."""
        if status in (401, 403) or _BAD_KEY.search(complaint):
            remedy = self._endpoint.key_remedy
        elif status == 402 or _NO_CREDIT.search(complaint):
            remedy = "The account's quota is used up. Add credit, then run the same command"
        elif status == 404 or _NO_MODEL.search(complaint):
            missing = f"The server does not offer the model {self.id.name!r} there"
            remedy = f"{missing}. Check --model, and that --base-url ends in /v1"
        else:
            return
        raise RelcfError(f"{remedy}. Replies so far are kept.\nThe server said: {complaint}")

    def _unreachable(self) -> RelcfError:
        host = self._endpoint.address.host
        return RelcfError(f"Cannot reach {host}. Check --base-url and that the server is up. Replies so far are kept.")


def _lengthened(request: Request) -> Request:
    *earlier, last = request.messages
    return replace(request, messages=(*earlier, {**last, "content": last["content"] + " ." * 8}))


def _last_response(state: tenacity.RetryCallState) -> Response:
    assert state.outcome
    return state.outcome.result()


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Schedulers stop a job with SIGTERM, which would otherwise drop the replies in flight."""
    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _retry_after(headers: Mapping[str, str]) -> float:
    seconds = headers.get("retry-after", "")
    return min(float(seconds), 10 * _LONGEST_WAIT) if re.fullmatch(r"\d+(\.\d+)?", seconds) else _FIRST_WAIT
