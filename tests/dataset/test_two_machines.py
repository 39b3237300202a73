import json
from types import SimpleNamespace

import pytest

import relcf
from relcf.dataset.release import Release
from relcf.methods.covered import blocks
from tests.launching import launch_on_two_machines

# One launch makes three builds, because starting it takes longer than they do. The second machine dies in the last.
BUILDS = """
import os, signal, sys
import relcf
from relcf._support import parallel
from relcf.cli import main
from relcf.methods.covered import blocks

blocks.BLOCK_DOCUMENTS = 15
relcf.build("same", train="train.json", variants=2)
try:
    relcf.build("different", train="own.json")
except relcf.RelcfError as error:
    print(error, flush=True)
if not parallel.is_main():
    parallel.mapping = lambda *arguments, **options: os.kill(os.getpid(), signal.SIGKILL)
sys.argv[1:] = ["build", "killed", "--train", "train.json"]
main()
"""


@pytest.fixture(scope="module")
def launch(sample_rows, tmp_path_factory):
    folders, rows = [tmp_path_factory.mktemp("machine") for _ in range(2)], sample_rows["train"][:40]
    for folder, own in zip(folders, (rows, rows[::-1]), strict=True):
        (folder / "train.json").write_text(json.dumps(rows))
        (folder / "own.json").write_text(json.dumps(own))
        (folder / "builds.py").write_text(BUILDS)
    return SimpleNamespace(folders=folders, results=launch_on_two_machines(folders, "builds.py"))


def test_two_machines_write_the_files_of_one_on_the_first(launch, tmp_path, monkeypatch):
    first, second = launch.folders
    monkeypatch.setattr(blocks, "BLOCK_DOCUMENTS", 15)
    relcf.build(tmp_path / "same", train=first / "train.json", variants=2)

    assert Release.open(first / "same").manifest == Release.open(tmp_path / "same").manifest
    assert not (second / "same").exists()
    assert all(any((folder / "cache/embeddings").iterdir()) for folder in launch.folders)


def test_machines_with_different_data_are_refused(launch):
    assert all("differ in the train data" in result.stdout for result in launch.results)
    assert not (launch.folders[0] / "different").exists()


def test_a_machine_that_dies_stops_the_other_with_a_message(launch):
    assert all(result.returncode for result in launch.results)
    assert "error: Another process of the launch has stopped" in launch.results[0].stderr
    assert not (launch.folders[0] / "killed").exists()
