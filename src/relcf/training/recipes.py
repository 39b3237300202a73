"""The settings of a training run, and the two recipes that fill them in."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PositiveInt

from relcf._support.settings import Settings, validate
from relcf.errors import RelcfError, suggest
from relcf.models.config import ModelName, PairHead

RecipeName = Literal["paper", "small"]
Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]


class TrainingSettings(Settings):
    """`batch_size` is for each process, and a step takes `accumulation` such batches. `max_steps` overrides `epochs`.

    `encoder_layers` is how many of the encoder's layers are kept, from the bottom. None keeps them all.
    `freeze` is the share of the encoder's layers, from the bottom, that is not trained. Any share includes embeddings.
    `margins` are tried on the validation split; without one, the first is taken.
    `agreement` weighs the penalty of paired training, and is None in any other. `invented_share` of its
    counterfactuals are invented as it goes. With `muon`, linear layers learn by Muon, and only the rest by Adam.
    """

    encoder: str
    encoder_layers: PositiveInt | None = None
    epochs: PositiveInt
    max_steps: PositiveInt | None = None
    eval_every: PositiveInt = 1
    batch_size: PositiveInt
    accumulation: PositiveInt = 1
    encoder_rate: Rate
    head_rate: Rate
    warmup: Share = 0.06
    muon: bool = False
    adam_beta2: float = 0.999
    adam_epsilon: float = 1e-6
    freeze: Share = 0.0
    encoder_dropout: bool = True
    agreement: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    invented_share: Share = 0.0
    mask_entities: bool = False
    head: PairHead = PairHead()
    margins: tuple[float, ...] = (0.0,)

    @property
    def constant_share(self) -> float:
        """The share of the encoder's layers that give a text the same output at every step."""
        return 0 if self.encoder_dropout else self.freeze


_PAPER_DOCUMENTS = {
    "encoder": "FacebookAI/roberta-large",
    "epochs": 30,
    "batch_size": 4,
    "encoder_rate": 3e-5,
    "head_rate": 1e-4,
}
_SMALL = {
    "encoder": "sentence-transformers/all-MiniLM-L6-v2",
    "head_rate": 1e-3,
    "adam_beta2": 0.99,
    "encoder_rate": 2e-4,
    "encoder_dropout": False,
}


def _margins(usual: float) -> tuple[float, ...]:
    """On few documents the learnt threshold is too cautious for new ones, so a margin below it scores better."""
    return tuple(sorted((quarters / 4 for quarters in range(-14, 3)), key=lambda margin: abs(margin - usual)))


_SMALL_DOCUMENTS = _SMALL | {"epochs": 6, "batch_size": 1, "freeze": 0.5, "margins": _margins(-1)}
_SMALL_HEAD: dict[str, Any] = {"width": 256, "block_width": 8, "hints": True}
_SMALL_GRID = PairHead(**_SMALL_HEAD, layout_hints=True, chain_width=32, axial_layers=2, axial_width=128)

_RECIPES: dict[tuple[RecipeName, ModelName], dict[str, Any]] = {
    ("paper", "kd-docre"): _PAPER_DOCUMENTS | {"head": PairHead(width=1024, axial_layers=6)},
    ("paper", "atlop"): _PAPER_DOCUMENTS,
    ("paper", "r-bert"): {
        "encoder": "google-bert/bert-base-uncased",
        "epochs": 10,
        "batch_size": 16,
        "encoder_rate": 2e-5,
        "head_rate": 2e-5,
        "warmup": 0,
        "adam_epsilon": 1e-8,
    },
    ("small", "kd-docre"): _SMALL_DOCUMENTS | {"head": _SMALL_GRID},
    ("small", "atlop"): _SMALL_DOCUMENTS | {"head": PairHead(**_SMALL_HEAD)},
    ("small", "r-bert"): _SMALL | {"epochs": 8, "batch_size": 8, "accumulation": 2},
}

# One step of Muon costs more than a document, so it takes several. A smaller corpus would be left with too few steps.
_MUON = {"muon": True, "encoder_rate": 8e-4, "head_rate": 2.5e-3, "margins": _margins(-1.5)}
_MUON_ROWS_PER_STEP = 6
_MUON_FROM_ROWS = 200
_AGREEMENT = 3.0
_INVENTED_SHARE = 0.5
# The last steps of paired training, which take a document with its counterfactual. Pairs from the start cost F1.
PAIRED_SHARE = 0.5


def resolve(
    recipe: RecipeName, model: ModelName, *, mixed: bool, paired: bool = False, rows: int = 0, overrides: dict[str, Any]
) -> TrainingSettings:
    """The recipe's settings for so many training rows, under each override that is not None."""
    if recipe not in get_args(RecipeName):
        raise RelcfError(f"There is no recipe {recipe!r}. {suggest(str(recipe), get_args(RecipeName))}")
    table = dict(_RECIPES[recipe, model])
    if (recipe, model) == ("small", "kd-docre") and rows >= _MUON_FROM_ROWS:
        batch_size = max(1, overrides.get("batch_size") or 1)
        table |= _MUON | {"accumulation": max(1, round(_MUON_ROWS_PER_STEP / batch_size))}
    if paired:
        table |= {"agreement": _AGREEMENT, "invented_share": 0 if model == "r-bert" else _INVENTED_SHARE}
        if recipe == "paper" or model == "r-bert":
            table["epochs"] = int(table["epochs"] / (1 + PAIRED_SHARE))  # A paired step has twice the rows.
    elif mixed and model != "r-bert":
        table["epochs"] //= 2  # As in COVERED: an epoch has twice the documents.
    table |= {name: value for name, value in overrides.items() if value is not None}
    return validate(TrainingSettings, table, where="Training options")
