import atexit
import gc
import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Read when the libraries are imported, so they are set before any test module is.
os.environ |= {
    "ACCELERATE_MIXED_PRECISION": "no",  # Or hardware with bfloat16 would train in it, and round differently.
    "HF_EVALUATE_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}

# With torch and transformers loaded, the collector's passes would take a seventh of the tests' time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["RELCF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public corpora."""
    if not os.environ.get("RELCF_DATA"):
        pytest.skip("set RELCF_DATA to the folder of real corpora")
    return Path(os.environ["RELCF_DATA"]).resolve()


@pytest.fixture(scope="session")
def built_sample(tmp_path_factory):
    """The bundled documents, built once with COVERED. Copy the folder before changing it."""
    import relcf

    folder = tmp_path_factory.mktemp("built") / "sample_cf"
    relcf.build(folder, sample=True)
    return folder


@pytest.fixture(autouse=True)
def restore_logging():
    """A command run in this process takes over the package's logger, which would hide later warnings from caplog."""
    logger = logging.getLogger("relcf")
    before = logger.handlers, logger.propagate, logger.level
    yield
    logger.handlers, logger.propagate = before[:2]
    logger.setLevel(before[2])


@pytest.fixture
def call(capsys):
    """Run a command's or a script's app, and give its exit status, stdout and stderr."""
    from relcf.cli.console import run  # Only after the environment above is set.

    def invoke(app, *arguments):
        with pytest.raises(SystemExit) as stopped:
            run(app, list(map(str, arguments)))
        out, err = capsys.readouterr()
        return stopped.value.code, out, " ".join(err.split())

    return invoke
