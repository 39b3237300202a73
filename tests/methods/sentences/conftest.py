import logging
import os
import random
import signal
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from huggingface_hub.utils import are_progress_bars_disabled
from transformers.utils import logging as transformers_logging

from relcf.methods.sentences.schema import read_schema
from tests.backends.llm.conftest import cache, server  # noqa: F401


@pytest.fixture(scope="session")
def semeval():
    return read_schema("semeval")


def _process_state():
    return {
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(),
        **{f"${name}": value for name, value in os.environ.items()},
        "logging": [(log.level, list(log.handlers)) for log in map(logging.getLogger, ("", "relcf", "transformers"))],
        "bars": (transformers_logging.is_progress_bar_enabled(), are_progress_bars_disabled()),
        "signal": signal.getsignal(signal.SIGTERM),
    }


@contextmanager
def leaving_no_trace():
    # Loading any model imports it, and the import sets TORCHINDUCTOR_CACHE_DIR. That is torch's own affair.
    import torch._dynamo  # noqa: F401

    before = _process_state()
    yield
    after = _process_state()
    assert [name for name in before | after if before.get(name) != after.get(name)] == []
