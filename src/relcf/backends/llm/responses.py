"""What a Chat Completions server's answers and errors mean."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from relcf.backends.llm.chat import Reply, Request, redacted
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.replies import final_answer

UNBILLED = Usage()
_FAILED_FINISHES = ("error", "abort", "insufficient_system_resource")
# A gateway gave up, and the model behind it may have gone on writing.
_MAYBE_BILLED = (408, 502, 504, 524)
# A smaller count of prompt tokens is a placeholder, because no server's context is so short.
_SHORTEST_CONTEXT = 128
# Each of these takes a token or more: a word, or three characters of a script that has no spaces.
_PIECE = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,3}|[^\W_\u0e00-\u0e7f\u3040-\u9fff]+")


@dataclass(frozen=True)
class Response:
    """What came of sending a request once.

    Attributes:
        usage: What it was billed for, or None if that is unknown.
        complaint: The server's own words about an error. They are for the log, and never stored.
        reasoned: Whether the model reasoned before it answered.
    """

    status: int
    reply: Reply
    usage: Usage | None = None
    complaint: str = ""
    reasoned: bool = False

    @property
    def transient(self) -> bool:
        """Whether this is a failure that the same request may not meet again."""
        return self.status >= 500 or self.status in (408, 409, 429)

    @property
    def cause(self) -> str:
        return ": ".join(filter(None, (self.reply.text, self.complaint)))


def read_response(status: int, text: str, request: Request) -> Response:
    """Read a server's answer. A content filter's verdict is a refusal, because asking again would not change it."""
    if status == 200:
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            return _read_completion(json.loads(text), request)
        # Some gateways answer 200 and put the status in the body. Any other 200 that is no completion counts as a 502.
        code = re.search(r'"code": *([45]\d\d)\b', text)
        status = int(code[1]) if code else 502
    complaint = redacted(text)
    if status in (400, 403) and re.search(r"content_filter|content_policy|invalid_prompt|moderation", complaint):
        return Response(status, Reply("the provider's content filter refused it", "refused"), UNBILLED)
    return Response(status, Reply(f"HTTP {status}", "error"), None if status in _MAYBE_BILLED else UNBILLED, complaint)


def _read_completion(completion: Any, request: Request) -> Response:
    choice = completion["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    content, refusal = message.get("content") or "", message.get("refusal")
    if isinstance(content, list):
        # Parts of any other type are the model's reasoning.
        parts = [{"text": part} if isinstance(part, str) else part for part in content]
        content = "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))
        refusal = refusal or "".join(part.get("refusal") or "" for part in parts)
    # JSON can carry half of a surrogate pair, which no file can.
    text = (refusal or content).encode(errors="replace").decode()
    if not (text or finish):
        raise ValueError("an empty completion")
    counts = completion.get("usage") or {}
    usage = _usage(counts)
    if finish in _FAILED_FINISHES or choice.get("error"):
        complaint = redacted(json.dumps(choice.get("error") or completion.get("error") or finish))
        return Response(502, Reply("the reply ended in an error", "error"), usage, complaint)
    if usage and _SHORTEST_CONTEXT <= usage.input_tokens < _fewest_tokens(request):
        return cut_prompt(usage)
    if refusal or finish == "content_filter":
        return Response(200, Reply(text, "refused"), usage)
    reply = Reply(text, "truncated" if finish in ("length", "model_length") else "complete")
    hidden = (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
    apart = message.get("reasoning_content") or message.get("reasoning")
    return Response(200, reply, usage, reasoned=bool(hidden or apart or _ended_in_reasoning(reply, request)))


def _usage(counts: Any) -> Usage | None:
    if not counts.get("prompt_tokens"):
        return None
    usage = Usage(1, int(counts["prompt_tokens"]), int(counts.get("completion_tokens") or 0))
    # Some servers count reasoning only in the total, and some leave out the part of the prompt that they had cached.
    usage = replace(usage, output_tokens=max(usage.tokens, int(counts.get("total_tokens") or 0)) - usage.input_tokens)
    cached = int((counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    return replace(usage, input_tokens=usage.input_tokens + cached) if cached > usage.input_tokens else usage


def cut_prompt(usage: Usage) -> Response:
    """Ollama, for one, drops what its context cannot hold, and only its count of the prompt's tokens shows that."""
    cause = f"the server cut the prompt to {usage.input_tokens:,} tokens, so it needs a longer context"
    return Response(413, Reply(cause, "error"), usage)


def _fewest_tokens(request: Request) -> int:
    return sum(len(_PIECE.findall(message["content"])) for message in request.messages)


def _ended_in_reasoning(reply: Reply, request: Request) -> bool:
    """Reasoning need not open with a tag. Then it shows as a reply that was cut off before its JSON began."""
    if reply.outcome != "truncated":
        return False
    answer = final_answer(reply.text)
    return not answer or "</think>" in reply.text or bool(request.fields and not answer.startswith(("{", "[")))
