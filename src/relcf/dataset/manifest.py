"""`manifest.json`: what a built dataset holds and how it was made."""

import hashlib
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from relcf._support.files import stored_json
from relcf.backends.pretrained import ModelId
from relcf.methods.base import About
from relcf.methods.registry import method_named

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CARD = "README.md"


def _added(default: Any) -> Any:
    """A field that the first manifests lack. It is not written when empty, so those keep their bytes and hashes."""
    return Field(default=default, exclude_if=lambda value: not value)


class Input(BaseModel, frozen=True):
    """One split of the source corpus.

    `rows` were read, `used` were selected for the build, and `skipped` lists the invalid ones. `overlap` counts
    further rows, which were left out because a later split has their text. `unread` counts the records that have each
    field which the dataset does not keep.
    """

    name: str
    layout: str
    sha256: str
    rows: int
    used: int
    overlap: int = _added(0)
    skipped: list[str] = []
    warnings: dict[str, int] = {}
    unread: dict[str, int] = _added({})


class Counts(BaseModel, frozen=True):
    """How many source rows got a counterfactual, and how many did not, by reason.

    Of documents, it also counts the triples with a replaced entity, and those of them that the text supports.
    """

    kept: int
    rejected: dict[str, int]
    changed_triples: int = _added(0)
    supported_changed_triples: int = _added(0)

    @property
    def attempted(self) -> int:
        return self.kept + sum(self.rejected.values())


class File(BaseModel, frozen=True):
    sha256: str
    rows: int | None = None


class Manifest(BaseModel, frozen=True):
    """`counts` is keyed by the counterfactual splits of `cf-only`; `configs` maps config and split to `files`.

    `python_objects` names the options that were given as Python objects, which `recipe` cannot hold. `judge` made the
    `supported` column, and `relation_names` maps each relation to a readable name. Older datasets have neither.
    `symmetric` are the relations of documents that have no direction. `row_hashes` maps config and split to the hash
    that a training run records of those rows, for large splits only.
    """

    format_version: int = FORMAT_VERSION
    task: Literal["documents", "sentences"]
    sample: bool
    recipe: dict[str, Any]
    method: About | None = _added(None)
    python_objects: list[str] = _added([])
    inputs: dict[str, Input]
    models: dict[str, ModelId]
    libraries: dict[str, str]
    counts: dict[str, Counts]
    details: dict[str, Any]
    notes: list[str]
    advice: str = _added("")
    labels: list[str] | None
    judge: str | None = _added(None)
    relation_names: dict[str, str] = _added({})
    symmetric: list[str] = _added([])
    configs: dict[str, dict[str, list[str]]]
    row_hashes: dict[str, dict[str, str]] = _added({})
    rejects: str
    files: dict[str, File]

    @field_validator("files")
    @classmethod
    def _stay_in_the_folder(cls, files: dict[str, File]) -> dict[str, File]:
        # A rebuild deletes these files and a release uploads them.
        for name in files:
            if name != CARD and (PurePosixPath(name).parent.parts != ("data",) or "\\" in name):
                raise ValueError(f"{name!r} is not in data/")
        return files

    @property
    def about(self) -> About:
        return self.method or method_named(self.recipe["method"]).about()

    @property
    def data_sha256(self) -> str:
        """One hash for all the rows, whatever the card says."""
        hashes = sorted(f"{name} {file.sha256}" for name, file in self.files.items() if name.endswith(".parquet"))
        return hashlib.sha256("\n".join(hashes).encode()).hexdigest()

    def rows(self, config: str, split: str) -> int:
        return sum(self.files[name].rows or 0 for name in self.configs[config][split])

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        with stored_json(path, FORMAT_VERSION, f"Move it and {CARD} away, then build again.") as content:
            return cls.model_validate(content)
