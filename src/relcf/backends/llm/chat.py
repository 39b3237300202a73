"""Chat requests, their replies, the base class of the models that answer them, and the user's function as one."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from relcf._support.progress import progress_bar
from relcf.backends.llm.cache import ReplyCache, batch_note, request_key
from relcf.backends.llm.cost import Meter, Usage
from relcf.backends.llm.settings import ModelSettings
from relcf.backends.pretrained import ModelId, Pretrained
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

MOST_ERRORS_IN_A_ROW = 10
# The environment variables whose values no message may hold. Each one that is sent to a server joins them.
KEY_VARIABLES = ["OPENAI_API_KEY"]
CUT_OFF = "Replies cut off: %d. Changing --max-tokens asks again for those alone."
# An answer may be three times the usual length before it counts as rambling.
_HEADROOM = 3

# An object's keys. Each has its allowed strings, none for free text, or a list of one `Fields` for an array of objects.
Fields = Mapping[str, "tuple[str, ...] | list[Fields]"]


@dataclass(frozen=True)
class Request:
    """A conversation to be answered.

    Attributes:
        fields: The JSON object that it asks for, which a server is held to where it can be. Empty for free text.
        expected_tokens: About how long a good answer is.
        most_tokens: The longest answer that is of use, not counting any reasoning before it.
        repeat: Requests that differ only in this are asked and stored apart.
    """

    messages: tuple[Mapping[str, str], ...]
    fields: Fields
    expected_tokens: int
    most_tokens: int | None = None
    repeat: int = 0

    @property
    def answer_limit(self) -> int:
        return self.most_tokens or _HEADROOM * self.expected_tokens

    def usage(self, reply: str | None = None) -> Usage:
        """Estimate the tokens of this request and its reply. English has about four bytes to a token."""
        prompt_tokens = sum(len(message["content"].encode()) // 4 + 4 for message in self.messages)
        return Usage(1, prompt_tokens, self.expected_tokens if reply is None else len(reply) // 4)


@dataclass(frozen=True)
class Reply:
    """A model's answer. When the outcome is "error" there was none, and it is never cached.

    `text` is then the cause in relcf's own words. A server's words may name the account, so they go only to the log.
    """

    text: str
    outcome: Literal["complete", "truncated", "refused", "error"] = "complete"

    def is_usable(self, readable: "Readable") -> bool:
        return self.outcome == "complete" and bool(readable(self.text))


class Source(NamedTuple):
    """What decides a reply besides the model's name or weights and the request: a server, or a chat template."""

    identity: Any
    shown: str


Deliver = Callable[[str, Reply], None]
# Whether the caller can read the text of a complete reply.
Readable = Callable[[str], object]
# One of those for all the requests, or one for each.
Readers = Readable | Sequence[Readable]


