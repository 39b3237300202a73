import json
from dataclasses import replace

import pytest

from relcf import RelcfError, formats
from relcf.dataset.duplicates import shared_records
from tests.formats.samples import DOCUMENTS, SENTENCES, corpus_of, kinds, text_of


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("docred.json", '"pos": [3, 4]', '"pos": [3, 9]', "record 1 ('101'), vertexSet[1][0].pos: [3, 9] is empty or"),
        ("docred.json", '"pos": [3, 4]', '"pos": [3]', "vertexSet[1][0].pos: expected [start, end], but found [3]"),
        ("docred.json", '"pos": [3, 4]', '"pos": [3, 4.5]', "pos[1]: expected a whole number, but found '4.5'"),
        ("docred.json", '"sent_id": 1', '"sent_id": -1', "vertexSet[0][1].sent_id: -1 is out of range"),
        ("docred.json", '"t": 2', '"t": 3', "labels[1].t: 3 is out of range: there are 3 entities"),
        ("docred.json", '"t": 2', '"t": true', "labels[1].t: expected a whole number, but found True"),
        ("docred.json", '"based in"', '" "', "labels[1].r: the relation is blank"),
        ("docred.json", '"Nobody"', '"\\ud83d"', "record 2 ('102'), sents[1][0]: '\\ud83d' holds half of a surrogate"),
        ("docred.json", '["Nobody", "noticed", "."]', '"Nobody noticed."', "sents[1]: expected a list"),
        ("dygie.jsonl", '[9, 10, "LOC"]', '[9, 99, "LOC"]', "record 1 ('101') at line 1, ner[1][1]: [9, 99] is"),
        ("dygie.jsonl", '{"doc_key": "101"', '{"doc_key" "101"', "record 1 at line 1: broken JSON"),
        ("tacred.json", '"obj_end": 4', '"obj_end": 8', "record 1 ('1'), obj_start and obj_end: [4, 8] is empty"),
        ("opennre-tokens.jsonl", "[1, 2]", "[1, 1]", "record 1 at line 1, h.pos: [1, 1] is empty"),
        ("opennre-characters.jsonl", "[4, 10]", "[4, 400]", "h.pos: [4, 400] is empty or out of range"),
        ("semeval.txt", "</e2> all", " all", "record 1 ('1') at line 1, sentence: </e2> must stand once, not 0"),
        ("semeval.txt", 'valley ."', "vall", "record 5 at line 17, sentence: its closing quote is missing"),
        ("semeval.txt", "Other\n", "Other\nMore\n", "record 3 at line 9, relation: expected one label line"),
        ("rbert.tsv", "<e1> kettle </e1> gave off <e2> steam </e2>", "kettle", "record 1 at line 1, sentence: <e1>"),
        ("tagged.csv", "<e1>tin</e1>", "<e1> </e1>", "record 2 ('2') at line 3, e1: "),
        ("tagged.csv", "The <e1>storm", "Then, the <e1>storm", "line 6: 4 cells stand under 3 columns"),
    ],
)
def test_an_invalid_record_is_placed_and_the_others_are_read(read, name, old, new, problem):
    corpus = read(text_of(name).replace(old, new, 1))
    [invalid] = corpus.problems
    assert invalid.invalid and problem in str(invalid)
    assert len(corpus.records) == len(read(text_of(name)).records) - 1
    with pytest.raises(RelcfError, match=r"^corpus: record"):
        corpus.require_valid()


@pytest.mark.parametrize(
    ("name", "old", "new", "kind", "problem"),
    [
        ("docred.json", '"pos": [3, 4]', '"pos": [2, 3]', "span misses its text", "but the span holds 'founded'"),
        ("docred.json", '"t": 2', '"t": 1', "self-relation", "labels[1]: 'based in' relates 'Norlight' to itself"),
        ("docred.json", '"102"', '"101"', "repeated title", "record 2 ('101'): record 1 ('101') has it too"),
        ("docred.json", ', "labels": []', "", "missing labels", "record 2 ('102'): it is unlabelled"),
        ("docred.json", '"PER"', '" per"', "respelt label", "' per' was read as 'PER'"),
        ("opennre-tokens.jsonl", "[1, 2]", "[0, 1]", "span misses its text", "h: the name is 'kettle'"),
        ("opennre-characters.jsonl", '"The kettle', '" The kettle', "span misses its text", "holds 'kettl'"),
        ("semeval.txt", "Whole(", "Hole(", "unknown label", "the nearest is 'Component-Whole(e1,e2)'"),
        ("semeval.txt", "Other\n", "", "missing labels", "record 3 ('3') at line 9"),
        ("semeval.txt", "Other\n", " other \n", "respelt label", "'other' was read as 'Other'"),
        ("semeval.txt", "</e1> gave off <e2>steam", " gave off <e2>steam</e1>", "overlapping entities", "'steam'"),
    ],
)
def test_an_odd_record_is_kept_with_a_warning(read, name, old, new, kind, problem):
    corpus = read(text_of(name).replace(old, new, 1))
    assert set(kinds(corpus)) == {kind} and problem in str(corpus.problems[0])
    assert len(corpus.records) == len(read(text_of(name)).records)
    corpus.require_valid()


def test_missing_labels_differ_from_empty_ones(read):
    row = formats.to_row(DOCUMENTS[1])
    assert [document.triples for document in read([row, row | {"labels": None}]).records] == [(), None]


def test_a_name_among_property_ids_is_an_unknown_label(read):
    row = formats.to_row(DOCUMENTS[0])
    row["labels"] = [{"h": 0, "t": 1, "r": label} for label in (*(f"P{n}" for n in range(20)), "country")]
    assert kinds(read([row])) == ["unknown label"]


def test_repeated_ids_are_made_unique(read):
    corpus = read([{"id": id, "sentence": SENTENCES[0].tagged, "relation": "r"} for id in ("a", "a", "a-2", "a")])
    assert [sentence.id for sentence in corpus.records] == ["a", "a-3", "a-2", "a-4"]
    assert kinds(corpus) == ["repeated id"] * 2


def test_a_users_text_cannot_break_a_message(read):
    row = json.loads(text_of("docred.json"))[0] | {"title": "\x1b[2J\n" + "x" * 5000, "sents": None}
    assert (message := str(read([row]).problems[0])).isprintable() and len(message) < 200


def test_documents_in_two_splits():
    first, second = replace(DOCUMENTS[0], title="Norlight"), DOCUMENTS[1]
    test = corpus_of(replace(first, title="Copy"), replace(second, title="Norlight"))
    assert [p.message for p in shared_records({"train": corpus_of(first, first), "test": test})] == [
        "document 'Norlight' of train has the same text",
        "document 'Norlight' of train has the same title",
    ]
    numbered_alike = {"train": corpus_of(DOCUMENTS[0]), "test": corpus_of(replace(second, title="101"))}
    assert shared_records(numbered_alike) == []


def test_sentences_in_two_splits():
    splits = {"train": corpus_of(*SENTENCES[:3]), "test": corpus_of(*(replace(s, id="1") for s in SENTENCES[2:]))}
    assert [problem.kind for problem in shared_records(splits)] == ["sentence in two splits"]


def test_splits_agree_on_one_spelling():
    train, test = (replace(SENTENCES[0], relation=label) for label in ("Made of", "made of"))
    splits = formats.one_spelling({"train": corpus_of(train, train), "test": corpus_of(test)})
    assert (splits["test"].records, kinds(splits["test"]), kinds(splits["train"])) == ((train,), ["respelt label"], [])
