"""A model behind the Batch API: half the price, within a day. A restarted build finds its batches again."""

import json
import random
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import openai
import tenacity
from openai.types import Batch

from relcf.backends.llm.batch_format import ENDPOINT, Result, read_result, request_line
from relcf.backends.llm.cache import ReplyCache, batch_note, request_key
from relcf.backends.llm.chat import Deliver, Reply, Request, redacted
from relcf.backends.llm.responses import UNBILLED, Response, read_response
from relcf.backends.llm.server import ServerModel
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

_MOST_REQUESTS, _MOST_BYTES = 50_000, 190_000_000
_ENDED = ("completed", "failed", "expired", "cancelled")
_PASSING = (openai.RateLimitError, openai.APIConnectionError, openai.InternalServerError)
_OVER_CAP = re.compile(r"token_limit_exceeded|enqueued token", re.I)
# Our count of tokens is an estimate, so a batch fills only this share of the cap that a server states.
_SHARE_OF_CAP = 0.8
_AFTER_A_FAILURE = "Change what the server objects to, leave out --batch, or give --retry-unusable to send it as it is."


class BatchModel(ServerModel):
    """Sends requests in one batch at a time, and never pays for one twice.

    The cache records each request's uploaded file before its batch is made, so the next run can find a killed run's.
    """

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        super().__init__(settings, cache)
        self._cap_note = request_key(["batch-tokens", settings.model, settings.base_url])
        self._most_tokens = settings.batch_tokens

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        self._waiting = dict(requests)
        self._deliver = deliver
        self._causes: dict[str, Response] = {}
        state = random.getstate()
        self._most_tokens = self._most_tokens or self._cache.get(self._cap_note)
        with self._endpoint.connect(retries=self._settings.retries) as client:
            try:
                self._rounds(client)
            except openai.APIConnectionError as error:
                raise self._unreachable() from error
            except openai.APIStatusError as error:
                complaint = redacted(error.response.text)
                if error.status_code in (404, 405, 410):
                    # The batch or its results are gone, or never were, so nothing is left to wait for.
                    self._cache.put_all(dict.fromkeys(map(batch_note, requests)))
                else:
                    self._raise_if_fatal(error.status_code, complaint)
                raise RelcfError(
                    f"The Batch API failed ({error.status_code}): {complaint}\n"
                    "Run the same command to go on. If the server has no Batch API, leave out --batch."
                ) from error
            finally:
                random.setstate(state)  # The client's retries draw their pauses from it.

    def _rounds(self, client: openai.OpenAI) -> None:
        sent: dict[str, dict[str, Request]] = {}
        for key, request in self._waiting.items():
            if file := self._cache.get(batch_note(key)):
                sent.setdefault(file, {})[key] = request
        for file, requests in sent.items():
            if batch := _find(client, file):
                logger.info("Picking up batch %s.", batch.id)
                self._collect(client, batch, requests)
            self._forget(file, requests)
        for _ in range(self._settings.retries + 1):
            unsent = dict(self._waiting)
            while unsent:
                requests = self._next_batch(unsent)
                if self._submit(client, requests):
                    unsent = {key: request for key, request in unsent.items() if key not in requests}
                for key in requests:
                    self.meter.settle(key, UNBILLED)  # Those that are still set aside were never run.
        for key in list(self._waiting):
            self._close(key, self._causes.get(key, Response(500, Reply("the batch ended without it", "error"))))

    def _next_batch(self, unsent: Mapping[str, Request]) -> dict[str, Request]:
        """Return as many of `unsent` as one batch and the budget hold."""
        chosen: dict[str, Request] = {}
        size = tokens = 0
        for key, request in unsent.items():
            size += len(self._line(key, request))
            tokens += request.usage().input_tokens
            greatest = self._builder.greatest_usage(request, self._builder.options())
            full = len(chosen) == _MOST_REQUESTS or size > _MOST_BYTES or tokens > (self._most_tokens or tokens)
            if (chosen and full) or not self.meter.reserve(key, greatest):
                break
            chosen[key] = request
        if not chosen:
            raise self.meter.over_budget(greatest)
        return chosen

    def _line(self, key: str, request: Request) -> bytes:
        return request_line(key, self._builder.body(request, self._builder.options())).encode()

    def _submit(self, client: openai.OpenAI, requests: Mapping[str, Request]) -> bool:
        """Send a batch and collect it. Return False if it was over the cap on queued tokens."""
        if not self._settings.retry_unusable and (complaint := self._cache.get(self._failure_note(requests))):
            raise RelcfError(f"This very batch failed before, so it was not sent: {complaint}\n{_AFTER_A_FAILURE}")
        content = b"".join(map(self._line, requests, requests.values()))
        file = client.files.create(file=("requests.jsonl", content), purpose="batch")
        self._cache.put_all(dict.fromkeys(map(batch_note, requests), file.id))
        try:
            batch = self._start(client, file.id)
        except (openai.BadRequestError, openai.PermissionDeniedError, openai.UnprocessableEntityError) as error:
            self._forget(file.id, requests)
            if not _OVER_CAP.search(complaint := redacted(error.response.text)):
                raise
            self._shrink(requests, complaint)
            return False
        logger.info("Sent batch %s (%d requests). If you stop, the same command picks it up.", batch.id, len(requests))
        return self._collect(client, batch, requests)

    def _start(self, client: openai.OpenAI, file: str) -> Batch:
        """Create the batch. The client's own retries could create a second one from the same file, so they are off."""
        batches = client.with_options(max_retries=0).batches

        def create() -> Batch:
            if retrying.statistics["attempt_number"] > 1 and (batch := _find(client, file)):
                return batch
            try:
                return batches.create(input_file_id=file, endpoint=ENDPOINT, completion_window="24h")
            except openai.RateLimitError as error:
                self._raise_if_fatal(429, redacted(error.response.text))
                raise

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PASSING),
            stop=tenacity.stop_after_attempt(self._settings.retries + 1),
            wait=tenacity.wait_fixed(self._settings.poll_seconds),
            reraise=True,
        )
        return retrying(create)

    def _collect(self, client: openai.OpenAI, batch: Batch, requests: Mapping[str, Request]) -> bool:
        """Wait for the batch, and deliver its replies. Return False if it was over the cap on queued tokens."""
        while batch.status not in _ENDED:
            time.sleep(self._settings.poll_seconds)
            # In a wait of hours, one garbled answer is no reason to stop.
            with suppress(json.JSONDecodeError):
                polled = client.batches.retrieve(batch.id)
                batch = polled if isinstance(polled, Batch) and polled.id else batch
        self._deliver_results(client, batch, requests)
        if batch.status not in ("failed", "cancelled"):
            return True
        complaint = redacted(batch.errors.to_json() if batch.errors else "no cause given")
        if _OVER_CAP.search(complaint):
            self._shrink(requests, complaint)
            return False
        self._raise_if_fatal(400, complaint)
        remedy = "Its replies are kept, and the same command asks for the rest."
        if batch.status == "failed":
            self._cache.put_all({self._failure_note(requests): complaint})
            remedy = _AFTER_A_FAILURE
        raise RelcfError(f"Batch {batch.id} ended as {batch.status}: {complaint}\n{remedy}")

    def _deliver_results(self, client: openai.OpenAI, batch: Batch, requests: Mapping[str, Request]) -> None:
        """A request that failed keeps waiting only if its failure may pass, or if it will be sent in another form."""
        options, failures = self._builder.options(), {}
        for key, status, text, _ in _results(client, batch):
            if key in requests and key in self._waiting:
                response = read_response(status, text, requests[key])
                self.meter.settle(key, response.usage)
                if response.reply.outcome == "error":
                    failures[key] = response
                else:
                    self._close(key, response)
        self._forget(batch.input_file_id, requests)
        for key in requests if batch.status == "completed" else ():
            self.meter.settle(key, None)  # A request whose result is missing or unreadable was run all the same.
        # Only now that every good reply is stored may an error stop the build.
        for key, response in failures.items():
            self._causes[key] = response
            if key in self._waiting and not self._builder.adapt(requests[key], options, response):
                self._raise_if_fatal(response.status, response.complaint)
                if not response.transient:
                    self._close(key, response)

    def _close(self, key: str, response: Response) -> None:
        self._log_failure(response)
        self._deliver(key, response.reply)
        del self._waiting[key]

    def _shrink(self, refused: Mapping[str, Request], complaint: str) -> None:
        """After a batch over the cap, make later ones fit the cap if it is stated, or else half as large."""
        tokens, cap = sum(request.usage().input_tokens for request in refused.values()), _stated_cap(complaint)
        if len(refused) == 1 or tokens < cap / 2:
            raise RelcfError(
                f"The account's queue has no room for a batch of about {tokens:,} tokens: {complaint}\n"
                "Run the same command when its other batches have ended, or leave out --batch."
            )
        if fitting := int(cap * _SHARE_OF_CAP):
            self._cache.put_all({self._cap_note: fitting})
        self._most_tokens = fitting if 0 < fitting < tokens else tokens // 2
        logger.warning(f"The batch was over the cap on queued tokens. Batches now hold {self._most_tokens:,} at most.")

    def _failure_note(self, requests: Mapping[str, Request]) -> str:
        """Return the cache key under which the failure of a batch of exactly these requests is recorded."""
        return request_key(["batch-failed", self._settings.base_url, self._settings.max_tokens, sorted(requests)])

    def _forget(self, file: str, keys: Iterable[str]) -> None:
        self._cache.put_all({note: None for note in map(batch_note, keys) if self._cache.get(note) == file})


def _stated_cap(complaint: str) -> float:
    """Read OpenAI's "Limit: 2,000,000" or Azure's "limit of 30K". Return 0 when there is neither."""
    found = re.search(r"limit(?::| of) (\d[\d,]*(?:\.\d+)?)([KMB]?)\b", complaint, re.I)
    return float(found[1].replace(",", "")) * {"": 1, "K": 1e3, "M": 1e6, "B": 1e9}[found[2].upper()] if found else 0


def _find(client: openai.OpenAI, file: str) -> Batch | None:
    return next((batch for batch in client.batches.list(limit=100) if batch.input_file_id == file), None)


def _results(client: openai.OpenAI, batch: Batch) -> Iterator[Result]:
    """A request whose line cannot be read keeps waiting."""
    for file in filter(None, (batch.output_file_id, batch.error_file_id)):
        for line in client.files.content(file).content.splitlines():
            if result := read_result(line):
                yield result
            else:
                logger.warning("Batch %s has a line that is not a result.", batch.id)