class ChatModel(ABC):
    """A model that answers chat requests.

    `id` names it in what is stored, `meter` counts what it has used, and `failed` holds the keys of the requests that
    it still owes a reply.
    """

    cached = True
    pretrained: Pretrained | None = None  # Only a model in this process has weights.
    _source: Source | None = None

    def __init__(self, settings: ModelSettings, cache: ReplyCache) -> None:
        self._settings = settings
        self._cache = cache
        self.id = ModelId(settings.model_name)
        self.meter = Meter(settings)
        self.failed: set[str] = set()
        # The settings that can change a reply are part of its cache key.
        self._options: dict[str, Any] = settings.model_dump(include={"model", "structured"}) if settings.remote else {}
        # These join it only when they are set, so that a new setting does not change the keys of stored replies.
        chosen = filter(settings.changed, ("reasoning_effort", "extra_body", "system_role"))
        self._options |= {name: getattr(settings, name) for name in chosen}
        self._answered: set[str] = set()

    def ask(self, requests: Sequence[Request], description: str, *, readable: Readers = str.strip) -> list[Reply]:
        """Return the reply to each request. Only those that the cache lacks reach the model, each of them once.

        With `retry_unusable`, so do those whose reply in an earlier run was refused, truncated or not `readable`.
        """
        keys = list(map(self._key, requests))
        replies = self._all_stored(keys, requests, readable)
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in replies}

        def deliver(key: str, reply: Reply) -> None:
            if self.cached and reply.outcome != "error":
                self._store(key, reply, self._settings.max_tokens)
            replies[key] = reply
            advance(1)

        if missing:
            self._prepare()
            try:
                with progress_bar(description, len(replies) + len(missing), done=len(replies)) as advance:
                    self._answer(missing, deliver)
            finally:
                if not self._settings.by_files:
                    logger.info("This run used %s so far.", self.meter)
            if cut := sum(replies[key].outcome == "truncated" for key in missing):
                logger.warning(CUT_OFF, cut)
        self.failed = (self.failed - replies.keys()) | {key for key in replies if replies[key].outcome == "error"}
        return [replies[key] for key in keys]

    def unanswered(self, requests: Sequence[Request], *, readable: Readers = str.strip) -> list[Request]:
        """Return the distinct requests that `ask` would send."""
        keys = list(map(self._key, requests))
        stored = self._all_stored(keys, requests, readable)
        return [request for key, request in dict(zip(keys, requests, strict=True)).items() if key not in stored]

    def finish(self) -> None:  # noqa: B027
        """Called after a build's last `ask`, before anything is made of the replies."""

    @abstractmethod
    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        """Call `deliver` with each request's key and reply, from any thread, as soon as the reply arrives."""

    def _prepare(self) -> None:  # noqa: B027
        """Called when there is something to ask, while no progress bar is drawn."""

    def _all_stored(self, keys: Sequence[str], requests: Sequence[Request], readable: Readers) -> dict[str, Reply]:
        readers = [readable] * len(keys) if callable(readable) else readable
        asked = {key: (request, reader) for key, request, reader in zip(keys, requests, readers, strict=True)}
        return {key: reply for key in asked if (reply := self._stored(key, *asked[key]))}

    def _store(self, key: str, reply: Reply, max_tokens: int | None) -> None:
        self._cache.put_all({key: asdict(reply) | {"max_tokens": max_tokens}})
        self._answered.add(key)

    def _stored(self, key: str, request: Request, readable: Readable) -> Reply | None:
        stored = self._cache.get(key) if self.cached else None
        # Changing `max_tokens` asks again for the replies that were truncated, and for no others.
        if not stored or (stored["outcome"] == "truncated" and stored["max_tokens"] != self._settings.max_tokens):
            return None
        reply = Reply(stored["text"], stored["outcome"])
        again = self._settings.retry_unusable and not reply.is_usable(readable) and self._may_ask_again(key)
        return None if again else reply

    def _may_ask_again(self, key: str) -> bool:
        return key not in self._answered

    @property
    def _identity(self) -> dict[str, Any]:
        return asdict(self.pretrained.weights_id if self.pretrained else self.id)

    def _content_key(self, request: Request) -> str:
        repeat = [request.repeat] if request.repeat else []
        return request_key(["chat", self._identity, self._options, request.messages, request.fields, *repeat])

    def _key(self, request: Request) -> str:
        """Caches also hold replies whose keys name no source. Those belong to the first source that asks for one."""
        key = self._content_key(request)
        if not (source := self._source):
            return key

        def adopt() -> str:
            logger.warning(f"Stored replies of {self.id.name} name no source. They now count as from {source.shown}.")
            return request_key(source.identity)

        is_stored = self._cache.get(key) or self._cache.get(batch_note(key))
        if is_stored and self._cache.remember(["source-of", self._identity], adopt) == request_key(source.identity):
            return key
        return request_key([source.identity, key])


class FunctionModel(ChatModel):
    """Calls `settings.model(messages)` for one request at a time, in the caller's thread.

    Replies are not cached. They can depend on anything that the function reaches, so no key could tell when it changed.
    """

    cached = False

    def _answer(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        streak = 0
        for key, request in requests.items():
            reply, error = self._call(request)
            streak = streak + 1 if reply.outcome == "error" else 0
            if streak:
                cause = f"{self.id.name}() raised {redacted(repr(error))}" if error else reply.text
                if streak == MOST_ERRORS_IN_A_ROW or (streak == len(requests) and not self.meter.used.requests):
                    raise RelcfError(f"{streak} calls in a row failed. In the last, {cause}") from error
                logger.warning(cause)
            else:
                self.meter.record(request.usage(reply.text))
            deliver(key, reply)

    def _call(self, request: Request) -> tuple[Reply, Exception | None]:
        assert callable(self._settings.model)
        try:
            text = self._settings.model([dict(message) for message in request.messages])
        except Exception as error:
            # The reply is stored with the rejects, so it leaves out the exception's message, which may hold a path.
            return Reply(f"{self.id.name}() raised {type(error).__name__}", "error"), error
        if text is None:  # Chat clients give this for a refusal, so it is one request's failure.
            return Reply(f"{self.id.name}() returned None", "error"), None
        if not isinstance(text, str):
            raise RelcfError(f"{self.id.name}() returned {type(text).__name__}. It must return the reply as a str.")
        return Reply(text.encode(errors="replace").decode()), None


def redacted(message: str) -> str:
    """Shorten an error message, and remove the keys that some servers echo and the account that they name."""
    for name in KEY_VARIABLES:
        if len(key := os.environ.get(name, "").strip()) >= 8:
            message = message.replace(key, "[key]")
    message = re.sub(r"\b(org-|proj_)\w+", "[account]", re.sub(r"\bsk-[\w*-]+", "[key]", message))
    return " ".join(message.split())[:500]
