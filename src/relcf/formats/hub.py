"""A source corpus from the Hub, whose splits are found by its card and by the patterns of `datasets`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from relcf._support.hub_token import has_token
from relcf._support.text import read_bytes
from relcf.errors import RelcfError, get_logger
from relcf.formats.corpus import Corpus
from relcf.formats.reading import new_context, read_parts
from relcf.formats.spelling import relations_of

logger = get_logger(__name__)

_TIMEOUT = 15
_DATA = re.compile(r"\.(parquet|jsonl?|ndjson|csv|tsv|txt|pubtator)(\.gz)?$", re.IGNORECASE)
_SHARD = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?|(?<=/)\d+(?=\.)")
_INSTEAD = "give local files with --train, --validation and --test, or try relcf with --sample."


def read_hub(
    repo: str, *, revision: str | None = None, layout: str | None = None, **reading: Any
) -> tuple[dict[str, Corpus], str]:
    """The train, validation and test splits that a Hub dataset has, and the commit that they were read at."""
    from huggingface_hub import HfApi, hf_hub_download

    limits = new_context(repo, **reading).limits
    has_token()  # None is needed, but a malformed one would show in the client's error.
    with _asking_the_hub(repo, revision):
        info = HfApi().dataset_info(repo, revision=revision, files_metadata=True, timeout=_TIMEOUT)
    commit, sizes = str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}

    def download(name: str) -> tuple[str, bytes]:
        with _asking_the_hub(repo, revision):
            path = hf_hub_download(repo, name, repo_type="dataset", revision=commit, etag_timeout=_TIMEOUT)
        return PurePosixPath(name).name, read_bytes(Path(path), limits)

    splits = {}
    for split, files in _split_files(repo, _file_sets(repo, list(sizes), info.card_data)).items():
        name = PurePosixPath(files[0]).name if len(files) == 1 else f"{split} ({len(files)} files)"
        limits.require("bytes", sum(sizes[file] for file in files), f"{repo}: {name}")
        logger.info(f"Reading {split} from {repo}: {_listed(files)}")
        splits[split] = read_parts(map(download, files), layout, new_context(name, **reading))
    if not splits:
        raise RelcfError(
            f"{repo} has no data file with train, validation, dev or test in its name. "
            f"It holds {_listed(sorted(sizes)) or 'nothing'}. Download what you want, and {_INSTEAD}"
        )
    blind = "test" in splits and len(splits) > 1 and splits["test"].records
    if blind and not any(map(relations_of, blind)):
        logger.warning(f"{repo}: {splits.pop('test').name} has no labels, so there is no test split.")
    return splits, commit


def _file_sets(repo: str, names: list[str], card: Any) -> dict[str, list[str]]:
    """The files of each split of the card's default config. Without one, each data file or set of shards, by name."""
    from datasets.data_files import sanitize_patterns
    from datasets.utils.metadata import MetadataConfigs

    data = sorted(name for name in names if _DATA.search(name) and not name.startswith("."))
    try:
        configs = MetadataConfigs.from_dataset_card_data(card or {})
        patterns = sanitize_patterns(configs.get(configs.get_default_config_name(), {}).get("data_files") or {})
        sets = {f"{split}/data": [name for name in data if _matches(name, one)] for split, one in patterns.items()}
    except (ValueError, TypeError) as error:
        raise RelcfError(
            f"{repo}: `datasets` refuses the `configs` of its card. Download it, and {_INSTEAD}"
        ) from error
    for name in () if patterns else data:
        sets.setdefault(_SHARD.sub("", name), []).append(name)
    return {name: files for name, files in sets.items() if files}


def _split_files(repo: str, sets: dict[str, list[str]]) -> dict[str, list[str]]:
    splits: dict[str, list[str]] = {}
    for name, files in sets.items():
        # DocRED has distantly supervised training data beside the annotated.
        if (split := _split_of(name)) is None or ("distant" in name and name.replace("distant", "annotated") in sets):
            reason = "the annotated data is taken instead" if split else "no one split is named"
            logger.warning(f"{repo}: not read, because {reason}: {_listed(files)}")
        elif split in splits:
            raise RelcfError(
                f"{repo} has several files that could be its {split} split: {_listed(splits[split] + files)}. "
                f"Download the ones that you want, and {_INSTEAD}"
            )
        else:
            splits[split] = files
            stated = Counter(int(count) for file in files for count in re.findall(r"-\d+-of-0*([1-9]\d*)", file))
            if any(found % count for count, found in stated.items()):
                raise RelcfError(f"{repo}: the shards of {split} are not one whole set: {_listed(files)}.")
    return {split: splits[split] for split in ("train", "validation", "test") if split in splits}


def _split_of(name: str) -> str | None:
    """The split that the file's name gives, or else its folder's. "eval" gives none, as SemEval's files have it."""
    from datasets.data_files import DEFAULT_PATTERNS_SPLIT_IN_DIR_NAME, DEFAULT_PATTERNS_SPLIT_IN_FILENAME

    name = name.lower().replace("eval", "")
    for patterns in (DEFAULT_PATTERNS_SPLIT_IN_FILENAME, DEFAULT_PATTERNS_SPLIT_IN_DIR_NAME):
        if named := [str(split) for split in patterns if _matches(name, patterns[split])]:
            return named[0] if len(named) == 1 else None
    return None


def _matches(name: str, patterns: list[str]) -> bool:
    """Patterns are matched against the listing, so a card cannot name a local file or another host."""
    from fsspec.utils import glob_translate

    return any(re.match(glob_translate(pattern.removeprefix("./")), name) for pattern in patterns)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


@contextmanager
def _asking_the_hub(repo: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError as error:
        raise RelcfError(f"{repo!r} is not a Hub id, which looks like namespace/name. Fix it, or {_INSTEAD}") from error
    except errors.RevisionNotFoundError as error:
        raise RelcfError(f"{repo} has no revision {revision!r}. Name one of its tags, branches or commits.") from error
    except errors.RepositoryNotFoundError as error:
        raise RelcfError(
            f"The Hub has no dataset {repo} that you may read. Check its name, log in with `hf auth login` if it is "
            f"private or gated, or {_INSTEAD}"
        ) from error
    except Exception as error:  # The client's HTTP library, and so the errors that it raises, differ by release.
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 401:
            raise RelcfError(f"The Hub does not accept your token. Run `hf auth login`, or {_INSTEAD}") from error
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise RelcfError(f"Cannot reach {repo} on the Hub: {cause}.\nCheck your connection, or {_INSTEAD}") from error
