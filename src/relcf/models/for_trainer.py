"""What `transformers.Trainer` needs to train our models: a collator, and a module that returns a loss."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from relcf.errors import RelcfError, get_logger, quoted
from relcf.formats import read, read_rows
from relcf.formats.spelling import relations_of
from relcf.models.base import RelationModel
from relcf.records import Document, Record

logger = get_logger(__name__)

_NAME = "a batch"


class Collator:
    """Turns labelled rows, in any layout, into a batch for `ForTrainer(model)`.

    `classes` names the class ids of sentences, as `dataset.features["relation"].names` does.
    """

    def __init__(self, model: RelationModel[Any], *, classes: Sequence[str] | None = None) -> None:
        self._model, self._classes = model, classes
        self._known = {*model.config.labels, model.config.negative_label}

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
        if not any(rows):
            raise RelcfError("The rows have no columns. Set `remove_unused_columns=False` in the `TrainingArguments`.")
        corpus = read_rows(rows, name=_NAME, labels=self._classes) if self._classes else read(list(rows), name=_NAME)
        corpus.require_every_row()
        for record in corpus.records:
            self._check(record)
        return {"examples": list(self._model.mark(corpus.records, name=_NAME))}

    def _check(self, record: Record) -> None:
        model, task = self._model, "documents" if isinstance(record, Document) else "sentences"
        if task != model.task:
            raise RelcfError(f"The model takes {model.task}, and the rows are {task}.")
        if (record.triples if isinstance(record, Document) else record.relation) is None:
            raise RelcfError("A row has no labels, so it has no loss. To predict, call `model.predict(rows)`.")
        for label in set(relations_of(record)) - self._known:
            if task == "sentences":
                raise RelcfError(f"The model has no class {quoted(label)}. If it is an id, give `Collator` `classes=`.")
            logger.warning(f"The model has no relation {quoted(label)}, so the loss leaves its triples out.")
            self._known.add(label)


class ForTrainer(nn.Module):
    """Gives a model's mean loss on a `Collator`'s batch, as `relcf train` computes it. `model` is trained in place.

    ```python
    arguments = TrainingArguments("run", learning_rate=3e-4, remove_unused_columns=False)
    Trainer(ForTrainer(model), arguments, data_collator=Collator(model), train_dataset=rows).train()
    model.save_pretrained("run/model")
    ```
    """

    def __init__(self, model: RelationModel[Any]) -> None:
        super().__init__()
        self.model = model

    def forward(self, examples: Sequence[Any], return_loss: bool = True) -> dict[str, Tensor]:
        """`Trainer.evaluate` asks for a loss only where it finds `return_loss`."""
        losses = torch.stack(list(map(self.model.loss, examples, self.model(examples))))
        return {"loss": losses.sum() / max(1, sum(map(self.model.n_decisions, examples)))}
