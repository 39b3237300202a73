"""Where requests go, which key goes with them, and asking the user about a server that only a recipe names."""

import os
import re
import sys
from typing import Any

import openai

from relcf._support.progress import console
from relcf.backends.llm.address import Address
from relcf.backends.llm.chat import KEY_VARIABLES
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError

_OPENAI_KEY = "OPENAI_API_KEY"
_AZURE_PATH = re.compile(r"(?:(?P<prefix>.*)/openai(?:/deployments/(?P<deployment>[^/]+))?)?")


class Endpoint:
    """The server that the settings choose. The user's OPENAI_ variables go only to OpenAI and to OPENAI_BASE_URL."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self.address = Address.parse(settings.base_url)
        self._gets_openai_variables = self.address.is_openai or self.address.is_default
        self.key_variable = settings.api_key_env or (_OPENAI_KEY if self._gets_openai_variables else None)
        if self.key_variable and self.key_variable not in KEY_VARIABLES:
            KEY_VARIABLES.append(self.key_variable)

    @property
    def payload(self) -> str:
        return f"your text and {self.key_variable}" if self._key else "your text"

    @property
    def key_remedy(self) -> str:
        if self.key_variable:
            return f"The server turned the API key down. Set {self.key_variable} to a key that may use this model"
        return "The server wants an API key. Put it in an environment variable, and name that with --api-key-env"

    def confirm(self) -> None:
        """Ask before using a server or a key that only a recipe names, because it may be someone else's recipe."""
        named = self._settings.set_by_recipe
        flags = ["--base-url"] if "base_url" in named and not self.address.is_default else []
        flags += ["--api-key-env"] if "api_key_env" in named and self._settings.api_key_env else []
        if not flags:
            return
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            console.print(f"The recipe would send {self.payload} to {self.address}. Go on? [y/N] ", end="")
            if sys.stdin.readline().strip().casefold() in ("y", "yes"):
                return
        raise RelcfError(
            f"The recipe would send {self.payload} to {self.address}, and nothing was sent. "
            f"If you trust that server, give {' and '.join(flags)} yourself."
        )

    def connect(self, *, retries: int) -> openai.OpenAI:
        address, key = self.address, self._checked_key() or "none"  # The client insists on a key.
        origin = f"{address.scheme}://{address.login}{address.host}"
        options: dict[str, Any] = {"api_key": key, "timeout": self._settings.timeout, "max_retries": retries}
        options["default_query"] = address.query
        if not self._gets_openai_variables:
            options["default_headers"] = _without_openai_variables(key)
        if "api-version" in address.query and (azure := _AZURE_PATH.fullmatch(address.path)):
            return openai.AzureOpenAI(
                azure_endpoint=origin + (azure["prefix"] or ""),
                azure_deployment=azure["deployment"],
                api_version=address.query["api-version"],
                # In older clients, Azure's key would follow a redirect to another host.
                http_client=openai.DefaultHttpxClient(follow_redirects=False),
                **options,
            )
        path = "/openai/v1" if address.is_azure and address.path in ("", "/openai") else address.path
        return openai.OpenAI(base_url=origin + path, **options)

    @property
    def _key(self) -> str:
        return os.environ.get(self.key_variable, "").strip() if self.key_variable else ""

    def _checked_key(self) -> str:
        settings, key = self._settings, self._key
        if not key and settings.api_key_env:
            raise RelcfError(f"--api-key-env names {settings.api_key_env}, which is not set. Set it to the key.")
        if not (key or settings.base_url):
            raise RelcfError(f"{settings.model} is hosted. Set {_OPENAI_KEY}, or leave --model out to run locally.")
        if not (key.isascii() and key.isprintable()):
            raise RelcfError(f"{self.key_variable} holds a character that no key has. Copy it again.")
        return key


def _without_openai_variables(key: str) -> dict[str, Any]:
    """The client would fill these headers from the environment, whatever the host."""
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")]
    names = ["OpenAI-Organization", "OpenAI-Project", *(name for name in custom if name.lower() != "authorization")]
    return dict.fromkeys(filter(None, names), openai.omit) | {"Authorization": f"Bearer {key}"}
