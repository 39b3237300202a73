import json
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import relcf
from relcf import RelcfError, formats
from relcf._support.files import file_sha256
from tests.formats.samples import facts, names
from tests.hub import releases
from tests.methods.toy import Initials


@pytest.fixture
def export(tmp_path):
    def write(release, format, name="out"):
        result = relcf.export(release.folder, split="train", format=format, output=tmp_path / name)
        return result, formats.read(result.path)

    return write


def train_of(release):
    return formats.read_rows(release.rows("mixed", "train"), name="train", labels=release.manifest.labels).records


@pytest.mark.parametrize("format", ["semeval", "tacred", "opennre"])
@pytest.mark.parametrize("name", ["out", "a folder/é.gz"])
def test_sentences_come_back_with_their_spacing(tmp_path, export, format, name):
    release = releases.sentences(tmp_path / "built", term='(out  of),\t"the"')
    result, again = export(release, format, name)
    assert (again.layout, again.records, result.rows) == (format, train_of(release), 5)
    assert result.lost == ({"how a counterfactual was made": 2} if format == "semeval" else {})


def test_documents_come_back_with_every_column(tmp_path, export):
    release = releases.documents(tmp_path / "built", person="Zoë")
    result, again = export(release, "docred")
    assert (again.records, result.lost) == (train_of(release), {})
    assert json.loads(result.path.read_text(encoding="ascii")) == release.rows("mixed", "train")


def test_offsets_follow_each_layouts_own_convention(tmp_path, export):
    release = releases.sentences(tmp_path / "built", term="(from)", type="THING")
    tacred = json.loads(export(release, "tacred")[0].path.read_bytes())[-1]
    assert " ".join(tacred["token"]) == "She moved the eggs -LRB- from -RRB- box train1 ."
    assert [tacred[key] for key in ("subj_start", "subj_end", "obj_start", "obj_end")] == [3, 3, 7, 8]
    assert (tacred["obj_type"], tacred["original_id"]) == ("THING", "train1")
    opennre = json.loads(export(release, "opennre")[0].path.read_bytes().splitlines()[-1])
    assert opennre["t"] == {"name": "box train1", "pos": [7, 9], "type": "THING"}


def test_tokens_that_were_edited_since_win_over_the_stored_text(tmp_path, export, read):
    result, _ = export(releases.sentences(tmp_path / "built"), "opennre")
    corpus = read(result.path.read_text(encoding="ascii").replace('"moved"', '"took"', 1))
    assert (corpus.records[0].text, corpus.problems[0].kind) == (
        "She took the eggs into box train0 .",
        "text differs from tokens",
    )


def test_types_that_semeval_cannot_hold_are_counted(tmp_path, export):
    result, again = export(releases.sentences(tmp_path / "built", type="THING"), "semeval")
    assert (result.lost["entity types of a sentence"], again.records[0].head.type) == (5, "")


def test_sentences_as_documents(tmp_path, export):
    result, again = export(releases.sentences(tmp_path / "built", old="Other"), "docred")
    assert [len(document.triples) for document in again.records] == [0, 0, 0, 1, 1]
    assert result.lost == {"spacing of a sentence": 5, "the label 'Other', which became no triple": 3}


def test_documents_as_sentences(tmp_path, export):
    result, again = export(releases.documents(tmp_path / "built"), "tacred")
    assert again.records[-1].tagged == "<e1>Ada</e1> was born in <e2>Town1</e2>."
    assert result.lost == {"a document's other sentences, mentions and columns": 5}


def test_a_line_break_is_refused_for_semeval_and_the_old_file_stays(tmp_path, export):
    release = releases.sentences(tmp_path / "built", term="out\nof")
    before = export(release, "opennre")[0].path.read_bytes()
    with pytest.raises(RelcfError, match="cannot hold sentence 'train0-cf1'"):
        export(release, "semeval")
    assert (tmp_path / "out").read_bytes() == before


def test_a_full_disk_leaves_the_old_file(tmp_path, export, monkeypatch):
    def no_space(_):
        raise OSError("No space left on device")

    release = releases.sentences(tmp_path / "built")
    old = export(release, "opennre")[0].path.read_bytes()
    monkeypatch.setattr("os.fsync", no_space)
    with pytest.raises(RelcfError, match="No space"):
        export(release, "tacred")
    assert (tmp_path / "out").read_bytes() == old
    assert sorted(path.name for path in tmp_path.iterdir()) == ["built", "out"]


