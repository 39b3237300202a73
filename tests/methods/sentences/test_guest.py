"""A sentence method leaves the caller's process as it found it, and runs inside a notebook's event loop."""

import asyncio

import pytest

from relcf import Pspc
from relcf.methods.sentences.baselines.paraphrases import MaskedLm, Synonym
from tests.backends.llm.scripted_server import error
from tests.methods.sentences.baselines.conftest import COINS, wordnet  # noqa: F401
from tests.methods.sentences.baselines.test_paraphrases import MASKED
from tests.methods.sentences.conftest import leaving_no_trace
from tests.methods.sentences.pspc.test_function import my_chat
from tests.methods.sentences.pspc.test_guided import SMALL
from tests.methods.sentences.pspc.test_hosted_build import obliging_model, rows


def kept_in_a_notebook(method, splits):
    async def cell():
        with leaving_no_trace():
            return method.make(splits).kept

    return asyncio.run(cell())


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
def test_a_server_that_needs_a_retry(server, tmp_path, batch):
    troubles, server.script = [error(500, "oops")], obliging_model
    server.intercept = lambda method, path: troubles.pop() if troubles else None
    pspc = Pspc(model="scripted", base_url=server.url, batch=batch, poll_seconds=0.001, cache_dir=tmp_path)
    assert kept_in_a_notebook(pspc, rows(1)) and not troubles


def test_a_function():
    assert kept_in_a_notebook(Pspc(model=my_chat), rows(1))


def test_local_models_and_wordnet(wordnet, tmp_path):  # noqa: F811
    guided = Pspc(model=SMALL, verify=False, cache_dir=tmp_path)
    for method in (guided, MaskedLm(masked_model=MASKED), Synonym(wordnet=wordnet)):
        assert kept_in_a_notebook(method, {"train": [COINS]})
