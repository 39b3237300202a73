"""The body of a Chat Completions request: its options, its token limit, and leaving out what a server refuses."""

import json
import re
import threading
from collections.abc import Iterable, Mapping
from typing import Any

from relcf.backends.llm.chat import Fields, Request
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.responses import Response
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import get_logger

logger = get_logger(__name__)

_LIMIT, _SYSTEM = "the default token limit", "a system message"
# Optional parts of a request: the words by which a server's complaint names each, and what we do without it.
_OPTIONAL = {
    "response_format": (r"response_format|json_schema|structured output", "replies are read as text"),
    "max_tokens": (r"(use|with|by)\W+max_completion_tokens", "max_completion_tokens is sent instead"),
    "temperature": (r"temperature", "its default is used, so replies are not repeatable without the cache"),
    _LIMIT: (r"max_\w*tokens|you requested \d+", "a lower limit holds"),
    _SYSTEM: (
        r"system (role|message|prompt)|(got|support) \W?system|roles must alternate|developer instruction",
        "the instructions open the first user message",
    ),
}
# Without a limit, vLLM lets a model that repeats itself write until its context is full.
_LEAST_LIMIT = 4096
# Reasoning counts against the limit. A budget needs one, so these tokens are added to the answer's.
_REASONING_ROOM = {"minimal": 4096, "low": 8192, "high": 49_152, "xhigh": 98_304, "max": 98_304}
_USUAL_ROOM = 24_576
# What a chat template may add to a prompt.
_TEMPLATE_TOKENS = 256


class RequestBuilder:
    """Builds request bodies. Servers differ in the options that they take, so it leaves out any that one refuses."""

    def __init__(self, settings: ModelSettings, *, azure: bool, refused: Iterable[str] = ()) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self.refused = {*refused} if settings.system_role else {*refused, _SYSTEM}
        model, effort = str(settings.model), settings.reasoning_effort
        # GPT-6 is known to refuse these, and finding that out would take a whole batch.
        if model.startswith("gpt-6"):
            self.refused |= {"max_tokens"} if effort == "none" else {"max_tokens", "temperature"}
        # OpenAI and Azure count a limit against the rate limit whether it is used or not.
        self._limit_is_costly = settings.openai_name or azure
        # Other models show that they reason by a first reply, but a batch would be paid for whole before that.
        in_bulk = settings.batch or settings.by_files
        presumed = (self._limit_is_costly or in_bulk) and not re.match(r"(ft:)?(chat)?gpt-[34]", model)
        self._reasons = effort != "none" if effort else presumed

    def options(self) -> frozenset[str]:
        """Return the optional parts that a request has now. A field of `extra_body` is the user's, and not optional."""
        settings = self._settings
        wanted = {"response_format": settings.structured, _LIMIT: not settings.max_tokens}
        with self._lock:
            left_out = {*self.refused, *(settings.extra_body or ())}
            room = ["room to reason"] if self._reasons else []
        return frozenset(name for name in (*_OPTIONAL, *room) if wanted.get(name, True) and name not in left_out)

    def body(self, request: Request, options: frozenset[str]) -> dict[str, Any]:
        settings = self._settings
        messages = list(request.messages) if _SYSTEM in options else _without_system(request)
        body: dict[str, Any] = {"model": settings.model, "messages": messages}
        body["reasoning_effort"] = settings.reasoning_effort
        body["max_tokens" if "max_tokens" in options else "max_completion_tokens"] = self._limit(request, options)
        if "temperature" in options:
            body["temperature"] = 0
        if "response_format" in options and request.fields:
            schema = {"name": "answer", "strict": True, "schema": _json_schema(request.fields)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {name: value for name, value in (body | (settings.extra_body or {})).items() if value is not None}

    def greatest_usage(self, request: Request, options: frozenset[str]) -> Usage:
        """Return the most that the request can be billed for, under a budget. No token is shorter than a byte."""
        size = len(json.dumps(self.body(request, options), ensure_ascii=False).encode(errors="replace"))
        return Usage(1, size + _TEMPLATE_TOKENS, self._limit(request, options) or 0)

    def adapt(self, request: Request, options: frozenset[str], response: Response) -> bool:
        """Learn from the response to a request with these options. Return whether to send it again, changed."""
        if response.reply.outcome != "error":
            return self._make_room(options, response)
        question, sent = request.messages[-1]["content"], self.body(request, options)
        for option, (pattern, consequence) in _OPTIONAL.items():
            # A complaint may quote the user's text, and a sentence about temperature says nothing of the option.
            named = re.search(pattern, response.complaint, re.I) and not re.search(pattern, question, re.I)
            # llama.cpp reports a chat template's complaint as a 500.
            rejected = response.status in (400, 422) or (response.status, option) == (500, _SYSTEM)
            if named and rejected and self.body(request, options - {option}) != sent:
                with self._lock:
                    if option not in self.refused:
                        logger.warning("%s does not take %s: %s.", self._settings.model, option, consequence)
                    self.refused.add(option)
                return True
        return response.status in (400, 422) and self.body(request, options & self.options()) != sent

    def _make_room(self, options: frozenset[str], response: Response) -> bool:
        if not response.reasoned or "room to reason" in options or _LIMIT not in options:
            return False
        with self._lock:
            self._reasons = True
        return response.reply.outcome == "truncated"

    def _limit(self, request: Request, options: frozenset[str]) -> int | None:
        settings, reasons = self._settings, "room to reason" in options
        if settings.max_tokens:
            return settings.max_tokens
        if settings.budget is None and (reasons or self._limit_is_costly or _LIMIT not in options):
            return None
        if _LIMIT not in options:
            return request.answer_limit
        if reasons:
            return request.answer_limit + _REASONING_ROOM.get(str(settings.reasoning_effort), _USUAL_ROOM)
        return request.most_tokens or max(request.answer_limit, _LEAST_LIMIT)


def _without_system(request: Request) -> list[Mapping[str, str]]:
    first, *rest = request.messages
    if first["role"] != "system" or not rest:
        return [first, *rest]
    return [{**rest[0], "content": f"{first['content']}\n\n{rest[0]['content']}"}, *rest[1:]]


def _json_schema(fields: Fields) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for name, values in fields.items():
        if isinstance(values, list):
            properties[name] = {"type": "array", "items": _json_schema(values[0])}
        else:
            properties[name] = {"type": "string"} | ({"enum": list(values)} if values else {})
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
