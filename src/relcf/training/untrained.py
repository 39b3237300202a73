"""A recipe's model before training: for `train`, and for a loop of the user's own."""

from pathlib import Path
from typing import Any, NamedTuple, Self

from transformers import PreTrainedModel

from relcf.backends.pretrained import identify
from relcf.dataset.loading import Split
from relcf.errors import RelcfError
from relcf.formats import Rows, totals
from relcf.labels import ordered_labels
from relcf.models import RelationModel, assemble
from relcf.models.config import ModelConfig, ModelName
from relcf.models.encoder import load_encoder
from relcf.models.layers import freeze_bottom, keep_bottom, turn_dropout_off
from relcf.scoring import choose_negative
from relcf.training.recipes import RecipeName, TrainingSettings, resolve

_MODELS: dict[str, tuple[ModelName, ...]] = {"documents": ("kd-docre", "atlop"), "sentences": ("r-bert",)}


class Classes(NamedTuple):
    """The labels that a model can give, the entity types that it knows, the negative label and the undirected ones."""

    labels: tuple[str, ...]
    entity_types: tuple[str, ...]
    negative: str | None
    symmetric: tuple[str, ...] = ()

    @classmethod
    def of(cls, split: Split, negative: str | None) -> Self:
        if split.task == "sentences":
            return cls(split.labels or ordered_labels(split.relations), (), negative)
        types = totals.type_counts(split.records)
        labels = tuple(sorted(split.relations.keys() - {negative}))
        return cls(labels, tuple(sorted(types)), negative, tuple(sorted(split.symmetric.intersection(labels))))


def new_model(
    rows: str | Path | Rows,
    *,
    model: ModelName | None = None,
    recipe: RecipeName = "small",
    encoder: str | None = None,
    freeze: float | None = None,
    mask_entities: bool = False,
    negative_label: str | None = None,
) -> RelationModel[Any]:
    """An untrained model for the labels of these training rows, to train in your own loop. The options are `train`'s.

    ```python
    from relcf.models import Collator, ForTrainer

    model = relcf.new_model(rows)
    arguments = TrainingArguments("run", learning_rate=3e-4, remove_unused_columns=False)
    Trainer(ForTrainer(model), arguments, data_collator=Collator(model), train_dataset=rows).train()
    ```
    """
    split = Split.from_file(rows)
    split.require_labels()
    model = choose_model(model, split.task, str(split))
    overrides = {"encoder": encoder, "freeze": freeze, "mask_entities": mask_entities}
    settings = resolve(recipe, model, mixed=False, overrides=overrides)
    classes = Classes.of(split, choose_negative(split, negative_label))
    return untrained(model, settings, classes, *load_encoder(settings.encoder), sample=False)


def choose_model(model: ModelName | None, task: str, data: str) -> ModelName:
    choices = _MODELS[task]
    if model not in (None, *choices):
        raise RelcfError(f"{data} holds {task}, so --model must be {' or '.join(choices)}, not {model}.")
    return model or choices[0]


def untrained(
    model: ModelName,
    settings: TrainingSettings,
    classes: Classes,
    encoder: PreTrainedModel,
    tokenizer: Any,
    *,
    sample: bool,
) -> RelationModel[Any]:
    """Cut and freeze the pretrained encoder as the settings say, and put a new head on it."""
    if settings.encoder_layers:
        keep_bottom(encoder, settings.encoder_layers)
    if settings.freeze:
        freeze_bottom(encoder, settings.freeze)
    if not settings.encoder_dropout:
        turn_dropout_off(encoder)
    config = ModelConfig(
        model=model,
        encoder=identify(settings.encoder),
        labels=classes.labels,
        entity_types=classes.entity_types,
        head=settings.head,
        margin=settings.margins[0],
        negative_label=classes.negative,
        symmetric=classes.symmetric,
        mask_entities=settings.mask_entities,
        sample=sample,
    )
    return assemble(config, encoder, tokenizer)
