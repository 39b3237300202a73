"""Inputs that once gave a wrong figure or a needless refusal. Those under cases/ are model-written."""

import json
from pathlib import Path

import pytest

import relcf
from relcf.cli import app
from tests.scoring.examples import ADA, ADA_CF, document, sentence, write_json

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def score(call):
    def run(case, gold, predictions, *options):
        return call(app, "score", CASES / case / gold, "--predictions", CASES / case / predictions, "--json", *options)

    return run


@pytest.mark.parametrize(
    ("case", "gold", "predictions", "expected", "message"),
    [
        ("negative-triples-in-gold", "gold.json", "finds_nothing.json", {"f1": 0, "predicted": 0}, "4 triples"),
        ("negative-triples-in-gold", "gold.json", "perfect.json", {"f1": 1, "negative_label": "no_relation"}, ""),
        ("predictions-not-respelt", "gold.json", "predictions.json", {"f1": 1}, "as the gold spells them"),
        ("predictions-not-respelt", "gold.csv", "predictions.tsv", {"f1": 1}, "'Founder of' (1)"),
        ("llm-labels", "gold.txt", "space_in_label.txt", {"f1": 1, "unknown_labels": 0}, ""),
        ("symmetric-relations", "gold.pubtator", "reversed.json", {"f1": 1}, ""),
        ("sentence-ids", "gold.tsv", "from_8001.txt", {"f1": 1}, "by position"),
        ("sentence-ids", "gold.tsv", "labels_only.txt", {"f1": 1}, "by position"),
    ],
)
def test_what_needs_no_option(score, case, gold, predictions, expected, message):
    status, out, err = score(case, gold, predictions)
    assert status == 0 and message in err
    assert expected.items() <= json.loads(out).items()


@pytest.mark.parametrize(
    ("files", "options", "refusal", "expected"),
    [
        (
            ("two-negative-classes", "gold.csv", "predictions.tsv"),
            ["--negative-label", "Other"],
            "'None' (1) and 'Other' (3)",
            {"f1": 0, "negative_label": "Other"},
        ),
        (
            ("llm-labels", "gold.txt", "one_invented.txt"),
            ["--unknown-as-wrong"],
            "'Located-In' (1)",
            {"f1": 0.5, "macro_f1": 0.5, "unknown_labels": 1},
        ),
        (("one-bad-record", "gold.json", "predictions.json"), ["--skip-invalid"], "'B'", {"f1": 1, "skipped": 1}),
    ],
)
def test_a_refusal_names_the_option_that_lifts_it(score, files, options, refusal, expected):
    status, _, err = score(*files)
    assert status == 1 and refusal in err and options[0] in err
    assert expected.items() <= json.loads(score(*files, *options)[1]).items()


def test_a_majority_class_that_may_mean_no_relation_is_asked_about(score):
    files = "other-is-a-relation", "gold.csv", "finds_nothing.txt"
    status, out, err = score(*files)
    assert (status, out) == (1, "") and "'unknown' is 80% of the rows" in err
    assert json.loads(score(*files, "--negative-label", "unknown")[1])["f1"] == 0

    labels = ["buys"] * 8 + ["sells"] * 2
    gold = [sentence(n, label) for n, label in enumerate(labels)]
    with pytest.raises(relcf.RelcfError, match='"" for none'):
        relcf.score(gold, predictions=labels)
    assert relcf.score(gold, predictions=["buys"] * 10, negative_label="").f1 == 0.8


def test_symmetric_relations_are_named_and_recorded(score):
    files = "symmetric-relations", "gold.pubtator", "reversed.json"
    assert "Bind" in json.loads(score(*files)[1])["symmetric"]
    assert "Did you mean 'Bind'?" in score(*files, "--symmetric", "bind")[2]


def test_a_symmetric_relation_counts_once_in_every_figure_even_when_entities_move():
    test = [document("A", "[Ann:0] wed [Bo:1] in [Cork:2]", [(0, 1, "spouse"), (1, 0, "spouse"), (0, 2, "home")])]
    changed = document(
        "A ### 1", "[Cy:1] wed [Di:0] in [Cork:2]", [(1, 0, "spouse"), (1, 2, "home")], entity_map=[1, 0, 2]
    )
    scores = relcf.score(
        {"test": test, "test_cf": [changed], "train": [document("B", "[Bo:0] [Ann:1]", [(0, 1, "spouse")])]},
        predictions=[[(1, 0, "spouse"), (0, 1, "spouse"), (2, 0, "home")]],
        cf_predictions=[[(0, 1, "spouse")]],
        symmetric="spouse",
    )
    assert (scores.gold, scores.predicted, scores.correct, scores.ign_f1) == (2, 2, 1, 0)
    assert (scores.pairs.factual_correct, scores.pairs.both_correct) == (1, 1)
    assert "Either direction is right for spouse" in scores.summary()


@pytest.mark.parametrize("label", ["NA", "No-rel"])
def test_negative_triples_are_no_part_of_consistency(label):
    none = {"h": 1, "t": 0, "r": label, "evidence": []}
    test, test_cf = ([row | {"labels": [*row["labels"], none]}] for row in (ADA, ADA_CF))
    scores = relcf.score(
        {"test": test, "test_cf": test_cf}, predictions=[[none, (0, 1, "P19")]], cf_predictions=[[none]]
    )
    assert (scores.consistency, scores.pairs.factual_correct, scores.precision) == (0, 1, 1)
    assert len(relcf.references(test, test_cf)[0]["factual"]) == 4


def test_a_negative_label_in_predictions_alone_is_no_false_positive(caplog):
    assert relcf.score([ADA], predictions=[[(0, 1, "P19"), (1, 0, "Na")]]).precision == 1
    assert not caplog.text
    assert relcf.score([ADA], predictions=[[(0, 1, "P19"), (1, 0, "other")]]).precision == 0.5


@pytest.mark.parametrize(
    ("with_ids", "text", "f1"),
    [
        (False, "10\tb\n9\ta\n", 1),
        (False, "2\tb\n1\ta\n", 1),
        (False, "0\ta\n1\tb\n", 1),
        (False, "x\tb\ny\ta\n", 0),
        (False, "a\n", None),
        (False, "1,a\n2,b\n", 1),
        (False, "8001\ta\n", None),
        (True, "8001\ta\n8002\tb\n", None),
        (True, "a\nb\n", None),
    ],
)
def test_lines_are_matched_by_position_only_without_ids_and_with_equal_counts(tmp_path, with_ids, text, f1):
    gold = [sentence(1, "a"), sentence(2, "b")]
    if not with_ids:
        gold = [{"sentence": row["sentence"], "relation": row["relation"]} for row in gold]
    (tmp_path / "answers").write_text(text, encoding="utf-8")
    if f1 is None:
        with pytest.raises(relcf.RelcfError, match=r"match nothing|an id and a label"):
            relcf.score(gold, predictions=tmp_path / "answers")
    else:
        assert relcf.score(gold, predictions=tmp_path / "answers").f1 == f1


@pytest.mark.parametrize("predictions", [["a", "c", "b"], ["a", "b"], {1: "a", 2: "c", 3: "b"}])
def test_a_skipped_row_does_not_shift_the_predictions_after_it(tmp_path, predictions):
    rows = [sentence(1, "a"), sentence(2, "c") | {"sentence": "<e1>Untagged"}, sentence(3, "b")]
    for gold in (rows, write_json(tmp_path / "gold.json", rows), {"test": rows}):
        scores = relcf.score(gold, predictions=predictions, skip_invalid=True)
        assert (scores.f1, scores.skipped, scores.data.rows) == (1, 1, 2)
