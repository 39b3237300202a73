"""Rows left in their shards must be, in every respect, the rows that reading gives."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from relcf import RelcfError
from relcf._support import spool
from relcf.dataset.loading import Source, Split, load
from relcf.dataset.pairing import entity_maps
from relcf.dataset.release import Release
from relcf.dataset.writing import _DOCUMENTS
from relcf.formats import Corpus, totals
from relcf.formats.shards import Shard, Sharded, ShardRows
from tests.hub.pointing import hub  # noqa: F401
from tests.hub.releases import documents

PINS = Path(__file__).parents[1] / "pins" / "fixtures"
TEXT = st.text(st.sampled_from('aZ"\\/é語😀\t\x7f[],'), min_size=1, max_size=3)


@st.composite
def rows(draw):
    words, n = draw(st.lists(TEXT, min_size=3, max_size=5)), draw(st.integers(0, 3))
    entities = [[{"name": words[e], "sent_id": 0, "pos": [e, e + 1], "type": "PQ"[e % 2]}] for e in range(n)]
    end = st.integers(0, max(0, n - 1))
    label = st.fixed_dictionaries(
        {"h": end, "t": end, "r": st.sampled_from(["near", "owns", "ça va"]), "evidence": st.lists(st.just(0))}
    )
    labels = draw(st.none() | st.lists(label, max_size=4 * bool(n)))
    marks = [draw(st.booleans()) for _ in labels or ()]
    return {"title": draw(TEXT), "sents": [words, ["."]], "vertexSet": entities, "labels": labels, "supported": marks}


def facts(split):
    counts = (totals.type_counts, totals.entity_counts, totals.self_relations, totals.unlabelled_rows)
    return (
        [list(items) for items in (split.records, split.links, split.supported, split.lineage())],
        [(split.records[at], split.links[at]) for at in range(len(split.records))],
        (split.sha256, split.supported_sha256, split.relations, split.symmetric),
        [count(split.records) for count in counts],
    )


@settings(max_examples=40, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(rows(), min_size=2, max_size=6), st.data())
def test_any_selection_gives_the_same_rows_counts_and_hashes(drawn, data):
    linked = [
        row | {"id": f"a-{n // 2}" + "-cf1" * (n % 2), "original_doc_id": n // 2, "is_counterfactual": n % 2 == 1}
        for n, row in enumerate(drawn)
    ]
    table, cut = pa.Table.from_pylist(linked, _DOCUMENTS), data.draw(st.integers(1, len(drawn) - 1))
    chosen = data.draw(st.lists(st.integers(0, len(drawn) - 1), min_size=1))
    symmetric = frozenset(data.draw(st.sampled_from([(), ("near", "ça va")])))
    read = replace(Split.from_rows(table.to_pylist(), Source("s"), "a"), symmetric=symmetric)
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        shards = []
        for name, part in (("é", table[:cut]), ("b", table[cut:])):
            with Path(folder, name).open("wb") as file:
                pq.write_table(part, file, row_group_size=2)
            shards.append(Shard(Path(folder, name), len(part)))
        expected = facts(read.select(chosen).both_ways())
        patch.setattr(spool, "IN_MEMORY", 0)
        found = Split.from_shards(ShardRows.of(shards), Source("s"), "a", symmetric).select(chosen).both_ways()
        assert isinstance(found.records, Sharded) and facts(found) == expected


@pytest.mark.parametrize("stored", ["default", "paper", "309b56f/documents"])
def test_datasets_of_earlier_releases_keep_their_hashes_and_pairs(stored, monkeypatch):
    def outcome():
        split = load(PINS / stored, config="mixed").split("train")
        pairs = entity_maps(split.select(split.factual_rows()), split)
        return isinstance(split.records, Sharded), facts(split), list(map(list, pairs))

    _, *expected = outcome()
    monkeypatch.setattr(spool, "IN_MEMORY", 0)
    assert outcome() == (True, *expected)


@pytest.mark.parametrize("symmetric", [[], ["P19"]])
def test_the_hashes_that_a_build_stores_are_used_for_whole_splits_only(tmp_path, monkeypatch, symmetric):
    def hashes():
        split = load(tmp_path / "built", config="mixed").split("train")
        return [split.select(rows).both_ways().sha256 for rows in (range(7), range(7, 13), range(1, 7), range(13))]

    def build():
        with monkeypatch.context() as patch:
            patch.setattr("relcf.dataset.writing.SHARD_ROWS", 4)
            patch.setattr("tests.dataset.canned.Corpus", partial(Corpus, symmetric=frozenset(symmetric)))
            return documents(tmp_path / "built", rows=7).manifest

    small = build()
    assert (small.row_hashes, small.symmetric) == ({}, symmetric)
    expected = hashes()
    monkeypatch.setattr(spool, "IN_MEMORY", 5)
    assert build().row_hashes == {"factual": {"train": expected[0]}, "cf-only": {"train": expected[1]}}
    with mock.patch.object(totals, "_sharded_json", wraps=totals._sharded_json) as taken:
        assert hashes() == expected and taken.call_count == 2


def test_labels_that_reading_would_respell_are_read(tmp_path):
    entities = [[{"name": "a", "sent_id": 0, "pos": [0, 1], "type": name}] for name in ("PER", "PER", "per")]
    row = {"title": "t", "sents": [["a"]], "vertexSet": entities, "labels": []}
    pq.write_table(pa.Table.from_pylist([row], _DOCUMENTS), tmp_path / "a")
    split = Split.from_shards(ShardRows.of([Shard(tmp_path / "a", 1)]), Source("s"), "a", ())
    assert totals.type_counts(split.records) == {"PER": 3}


def test_a_shard_that_goes_while_it_is_in_use_is_explained(built_sample, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 5)
    split = load(shutil.copytree(built_sample, tmp_path / "copy")).split("train")
    shutil.rmtree(tmp_path / "copy")
    with pytest.raises(RelcfError, match=r"factual-train-\w+.parquet can no longer be read"):
        split.records[0]


def test_a_large_dataset_on_the_hub_stays_in_its_shards_unless_it_was_edited(hub, built_sample, monkeypatch):  # noqa: F811
    expected = load(built_sample).split("train").sha256
    manifest = Release.open(built_sample).manifest
    files = {name: (built_sample / name).read_bytes() for name in (*manifest.files, "manifest.json")}
    hub.add("ns/built", files, tag="v1.0.0")
    hub.add("ns/built", {"README.md": files["README.md"] + b"Edited."}, tag="v2.0.0")
    monkeypatch.setattr(spool, "IN_MEMORY", 5)
    splits = [load("ns/built", revision=tag).split("train") for tag in ("v1.0.0", "v2.0.0")]
    assert [(isinstance(split.records, Sharded), split.sha256) for split in splits] == [
        (True, expected),
        (False, expected),
    ]
