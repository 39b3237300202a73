"""Publishing a folder as one commit and one tag."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, cast

from relcf._support.hub_token import LOG_IN, has_token
from relcf._support.terminal import text_table
from relcf.dataset.card import Edition
from relcf.dataset.manifest import CARD, MANIFEST
from relcf.errors import RelcfError, get_logger
from relcf.hub.bundle import BENCHMARK, RECORD, Bundle, ReleaseRecord, Target, sha256, version_number
from relcf.hub.dataset import dataset_bundle
from relcf.hub.metric import metric_bundle, script_path
from relcf.hub.repository import Change, Repository

logger = get_logger(__name__)

_HEADLINES = {
    ("published", False): "Published {what}",
    ("published", True): "Dry run: would publish {what}",
    ("finished", False): "Tagged the commit that an earlier run left, which finishes {what}",
    ("finished", True): "Dry run: an earlier run left the commit; would tag it, and so finish {what}",
    ("unchanged", False): "Nothing to do: this content is already {what}",
    ("unchanged", True): "Dry run: this content is already {what}",
}


@dataclass(frozen=True, repr=False)
class Publication:
    """What `publish` did or, in a dry run, would do. Printing it lists the files and the differences.

    `files` says what the commit does to each path. `differences` maps each row count, recipe key or score that differs
    from the `previous` version's to its old and new value, with None where there is none.
    """

    repo: str
    tag: str
    url: str
    private: bool
    dry_run: bool
    usage: str
    outcome: Literal["published", "finished", "unchanged"]
    previous: str | None = None
    files: Mapping[str, Change] = field(default_factory=dict)
    differences: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def _headline(self) -> str:
        what = f"{self.repo} {self.tag} ({'private' if self.private else 'public'})."
        return _HEADLINES[self.outcome, self.dry_run].format(what=what)

    def __repr__(self) -> str:
        return f"<Publication: {self._headline} Files changed: {len(self.files)}.>"

    def __str__(self) -> str:
        lines = [self._headline]
        if self.files:
            files = [(change, name) for name, change in self.files.items()]
            lines += ["", "Files:", text_table(files, words=(0, 1), indent=2)]
        if self.differences and (self.previous or self.dry_run):
            rows = [
                (name, f"{_show(old)} -> {_show(new)}" if self.previous else _show(new))
                for name, (old, new) in self.differences.items()
            ]
            heading = f"Against {self.previous}:" if self.previous else "The first version:"
            lines += ["", heading, text_table(rows, words=(0, 1), indent=2)]
        if not self.dry_run:
            lines += ["", f"{self.url}/tree/{self.tag}", f"Load it with: {self.usage}"]
        return "\n".join(lines)


def _show(value: Any) -> str:
    text = "(none)" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def publish(
    folder: str | Path,
    *,
    repo: str,
    version: str,
    private: bool = False,
    dry_run: bool = False,
    license: str | None = None,
    allow_unanswered: bool = False,
    benchmark: str | None = None,
) -> Publication:
    """Publish a built dataset, a training run's model or the metric as the tag `v<version>` of `repo`.

    ```python
    print(relcf.publish("my_cf", repo="ada/my_cf", version="1.0.0", dry_run=True))  # what would be sent
    relcf.publish("my_cf", repo="ada/my_cf", version="1.0.0")
    datasets.load_dataset("ada/my_cf", "mixed", revision="v1.0.0")
    ```

    A version never moves: the same content again changes nothing, and other content is refused. After any failure,
    the same call finishes the job. `license` states the terms of the release, in place of the recipe's. A `dry_run`
    makes the same checks and only reads from the Hub. The token and the server are those of `huggingface_hub`.
    A dataset whose build left requests to a language model without a reply needs `allow_unanswered`.
    `benchmark` is the Hub dataset on whose leaderboards a model's scores go, if it was trained on a local copy.
    """
    target = Target.parse(repo, version, private, license)
    if not dry_run:
        check_target(repo, version)
    elif not has_token():
        logger.warning("There is no Hugging Face token, so a private repository looks as if it did not exist.")
    with TemporaryDirectory(prefix="relcf-publish-") as scratch:
        bundle = _open_bundle(
            Path(folder), target, Path(scratch), allow_unanswered=allow_unanswered, benchmark=benchmark
        )
        remote = Repository(repo, bundle.kind, Path(scratch) / "hub")
        remote.read()
        if remote.head is None and not dry_run:
            card = bundle.files(_edition(remote, target, bundle))[CARD]
            remote.create(cast(bytes, card).decode(), private=private)
        if private and remote.private is False:
            raise RelcfError(
                f"{repo} is public, and --private was given. Make it private in its settings, or choose another name."
            )
        result = Publication(
            repo, target.tag, remote.url, remote.private or private, dry_run, bundle.usage, "unchanged"
        )
        return _release(remote, target, bundle, result)


def check_target(repo: str, version: str) -> None:
    """Fail now, and not after a long build, if the name or version is malformed or there is no token."""
    Target.parse(repo, version)
    if not has_token():
        raise RelcfError(f"Publishing needs a Hugging Face token, and there is none. {LOG_IN}")


def _open_bundle(
    folder: Path, target: Target, scratch: Path, *, allow_unanswered: bool, benchmark: str | None
) -> Bundle:
    """Check and load what `folder` holds. Nothing is written outside `scratch`, and the Hub is not called."""
    if not folder.is_dir():
        raise RelcfError(f"{folder} is not a folder. Give a built dataset, a training run, or the metric's folder.")
    if benchmark and ((folder / MANIFEST).exists() or not (folder / "metrics.json").exists()):
        raise RelcfError(f"--benchmark is for a training run's scores, and {folder} is not a run. Leave it out.")
    if (folder / MANIFEST).exists():
        return dataset_bundle(folder, target, scratch, allow_unanswered=allow_unanswered)
    if (folder / "metrics.json").exists():
        from relcf.hub.model import model_bundle  # It imports torch.

        return model_bundle(folder, target, scratch, benchmark)
    if script_path(folder).exists() and (folder / CARD).exists():
        return metric_bundle(folder, target, scratch)
    raise RelcfError(
        f"{folder} holds nothing to publish. Give a dataset after `relcf build`, the output folder of a finished "
        "training run, or metrics/pairwise_consistency."
    )


def _release(remote: Repository, target: Target, bundle: Bundle, result: Publication) -> Publication:
    tag, content, previous = target.tag, bundle.content_sha256, next(iter(remote.versions), None)
    if tag in remote.versions:
        if not remote.versions[tag].holds(tag, content):
            raise RelcfError(
                f"{target.repo} already has a {tag} with other content, and a version never moves. "
                f"Choose a version above {previous}; with it, --dry-run lists what differs."
            )
        return result

    # A run that failed to tag this release may have left its commit, and a later version may have followed.
    is_older = previous and version_number(previous) > version_number(tag)
    for commit in remote.commits_of(tag) if is_older else [remote.head]:
        if commit and commit.holds(tag, content):
            if not result.dry_run:
                remote.tag(commit, tag, content)
            return replace(result, outcome="finished")
    if is_older:
        raise RelcfError(
            f"{target.repo} is at {previous}, and {tag} would put an older version on its main branch. "
            f"Choose a version above {previous}."
        )

    files = bundle.files(_edition(remote, target, bundle))
    if remote.is_theirs(BENCHMARK):  # Registering a benchmark may take edits to it.
        logger.warning(f"{target.repo} has an {BENCHMARK} that was written or edited on the Hub, so it stays as it is.")
        files = {name: file for name, file in files.items() if name != BENCHMARK}
    hashes = {name: sha256(file) for name, file in sorted(files.items())}
    record = ReleaseRecord(tag=tag, content_sha256=content, summary=bundle.summary, facts=bundle.facts, files=hashes)
    changes = remote.changes(hashes | {RECORD: sha256(record.to_bytes())})
    if not result.dry_run:
        remote.tag(remote.commit(record, files, changes), tag, content)
    last = remote.versions[previous].record if previous else None
    old, new = last.facts if last else {}, record.facts
    differences = {name: (old.get(name), new.get(name)) for name in new | old if old.get(name) != new.get(name)}
    return replace(result, outcome="published", previous=previous, files=changes, differences=differences)


def _edition(remote: Repository, target: Target, bundle: Bundle) -> Edition:
    earlier = {
        tag: old.record.summary if old.record else "not published by relcf" for tag, old in remote.versions.items()
    }
    return Edition(target.repo, target.tag, {target.tag: bundle.summary} | earlier)
