"""A server's address."""

import os
import re
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from relcf.backends.llm.settings import OPENAI_URL


@dataclass(frozen=True)
class Address:
    """A server's address as people copy it, taken apart. `login` is the `user:password@` that it may hold."""

    scheme: str
    login: str
    host: str
    path: str
    query: dict[str, str]

    @classmethod
    def parse(cls, url: str | None) -> Self:
        """Without `url` it is the address in OPENAI_BASE_URL, or else OpenAI's."""
        parts = urlsplit(url or os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL)
        login, at, host = parts.netloc.rpartition("@")
        path = re.sub(r"(/chat/completions)?/*$", "", parts.path, count=1)
        return cls(parts.scheme, login + at, host.lower(), path, dict(parse_qsl(parts.query)))

    def __str__(self) -> str:
        """Leaves out the login, path and query, any of which may hold a secret."""
        # Letters of another script could make one host look like another.
        return f"{self.scheme}://{self.host}".encode("ascii", "backslashreplace").decode()

    @property
    def identity(self) -> list[Any]:
        """What tells one server from another. The path counts, because a gateway gives each customer their own."""
        return [str(self), self.path, {name: value for name, value in self.query.items() if name != "api-version"}]

    @property
    def is_default(self) -> bool:
        return self.identity == self.parse(None).identity

    @property
    def is_openai(self) -> bool:
        return bool(re.fullmatch(r"https://(\w+\.)?api\.openai\.com(:443)?", str(self)))

    @property
    def is_azure(self) -> bool:
        return self.host.endswith(".azure.com") or "api-version" in self.query
