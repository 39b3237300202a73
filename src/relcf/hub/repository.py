"""A repository on the Hub: reading its versions, and creating, committing and tagging, with each failure explained."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoCard, RepoFile, get_session
from huggingface_hub.errors import HfHubHTTPError, HTTPError, OfflineModeIsEnabled, RepositoryNotFoundError
from huggingface_hub.utils import silent_tqdm

from relcf._support.files import require_known_version
from relcf._support.hub_token import LOG_IN
from relcf.dataset.manifest import CARD
from relcf.errors import RelcfError, get_logger
from relcf.hub.bundle import BENCHMARK, FORMAT_VERSION, RECORD, Files, Kind, ReleaseRecord, sha256, version_number

logger = get_logger(__name__)

Change = Literal["add", "replace", "delete"]

SILENCE_SECONDS = 120.0
# The card that the Hub itself puts in a new repository: metadata and, in a Space, a link to its manual.
_BLANK_CARD = re.compile(rb"\s*(---\r?\n((?!\n---).)*\n---\s*)?([^\n]*/spaces-config-reference\s*)?", re.DOTALL)


class Repository:
    """A repository that need not exist yet. `cache` is a scratch folder: the user's own could answer for the Hub.

    `read` sets `private`, `head`, and `versions`, which is keyed by tag, newest first.
    """

    def __init__(self, name: str, kind: Kind, cache: Path) -> None:
        self.name, self.kind, self.cache = name, kind, cache
        self.api = HfApi(library_name="relcf")
        self.address: dict[str, Any] = {"repo_id": name, "repo_type": kind}
        self.url = f"{self.api.endpoint}/{'' if kind == 'model' else f'{kind}s/'}{name}"
        self.private: bool | None = None
        self.head: Revision | None = None
        self.versions: dict[str, Revision] = {}

    def read(self) -> None:
        with self.calling():
            try:
                info = self.api.repo_info(**self.address, timeout=SILENCE_SECONDS)
            except RepositoryNotFoundError:
                return
            # The head is read first: a release that lands after this makes our commit fail, and is never missed.
            refs = self.api.list_repo_refs(**self.address)
        tags = sorted(filter(version_number, (tag.name for tag in refs.tags)), key=version_number, reverse=True)
        self.private, self.head = bool(info.private), Revision(self, str(info.sha))
        self.versions = {tag: Revision(self, tag) for tag in tags}

    def commit_of(self, tag: str) -> str:
        with self.calling():
            return str(self.api.repo_info(**self.address, revision=tag, timeout=SILENCE_SECONDS).sha)

    def commits_of(self, tag: str) -> list["Revision"]:
        """The commits that were made as this version, whether or not they got its tag."""
        with self.calling():
            commits = self.api.list_repo_commits(**self.address)
        return [Revision(self, commit.commit_id) for commit in commits if commit.title == f"Release {tag}"]

    def create(self, card: str, *, private: bool) -> None:
        # The commit would validate the card too, but a refusal then would leave an empty repository behind.
        with self.calling("check the card", "Nothing was published."):
            try:
                RepoCard(card).validate(self.kind)
            except ValueError as error:
                raise RelcfError(
                    f"The Hub refuses the card's metadata: {' '.join(str(error).split())}\n"
                    "Fix that value in the recipe, or state another licence with --license. Nothing was published."
                ) from error
        sdk = "static" if self.kind == "space" else None
        with self.calling(f"create {self.name}", "Nothing was published."):
            self.api.create_repo(**self.address, private=private, exist_ok=True, space_sdk=sdk)
        self.read()  # Somebody else may have made it first.

    def is_theirs(self, name: str) -> bool:
        """Whether the head has such a file that relcf did not write, or that has been edited since."""
        if self.head is None or name not in self.head.files:
            return False
        return self.head.sha256(name) != (self.head.record.files.get(name) if self.head.record else None)

    def changes(self, files: Mapping[str, str]) -> dict[str, Change]:
        """What a commit would add, replace and delete, given each file's hash. Other people's files are kept."""
        if (head := self.head) is None:
            return dict.fromkeys(files, "add")
        written = head.record.files | {RECORD: head.sha256(RECORD)} if head.record else {}
        changes: dict[str, Change] = {}
        for name, new in files.items():
            if (present := head.sha256(name)) == new:
                continue
            changes[name] = "replace" if present else "add"
            if present and name in written and present != written[name]:
                raise RelcfError(
                    f"{name} was edited on the Hub, and this release would replace it. Take what you want to keep (a "
                    f"card's prose goes in card.md), delete the file from {self.name}, and run the command again."
                )
            if present and name not in written and not (name == CARD and _BLANK_CARD.fullmatch(head.download(name))):
                raise RelcfError(
                    f"{self.name} has a {name} that relcf did not write, and this release would replace it. "
                    "Publish to another repository, or rename or delete that file on the Hub first."
                )
        for name in sorted((written.keys() - files.keys()) & head.files.keys()):
            if head.sha256(name) == written[name]:
                changes[name] = "delete"
            elif name != BENCHMARK:
                logger.warning(f"{name} is no longer used, but it was edited on the Hub, so it stays.")
        return changes

    def commit(self, record: ReleaseRecord, files: Files, changes: Mapping[str, Change]) -> "Revision":
        """The Hub refuses the commit if the head has moved since `read`, so two publishers cannot mix their files."""
        if self.head is None:
            raise RelcfError(f"{self.name} was created but cannot be read. Use a token that may both read and write.")
        files = {**files, RECORD: record.to_bytes()}
        with self.calling(f"commit to {self.name}"):
            operations = [
                CommitOperationDelete(name) if change == "delete" else CommitOperationAdd(name, files[name])
                for name, change in changes.items()
            ]
            info = self.api.create_commit(
                **self.address,
                operations=operations,
                commit_message=f"Release {record.tag}",
                commit_description=record.summary,
                parent_commit=self.head.id,
            )
        commit = Revision(self, info.oid)
        # The client leaves out, without an error, whatever the repository's .gitignore names.
        if not commit.holds(record.tag, record.content_sha256):
            raise RelcfError(
                f"The commit to {self.name} does not hold the files that were sent, so it was not tagged. "
                "If the repository has a .gitignore that names them, fix it. Then run the command again."
            )
        return commit

    def tag(self, commit: "Revision", tag: str, content_sha256: str) -> None:
        with self.calling(f"tag {tag}", "The files are committed, so the next run only adds the tag."):
            try:
                self.api.create_tag(**self.address, tag=tag, revision=commit.id)
            except HfHubHTTPError as error:
                if error.response.status_code != 409:
                    raise
                if not Revision(self, tag).holds(tag, content_sha256):
                    raise RelcfError(
                        f"Somebody else published {tag} of {self.name} meanwhile, with other content, and it stands. "
                        "Your files are in a commit without a tag. Publish them as a higher version."
                    ) from error

    @contextmanager
    def calling(self, doing: str = "", then: str = "No version was tagged.") -> Iterator[None]:
        """Turn the client's failure into the message "Cannot `doing`: the cause and remedy. `then`"."""
        session = get_session()
        # By default the client waits for ever on a server that has stopped answering.
        timeout, session.timeout = session.timeout, SILENCE_SECONDS
        try:
            yield
        except (HTTPError, OSError, RuntimeError, ValueError) as error:
            raise RelcfError(f"Cannot {doing or f'read {self.name}'}: {_explain(error, self)} {then}") from error
        finally:
            session.timeout = timeout


