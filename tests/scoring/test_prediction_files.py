import json

import pytest

import relcf
from relcf import RelcfError, formats
from relcf.records import Triple
from relcf.scoring import read_predictions, write_predictions
from tests.formats.samples import EXPECTED, FIXTURES, text_of
from tests.scoring.examples import ADA, document, sentence, split, submission

DOCUMENTS = split(ADA, document("Zürich 東京", "[A:0] [B:1]", [(0, 1, "P17")]))
SENTENCES = split(sentence(8001, "Other"), sentence(8002, "Cause-Effect(e1,e2)"))


@pytest.mark.parametrize(
    ("gold", "predictions"),
    [
        (DOCUMENTS, [set(), {Triple(0, 1, "P17"), Triple(1, 0, "P19")}]),
        (DOCUMENTS, [set(), set()]),
        (SENTENCES, ["Message-Topic(e2,e1)", "Other"]),
        (SENTENCES, [None, "Other"]),
    ],
)
def test_what_is_written_is_read_back(tmp_path, gold, predictions):
    write_predictions(tmp_path / "out", gold.records, predictions)
    assert read_predictions(tmp_path / "out", gold) == predictions


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_are_read(tmp_path, encoding, caplog):
    (tmp_path / "out").write_bytes("8002\tOther\r\n\r\n".encode(encoding))
    assert read_predictions(tmp_path / "out", SENTENCES) == [None, "Other"]
    assert "no label for 1 of 2 sentences" in caplog.text


