"""What real corpora do that a plain reading of their layout gets wrong."""

import pytest

from relcf import formats
from relcf.records import Triple
from tests.formats.samples import DOCUMENTS, kinds, text_of

HIRED = {"doc_key": "a", "sentences": [["Norlight", "hired", "Ines", "."]], "ner": [[]], "relations": [[]]}
PREDICTED = {"predicted_ner": [[[0, 0, "ORG", 0.9], [2, 2, "PER", 0.8]]]}
MET = "<e1>Ada</e1> met <e2>Orla</e2>"


def names(document):
    return [mention.name for entity in document.entities for mention in entity]


def test_predicted_entities_stand_in_only_for_an_empty_ner():
    corpus = formats.read([HIRED | PREDICTED, HIRED | PREDICTED | {"doc_key": "b", "ner": [[[2, 2, "PER"]]]}])
    assert list(map(names, corpus.records)) == [["Norlight", "Ines"], ["Ines"]]
    assert (kinds(corpus), corpus.unread) == (["predicted entities"], {"predicted_ner": 1})


def test_a_corpus_without_any_entity_says_so():
    assert "no entities at all" in kinds(formats.read([HIRED]))


def test_sentences_that_cut_a_mention_are_joined():
    sentences = [["Xanthomonas", "pv", "."], ["olei", "infects", "barley", "."], ["It", "harms", "oats", "."]]
    ner = [[[0, 3, "PEST"]], [[5, 5, "PLANT"]], [[7, 7, "PEST"], [9, 9, "PLANT"]]]
    relations = [[[0, 3, 5, 5, "infects"]], [], [[7, 7, 9, 9, "harms"]]]
    corpus = formats.read([{"sentences": sentences, "ner": ner, "relations": relations}])
    [document] = corpus.records
    assert names(document) == ["Xanthomonas pv . olei", "barley", "It", "oats"]
    assert document.triples == (Triple(0, 1, "infects", (0,)), Triple(2, 3, "harms", (1,)))
    assert (list(map(len, document.sentences)), kinds(corpus)) == ([7, 4], ["joined sentences"])


def test_tokens_with_offsets_in_characters():
    row = {"token": ["Élise", "Marot", "dirige", "Vélane", "."], "relation": "dirige"}
    named = formats.read(
        [row | {"h": {"name": "Élise Marot", "pos": [0, 11]}, "t": {"name": "Vélane", "pos": [19, 25]}}]
    )
    assert named.records[0].tagged == "<e1>Élise Marot</e1> dirige <e2>Vélane</e2> ."
    assert kinds(named) == ["offsets count characters"]
    [problem] = formats.read([row | {"h": {"pos": [0, 11]}, "t": {"pos": [19, 25]}}]).problems
    assert "must count tokens, not characters" in problem.message


@pytest.mark.parametrize("end", [", a firm.", ", twice", " with 1,000 others."])
def test_an_unquoted_comma_in_an_unlabelled_row_is_named(read, end):
    [problem] = read(f"sentence,relation\n{MET}{end}\n{MET} again.,knows\n{MET} often.,knows").problems
    assert (problem.kind, problem.place) == ("invalid record", "record 1 at line 2")


def test_a_stray_space_before_a_known_label_is_no_sign_of_that(read):
    assert read(f"sentence,relation\n{MET}., knows\n{MET} again.,knows\n{MET} often.,knows").problems == ()


def test_a_space_after_every_comma_is_no_sign_of_that(read):
    assert read(f"sentence,relation\n{MET} again., knows\n{MET} often., works with").problems == ()


def test_one_pair_with_two_labels():
    [problem] = formats.read([{"sentence": MET, "relation": label} for label in ("knows", "knows", "NA")]).problems
    assert str(problem) == "rows: record 3: it is 'NA', but the same text and pair are 'knows' in record 1"


@pytest.mark.parametrize(("third", "places"), [("Dana Weiss", ["record 1, vertexSet[0]"]), ("P. Holt", [])])
def test_unrelated_names_in_one_entity(third, places):
    words = f"Pia Holt , Omar Reyes , {third}".split()
    entity = [{"sent_id": 0, "pos": [start, start + 2]} for start in (0, 3, 6)]
    corpus = formats.read([{"sents": [words], "vertexSet": [entity], "labels": []}])
    assert [problem.place for problem in corpus.problems if problem.kind == "mixed entity"] == places


def test_unread_fields_are_counted_once_a_record():
    row = {"Token": ["Ada", "codes"], "h": {"id": "m.1", "pos": [0, 1]}, "t": {"pos": [1, 2]}, "relation": "r"}
    corpus = formats.read([row | {"stanford_pos": ["NNP", "VBZ"], "note": ""}, row | {"note": None}])
    assert corpus.unread == {"h.id": 2, "stanford_pos": 1}
    document = formats.to_row(DOCUMENTS[0])
    document["vertexSet"] = [[mention | {"index": 0} for mention in entity] for entity in document["vertexSet"]]
    assert formats.read([document]).unread == {"vertexSet.index": 1}


@pytest.mark.parametrize("name", ["docred.json", "dygie.jsonl", "pubtator.txt", "semeval.txt", "tagged.csv"])
def test_nothing_of_a_plain_file_is_unread(read, name):
    assert read(text_of(name)).unread == {}


@pytest.mark.parametrize("pattern", ["train[1]-a.json", "train[1]-*.json", "train[0-9]*.json"])
def test_square_brackets_in_a_path(save, pattern):
    shard = save(text_of("docred.json"), "data [old]/train[1]-a.json")
    save(text_of("docred.json"), "data [old]/train1-a.json")
    assert formats.read(shard.with_name(pattern)).records == DOCUMENTS
