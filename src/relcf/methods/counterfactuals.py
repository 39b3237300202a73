"""What every generator takes and returns: seed records in; kept rows, and rejects with their reasons, out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from relcf.backends.pretrained import ModelId
from relcf.records import Document, Sentence

R = TypeVar("R")

SOURCE_SPLITS = ("train", "validation", "test")
Splits = Mapping[str, Sequence[R]]


@dataclass(frozen=True)
class Origin:
    """Which counterfactual this is: the seed split, the row's position in it, and the variant, from 1."""

    split: str
    position: int
    variant: int = 1

    @property
    def counterfactual_split(self) -> str:
        """The split of `cf-only` that holds it."""
        if self.split != "train":
            return f"{self.split}_cf"
        return "train" if self.variant == 1 else f"train_v{self.variant}"

    @classmethod
    def of(cls, counterfactual_split: str, position: int) -> "Origin":
        split, _, suffix = counterfactual_split.partition("_")
        return cls(split, position, int(suffix[1:]) if suffix.startswith("v") else 1)

    @property
    def order(self) -> tuple[int, int, int]:
        """Its place among a dataset's rows."""
        return SOURCE_SPLITS.index(self.split), self.variant, self.position


@dataclass(frozen=True)
class Replacement:
    """One renamed entity: its index in the counterfactual, where the new names came from, and why they were chosen."""

    entity: int
    original: tuple[str, ...]
    replacement: tuple[str, ...]
    source_split: str
    source_title: str
    reason: str


@dataclass(frozen=True)
class DocumentCounterfactual:
    """`entity_map` gives each seed entity's index in `document`, or -1 if clean-up removed it."""

    origin: Origin
    document: Document
    entity_map: tuple[int, ...]
    replacements: tuple[Replacement, ...]


@dataclass(frozen=True)
class SentenceCounterfactual:
    origin: Origin
    sentence: Sentence
    causal_term: str
    new_term: str
    reasoning: str


Counterfactual = DocumentCounterfactual | SentenceCounterfactual


@dataclass(frozen=True)
class Reject:
    """A seed row that got no counterfactual. `reason` is a short kebab-case name that rejects are counted by.

    `attempt` is the text that was turned down, `relation` its intended label, and `reply` a model's raw answer.
    """

    origin: Origin
    reason: str
    detail: str = ""
    attempt: str = ""
    relation: str = ""
    reply: str = ""


class Sink(Protocol):
    """Takes kept rows while a generator runs, so that it need not hold them."""

    def pack(self, kept: Sequence[Counterfactual]) -> Any:
        """Called in any process."""

    def add(self, packed: Any, /) -> None:
        """Called in the main process, in the order of the seed's rows."""


@dataclass(frozen=True)
class Generated:
    """A generator's result. All of it is stored, so it holds no clock time, local path, key or cache-dependent count.

    `kept` leaves out what went to a `Sink`. `models` is keyed by role, such as "encoder". `details` is JSON for
    the manifest. `notes` are plain sentences that a reader of the dataset's card must know.
    `labels` fixes a sentence dataset's classes, in id order. `advice` says why the yield is low, if it is, and what
    cures it. `checkpoints` are not stored: they let a stopped build go on, and go once its rows are written.
    """

    kept: Sequence[Counterfactual]
    rejects: Sequence[Reject]
    models: Mapping[str, ModelId] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    labels: Sequence[str] | None = None
    advice: str = ""
    checkpoints: Sequence[Path] = ()
