"""The finished blocks of a large build, kept in the cache until its rows are written, so that it can go on."""

import gzip
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

from relcf._support.files import BLOCKS, write_whole
from relcf.formats.spooling import flattened, unflattened
from relcf.methods.counterfactuals import DocumentCounterfactual, Origin, Reject, Replacement
from relcf.methods.covered.settings import GuardName
from relcf.records import Document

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
