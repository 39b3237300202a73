"""The `[covered]` table of a recipe, and its presets."""

import os
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from relcf._support.files import file_name
from relcf.backends.embedding import Precision, TextEncoder
from relcf.backends.pretrained import public_name
from relcf.errors import RelcfError, quoted
from relcf.formats.name_table import NameTable, read_name_table
from relcf.methods.judges.settings import JudgeSettings
from relcf.renaming.guards import GUARDS, GuardName, Guards
from relcf.renaming.sources import NameSource

# Raised whenever the guards come to give other rows for the same corpus and seed. A manifest without it has 1.
RULES_VERSION = 4

PAPER_CONTEXT_WORDS = 16

_PAPER = {
    "names": "corpus",
    "encoder": "facebook/contriever",
    "precision": "float32",
    "context_words": PAPER_CONTEXT_WORDS,
    "min_name_similarity": 0.2,
    "max_name_similarity": 0.8,
    "min_context_similarity": 0.4,
    "extra_share": 0.5,
    "test_draws_on_train": True,
}
_PRESETS = {"paper": _PAPER, "published": _PAPER | {"encoder": "facebook/contriever-msmarco", "best": 15}}


class CoveredSettings(JudgeSettings):
    """The defaults are the `default` preset's. A threshold that is not set is derived from the corpus."""

    preset: Literal["default", "paper", "published"] = "default"
    """`paper` is the algorithm as printed, and `published` follows the authors' script. Each has its own defaults."""
    names: Literal["auto", "corpus", "invented"] | Path | NameTable | NameSource = "auto"
    """Where new names come from. `auto` borrows from the corpus, and invents a name where none surely fits.

    A file is a table with the columns `name` and `type`. In Python it can also be a `NameSource`.
    """
    encoder: str | TextEncoder = "sentence-transformers/all-MiniLM-L6-v2"
    """A sentence-transformers model with safetensors weights, or in Python any object with `.encode(texts)`."""
    precision: Precision = "auto"
    """The encoder's arithmetic. `auto` is int8 on a CPU and float16 on a GPU."""
    search: Literal["auto", "exact", "index"] = "auto"
    """`auto` is exact, except that the default preset uses a FAISS index for a pool of over 50,000 entities."""
    variants: PositiveInt = 5
    """Counterfactuals for each training row. Other splits get one."""
    context_words: PositiveInt = 4
    """The words on each side of a mention that are embedded as its context."""
    min_name_similarity: float | None = Field(default=None, ge=-1, le=1)
    """The lowest cosine between an old name and a borrowed one. The default is the corpus's 25th percentile."""
    max_name_similarity: float | None = Field(default=None, ge=-1, le=1)
    """The highest such cosine, which keeps synonyms out. The default is the 99.5th percentile."""
    min_context_similarity: float | None = Field(default=None, ge=-1, le=1)
    """The lowest cosine between their contexts. The default is the 25th percentile."""
    best: PositiveInt = 3
    """A name is drawn from this many of the best candidates."""
    min_affected: float = Field(default=0.7, ge=0, lt=1)
    """A counterfactual is kept only if over this share of its triples have a changed name."""
    min_ends: float = Field(default=0.75, ge=0, le=1)
    """Entities are replaced until this share of the triples' heads and tails have changed."""
    extra_share: float = Field(default=0.0, ge=0, le=1)
    """The chance that each further entity is replaced once enough has changed. With invented names it is 1."""
    test_draws_on_train: bool = False
    """Let validation and test borrow names from train too."""
    guards: dict[GuardName, bool] = Field(default_factory=dict)
    """Switches for single guards, such as `{ chronology = false }`. In `default` all are on."""

    @model_validator(mode="before")
    @classmethod
    def _start_from_the_preset(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        # Borrowing is what can go wrong, so only it stops once enough has changed.
        is_invented = isinstance(table.get("names"), str) and table["names"] == "invented"
        return _PRESETS.get(str(table.get("preset")), {"extra_share": 1.0} if is_invented else {}) | table

    @field_validator("names", mode="before")
    @classmethod
    def _choice_path_or_rows(cls, names: Any) -> Any:
        if isinstance(names, NameTable | NameSource) or (
            isinstance(names, str) and names in ("auto", "corpus", "invented")
        ):
            return names
        return Path(names) if isinstance(names, str | os.PathLike) else read_name_table(names)

    @field_validator("encoder", mode="before")
    @classmethod
    def _name_or_object(cls, encoder: Any) -> Any:
        if isinstance(encoder, bytes) or not isinstance(encoder, Path | TextEncoder):
            raise ValueError(f"give a model's name or an object with .encode(texts), not {type(encoder).__name__}")
        return str(encoder) if isinstance(encoder, Path) else encoder

    @model_validator(mode="after")
    def _precision_applies(self) -> Self:
        if not isinstance(self.encoder, str) and self.precision in ("int8", "float16"):
            raise ValueError("an encoder object runs as it is. Leave out precision, or give a model's name")
        return self

    @model_validator(mode="after")
    def _guards_apply(self) -> Self:
        if self.preset == "published" and self.active_guards:
            raise ValueError("the preset published has no guards. Leave them out, or use the preset paper or default")
        if self.preset == "published" and self.names != "corpus":
            raise ValueError("the preset published borrows its names from the corpus. Leave out --names, or --preset")
        return self

    def name_table(self) -> NameTable | None:
        if isinstance(self.names, Path) and not self.names.exists():
            raise RelcfError(
                f"--names is {quoted(str(self.names))}, which is not auto, corpus, invented or an existing file."
            )
        if isinstance(self.names, Path):
            return read_name_table(self.names)
        return self.names if isinstance(self.names, NameTable) else None

    @property
    def follows_the_paper(self) -> bool:
        """Whether donors' names go into the text as they are. With any guard or other source, the renamer fits them."""
        return self.names in ("auto", "corpus") and not self.active_guards

    @property
    def active_guards(self) -> Guards:
        return frozenset(name for name in GUARDS if self.guards.get(name, self.preset == "default"))

    def public(self) -> dict[str, Any]:
        guards = {name: name in self.active_guards for name in GUARDS}
        encoder = public_name(self.encoder) if isinstance(self.encoder, str) else type(self.encoder).__name__
        if isinstance(self.names, str | Path):
            names = file_name(Path(self.names))
        else:
            names = self.names.source if isinstance(self.names, NameTable) else type(self.names).__name__
        shown = self.model_copy(update={"encoder": encoder, "guards": guards, "names": "auto"})
        return shown.model_dump(exclude_none=True) | {"names": names}