@pytest.mark.parametrize(
    ("gold", "text", "message"),
    [
        (DOCUMENTS, "8001\tOther", "is not JSON"),
        (DOCUMENTS, "[", "broken JSON"),
        (DOCUMENTS, '{"Ada": []}', "prediction 0, title: expected text"),
        (DOCUMENTS, '[{"title": "Ada", "t_idx": 1, "r": "P19"}]', "prediction 0, h_idx: expected a whole number"),
        (DOCUMENTS, '[{"title": "Ada", "h_idx": 0, "t_idx": 1}]', "prediction 0, r: expected text"),
        (DOCUMENTS, '[{"title": "Ada", "h_idx": 0, "t_idx": -1, "r": "P19"}]', "t_idx is -1, but 'Ada' has 4"),
        (DOCUMENTS, '[{"title": "Ada ### 1", "h_idx": 0, "t_idx": 1, "r": "P19"}]', "1 of its 1 titles match nothing"),
        (SENTENCES, "id,label,output\n8001,Other,Other", "any of the columns .'label', 'output'. could hold"),
        (SENTENCES, "8001 Other", "line 1 .* an id and a label"),
        (SENTENCES, "8001\tOther\n8001\tOther", "line 2 repeats the id '8001'"),
        (SENTENCES, "1\tOther\n8001\tOther", "1 of its 2 ids match nothing"),
        (SENTENCES, "8001\t18\n8002\t18", r"unknown labels: '18' \(2\)"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, gold, text, message):
    (tmp_path / "mine.txt").write_text(text, encoding="utf-8")
    with pytest.raises(RelcfError, match=f"mine.txt.*{message}"):
        read_predictions(tmp_path / "mine.txt", gold)


def test_relations_that_the_gold_lacks_are_kept_and_reported(tmp_path, caplog):
    found = read_predictions(submission(tmp_path / "out", ("Ada", 0, 1, "born in")), DOCUMENTS)
    assert found[0] == {Triple(0, 1, "born in")}
    assert "'born in' (1)" in caplog.text


def test_repeated_titles_are_refused_rather_than_pooled(tmp_path):
    with pytest.raises(RelcfError, match=r"Rows 0 and 1 .* both called 'Ada'"):
        write_predictions(tmp_path / "out", split(ADA).records * 2, [[], []])
    assert not (tmp_path / "out").exists()


def test_a_file_that_covers_part_of_the_documents_is_reported(tmp_path, caplog):
    read_predictions(submission(tmp_path / "out", ("Ada", 0, 1, "P19"), ("Zürich 東京", 0, 1, "P17")), DOCUMENTS)
    assert not caplog.text
    read_predictions(submission(tmp_path / "out", ("Ada", 0, 1, "P19")), DOCUMENTS)
    assert "nothing for 1 of 2 documents" in caplog.text


CAUSE = "Cause-Effect(e1,e2)"


@pytest.mark.parametrize(
    "text",
    [
        f'8001,Other\n8002,"{CAUSE}"',
        f"8001,Other\r8002,{CAUSE}\r",
        f'"8001"\t"Other"\n\t\n"8002"\t"{CAUSE}"',
        f"My run;\n;\n8002;{CAUSE}\n8001.0;Other;",
        f"Run 3\n\n ID | Label \n8001|Other\n8002|{CAUSE}",
        f"Nr;prediction\n8001;Other\n8002;{CAUSE}",
        f",id,gold,label,predicted label\n0,8001,a,a,Other\n1,8002,b,b,{CAUSE}",
        f'{{"id": 8001, "pred": "Other"}}\n{{"id": 8002, "pred": "{CAUSE}"}}',
        "sentence;relation;prediction\n" + "\n".join(f"{s.tagged};wrong;{s.relation}" for s in SENTENCES.records),
    ],
)
def test_a_table_of_labels_as_people_save_it(tmp_path, text):
    (tmp_path / "out").write_bytes(text.encode())
    assert read_predictions(tmp_path / "out", SENTENCES) == ["Other", CAUSE]


@pytest.mark.parametrize(
    "text",
    [
        "Run 3\ntitle;h_idx;t_idx;r\nZürich 東京;1;0;P17\n;;;",
        'title,head,relation,tail\n"Zürich 東京",B,P17,A',
        '{"title": "Zürich 東京", "h_idx": "1", "t_idx": 0.0, "r": "P17"}',
    ],
)
def test_a_table_of_triples_as_people_save_it(tmp_path, text):
    (tmp_path / "out").write_bytes(text.encode())
    assert read_predictions(tmp_path / "out", DOCUMENTS) == [set(), {Triple(1, 0, "P17")}]


LABELLED = [FIXTURES / name for name in (*EXPECTED, "cases/gold.pubtator") if "unlabelled" not in name]


@pytest.mark.parametrize("path", LABELLED + sorted(FIXTURES.glob("layouts/*")), ids=lambda path: path.name)
def test_a_corpus_in_any_layout_predicts_itself(path):
    assert relcf.score(path, predictions=path).f1 == 1


def test_predictions_need_not_share_the_golds_layout_or_order_of_entities(tmp_path):
    assert relcf.score(FIXTURES / "docred.json", predictions=FIXTURES / "pubtator.txt").f1 == 1
    row = json.loads(text_of("docred.json"))[0]
    row |= {"vertexSet": row["vertexSet"][::-1], "labels": [{"h": 1, "t": 2, "r": "founded by"}]}
    (path := tmp_path / "out").write_text(json.dumps([row]))
    scores = relcf.score(FIXTURES / "docred.json", predictions=path)
    assert (scores.precision, scores.recall) == (1, 0.5)
    row["vertexSet"][1] = [{"sent_id": 0, "pos": [2, 3]}]
    path.write_text(json.dumps([row]))
    with pytest.raises(RelcfError, match="relates 'founded', which is not one entity of the gold"):
        relcf.score(FIXTURES / "docred.json", predictions=path)
    path.write_text(text_of("docred.json").replace("Varga", "Marr"), "utf-8")
    with pytest.raises(RelcfError, match="1 of its 2 records have a text"):
        relcf.score(FIXTURES / "docred.json", predictions=path)


@pytest.mark.parametrize(
    ("name", "field", "nothing"),
    [("dygie.jsonl", "predicted_relations", [[], []]), ("layouts/label_studio.json", "predictions", [{"result": []}])],
)
def test_gold_labels_beside_the_predicted_ones_are_not_scored(tmp_path, name, field, nothing):
    rows = [row | {field: nothing} for row in formats.stored_rows(FIXTURES / name)]
    (tmp_path / "out").write_text(json.dumps(rows))
    assert relcf.score(FIXTURES / name, predictions=tmp_path / "out").f1 == 0
