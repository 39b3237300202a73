"""KD-DocRE, ATLOP and R-BERT, over any BERT-like encoder."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import PreTrainedModel

from relcf._support.files import stored_json
from relcf.backends.pretrained import loading
from relcf.errors import RelcfError
from relcf.models.base import CONFIG_FILE, HEAD_FILE, Relation, RelationModel
from relcf.models.config import FORMAT_VERSION, ModelConfig
from relcf.models.document import DocumentModel
from relcf.models.encoder import load_encoder
from relcf.models.for_trainer import Collator, ForTrainer
from relcf.models.sentence import SentenceModel

__all__ = ["Collator", "ForTrainer", "Relation", "RelationModel", "assemble", "from_pretrained"]


def assemble(config: ModelConfig, encoder: PreTrainedModel, tokenizer: Any) -> RelationModel[Any]:
    """The model that `config` names, with a head that is not yet trained."""
    return (SentenceModel if config.model == "r-bert" else DocumentModel)(config, encoder, tokenizer)


def from_pretrained(model: str | Path, *, revision: str | None = None) -> RelationModel[Any]:
    """Load a saved model, in evaluation mode, from its folder, its training run's folder or the Hub.

    It is a `torch` module on the CPU, so `.to("cuda")` moves it.

        model = relcf.models.from_pretrained("run")
        model.predict([{"sentence": "<e1>Rain</e1> caused the <e2>flood</e2>."}])
    """
    folder = Path(model)
    if folder.is_dir() and revision:
        raise RelcfError(f"{model} is a folder, and only a Hub model has revisions. Leave --revision out.")
    if not folder.is_dir():
        # "runs/first" could be a Hub id, but where there is a folder "runs" it is a slip.
        if isinstance(model, Path) or model.count("/") != 1 or folder.parent.is_dir():
            raise RelcfError(f"There is no folder {model}. Give a model's folder, or a Hub id as NAMESPACE/NAME.")
        with loading(str(model), "MODEL"):
            wanted = ["*.json", "*.safetensors", "*.txt", "*.model"]
            folder = Path(snapshot_download(str(model), revision=revision, allow_patterns=wanted))
    if (folder / "model" / CONFIG_FILE).is_file():
        folder /= "model"
    if not (folder / CONFIG_FILE).is_file():
        raise RelcfError(f"{model} has no {CONFIG_FILE}. Give the --output-dir of a training run that has finished.")
    with stored_json(folder / CONFIG_FILE, FORMAT_VERSION, "Copy the model again, or train it again.") as content:
        config = ModelConfig.model_validate(content)
    try:
        with torch.random.fork_rng(devices=[]):  # A new head draws its weights from the caller's generator.
            loaded = assemble(config, *load_encoder(str(folder), option="MODEL"))
        loaded.head.load_state_dict(load_file(folder / HEAD_FILE))
    except (ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = " ".join(str(error).split())[:200]
        raise RelcfError(f"The model in {model} is damaged: {cause}\nCopy it again, or train it again.") from error
    return loaded.eval()
