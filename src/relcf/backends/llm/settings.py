"""Which language model answers, and how it is reached."""

import json
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal, Self

import pydantic
from pydantic import JsonValue, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from relcf._support.settings import Settings
from relcf.backends.pretrained import public_name

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
OPENAI_URL = "https://api.openai.com/v1"
ChatFunction = Callable[[list[dict[str, str]]], str]

_URL = re.compile(r"https?://([^\s/?#]*@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?([/?]\S*)?")
# A name goes to OpenAI without a base URL only if each of its words is OpenAI's, so a missing folder's never does.
_HOSTED = re.compile(
    r"ft:\S+|(gpt-[3-9](\.\d+)?o?|chatgpt-4o|o[1-9])"
    r"(-(turbo|mini|nano|pro|luna|terra|sol|astra|codex|chat|latest|preview|16k|32k|\d{4}(-\d\d-\d\d)?))*"
)
_SERVER_ONLY = ("reasoning_effort", "extra_body", "system_role", "retry_unusable", "api_key_env")
# The request's fields that `extra_body` may not set, and why.
_RESERVED_FIELDS = {
    "model": "use --model",
    "max_tokens": "use --max-tokens",
    "max_completion_tokens": "use --max-tokens",
    "reasoning_effort": "use --reasoning-effort",
    "messages": "relcf writes them",
    "stream": "relcf reads whole replies",
    "n": "only one reply would be read, and all would be billed",
}


class ServerSettings(Settings):
    """How a server is reached and paid. These change what a reply costs and when it comes, but not what is asked."""

    base_url: str | None = None
    """An OpenAI-compatible server that has the model."""
    api_key_env: str | None = None
    """The environment variable that holds that server's key. `OPENAI_API_KEY` goes only to OpenAI by default."""
    ask: Path | None = None
    """Send nothing, and write the unanswered requests to this file, in OpenAI's batch format. Not for a recipe file."""
    answers: Path | None = None
    """Send nothing, and take replies from this file or `*` pattern, in that format's output. Not for a recipe file."""
    batch: bool = False
    """Use the server's Batch API."""
    batch_tokens: PositiveInt | None = None
    """The most input tokens in one batch."""
    poll_seconds: PositiveFloat = 30
    """How often to ask whether a batch has finished."""
    budget: NonNegativeFloat | None = None
    """The most US dollars that one run may spend."""
    input_price: NonNegativeFloat | None = None
    """Dollars for a million input tokens, in place of the built-in price."""
    output_price: NonNegativeFloat | None = None
    """Dollars for a million output tokens."""

    concurrency: PositiveInt = 8
    """Requests at once."""
    requests_per_minute: PositiveInt | None = None
    """A limit on the rate of requests."""
    tokens_per_minute: PositiveInt | None = None
    """A limit on the rate of tokens."""
    retries: NonNegativeInt = 6
    """Further tries of a failed request. They back off, and honour `Retry-After`."""
    retry_unusable: bool = False
    """Ask again where a cached reply was refused, cut off or unreadable."""
    timeout: PositiveFloat = 600
    """Seconds to wait for a reply."""

    @pydantic.field_validator("base_url")
    @classmethod
    def _is_a_url(cls, url: str | None) -> str | None:
        if url is not None and not _URL.fullmatch(url):
            raise ValueError("it must be an address such as http://localhost:8000/v1")
        return url

    @pydantic.field_validator("api_key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z\d_]*", name):
            raise ValueError("it must be a variable's name in capitals, such as MY_SERVER_KEY, and not the key itself")
        return name


