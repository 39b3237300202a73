"""Whatever is exported can be built from."""

import random
from itertools import chain

import pytest

import relcf
from relcf import formats
from relcf.dataset.loading import Split, load
from relcf.dataset.release import Release
from relcf.formats.layouts import WRITTEN_LAYOUTS
from relcf.records import Document
from tests.formats.samples import FIXTURES, facts
from tests.methods.toy import Initials

WORDS = [
    "met",
    "é",
    "3.5",
    "U.S.",
    "北京",
    "😀",
    "\xa0",
    "1\xa0000",
    " ",
    "-LRB-",
    "(",
    '"',
    "'s",
    ",",
    ";",
    "|",
    "\\",
    ".",
]
NAMES = ["Ann Lee", "Zoë Marr", "Ivo O'Dell", "Tessa Quill", "Omar Haddad", "Orla Finch"]


class Hedged(relcf.Method):
    name = "hedged"
    unit = "sentences"

    def edit(self, row, rng):
        return row | {"sentence": f"Perhaps {row['sentence']}"}


def random_row(draw, title):
    sentences, entities = [], []
    for number in range(draw.randint(1, 3)):
        sentences.append(words := [])
        for name in NAMES[2 * number : 2 * number + 2]:
            words += draw.choices(WORDS, k=draw.randint(0, 3))
            entities.append([{"name": name, "sent_id": number, "pos": [len(words), len(words) + 2], "type": "PER"}])
            words += [*name.split(), "and"]
        words += [*draw.choices(WORDS, k=2), "."]
    labels = [
        {"h": 2 * n, "t": 2 * n + 1, "r": draw.choice(["knows", "works for", "P26"]), "evidence": [n]}
        for n in range(len(sentences))
    ]
    row = {"title": title, "sents": sentences, "vertexSet": entities, "labels": labels}
    return row | ({"text": " ".join(" ".join(chain(*sentences)).split())} if draw.random() < 0.5 else {})


@pytest.mark.parametrize("seed", range(3))
def test_every_export_can_be_built_from(tmp_path, seed):
    draw = random.Random(seed)
    relcf.build(tmp_path / "cf", train=[random_row(draw, f"note {n}") for n in range(12)], method=Initials())
    triples = sum(len(row["labels"]) for row in Release.open(tmp_path / "cf").rows("mixed", "train"))
    for layout in WRITTEN_LAYOUTS:
        path = relcf.export(tmp_path / "cf", split="train", format=layout, output=tmp_path / layout).path
        corpus = formats.read(path)
        assert (corpus.layout, sum(len(facts(record)) for record in corpus.records)) == (layout, triples)
        method = Initials() if isinstance(corpus.records[0], Document) else Hedged()
        again = relcf.build(tmp_path / f"{layout} again", train=path, method=method)
        assert again.kept["train"] and relcf.check(again.folder).ok


def test_a_token_of_no_break_space(tmp_path):
    relcf.build(tmp_path, train=FIXTURES / "cases/nbsp-token.json", names="invented")
    [row] = Release.open(tmp_path).rows("cf-only", "train")
    assert row["text"] == "{} founded {}.".format(*(entity[0]["name"] for entity in row["vertexSet"]))


def test_documents_without_labels_stay_unlabelled(sample_rows, tmp_path):
    rows = [row | {"labels": None} for row in sample_rows["test"][:3]]
    relcf.build(tmp_path / "cf", train=rows, method=Initials())
    assert relcf.check(tmp_path / "cf").ok
    for layout in ("docred", "spans", "brat", "label-studio"):
        path = relcf.export(tmp_path / "cf", split="train", format=layout, output=tmp_path / layout).path
        assert [document.triples for document in formats.read(path).records] == [None] * 6
    with pytest.raises(relcf.RelcfError, match="has no labels"):
        load(tmp_path / "cf").split("train").require_labels()


def test_symmetry_stays_with_the_rows(tmp_path):
    rows = [random_row(random.Random(n), f"note {n}") for n in range(6)]
    result = Initials().generate(train=rows, symmetric=["knows"])
    result.save(folder := tmp_path / "cf")
    assert result.manifest.symmetric == ["knows"] and "is written: knows" in (folder / "README.md").read_text("utf-8")
    splits = [load(source).split("train") for source in (folder, result, dict(result.dataset()))]
    for layout in ("docred", "spans", "brat", "label-studio"):
        splits.append(
            Split.from_file(relcf.export(folder, split="train", format=layout, output=tmp_path / layout).path)
        )
    assert [split.symmetric for split in splits] == [{"knows"}] * 7
    mirrored = splits[0].both_ways()
    assert mirrored.relations - splits[0].relations == {"knows": splits[0].relations["knows"]}
    assert [len(marks) for marks in mirrored.supported] == [len(document.triples) for document in mirrored.records]
    with pytest.raises(relcf.RelcfError, match="Did you mean 'knows'"):
        Initials().generate(train=rows, symmetric=["know"])
