"""The README's examples, the guides' and the tutorial run as they are written."""

import json
import shlex
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

from relcf.training.distributed import isolated
from tests.docs.test_pages import ROOT, blocks
from tests.pins.pinned import run_program


@pytest.fixture
def clone(built_sample, tmp_path):
    """What the examples need of a clone after `make quickstart`."""
    shutil.copytree(built_sample, tmp_path / "redocred_cf")
    shutil.copytree(ROOT / "pairwise_consistency", tmp_path / "pairwise_consistency")
    shutil.copy(ROOT / "train.py", tmp_path)
    return tmp_path


def test_the_readme_and_the_guides(clone, monkeypatch, capsys):
    """In this process, which has its libraries loaded. installed.py gives the same line to the real launcher."""
    monkeypatch.chdir(clone)
    readme, audit, training = ROOT / "README.md", ROOT / "docs/audit.md", ROOT / "docs/training.md"
    (launch,) = (block for block in blocks(readme, "sh") if block.startswith("accelerate"))
    arguments = shlex.split(launch.removeprefix("accelerate launch"))
    assert run_program(clone, *arguments, "--max-steps", "4", "--limit", "8")[0] == 0
    (clone / "runs").mkdir()
    (clone / "run").rename(clone / "runs/paired")

    examples = "\n".join(block for page in (readme, audit, training) for block in blocks(page, "python"))
    with isolated():
        exec(examples.replace("num_train_epochs=1", "max_steps=1"), {"__name__": "__main__"})
    assert blocks(readme, "text")[0] in capsys.readouterr().out
    assert json.loads((clone / "audit/audit.json").read_bytes())["counts"]
    assert (clone / "runs/own/model/relcf.json").exists()


def test_the_tutorial_at_a_small_size(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    sizes = notebook.cells[1]
    assert "= 88, 6" in sizes.source
    sizes.source = sizes.source.replace("= 88, 6", "= 12, 2")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert "and 0 of those again" in shown and "95%" in shown and "report.html" in shown
