"""Datasets made from rows, and kept in memory."""

import pandas as pd
import pytest
from datasets import Dataset, DatasetDict, load_dataset

import relcf
from relcf import RelcfError
from relcf.dataset.build import generate
from relcf.dataset.release import Release
from tests.methods.toy import Initials


def data_files(folder):
    return {path.name: path.read_bytes() for path in (folder / "data").iterdir()}


@pytest.fixture(scope="module")
def result(sample_rows, built_sample):
    return relcf.Covered(language="en").generate(**sample_rows)


@pytest.mark.parametrize("config", ["factual", "cf-only", "mixed"])
def test_rows_in_memory_equal_the_built_folders(result, built_sample, config):
    in_memory, loaded = result.dataset(config), load_dataset(str(built_sample), config)
    assert list(in_memory) == list(loaded)
    for split in loaded:
        assert in_memory[split].features == loaded[split].features
        assert in_memory[split].to_list() == loaded[split].to_list()


def test_saving_writes_the_builds_data_files(result, built_sample, tmp_path):
    assert result.save(tmp_path / "cf").kept == result.kept
    assert data_files(tmp_path / "cf") == data_files(built_sample)
    assert relcf.check(tmp_path / "cf").ok


def test_the_rejects_in_memory_are_the_saved_ones(sample_rows, tmp_path):
    result = relcf.Covered(names="corpus", variants=1).generate(train=sample_rows["train"][:12])
    result.save(tmp_path)
    assert [vars(reject) for reject in result.rejects] == Release.open(tmp_path).rejects() != []


def test_a_filter_moves_rows_to_the_rejects(result, sample_rows):
    def first_ten(original, counterfactual):
        return None if counterfactual["original_doc_id"] < 10 else "late"

    filtered = relcf.Covered(language="en", filters=[first_ten]).generate(**sample_rows)
    whole = result.dataset()["test_cf"].to_list()
    assert filtered.dataset()["test_cf"].to_list() == [row for row in whole if row["original_doc_id"] < 10]
    assert (
        sum(reject.reason == "late" for reject in filtered.rejects)
        == sum(result.kept.values()) - sum(filtered.kept.values())
        > 0
    )


def test_sentences_keep_their_class_names(tmp_path):
    result = relcf.build(tmp_path, sample=True, method="random-phrase", limit=20)
    assert "&lt;e1&gt;" in result._repr_html_()
    loaded = load_dataset(str(tmp_path), "factual")
    in_memory = generate(train=loaded, method="random-phrase").dataset("factual")
    assert in_memory["train"].features == loaded["train"].features
    assert in_memory["train"].to_list() == loaded["train"].to_list()


@pytest.mark.parametrize("container", [Dataset.from_list, pd.DataFrame, iter])
def test_every_container_gives_the_same_rows(sample_rows, container):
    rows = sample_rows["test"]
    expected = Initials().generate(rows).dataset()["train"].to_list()
    assert Initials().generate(container(rows)).dataset()["train"].to_list() == expected


def test_a_dataset_dict_gives_all_its_splits_or_the_one_asked_for(sample_rows):
    rows = Dataset.from_list(sample_rows["test"])
    splits = DatasetDict(train=rows.skip(8), dev=rows.skip(3).take(5), test=rows.take(3))
    sizes = {"train": len(rows) - 8, "validation": 5, "test": 3}
    assert sizes.items() <= Initials().generate(splits).dataset("factual").num_rows.items()
    assert list(Initials().generate(test=splits).dataset("factual")) == ["test", "test_cf"]
    with pytest.raises(RelcfError, match="mapping with the keys title"):
        Initials().generate(sample_rows["test"][0])
    assert relcf.check(splits).rows == sum(sizes.values())


def test_a_notebook_shows_one_pair_as_text(sample_rows):
    row = sample_rows["test"][0]
    result = Initials().generate([row | {"sents": [[*words, "<script>"] for words in row["sents"]]}])
    page = result._repr_html_()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert all(f"<th>{side}</th>" in page for side in ("original", "counterfactual")) and "<b>" in page
    assert repr(result) == "Result(method='initials', kept={'train': 1}, rejects=0)"


def test_a_build_never_clears_away_a_file_that_it_reads(sample_rows, tmp_path):
    relcf.build(tmp_path, train=sample_rows["test"], method=Initials())
    before = data_files(tmp_path)
    (own,) = (tmp_path / "data").glob("factual-train-*")
    with pytest.raises(RelcfError, match="is part of the input"):
        relcf.build(tmp_path, train=own, limit=3, method=Initials())
    assert data_files(tmp_path) == before
    assert {path.name for path in tmp_path.iterdir()} == {"README.md", "manifest.json", "data"}


def test_the_package_lists_its_names():
    assert dir(relcf) == sorted(relcf.__all__)
    assert all(getattr(relcf, name).__doc__ for name in relcf.__all__)
    assert callable(relcf.models.from_pretrained)
