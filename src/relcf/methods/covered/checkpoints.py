"""The finished blocks of a large build, kept in the cache until its rows are written, so that it can go on."""

import gzip
import hashlib
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from relcf._support.files import BLOCKS, write_whole
from relcf.backends.embedding.encoder import Encoder
from relcf.errors import get_logger
from relcf.formats.spooling import flattened, unflattened
from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject, Replacement, Splits
from relcf.methods.covered.settings import CoveredSettings
from relcf.methods.covered.sources import Names
from relcf.records import Document
from relcf.renaming.guards import GuardName
from relcf.renaming.sources import NameSource

logger = get_logger(__name__)

_FORMAT_VERSION = 1
_PACKAGE = Path(__file__).parents[2]

Outcome = DocumentCounterfactual | Reject


class Swapped(NamedTuple):
    """What a block gave."""

    outcomes: Sequence[Outcome]
    refusals: Counter[GuardName]


class Checkpoints:
    """A file's name has a hash of all that decides its rows: the documents, the `settings` and relcf's own code."""

    def __init__(self, cache_dir: Path, documents: Iterable[Document], settings: object) -> None:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
        for file in sorted(file for file in _PACKAGE.rglob("*") if file.suffix in (".py", ".toml", ".txt")):
            digest.update(file.read_bytes())
        for document in documents:
            digest.update(json.dumps(flattened(document)).encode())
        self._folder, self._stem = cache_dir / BLOCKS, f"v{_FORMAT_VERSION}-{digest.hexdigest()[:24]}"

    def files(self) -> list[Path]:
        return list(self._folder.glob(f"*{self._stem}-*"))  # With any that a kill left half written.

    def load(self, block: str) -> Swapped | None:
        """A block that is missing or damaged is made again."""
        try:
            outcomes, refusals = json.loads(gzip.decompress(self._path(block).read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            return None
        return Swapped([_outcome(*values) for values in outcomes], Counter(refusals))

    def save(self, block: str, swapped: Swapped) -> None:
        text = json.dumps([list(map(_values, swapped.outcomes)), swapped.refusals], separators=(",", ":"))
        write_whole(self._path(block), gzip.compress(text.encode(), compresslevel=1))

    def _path(self, block: str) -> Path:
        return self._folder / f"{self._stem}-{block}.json.gz"


def checkpoints_for(
    splits: Splits[Document], settings: CoveredSettings, names: Names, encoder: Encoder | None
) -> Checkpoints | None:
    """There are none with the user's own encoder or source, as nothing says whether two of those are the same."""
    if not isinstance(settings.encoder, str) or isinstance(settings.names, NameSource):
        return None
    if not _can_write(settings.cache_dir):
        logger.warning(f"{settings.cache_dir} cannot be written, so this build starts again if it is stopped.")
        return None
    libraries = [version(name) for name in ("faiss-cpu", "numpy")]
    about = [settings.public(), settings.seed, settings.language, names.details(), libraries]
    about += [{split: len(splits[split]) for split in splits}, encoder and encoder.identity]
    return Checkpoints(settings.cache_dir, chain.from_iterable(splits.values()), about)


def _can_write(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def _values(outcome: Outcome) -> list[Any]:
    origin = list(vars(outcome.origin).values())
    if isinstance(outcome, Reject):
        return [origin, None, *astuple(outcome)[1:]]
    replacements = [list(vars(replacement).values()) for replacement in outcome.replacements]
    return [origin, flattened(outcome.document), outcome.entity_map, replacements]


def _outcome(origin: list[Any], document: list[Any] | None, *rest: Any) -> Outcome:
    if document is None:
        return Reject(Origin(*origin), *rest)
    entity_map, replacements = rest
    made = tuple(Replacement(entity, tuple(old), tuple(new), *source) for entity, old, new, *source in replacements)
    return DocumentCounterfactual(Origin(*origin), unflattened(document), tuple(entity_map), made)