@pytest.mark.parametrize(
    ("format", "name", "message"),
    [
        ("tacrd", "out", "Did you mean 'tacred'"),
        ("tacred", "built", "is a folder"),
        ("tacred", "built/manifest.json", "the dataset's own files"),
    ],
)
def test_mistaken_options(tmp_path, export, format, name, message):
    with pytest.raises(RelcfError, match=message):
        export(releases.sentences(tmp_path / "built"), format, name)


def test_the_source_is_not_overwritten(tmp_path, export):
    release = releases.sentences(tmp_path / "built")
    (seed := tmp_path / "train.json").write_bytes(b"the only copy")
    manifest = release.folder / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"5e" * 32, file_sha256(seed).encode()))
    with pytest.raises(RelcfError, match="is the source that"):
        export(release, "tacred", seed.name)
    assert seed.read_bytes() == b"the only copy"


def test_only_an_unedited_export_is_replaced(sample_rows, write_json, tmp_path):
    source = write_json("train.json", sample_rows["test"][:3])
    relcf.build(tmp_path / "cf", train=source, method=Initials())
    export = partial(relcf.export, tmp_path / "cf", split="train")
    (out := tmp_path / "out.json").touch()
    for format in ("docred", "spans", "spans", "docred"):
        export(format=format, output=out)
    write_json("train.json", sample_rows["test"][:4])
    out.write_bytes(out.read_bytes() + b"\n")
    for path in (source, out, write_json("another corpus.json", sample_rows["train"][:1])):
        before = path.read_bytes()
        with pytest.raises(RelcfError, match="was not written by relcf, or was edited since"):
            export(format="spans", output=path)
        assert path.read_bytes() == before


def test_a_link_is_followed(tmp_path, export):
    release = releases.sentences(tmp_path / "built")
    (tmp_path / "link").symlink_to(tmp_path / "target")
    export(release, "tacred", "link")
    assert formats.read(tmp_path / "target").records == train_of(release)


def test_a_shard_of_the_source_is_not_overwritten(sample_rows, write_json, tmp_path):
    shards = [write_json(f"part-{i}.json", sample_rows["test"][i::2]) for i in range(2)]
    relcf.build(tmp_path / "cf", train=tmp_path / "part-*.json", method=Initials())
    before = shards[1].read_bytes()
    (tmp_path / "link.json").symlink_to(shards[1])
    for output in (shards[1], tmp_path / "link.json"):
        with pytest.raises(RelcfError, match="is the source"):
            relcf.export(tmp_path / "cf", split="train", format="docred", output=output)
    assert shards[1].read_bytes() == before


def test_an_export_goes_through_a_pipe(sample_rows, tmp_path):
    relcf.build(tmp_path / "cf", train=sample_rows["test"], limit=2, method=Initials())
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        result = relcf.export(tmp_path / "cf", split="train", format="docred", output=pipe)
    assert len(json.loads(received.result())) == result.rows and pipe.is_fifo()


def test_fields_that_the_dataset_dropped_are_counted_as_lost(sample_rows, tmp_path):
    rows = [row | {"url": "x"} for row in sample_rows["test"][:3]]
    relcf.build(tmp_path / "cf", train=rows, method=Initials())
    export = partial(relcf.export, tmp_path / "cf", split="train", format="docred", output=tmp_path / "out.json")
    assert export().lost == {"the source's field url": 3}
    assert export(config="cf-only").lost == {}


TEXT = "Zoë  Marr founded Norlight\nWorks.\r\n😀 Marr's still\tthere. "
SPANS = {
    "id": "a/b",
    "text": TEXT,
    "entities": [
        {"id": "z", "start": 0, "end": 9, "type": "a person"},
        {"id": "n", "start": 18, "end": 32, "type": "firm"},
        {"id": "z", "start": 37, "end": 41},
    ],
    "relations": [{"head": "z", "tail": "n", "type": "founder of"}, {"head": "n", "tail": "z", "type": "employs"}],
}


def with_columns(release, monkeypatch, **columns):
    """The release as one whose rows have these columns."""
    rows = [row | columns for row in release.rows("mixed", "train")]
    monkeypatch.setattr(type(release), "rows", lambda *_: rows)
    return release


