"""OpenAI's batch format: a line for each request, and a line for each result. vLLM's offline runner has it too."""

import json
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

ENDPOINT: Final = "/v1/chat/completions"


class Result(NamedTuple):
    """What a server would have answered to the request `key`. `model` is who says that it wrote the reply."""

    key: str
    status: int
    body: str
    model: str


def request_line(key: str, body: Mapping[str, Any]) -> str:
    return json.dumps({"custom_id": key, "method": "POST", "url": ENDPOINT, "body": body}) + "\n"


def is_request(line: str | bytes) -> bool:
    try:
        return {"custom_id", "url", "body"} <= set(json.loads(line))
    except (TypeError, ValueError, RecursionError):
        return False


def read_result(line: str | bytes) -> Result | None:
    """Return None if the line is not a result."""
    try:
        result = json.loads(line)
        # A request that never ran, as in an expired batch, has only an error. vLLM gives one in place of the body.
        response = result.get("response") or {"status_code": 500, "body": result["error"]}
        body = response.get("body") or result["error"]
        model = str(body.get("model") or "") if isinstance(body, dict) else ""
        return Result(str(result["custom_id"]), int(response["status_code"]), json.dumps(body), model) if body else None
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        return None
