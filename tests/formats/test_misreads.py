"""Files that parse, and whose plain reading would give a wrong label or span that looks right."""

import json

import pytest

from relcf import RelcfError
from tests.formats.samples import SENTENCES, kinds, text_of

MET = "<e1>Ada</e1> met <e2>Orla</e2>"


def test_a_spare_column_does_not_hide_an_unquoted_comma(read):
    corpus = read(f"sentence,relation,notes\n{MET},knows,\n{MET}, then left,knows,\n{MET},Cause-Effect(e1,e2),\n")
    assert [sentence.relation for sentence in corpus.records] == ["knows"]
    assert [p.message for p in corpus.problems if p.invalid] == [
        "4 cells stand under 3 columns. Quote each cell that holds a comma"
    ] * 2


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        (f"sentence,relation,notes\n{MET},Knows(e1,e2)", "unknown label", "'Knows(e1' (1 in all) does not close"),
        (f"sentence,category\n{MET},knows", "missing labels", "rename it: ['category']"),
        (f"sentence,Label,relation\n{MET},0,knows", "several label columns", "['Label'] was not read"),
        (f"sentence,label\n{MET},3.0\n{MET},3", "numbered labels", "numbers without names"),
        (
            f"sentence;relation;direction\n{MET};Cause-Effect;(e2,e1)\n{MET};Message-Topic;(e1,e2)",
            "labels without direction",
            "'Cause-Effect' and others",
        ),
        (
            [{"text": "Ada met Orla", "h": {"pos": [0, 2]}, "t": {"pos": [8, 12]}, "relation": "knows"}],
            "span misses its text",
            "h: 'Ad' is part of a word",
        ),
        (
            text_of("tacred.json").replace('"subj_start"', '"subj": "The kettle", "subj_start"', 1),
            "span misses its text",
            "the name is 'The kettle', but the span holds 'kettle'",
        ),
        (
            [{"sentences": [["Ada", "met", "Orla", "."]], "ner": [[[0, 1, "P"], [2, 3, "P"]]], "relations": [[]]}] * 20,
            "span ends look exclusive",
            "'Ada met'",
        ),
    ],
)
def test_a_doubtful_reading_gets_a_warning(read, content, kind, message):
    corpus = read(content)
    corpus.require_valid()
    assert any(message in str(problem) for problem in corpus.problems if problem.kind == kind), corpus.problems


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"sentence,relation,notes\n{MET}, then left,knows", "'then left' may be a cell, or the end of the sentence"),
        ("".join(f"doc{n}-a\t{MET}\n" for n in range(5)), "'doc0-a' may be a label or"),
        (f"{MET}.,knows\nWell, {MET}.,knows\nWell, well, {MET}.,likes", "may be one sentence or hold a label too"),
    ],
)
def test_a_label_is_never_guessed(read, content, message):
    with pytest.raises(RelcfError, match=message):
        read(content).require_valid()


def test_quotes_settle_where_a_sentence_ends(read):
    assert read(f'sentence,relation\n"{MET}",knew her well.').records[0].relation == "knew her well."


def test_plain_readings_get_none(read):
    unspaced = {"text": "李明住在北京", "h": {"pos": [0, 2]}, "t": {"pos": [4, 6]}, "relation": "住"}
    assert kinds(read([unspaced])) == kinds(read(f"sentence, relation, notes\n{MET}, knows, sure")) == []
    assert kinds(read("\n".join(sentence.tagged for sentence in SENTENCES))) == ["missing labels"]


def test_a_sentence_over_two_lines_is_not_taken_for_semevals_label_line(read):
    corpus = read(f'id,sentence,relation\n1,"{MET}\nat last",knows\n2,"{MET}\nagain",likes\n')
    assert [sentence.relation for sentence in corpus.records] == ["knows", "likes"]


def test_a_table_read_as_semeval_keeps_its_label_out_of_the_sentence(read):
    [problem] = read(f"1\t{MET}\tknows\n", layout="semeval").problems
    assert problem.invalid and "--format tagged" in problem.message


@pytest.mark.parametrize(("field", "item"), [("ner", [0, 0, "PER"]), ("relations", [0, 1, 3, 3, "based in"])])
def test_dygie_offsets_that_start_again_in_each_sentence(read, field, item):
    row = json.loads(text_of("dygie.jsonl").splitlines()[0])
    row[field][1] = [item]
    [problem] = read([row]).problems
    assert problem.invalid and "listed under sentence 1, but its offsets lie in sentence 0" in problem.message
