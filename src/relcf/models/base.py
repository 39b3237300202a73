"""What every model does: predict relations for rows, and save itself."""

import filecmp
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from transformers import PreTrainedModel

from relcf._support.files import write_errors
from relcf._support.progress import progress_bar
from relcf.backends.pretrained import quietly
from relcf.errors import RelcfError
from relcf.formats import Rows, read
from relcf.models.config import ModelConfig
from relcf.models.encoder import window_length
from relcf.records import Record, Triple
from relcf.relation_names import relation_name

CONFIG_FILE = "relcf.json"
HEAD_FILE = "head.safetensors"
# A call on fewer examples than this is over too soon for a progress bar.
_BAR_FROM = 50

Marked = TypeVar("Marked")


@dataclass(frozen=True)
class Relation:
    """A predicted relation between two entities of a row, with their names and their places among its entities.

    `relation` is the label that the model was trained on. `score` is a sentence model's probability. For a document
    model it is 0.5 where a relation only just passes the threshold, and rises to 1.
    """

    head: str
    tail: str
    head_index: int
    tail_index: int
    relation: str
    score: float

    @property
    def name(self) -> str:
        """The relation's readable name, such as "place of birth" for P19."""
        return relation_name(self.relation)

    def __repr__(self) -> str:
        return f"Relation(head={self.head!r}, name={self.name!r}, tail={self.tail!r}, score={self.score:.2f})"


class RelationModel(nn.Module, ABC, Generic[Marked]):
    """A pretrained `encoder` under a new `head`. `predict` takes rows; calling it takes what `mark` returns."""

    task: ClassVar[str]
    prediction_batch_size: ClassVar[int]
    head: nn.Module

    def __init__(self, config: ModelConfig, encoder: PreTrainedModel, tokenizer: Any) -> None:
        super().__init__()
        self.config, self.encoder, self.tokenizer = config, encoder, tokenizer
        self.window = window_length(encoder, tokenizer)

    def __repr__(self) -> str:
        config = self.config
        return f"{type(self).__name__}({config.model} on {config.encoder.name}, {len(config.labels)} labels)"

    def predict(
        self,
        rows: str | Path | Rows,
        *,
        format: str | None = None,
        raise_limits: float = 1,
        encoding: str | None = None,
        offsets: str | None = None,
    ) -> list[list[Relation]]:
        """Predict the relations of each row, in any layout, in memory or in a file. Labels in the rows are not used.

        A document gets the relations that hold in it. A sentence model gives a row with two entities a list of one,
        which may be the negative class. There is one list for each row, so a row that cannot be read, or that its
        annotation tool marks as rejected or skipped, is refused. The options are as in `relcf.check`.

            entities = [{"start": 0, "end": 10, "type": "PER"}, {"start": 23, "end": 29, "type": "LOC"}]
            (found,) = model.predict([{"text": "Ines Varga was born in Tavira.", "entities": entities}])
            print([(relation.head, relation.name, relation.tail) for relation in found])
        """
        if isinstance(rows, list) and not rows:
            return []
        corpus = read(rows, layout=format, raise_limits=raise_limits, encoding=encoding, offsets=offsets)
        corpus.require_every_row()
        return self.relations(corpus.records, name=corpus.name)

    @torch.no_grad()
    def logits(self, examples: Sequence[Any], description: str = "") -> Iterator[tuple[int, Tensor]]:
        """Each marked example's row and logits, without dropout, in any order. `description` labels a bar."""
        size, was_training = self.prediction_batch_size, self.training
        # Batches by length need little padding.
        order = sorted(range(len(examples)), key=lambda row: len(examples[row].ids) if size > 1 else 0)
        self.eval()
        try:
            with progress_bar(description, len(order) if description and len(order) >= _BAR_FROM else 0) as advance:
                for rows in (order[start : start + size] for start in range(0, len(order), size)):
                    yield from zip(rows, self([examples[row] for row in rows]), strict=True)
                    advance(len(rows))
        finally:
            self.train(was_training)

    @abstractmethod
    def relations(self, records: Sequence[Record], *, name: str) -> list[list[Relation]]:
        """What `predict` returns, for documents or sentences that have been read."""

    @abstractmethod
    def mark(self, records: Sequence[Record], *, name: str) -> Sequence[Marked]:
        """Tokenise the records, and warn of anything in them that the model cannot take. `name` says whose they are."""

    @abstractmethod
    def n_decisions(self, example: Marked) -> int:
        """How many terms the example adds to the loss."""

    @abstractmethod
    def loss(self, example: Marked, logits: Tensor) -> Tensor:
        """The sum of those terms."""

    @abstractmethod
    def decode(self, logits: Tensor, *, margin: float) -> list[Triple] | str:
        """A document's triples that beat the threshold by `margin`, or a sentence's label."""

    def save_pretrained(self, folder: str | Path, *, overwrite: bool = True) -> None:
        """Save the encoder and tokenizer as transformers does, so `AutoModel` reads them too, and the head beside."""
        with staged(Path(folder), overwrite=overwrite) as stage, quietly():
            try:
                self.encoder.save_pretrained(stage)
                self.tokenizer.save_pretrained(stage)
                save_file(self.head.state_dict(), stage / HEAD_FILE)
            except Exception as error:  # safetensors and tokenizers do not report a full disk as an OSError.
                raise RelcfError(f"The model could not be saved in {folder}: {error}. Check the disk.") from error
            (stage / CONFIG_FILE).write_text(self.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
            for weights in stage.glob("*.safetensors"):
                shutil.copymode(stage / CONFIG_FILE, weights)  # safetensors lets only the owner read its files.


@contextmanager
def staged(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a folder to write in, and move its files to `folder` once they are all whole.

    Without `overwrite`, a file that is in the way must have the same content, as one from an earlier try has.
    """
    stage = folder / ".relcf.partial"
    shutil.rmtree(stage, ignore_errors=True)
    try:
        with write_errors(folder):
            stage.mkdir(parents=True)
            yield stage
            # The configuration comes last, because it is what makes a folder a model.
            names = sorted((file.name for file in stage.iterdir()), key=CONFIG_FILE.__eq__)
            for name in () if overwrite else names:
                if (folder / name).exists() and not filecmp.cmp(stage / name, folder / name, shallow=False):
                    raise RelcfError(f"{folder / name} would be overwritten. Move it away, then add --resume.")
            for name in names:
                (stage / name).replace(folder / name)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