@pytest.mark.parametrize("format", ["spans", "label-studio", "brat"])
def test_raw_text_and_entities_come_back_from_the_layouts_with_offsets(tmp_path, export, monkeypatch, format):
    [document] = formats.read([SPANS]).records
    release = with_columns(releases.documents(tmp_path / "built"), monkeypatch, **formats.to_row(document), text=TEXT)
    result, again = export(release, format)
    label = "founder_of" if format == "brat" else "founder of"
    assert (again.layout, result.rows, {d.text for d in again.records}) == (format, 5, {TEXT})
    assert names(again.records[0]) == [["Zoë  Marr", "Marr"], ["Norlight\nWorks"]]
    assert facts(again.records[0]) == [
        ("Zoë  Marr", label, "Norlight\nWorks"),
        ("Norlight\nWorks", "employs", "Zoë  Marr"),
    ]
    assert (
        bool(result.lost)
        == ("the spelling of 'founder of', which became 'founder_of'" in result.lost)
        == (format == "brat")
    )


@pytest.mark.parametrize("format", ["spans", "label-studio", "brat", "rbert"])
def test_sentences_in_the_newer_layouts(tmp_path, export, format):
    release = releases.sentences(tmp_path / "built", old="near", new="far", term='"out"  of')
    _, again = export(release, format)
    assert [(r.text, facts(r)) for r in again.records] == [(s.text, facts(s)) for s in train_of(release)]


def test_brat_replaces_only_its_own_unedited_files(tmp_path, export):
    export(releases.documents(tmp_path / "large", rows=4), "brat")
    (tmp_path / "out/notes.md").write_bytes(b"mine")
    release = releases.documents(tmp_path / "built")
    assert len(export(release, "brat")[1].records) == 5
    assert (tmp_path / "out/notes.md").read_bytes() == b"mine"
    for name in ("1-train-0.ann", "annotation.conf", "theirs.ann"):
        before = (path := tmp_path / "out" / name).read_bytes() if name != "theirs.ann" else None
        (path := tmp_path / "out" / name).write_bytes(b"reviewed")
        with pytest.raises(RelcfError, match=f"{name} was not written by relcf, or was edited since"):
            export(release, "brat")
        assert path.read_bytes() == b"reviewed"
        if before:
            path.write_bytes(before)
    with pytest.raises(RelcfError, match="is part of a brat corpus"):
        export(release, "docred", "out/1-train-0.txt")


def test_a_brat_export_that_was_interrupted_can_be_run_again(tmp_path, export, monkeypatch):
    export(releases.documents(tmp_path / "old", person="Eve"), "brat")
    release, room = releases.documents(tmp_path / "built"), iter(range(9))

    def fill_the_disk(_):
        if next(room, None) is None:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RelcfError, match="No space"):
        patch.setattr("os.fsync", fill_the_disk)
        export(release, "brat")
    assert [facts(d)[0][0] for d in export(release, "brat")[1].records] == ["Grace"] * 3 + ["Ada"] * 2


def test_a_dataset_is_built_from_a_brat_folder(tmp_path, export):
    result, again = export(releases.documents(tmp_path / "built"), "brat")
    relcf.build(tmp_path / "cf", train=result.path, method=Initials())
    assert relcf.check(tmp_path / "cf").inputs[0].counts["factual/train"] == len(again.records) == 5


def test_unsupported_labels_are_left_out_on_request(tmp_path, monkeypatch):
    release = releases.documents(tmp_path / "built")
    labels = [{"h": 0, "t": 1, "r": relation, "evidence": []} for relation in ("P17", "P19")]
    export = partial(relcf.export, release.folder, split="train", format="docred", output=tmp_path / "out.json")
    with_columns(release, monkeypatch, labels=labels, supported=[False, True])
    assert export().lost == {}
    assert export(supported_only=True).lost == {"a label that the text does not support": 5}
    assert {(str(r["labels"]), *r["supported"]) for r in json.loads((tmp_path / "out.json").read_bytes())} == {
        (str(labels[1:]), True)
    }


def test_supported_only_needs_the_column(tmp_path):
    with pytest.raises(RelcfError, match="has no `supported` column"):
        folder = releases.sentences(tmp_path / "built").folder
        relcf.export(folder, split="train", format="docred", output=tmp_path / "out", supported_only=True)
