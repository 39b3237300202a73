"""Finding the answer in a chat model's reply. Where that is in doubt there is none, because a guess would be scored."""

import json
import re
from typing import Any

import json5

from relcf._support.text import unique_keys

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_OPENING = rf"<{_TAG}>|\[THINK\]|◁think▷|<\|channel>thought"
_CLOSING = rf"</{_TAG}>|\[/THINK\]|◁/think▷|<channel\|>"
# gpt-oss writes in channels. A server that drops special tokens leaves their names run together with the text.
_FINAL_CHANNEL = (
    r"<\|channel\|>final\b.{0,40}?<\|message\|>|(?:assistant|\A)final(?: ?json)?(?=[A-Z{\[])|assistantfinal"
)
_OTHER_CHANNEL = r"<\|channel\|>|\Aanalysis(?=[A-Z])"
# Chat templates may write the opening tag themselves, so the reply holds only the closing one.
_REASONING = re.compile(
    rf"(?:{_OPENING}).*?(?:{_CLOSING}|(?P<unended>\Z))|\A(?:(?!{_OPENING}).)*?(?:{_CLOSING}|{_FINAL_CHANNEL})", re.S
)
_WRAPPING = re.compile(
    r"^[ \t]*```[\w-]*[ \t]*$\n?|^[ \t]*```(?:json)?|```[ \t]*$"
    r"|\A\s*(?:\[TOOL_CALLS\]|<tool_call>|<answer>)|(?:</tool_call>|</answer>|</s>|<\|\w+\|>)\s*\Z",
    re.M,
)
# What follows the bracket tells JSON from prose such as "Mercury [planet]" or "{name}".
_JSON_START = re.compile(
    r"""(?:\[\s*){0,8}(?:\{\s*(?:["'“}]|\w+\s*:|/[/*]|\Z)|\[(?! \])\s*(?:["'“\]]|/[/*]|\d+,\s*"|\Z))"""
)
# Numbers stay as they were written, because they are names here, such as years.
_OPTIONS: dict[str, Any] = {"strict": False, "object_pairs_hook": unique_keys, "parse_float": str, "parse_int": str}


def final_answer(reply: str) -> str | None:
    """Return the reply without its reasoning and code fences, or None if the reasoning never ended."""
    text = reply.replace("\r\n", "\n").lstrip("\ufeff").strip()
    # The strings of a JSON answer may quote any tag.
    while not _is_json(answer := _WRAPPING.sub("", text).strip()):
        if not (reasoning := _REASONING.search(text)):
            return None if re.search(_OTHER_CHANNEL, text) else answer
        if reasoning["unended"] is not None:
            return None
        text = (text[: reasoning.start()] + text[reasoning.end() :]).strip()
    return answer


def json_values(answer: str) -> list[Any] | None:
    """Return each outermost JSON object or array in the text, or None if one is cut off or cannot be read.

    JSON5 takes the slips that have one meaning: single quotes, bare keys, trailing commas and comments.
    """
    values, end = [], 0
    while start := _JSON_START.search(answer, end):
        try:
            value, end = _parse(answer, start.start())
            json.dumps(value, ensure_ascii=False).encode()  # No file can hold half of a surrogate pair.
        except (ValueError, RecursionError):
            return None  # The whole parts of a broken list would pass for the answer.
        values.append(value)
    return values


def _parse(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder(**_OPTIONS).raw_decode(text, start)  # Hundreds of times as fast as json5.
    except json.JSONDecodeError:
        value, error, end = json5.parse(text, start=start, consume_trailing=False, **_OPTIONS)
    if error:
        raise ValueError(error)
    return value, end


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text, strict=False), dict | list)
    except (ValueError, RecursionError):
        return False
