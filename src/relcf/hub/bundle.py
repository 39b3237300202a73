"""What a release is made of: its target and licence, its files, and `release.json`, which records them on the Hub."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from relcf._support.files import file_sha256
from relcf.dataset.card import Edition, hub_license
from relcf.errors import RelcfError, get_logger

logger = get_logger(__name__)

FORMAT_VERSION = 1
RECORD = "release.json"
BENCHMARK = "eval.yaml"

Kind = Literal["dataset", "model", "space"]
Files = Mapping[str, Path | bytes]

_NAME_PART = r"\w(?:[\w.-]{0,94}\w)?"
_NUMBER = r"(0|[1-9][0-9]*)"


@dataclass(frozen=True)
class Target:
    """Where a release goes, and on what terms. `license` is the one that was given with `--license`."""

    repo: str
    tag: str
    private: bool
    license: str | None

    @classmethod
    def parse(cls, repo: str, version: str, private: bool = False, license: str | None = None) -> "Target":
        require_repository_name(repo)
        tag = f"v{version.removeprefix('v')}"
        if not version_number(tag):
            raise RelcfError(f"{version!r} is not a version. Give three numbers without leading zeros, as in 1.0.0.")
        if hub_license(license) == "other" != str(license).casefold():
            logger.warning(f"{license!r} is not one of the Hub's licence ids, so the card's metadata says `other`.")
        return cls(repo, tag, private, license.strip() if license and hub_license(license) != "unknown" else None)

    @property
    def name(self) -> str:
        return self.repo.partition("/")[2]

    def license_for(self, what: str, recorded: str | None, corpus: str | None = None) -> str | None:
        """The licence to publish `what` under. It came with the licence `recorded`, and has the labels of `corpus`."""
        stated, known = self.license, hub_license(recorded) != "unknown"
        # A recipe's licence does not count for a licensed corpus: it may have been written for another corpus.
        if not (stated or self.private) and (corpus or not known):
            problem = (
                f"The labels or entity types of {what} are those of {corpus}, whose licence forbids sharing its text"
                if corpus
                else f"No licence is stated for {what}"
            )
            raise RelcfError(
                f"{problem}. If you have the right to publish it, state the terms with --license ID "
                "(mit, cc-by-4.0, other, ...). Otherwise add --private."
            )
        if stated and known and hub_license(stated) != hub_license(recorded):
            logger.warning(f"Publishing under {stated}, although {what} came with the licence {recorded}.")
        return stated or recorded


class ReleaseRecord(BaseModel, frozen=True):
    """`release.json`. `files` has the hash of each file that relcf wrote, which tells them from other people's."""

    format_version: int = FORMAT_VERSION
    tag: str
    content_sha256: str
    summary: str
    facts: dict[str, Any]
    files: dict[str, str]

    def to_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=2)}\n".encode()


@dataclass(frozen=True)
class Bundle:
    """A folder that has passed its checks.

    `content` is JSON that decides whether two releases are the same. It leaves the rendered card out, which changes
    with the list of versions and with relcf's template. `facts` are what a dry run compares, by their names.
    `files` gives the files of an edition, and `usage` is the call or command that loads them.
    """

    kind: Kind
    content: Any
    summary: str
    facts: dict[str, Any]
    files: Callable[[Edition], Files]
    usage: str

    @property
    def content_sha256(self) -> str:
        return sha256(json.dumps(self.content, sort_keys=True).encode())


def require_repository_name(repo: str) -> None:
    if not re.fullmatch(f"{_NAME_PART}/{_NAME_PART}", repo, re.ASCII) or re.search(r"--|\.\.|\.git$", repo):
        raise RelcfError(
            f"{repo!r} is not a repository's name. Give NAMESPACE/NAME, as in ada/redocred_cf: up to 96 letters, "
            "digits and underscores each, with single hyphens or dots between them."
        )


def version_number(tag: str) -> tuple[int, ...]:
    """The numbers by which a version's tag sorts. Any other tag has none."""
    found = re.fullmatch(rf"v{_NUMBER}\.{_NUMBER}\.{_NUMBER}", tag)
    return tuple(map(int, found.groups())) if found else ()


def sha256(file: Path | bytes) -> str:
    return file_sha256(file) if isinstance(file, Path) else hashlib.sha256(file).hexdigest()
