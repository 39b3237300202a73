"""What holds whatever the source of names: documents without labels, and `relcf check`."""

import json
import logging
import re

import pytest

import relcf
from relcf.cli import app
from relcf.dataset.release import Release
from relcf.methods.covered import guarded
from relcf.renaming.rewrite import Spliced, rewrite
from tests.methods.covered.test_method import ANYTHING, TEST, TRAIN, Hashing, founded, row

TOWNS = ["Enugu", "Owerri", "Onitsha"]


class Towns(relcf.NameSource):
    def propose(self, request, rng):
        return rng.sample(TOWNS, 3) if request.category == "place" else []


NAMES = {
    "corpus": "corpus",
    "auto": "auto",
    "invented": "invented",
    "table": [{"name": town, "type": "LOC"} for town in TOWNS],
    "custom": Towns(),
}
on_every_source = pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
VILLAGES = [
    row(name, f"[{name}:0:LOC] is a village by [{lake}:1:X] . | {name} is old .")
    for name, lake in (("Zabiele", "reeds"), ("Crupet", "marshes"))
]


def unlabelled(document):
    return {key: value for key, value in document.items() if key not in ("labels", "relations")}


def test_your_own_source_names_a_build_and_is_recorded(tmp_path):
    relcf.build(tmp_path, train=VILLAGES, method=relcf.Covered(names=Towns(), variants=1))
    release = Release.open(tmp_path)
    for made in release.rows("cf-only", "train"):
        assert made["sents"][0][0] == made["sents"][1][0] in TOWNS
        assert [one["reason"] for one in made["replacements"]] == ["from Towns"]
    assert release.manifest.details["names"] == {"source": "custom", "name": "Towns"}
    assert release.manifest.python_objects == ["train", "names"] and relcf.check(tmp_path).ok


@on_every_source
def test_check_finds_a_name_that_was_left(names, tmp_path, monkeypatch):
    def build(folder):
        method = relcf.Covered(names=names, encoder=Hashing(), variants=1, **ANYTHING)
        return relcf.check(relcf.build(tmp_path / folder, train=VILLAGES, method=method).folder).faults

    assert not any(build("sound").values())
    # A faulty build: it forgets the second sentence, and does not look at what it wrote.
    monkeypatch.setattr(guarded, "rewrite", lambda one, new: Spliced(one.text.string, rewrite(one, new).edits[:1]))
    monkeypatch.setattr(guarded.GuardedSampler, "_check", lambda *arguments: None)
    assert build("faulty")["leftover"] == len(VILLAGES)


@on_every_source
def test_a_document_without_labels_is_swapped(names):
    covered = relcf.Covered(names=names, encoder=Hashing(), **ANYTHING).fit(list(map(unlabelled, VILLAGES[1:])))
    made = covered.swap(unlabelled(VILLAGES[0]))
    assert made["sents"][0][0] == made["sents"][1][0] != "Zabiele" and not made["labels"]


def test_a_labelled_corpus_lends_to_a_document_without_labels():
    covered = relcf.Covered(names="corpus", encoder=Hashing(), **ANYTHING).fit(VILLAGES[1:])
    assert covered.swap(unlabelled(VILLAGES[0]))["sents"][1][0] == "Crupet"


def test_spans_without_relations_are_swapped():
    made = relcf.Covered(names="invented").swap(unlabelled(founded("Ines Varga", "Norlight", "a")))
    assert re.fullmatch(r"(?!Ines)\w+ (?!Varga)\w+ founded (?!Norlight)\w+\.", made["text"])


def test_the_command_builds_from_documents_without_labels(tmp_path, call):
    (tmp_path / "train.json").write_text(json.dumps(list(map(unlabelled, TRAIN[:8]))))
    status, _, error = call(app, "build", tmp_path / "cf", "--train", tmp_path / "train.json", "--variants", "1")
    assert status == 0, error
    made = Release.open(tmp_path / "cf").rows("cf-only", "train")
    assert len(made) >= 7 and all(one["sents"] != TRAIN[one["original_doc_id"]]["sents"] for one in made)
    assert relcf.check(tmp_path / "cf").ok


@pytest.mark.parametrize(
    "document",
    [founded("Ines Varga", "Norlight", "a"), row("t", "[Ann Lee:0:PER] , CEO of [Norlight:1:ORG]"), TEST[0]],
)
def test_a_short_english_text_is_taken_for_english(document, caplog):
    with caplog.at_level(logging.INFO, "relcf"):
        assert relcf.Covered(names="invented").swap(document)
    assert "not in English" not in caplog.text
