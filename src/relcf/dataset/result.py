"""What a build returns: a dataset in memory, or an account of the folder that it was written to."""

import hashlib
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from relcf._support.drafts import is_edited, write_draft
from relcf._support.files import write_whole
from relcf.dataset.card import read_prose, render_card
from relcf.dataset.example import example
from relcf.dataset.manifest import CARD, File, Manifest
from relcf.dataset.release import DataFiles, Release
from relcf.dataset.staging import current_manifest, staging, swap_in
from relcf.errors import RelcfError, get_logger

if TYPE_CHECKING:
    from datasets import DatasetDict

logger = get_logger(__name__)


@dataclass(frozen=True)
class BuildResult:
    """A built folder. `kept` and `rejected` are keyed by counterfactual split, and `rejected` then by reason.

    For documents, `changed_triples` counts each split's triples that have a replaced entity, and
    `supported_changed_triples` those of them that the text supports, according to `judge`. If the yield is low,
    `advice` gives the cause and the cure.
    """

    folder: Path
    sample: bool
    kept: Mapping[str, int]
    rejected: Mapping[str, Mapping[str, int]]
    judge: str | None = None
    changed_triples: Mapping[str, int] = field(default_factory=dict)
    supported_changed_triples: Mapping[str, int] = field(default_factory=dict)
    advice: str = ""

    def _repr_html_(self) -> str:
        return _html(Release.open(self.folder))


@dataclass(frozen=True)
class RejectedRow:
    """A source row that got no counterfactual: which one, and why.

    `attempt` is the text that was turned down, `relation` its intended label, and `reply` a model's raw answer.
    """

    split: str
    position: int
    variant: int
    id: str
    reason: str
    detail: str
    attempt: str
    relation: str
    reply: str


class Result:
    """A counterfactual dataset in memory, as `Method.generate` returns it. In a notebook it shows one pair.

    ```python
    result = relcf.Covered().generate(train=rows)
    result.dataset("mixed")["train"][0]
    result.rejects[0].reason
    result.save("my_cf")
    ```
    """

    def __init__(
        self, manifest: Manifest, files: Mapping[str, bytes], inputs: Sequence[Path], drafts: Mapping[str, str]
    ) -> None:
        self._data, self._inputs, self._drafts = _InMemory(manifest, files), inputs, drafts

    @property
    def manifest(self) -> Manifest:
        """What the dataset holds and how it was made."""
        return self._data.manifest

    @property
    def kept(self) -> dict[str, int]:
        """The number of counterfactuals in each split of `cf-only`."""
        return {split: counts.kept for split, counts in self._data.manifest.counts.items()}

    @cached_property
    def rejects(self) -> list[RejectedRow]:
        """The rows that got no counterfactual, each with its `reason`."""
        return [RejectedRow(**row) for row in self._data.rejects()]

    def dataset(self, config: str = "mixed") -> "DatasetDict":
        """The splits of `factual`, `cf-only` or `mixed`, as `load_dataset` reads them from a saved folder."""
        from datasets import Dataset, DatasetDict, NamedSplit

        splits = DatasetDict()
        for split, names in self._data.splits(config).items():
            table = pa.concat_tables(self._data.parquet(name).read() for name in names)
            fingerprint = hashlib.sha256(" ".join(names).encode()).hexdigest()[:16]  # The names hold the rows' hashes.
            splits[split] = Dataset(table, split=NamedSplit(split), fingerprint=fingerprint)
        return splits

    def save(self, folder: str | Path) -> BuildResult:
        """Write the folder that `relcf build` would: the same data files, a manifest and a card."""
        prose = read_prose(Path(folder))
        with staging(Path(folder), self._inputs) as stage:
            self._require_edits_used(Path(folder))
            save_drafts(Path(folder), self._drafts)
            for name, content in self._data.files.items():
                write_whole(stage / name, content)
            return install(stage, self._data.manifest, prose)

    def _require_edits_used(self, folder: Path) -> None:
        """A result was made without sight of the folder, and must not undo what a person did there."""
        edited = [name for name in self._drafts if is_edited(folder / name)]
        if (last := current_manifest(folder)) and "review" in last.details.keys() - self.manifest.details.keys():
            edited.append("review")
        if edited:
            raise RelcfError(
                f"These rows were made without the {edited[0]} of {folder}, so they were not saved there. "
                "Use relcf.build on that folder, or save them in another."
            )

    def __repr__(self) -> str:
        return f"Result(method={self._data.manifest.recipe['method']!r}, kept={self.kept}, rejects={len(self.rejects)})"

    def _repr_html_(self) -> str:
        return _html(self._data)


@dataclass(frozen=True)
class _InMemory(DataFiles):
    manifest: Manifest
    files: Mapping[str, bytes]

    def __str__(self) -> str:
        return "The result"

    def read(self, name: str) -> bytes:
        return self.files[name]


def save_drafts(folder: Path, drafts: Mapping[str, str]) -> None:
    for name, text in drafts.items():
        if write_draft(folder / name, text):
            logger.info(f"Wrote {folder / name}. Read it: once you edit it, builds of this folder use your version.")


def install(stage: Path, manifest: Manifest, prose: str) -> BuildResult:
    """Add the card to the data files in `stage`, and make them their folder's dataset. `prose` is its `card.md`."""
    card = render_card(Release(stage, manifest), prose).encode()
    write_whole(stage / CARD, card)
    files = manifest.files | {CARD: File(sha256=hashlib.sha256(card).hexdigest())}
    row_hashes = Release(stage, manifest).row_hashes()
    swap_in(stage, manifest.model_copy(update={"files": files, "row_hashes": row_hashes}))
    judged = manifest.counts if manifest.judge else {}
    return BuildResult(
        stage.parent,
        manifest.sample,
        kept={split: counts.kept for split, counts in manifest.counts.items()},
        rejected={split: counts.rejected for split, counts in manifest.counts.items()},
        judge=manifest.judge,
        changed_triples={split: counts.changed_triples for split, counts in judged.items()},
        supported_changed_triples={split: counts.supported_changed_triples for split, counts in judged.items()},
        advice=manifest.advice,
    )


def _html(data: DataFiles) -> str:
    pair, manifest = example(data), data.manifest
    kept = ", ".join(f"{counts.kept:,} of {counts.attempted:,} in {split}" for split, counts in manifest.counts.items())
    rows = "".join(
        f'<tr><th>{name}</th><td style="text-align: left">{side.html(html.escape)}</td>'
        f"<td>{html.escape(side.label)}</td></tr>"
        for name, side in (("original", pair.before), ("counterfactual", pair.after))
    )
    return f"<p>Counterfactuals by {html.escape(manifest.about.title)}: {kept}.</p><table>{rows}</table>"