class ModelSettings(ServerSettings):
    """Which model answers, and what each request asks of it."""

    model: str | ChatFunction | None = None
    """A Hub id or folder, a name that a server knows, or in Python a function from messages to the reply."""
    max_tokens: PositiveInt | None = None
    """The longest reply, with its reasoning."""
    structured: bool = True
    """Ask the server to follow a JSON schema."""
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    """How much a reasoning model thinks."""
    extra_body: dict[str, JsonValue] | None = None
    """More fields for every request, as a table or as JSON."""
    system_role: bool = True
    """Whether the server takes a system message. If not, the instructions open the first user message."""

    _set_by_recipe: frozenset[str] = frozenset()

    @pydantic.field_validator("extra_body", mode="before")
    @classmethod
    def _read_fields(cls, fields: Any) -> Any:
        try:
            fields = json.loads(fields) if isinstance(fields, str) else fields
        except ValueError as error:
            raise ValueError(f"""it must be a JSON object such as '{{"seed": 1}}' ({error})""") from None
        if isinstance(fields, dict) and (name := next((name for name in fields if name in _RESERVED_FIELDS), None)):
            raise ValueError(f"it may not set {name!r}: {_RESERVED_FIELDS[name]}")
        return None if fields == {} else fields

    @pydantic.model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        unusable = sorted(ModelSettings.model_fields.keys() - {"model", "input_price", "output_price"})
        if callable(self.model) and (unused := self.changed(*unusable)):
            raise ValueError(f"`{unused}` has no effect when the model is a function. Leave it out")
        if self.base_url and not self.model:
            raise ValueError("--base-url needs --model, the name by which the server knows its model")
        if self.by_files and not self.model:
            raise ValueError("--ask and --answers need --model, the name of the model that answers")
        if self.by_files and (unused := self.changed("batch", "budget")):
            raise ValueError(f"--{unused} has no effect with --ask or --answers, which send nothing. Leave it out")
        if self.batch and not self.remote:
            raise ValueError("--batch needs a hosted --model or a --base-url; a local model has no Batch API")
        if self.local and (unused := self.changed(*_SERVER_ONLY)):
            raise ValueError(f"`{unused}` needs a hosted --model or a --base-url. Leave it out")
        if self.batch_tokens and not self.batch:
            raise ValueError("--batch-tokens needs --batch")
        return self

    @pydantic.field_serializer("extra_body", when_used="json")
    def _without_text(self, value: Any) -> Any:
        # Some gateways take a key in the body, and settings are published.
        if isinstance(value, dict):
            return {name: self._without_text(inner) for name, inner in value.items()}
        return "[not recorded]" if isinstance(value, str | list) else value

    @pydantic.field_serializer("model", when_used="json")
    def _as_text(self, model: str | ChatFunction | None) -> str | None:
        # pydantic would write out the fields of a callable object, and one of them may be a key.
        return self.model_name if callable(model) else model

    @property
    def remote(self) -> bool:
        """Whether the model runs in another program."""
        return self.served or self.by_files

    @property
    def by_files(self) -> bool:
        return bool(self.ask or self.answers)

    @property
    def served(self) -> bool:
        """Whether the model has an address."""
        return bool(self.base_url or (self.openai_name and not Path(str(self.model)).is_dir()))

    @property
    def openai_name(self) -> bool:
        """Whether the model is named as OpenAI's are."""
        return isinstance(self.model, str) and bool(_HOSTED.fullmatch(self.model))

    @property
    def local(self) -> bool:
        """Whether relcf loads the model's weights itself."""
        return not (self.remote or callable(self.model))

    @property
    def model_name(self) -> str:
        """The model as manifests and messages name it, without any path."""
        if callable(self.model):
            return getattr(self.model, "__name__", type(self.model).__name__)
        return public_name(self.model or DEFAULT_MODEL)

    @property
    def set_by_recipe(self) -> frozenset[str]:
        """The settings that only a recipe file gave. The user is asked before a server or key among them is used."""
        return self._set_by_recipe

    def mark_set_by_recipe(self, keys: Collection[str]) -> None:
        self._set_by_recipe = frozenset(keys)

    def changed(self, *keys: str) -> str | None:
        """Return the first of these settings that does not have its default value."""
        return next((key for key in keys if getattr(self, key) != type(self).model_fields[key].default), None)
