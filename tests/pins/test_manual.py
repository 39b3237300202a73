"""The examples in the manual of 309b56f run as they are written, on small data and with a tiny encoder."""

import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import datasets
import evaluate
import pytest

import relcf
from tests.pins.pinned import FIXTURES, LATER, ROOT, run_program

# These install, start several processes, or need another server, another tool or a large corpus.
NOT_RUN = r"^(make|source|awk|perl|python) |--multi_gpu|--base-url|--from-hub|amodaresi/|runs/factual-\*"
FILES = {
    "redocred_cf": LATER / "documents",
    "semeval_pspc": FIXTURES / "pspc",
    "pairwise_consistency": ROOT / "pairwise_consistency",
    "annotations": LATER / "exported" / "brat",
    "train.json": FIXTURES / "source" / "train.jsonl",
    "dev.json": FIXTURES / "source" / "validation.jsonl",
    "test.json": FIXTURES / "source" / "test.jsonl",
    "export.json": LATER / "exported" / "label-studio.json",
    "export.jsonl": FIXTURES / "source" / "train.jsonl",
    "result.json": LATER / "paired" / "predictions" / "test.json",
    "result_cf.json": LATER / "paired" / "predictions" / "test_cf.json",
}
# What a page takes over from an earlier one.
EARLIER = {
    "audit.md": {"runs/factual": LATER / "factual", "runs/paired": LATER / "paired"},
    "publishing.md": {"my_cf": LATER / "documents"},
    "scoring.md": {"run": LATER / "paired", "test.json": LATER / "exported" / "docred.json"},
    "formats.md": {"train.json": LATER / "exported" / "docred.json"},
}


def read_rows(name):
    return list(map(json.loads, FILES[name].read_bytes().splitlines()))


def given_names():
    """What the examples leave to the reader."""
    *rows, last = read_rows("train.json")
    return {
        "relcf": relcf,
        "datasets": datasets,
        "evaluate": evaluate,
        "load_dataset": datasets.load_dataset,
        "rows": [*rows, last | {"vertexSet": [], "labels": []}],  # An example shows a reject: this has no name.
        "test_rows": read_rows("test.json"),
        "document": read_rows("test.json")[0],
        "sentences": [{"sentence": "<e1>Rain</e1> caused the <e2>flood</e2>.", "relation": "cause"}],
        "my_encoder": type("Encoder", (), {"encode": lambda self, texts: [[1.0]] * len(texts)})(),
        "my_chat": lambda messages: "",
        "my_model": lambda row: row["labels"],
    }


@pytest.fixture
def small_models(monkeypatch):
    encoder, train = str(FIXTURES / "encoder"), relcf.train
    small = {"encoder": encoder, "model": "atlop", "max_steps": 2}
    monkeypatch.setattr(relcf, "train", lambda *data, **options: train(*data, **options | small), raising=False)
    monkeypatch.setattr(relcf, "new_model", partial(relcf.new_model, encoder=encoder, model="atlop"), raising=False)


def run_line(line):
    program, *arguments = shlex.split(line.removeprefix("accelerate launch "), comments=True)
    if program == "relcf" and arguments[0] in ("export", "predict") and "--output" in arguments:
        # The upgrade step: a file that this release did not write is no longer replaced.
        Path(arguments[arguments.index("--output") + 1]).unlink(missing_ok=True)
    assert run_program(ROOT, program, *arguments)[0] == 0, line


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
@pytest.mark.parametrize("page", sorted(path.name for path in (LATER / "manual").iterdir()))
def test_a_page(page, tmp_path, monkeypatch, small_models, request):
    if page == "publishing.md":
        request.getfixturevalue("hub")
    monkeypatch.chdir(tmp_path)
    for name, source in (FILES | EARLIER.get(page, {})).items():
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / name)
    (tmp_path / "my_module.py").write_text("from tests.pins.pinned import extract\n", encoding="utf-8")

    names = given_names()
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (LATER / "manual" / page).read_text("utf-8")):
        if language == "python":
            exec(block, names)
            continue
        for line in block.replace("\\\n", " ").splitlines():
            if not line.startswith("#") and not re.search(NOT_RUN, line):
                run_line(line)
