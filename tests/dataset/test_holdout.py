"""`--holdout`: a test split that shares no document with train."""

import random
from unicodedata import normalize
from unittest.mock import Mock

import pytest

import relcf
from relcf import RelcfError, formats
from relcf.dataset import duplicates
from relcf.dataset.recipe import read_recipe
from relcf.dataset.release import Release
from relcf.dataset.source import read_source
from tests.methods.toy import Initials


def row(number, *, title=None, text=None):
    text = text or f"Ann met Bob on day {number}. Ann wrote to Cy on day {number}."
    spans = [("a", text.index("Ann")), ("b", text.index("Bob")), ("a", text.rindex("Ann")), ("c", text.index("Cy"))]
    return {
        "id": title or f"note {number}",
        "text": text,
        "entities": [{"id": id, "start": at, "end": at + (2 if id == "c" else 3), "type": "PER"} for id, at in spans],
        "relations": [{"head": "a", "tail": "b", "type": "met"}, {"head": "a", "tail": "c", "type": "wrote to"}],
    }


def split(rows, **options):
    _, corpora = read_source(read_recipe(None, {"train": rows, "holdout": 0.25} | options))
    return corpora["train"].records, corpora["test"].records


def titles(documents):
    return {document.title for document in documents}


def test_the_share_is_held_out_by_the_seed_and_not_by_the_order_of_the_rows():
    rows = list(map(row, range(40)))
    train, test = split(rows)
    assert (len(train), len(test)) == (30, 10) and len(titles(train) | titles(test)) == 40
    assert titles(split(random.Random(0).sample(rows, 40))[1]) == titles(test)
    assert titles(split(rows, seed=1)[1]) != titles(test)


@pytest.mark.parametrize("seed", range(5))
def test_copies_of_a_text_and_parts_of_a_document_stay_together(seed):
    copies = [row(n % 8, title=f"copy {n}") for n in range(16)]
    parts = [row(100 + n, title=f"report {n % 4}") for n in range(12)]
    train, test = split(copies + parts, seed=seed)
    assert titles(train).isdisjoint(titles(test))
    assert {d.text for d in train}.isdisjoint(d.text for d in test) and 6 <= len(test) <= 8


def test_a_title_that_every_row_has_ties_none_together():
    train, test = split([row(n, title="export.json") for n in range(20)])
    assert (len(train), len(test)) == (15, 5)


def test_sentences_cut_from_one_document_stay_together():
    train, test = split(list(map(row, range(20))), method="pspc")
    days = [{sentence.text.split()[-1] for sentence in sentences} for sentences in (train, test)]
    assert (len(train), len(test)) == (30, 10) and days[0].isdisjoint(days[1])


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_neither_split_is_left_empty(share):
    assert all(split(list(map(row, range(3))), holdout=share))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": [row(9)]}, "the test rows is one already"),
        ({"train": None, "validation": [row(9)]}, "there is none"),
        ({"train": [row(1), row(1, title="again")]}, "one document, or copies of it"),
        ({"holdout": 20}, "holdout.*less than 1"),
    ],
)
def test_a_holdout_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(RelcfError, match=message):
        split(list(map(row, range(4))), **options)


def story(seed, *, more=0, apostrophe="'", form="NFC", title=""):
    draw = random.Random(seed)
    sentences = [" ".join(f"w{draw.randrange(500)}" for _ in range(8)) + "." for _ in range(1 + more)]
    text = normalize(form, f"Ann met Bob at Zoë{apostrophe}s café. Ann wrote to Cy. " + " ".join(sentences))
    return row(0, title=f"{seed} {title}", text=text)


COPIES = [{"more": 1}, {"more": 4}, {"apostrophe": "’"}, {"form": "NFD"}]


@pytest.mark.parametrize("change", COPIES, ids=str)
def test_near_duplicates_stay_on_one_side(change):
    rows = [story(n) for n in range(20)] + [story(n, title="copy", **change) for n in range(20)]
    train, test = ({title.split()[0] for title in titles(side)} for side in split(rows))
    assert (len(train), len(test)) == (15, 5)


@pytest.mark.parametrize("change", COPIES, ids=str)
@pytest.mark.parametrize("longer", ["train", "test"])
def test_what_a_later_split_has_is_left_out_of_train(change, longer):
    changes = {"train": {}, "test": {}} | {longer: change}
    copies = [story(0, title=f"copy {n}", **changes["train"]) for n in range(20)]
    given = {"train": [*copies, story(1), story(2)], "validation": [story(1)], "test": [story(0, **changes["test"])]}
    _, corpora = read_source(read_recipe(None, given))
    assert (titles(corpora["train"].records), corpora["train"].overlap) == ({"2 "}, 21)


def test_the_manifest_and_the_card_count_what_was_left_out(sample_rows, tmp_path):
    rows = sample_rows["test"]
    relcf.build(tmp_path, train=rows[:5], test=rows[3:7], method=Initials())
    train = Release.open(tmp_path).manifest.inputs["train"]
    assert (train.rows, train.overlap) == (3, 2)
    assert "left out of `train` because a later split has their text: 2." in (tmp_path / "README.md").read_text("utf-8")
    with pytest.raises(RelcfError, match="Every row of the train rows is in test too"):
        relcf.build(tmp_path, train=rows[:2], test=rows, method=Initials())


def test_a_template_about_others_is_no_duplicate_and_hides_none():
    boilerplate = " ".join(f"word{n}" for n in range(300))
    rows = [
        {"text": f"Town{n:03} {boilerplate}", "entities": [{"start": 0, "end": 7}], "relations": []} for n in range(100)
    ]
    _, corpora = read_source(read_recipe(None, {"train": rows[:80], "test": rows[60:]}))
    assert [document.text[:7] for document in corpora["train"].records] == [f"Town{n:03}" for n in range(60)]


def test_a_sentence_with_another_pair_is_another_example():
    tagged = ["<e1>Ann</e1> met <e2>Bob</e2> and Cy.", "<e1>Ann</e1> met Bob and <e2>Cy</e2>."]
    rows = [{"sentence": sentence, "relation": "met"} for sentence in tagged]
    _, corpora = read_source(read_recipe(None, {"train": rows, "test": rows[:1]}))
    assert [sentence.tagged for sentence in corpora["train"].records] == tagged[1:]


def test_the_work_for_each_row_is_bounded(monkeypatch):
    records = formats.read([story(n % 2, title=str(n)) for n in range(600)]).records
    monkeypatch.setattr(duplicates, "_names_in", compared := Mock(return_value=1))
    assert len(list(duplicates.near_duplicates(records, records, duplicates.SIMILAR))) >= 598
    assert compared.call_count <= 16 * 600