@dataclass(frozen=True)
class Revision:
    """The repository at one commit or tag."""

    repo: Repository
    id: str

    @cached_property
    def files(self) -> dict[str, RepoFile]:
        with self.repo.calling():
            tree = self.repo.api.list_repo_tree(**self.repo.address, revision=self.id, recursive=True)
            return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}

    @cached_property
    def record(self) -> ReleaseRecord | None:
        """None if there is no `release.json`, or if it is somebody else's file of that name."""
        try:
            table = json.loads(self.download(RECORD)) if RECORD in self.files else {}
            if isinstance(version := table["format_version"], int):
                require_known_version(version, FORMAT_VERSION, where=f"{RECORD} in {self.repo.name}")
            return ReleaseRecord.model_validate(table)
        except (ValueError, KeyError, TypeError):
            return None

    def download(self, name: str) -> bytes:
        with self.repo.calling():
            path = self.repo.api.hf_hub_download(
                **self.repo.address, filename=name, revision=self.id, cache_dir=self.repo.cache, tqdm_class=silent_tqdm
            )
        return Path(path).read_bytes()

    def sha256(self, name: str) -> str | None:
        """None if there is no such file. Only small files are downloaded, as the Hub lists the hash of large ones."""
        if (file := self.files.get(name)) is None:
            return None
        return file.lfs.sha256 if file.lfs else sha256(self.download(name))

    def holds(self, tag: str, content_sha256: str) -> bool:
        """Whether this is that release, with every one of its files as it was written."""
        record = self.record
        if record is None or (record.tag, record.content_sha256) != (tag, content_sha256):
            return False
        return all(self.sha256(name) == written for name, written in record.files.items())


def _explain(error: BaseException, repo: Repository) -> str:
    # Uploads and downloads wrap the error that says what happened.
    while not isinstance(error, HTTPError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, OfflineModeIsEnabled):
        return "offline mode is on. Unset HF_HUB_OFFLINE."
    if isinstance(error, HfHubHTTPError):
        return _explain_reply(error, repo.name)
    cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
    if isinstance(error, HTTPError):
        return f"{repo.api.endpoint} cannot be reached ({cause}). Check your connection, then run the command again."
    return f"{cause}. Run the command again."


def _explain_reply(error: HfHubHTTPError, repo: str) -> str:
    status = error.response.status_code
    said = " ".join((error.server_message or error.response.reason_phrase).split())[:300].rstrip(".")
    if status == 401:
        return f"the Hub does not accept your token. {LOG_IN}"
    if status in (403, 404):
        return (
            f"the Hub refused ({status}: {said}). Use a token that may write to {repo.partition('/')[0]}, "
            "or publish under a namespace of your own."
        )
    if status == 412:
        return f"somebody else committed to {repo} meanwhile. Look at it with --dry-run, then run the command again."
    remedy = "Run the command again in a while" if status == 429 or status >= 500 else "Fix that and run it again"
    return f"the Hub answered {status} ({said}). {remedy}."
