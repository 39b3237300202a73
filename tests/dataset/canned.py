"""Datasets written by the real build, from counterfactuals that a test gives it in place of a method's."""

from pathlib import Path
from unittest import mock

from relcf._support.files import write_whole
from relcf.dataset.build import Job
from relcf.dataset.recipe import Recipe, SourceTable
from relcf.dataset.result import install
from relcf.dataset.staging import staging
from relcf.formats import Corpus
from relcf.methods.registry import method_named


def write(folder, splits, generated, *, method, source, name=None, seed=0, layout="docred", prose=""):
    kind = method_named(method)
    hashes = {"train": "5e" * 32, "validation": "6e" * 32, "test": "7e" * 32}
    corpora = {split: Corpus(source.get("train", split), layout, hashes[split], rows) for split, rows in splits.items()}
    table = SourceTable.model_construct(**source | ({"train": Path(source["train"])} if "train" in source else {}))
    job = Job(Recipe(table, name), kind(seed=seed, language=table.language), set(), corpora, splits)
    with (
        staging(folder) as stage,
        mock.patch.object(kind, "make", return_value=generated),
        job.run(lambda name, content: write_whole(stage / name, content)) as manifest,
    ):
        install(stage, manifest, prose)
    return folder
