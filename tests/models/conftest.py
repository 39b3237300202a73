import functools

import pytest
import torch

from relcf.backends.pretrained import ModelId
from relcf.models import assemble
from relcf.models.config import ModelConfig, PairHead
from relcf.models.encoder import load_encoder
from tests.models.tiny import VERBS, save_encoder


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    return functools.cache(lambda architecture="Bert": save_encoder(tmp_path_factory.mktemp("encoder"), architecture))


@pytest.fixture(scope="session")
def tokenizer(encoder_folder):
    return load_encoder(encoder_folder())[1]


@pytest.fixture(scope="session")
def make_model(encoder_folder):
    def make(model="kd-docre", architecture="Bert", *, hints=True):
        grid = {"axial_layers": 2, "chain_width": 4, "layout_hints": True} if model == "kd-docre" else {}
        head = PairHead(width=16, block_width=4, hints=hints, **grid)
        config = ModelConfig(
            model=model,
            encoder=ModelId("tiny"),
            labels=(*VERBS.values(), "no_relation"),
            entity_types=("Disease", "Gene product"),
            head=head,
        )
        torch.manual_seed(0)
        made = assemble(config, *load_encoder(encoder_folder(architecture))).eval()
        for weight in made.head.parameters():
            torch.nn.init.normal_(weight, std=0.2)  # Tables that start at zero would hide mistakes.
        return made

    return make
