import json

import pytest
from typer.testing import CliRunner

import relcf
from relcf import RelcfError
from relcf.cli import app
from relcf.models import from_pretrained
from tests.models.tiny import document, sentence
from tests.training.conftest import document_rows


def write_documents(path, rows):
    path.write_text(json.dumps(rows), encoding="utf-8")
    return path


def test_labels_in_the_input_make_no_difference(train, documents, tmp_path):
    run, rows = train(documents, epochs=4), document_rows(range(5))
    blind = [{name: value for name, value in row.items() if name != "labels"} for row in rows]
    for name, content in (("labelled", rows), ("blind", blind)):
        source = write_documents(tmp_path / f"{name}.json", content)
        result = CliRunner().invoke(app, ["predict", str(run.folder), "--input", source, "--output", tmp_path / name])
        assert result.exit_code == 0, result.output
        assert (tmp_path / name).read_bytes() == (run.folder / "predictions" / "test.json").read_bytes()
    assert set(json.loads((tmp_path / "blind").read_bytes())[0]) == {"title", "h_idx", "t_idx", "r"}


def test_unlabelled_sentences_get_semevals_answer_lines(train, sentences, tmp_path):
    run, source = train(sentences), tmp_path / "TEST_FILE.txt"
    source.write_text("".join(f'{n}\t"{sentence(n).tagged}"\n' for n in range(9)), encoding="utf-8")
    labels = relcf.predict(run.folder / "model", input=source, output=tmp_path / "answers.txt")
    answers = (tmp_path / "answers.txt").read_text(encoding="utf-8")
    assert answers.splitlines() == [f"{n}\t{label}" for n, label in enumerate(labels)]
    assert relcf.score(sentences, predictions=tmp_path / "answers.txt") == run.scores


def test_mistakes_are_explained_and_the_input_is_kept(train, sentences, tmp_path):
    run, source = train(sentences), write_documents(tmp_path / "in.json", document_rows(range(2)))
    with pytest.raises(RelcfError, match=r"trained on sentences, but .* holds documents"):
        relcf.predict(run.folder, input=source)
    with pytest.raises(RelcfError, match="is part of the input"):
        relcf.predict(run.folder, input=source, output=source)
    (tmp_path / "mine.txt").write_text("notes")
    with pytest.raises(RelcfError, match="was not written by relcf"):
        relcf.predict(run.folder, input=source, output=tmp_path / "mine.txt")
    with pytest.raises(RelcfError, match="both called 'Story 0'"):
        relcf.predict(run.folder, input=write_documents(source, document_rows([0, 0])), output=tmp_path / "out")
    with pytest.raises(RelcfError, match="There is no folder"):
        relcf.predict(tmp_path / "absent", input=source)


def test_bad_records_are_skipped_on_request_and_missing_entities_are_reported(train, documents, call, tmp_path):
    run, rows = train(documents, epochs=4), document_rows(range(5))
    bad = rows[0] | {"title": "Bad", "sents": []}
    arguments = ["predict", run.folder, "--output", tmp_path / "out.json", "--input"]
    source = write_documents(tmp_path / "in.json", [bad, *rows])
    status, _, err = call(app, *arguments, source)
    assert status == 1 and "--skip-invalid" in err
    status, _, err = call(app, *arguments, source, "--skip-invalid")
    assert status == 0 and "1 invalid records get no prediction" in err
    assert (tmp_path / "out.json").read_bytes() == (run.folder / "predictions" / "test.json").read_bytes()

    _, _, err = call(app, *arguments, write_documents(source, [rows[0] | {"vertexSet": [], "labels": []}]))
    assert "no document has entities" in err


def test_a_symmetric_relation_is_learnt_both_ways_and_predicted_once(train, tmp_path):
    """PubTator's relations have no direction. Here the verb decides them, and the file gives either end first."""
    records = []
    for n in range(24):
        row = document(n, 1)
        (head, _, tail, _), ends = row.sentences[0], ["A", "B"][:: 1 if n % 2 else -1]
        text = " ".join(row.sentences[0])
        start = len(text) - len(tail) - 2
        mentions = f"{n}\t0\t{len(head)}\t{head}\tGene\tA\n{n}\t{start}\t{start + len(tail)}\t{tail}\tGene\tB\n"
        relation = "Bind" if "likes" in text else "Association"
        records.append(f"{n}|t|{text}\n{n}|a|and then .\n{mentions}{n}\t{relation}\t{ends[0]}\t{ends[1]}\tNo\n")
    source = tmp_path / "genes.pubtator"
    source.write_text("\n".join(records), encoding="utf-8")
    relcf.build(tmp_path / "genes", train=source, method=Lengthened())

    run = train(tmp_path / "genes", model="atlop", epochs=6, freeze=0, encoder_rate=3e-3)
    model = from_pretrained(run.folder)
    assert model.config.symmetric == ("Association", "Bind")
    expected = [[(0, 1, "Bind" if "likes" in record else "Association")] for record in records]
    assert [[(r.head_index, r.tail_index, r.relation) for r in found] for found in model.predict(source)] == expected


class Lengthened(relcf.Method):
    name = "lengthened"
    unit = "documents"
    keeps_label = True
    summary = "The document with one more full stop."

    def edit(self, row, rng):
        return row | {"sents": [*row["sents"], ["."]], "text": None}


def test_the_input_is_read_in_the_encoding_that_is_given(train, sentences, tmp_path, call):
    run, source = train(sentences), tmp_path / "latin.txt"
    source.write_text('1\t"<e1>Zoë</e1> likes <e2>bo</e2>."\n', encoding="latin-1")
    command = ("predict", run.folder, "--input", source, "--output", tmp_path / "answers.txt")
    assert "--encoding" in call(app, *command)[2]
    assert call(app, *command, "--encoding", "latin-1")[0] == 0
    assert from_pretrained(run.folder).predict(source, encoding="latin-1")[0][0].head == "Zoë"
