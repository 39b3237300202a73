"""The replies that real models give. Each is read as it was meant, or is a failure."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import relcf
from relcf.auditing.extractors import NoAnswer
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Question
from relcf.auditing.replies import read_reply
from relcf.backends.llm.chat import Reply
from relcf.dataset.pairing import Rules
from relcf.labels import SEMEVAL_LABELS
from tests.auditing.extractors import dataset, pair
from tests.backends.llm.scripted_server import completion
from tests.scoring.examples import document, sentence, split

REPLIES = sorted(Path(__file__).with_name("replies").iterdir())


@pytest.mark.parametrize("path", REPLIES, ids=lambda path: path.stem)
def test_each_way_of_giving_two_facts_scores_them_and_nothing_else(path, server, tmp_path):
    text = "[{}:0] works for [Norlight:1] , which is based in [York:2] ."
    triples = [(0, 1, "employer"), (1, 2, "headquarters")]
    data = dataset(pair("A", text.format("Tessa Quill"), text.format("Ivo Marten"), triples))
    reply = path.read_text(encoding="utf-8")
    server.script = lambda body: completion(reply.replace("Tessa Quill", "Ivo Marten") if "Ivo" in str(body) else reply)
    audit = relcf.audit("served", data, base_url=server.url, output_dir=tmp_path)
    assert (audit.f1, audit.counterfactual_f1, audit.counts.failed) == (1, 1, {})


@pytest.mark.parametrize(
    ("tails", "outcome", "expected", "ended"),
    [
        ("ababab", "truncated", "ababa", "looped"),
        ("aaaaa", "truncated", "aaaa", "looped"),
        ("abcdefgh", "truncated", "abcdef", "full"),
        ("abcdefgh", "complete", "abcdef", "full"),
        ("abcdef", "truncated", None, None),
        ("abcaa", "truncated", None, None),
        ("a", "truncated", None, None),
        ("aaaaa", "complete", "aaaaa", None),
    ],
)
def test_a_reply_that_was_cut_off_counts_only_when_its_answer_is_whole(tails, outcome, expected, ended):
    question = Question.of(split(document("T", "[Ada:0] [1815:1]", [(0, 1, "P17")])), 0)
    reply = Reply("\n".join(f"{n}. Ada | country | {tail}" for n, tail in enumerate(tails, 1)), outcome)
    reading = read_reply(reply, question, Relations({"P17": "country"}, Rules()), max_facts=6)
    found = None if isinstance(reading.answer, NoAnswer) else "".join(tail for *_, tail in reading.answer)
    assert (found, reading.ended) == (expected, ended)


FACT = [("Ada", "country", "1815")]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Ada | country | 1815", FACT),
        ("Here are the facts:\n```text\n1. **Ada** | country | 1815.\n```\nHope that helps!", FACT),
        ("| head | relation | tail |\n|---|:--|---|\n| Ada | country | 1815 |", FACT),
        ("<think>\nx | y | z\n</think>\n- Ada|country|1815", FACT),
        ('Sure:\n```json\n{"facts": [{"head": "Ada", "relation": "country", "tail": 1815}]}\n```', FACT),
        ('[["Ada", "country", "1815"]]', FACT),
        ("1. FC Köln | country | A|B", [("1. FC Köln", "country", "A|B")]),
        ("`Ada | country | 1815`\r\nNo other facts are stated.", FACT),
        ("1 | Ada | country | 1815", FACT),
        ("| No. | Object | Predicate | Subject | Evidence |\n|-|-|-|-|-|\n| 1 | 1815 | country | Ada | see |", FACT),
        ("Who | What | Whom\n--- | --- | ---\nAda | country | 1815", FACT),
        ("Entity | Relation | Entity\nAda | country | 1815", FACT),
        ("| Ada | country | 1815 |\n|---|---|---|", FACT),
        ("| head | relation | tail |\n|---|---|---|", []),
        ("[('Ada', 'country', '1815'), ('Ada', 'country', '1815')]", FACT * 2),
        ("(head, relation, tail)\n- (Ada, country, Perth, Scotland)", [("Ada", "country", "Perth, Scotland")]),
        ("{facts: [{'Subject': 'Ada', 'predicate': 'country', 'object': '1815', 'confidence': 0.9},]}", FACT),
        ('{"source": {"id": "Ada", "type": "Person"}, "type": "country", "target": {"id": "1815"}}', FACT),
        ('["Ada", "country", "1815"]\n["Ada", "country", "1815"]', FACT * 2),
        ('{"entities": ["Ada", "Bo", "Cy"], "triples": [["Ada", "country", "1815"]]}', FACT),
        ("Old Name | born in | University of Ada", [("Old Name", "born in", "University of Ada")]),
        ("Ada\tcountry\t1815\rAda\tcountry\t1815", FACT * 2),
        ("Facts about Ada:\nAda | country | 1815", FACT),
        ("Ada | country | 1815\nAda -> country -> Perth", None),
        ("| # | Head | Relation | Tail |\n| 1 | country | 1815 |", None),
        ("Ada | 1815", None),
        ("Ada | country |", None),
        ("Ada | 1815 | country", None),
        ("Ada | country | 1815 | 0.9", None),
        ("Ada | country | 1815 (not stated)", None),
        ("So we get Ada | country | 1815", None),
        ("Ada | country | 1815\n- Ada - country - 1. FC Köln", None),
        ("Ada | country | 1815\nWait, that is not stated.", None),
        ("Draft:\nAda | country | Perth\nFinal:\nAda | country | 1815", None),
        ("head | relation | tail | stated\nAda | country | 1815 | no", None),
        ('Draft: [["Ada", "country", "Perth"]] Final: [["Ada", "country", "1815"]]', None),
        ('[{"head": "Ada", "relation": "country", "tail": "1815", "stated": false}]', None),
        ('{"edges": [{"source": "n1", "label": "country", "target": "n2"}]}', None),
        ('{"entities": ["Ada", "Bo", "Cy"]}', None),
        ('{"errors": []}', None),
        ("Ada | country | 1815\nOtherwise: []", None),
        ("None of them is a person, but Ada is from Perth.", None),
        ('[["Ada", "country", "A|B"]]', [("Ada", "country", "A|B")]),
        ("None.", []),
        ("[]", []),
        ("There are no facts in this text.", []),
        ("", None),
        ("I cannot help with that.", None),
        ("Ada was born in 1815 [1].", None),
        ("Ada - country - 1815\nnone", None),
        ('[["Ada", "country", "1815"], ["Ada", "coun', None),
        ("<think>\nAda | country | 1815", None),
    ],
)
def test_replies_about_a_document(reply, expected):
    question = Question.of(split(document("T", "[Ada:0] [1815:1] [1. FC Köln:2] Perth , Scotland", [(0, 1, "P17")])), 0)
    question = replace(question, names=(*question.names, "A|B"))
    answer = read_reply(Reply(reply), question, Relations({"P17": "country"}, Rules()), 100).answer
    assert isinstance(answer, NoAnswer) if expected is None else answer == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("cause-effect(e2, e1)", "Cause-Effect(e2,e1)"),
        ("Label: **Other**.", "Other"),
        ("One causes the other, so it is Cause-Effect(e1,e2).", "Cause-Effect(e1,e2)"),
        ('```json\n{"label": "Message-Topic(e1,e2)"}\n```', "Message-Topic(e1,e2)"),
        ("Cause-Effect", "Cause-Effect"),
        ("Cause-Effect(e1,e2) or Cause-Effect(e2,e1)", None),
        ('{"reason": "not Other", "label": "cause-effect(e1,e2)"}', "Cause-Effect(e1,e2)"),
        ('{"label": "Founder"}', "Founder"),
        ("Is it Other?</think>Message-Topic(e1,e2)", "Message-Topic(e1,e2)"),
        ("It is not Cause-Effect(e1,e2).", None),
        ("I cannot help.", None),
        ("Understood.", None),
        ('{"label": "Other"} or {"label": "Cause-Effect(e1,e2)"}', None),
        ("I do not know what you want from me.", None),
    ],
)
def test_replies_about_a_sentence(reply, expected):
    relations = Relations({label: label for label in SEMEVAL_LABELS}, Rules("Other"))
    answer = read_reply(Reply(reply), Question.of(split(sentence(1, "Other")), 0), relations, 100).answer
    assert isinstance(answer, NoAnswer) if expected is None else answer == expected


PIECES = ("Ada", "country", "1815", "none", "head", "1. ", "---", '"facts":', '"head":', "</think>", *'|\n\t ,:()[]{}"')


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["complete", "truncated"]), st.booleans())
def test_any_reply_is_a_failure_or_an_answer_in_its_own_words(text, outcome, of_a_document):
    row = document("T", "[Ada:0] [1815:1]", [(0, 1, "P17")]) if of_a_document else sentence(1, "P17")
    relations = Relations({"P17": "country"}, Rules())
    answer = read_reply(Reply(text, outcome), Question.of(split(row), 0), relations, 100).answer
    if isinstance(answer, list):
        assert all(len(fact) == 3 and all(part and part[0] in text for part in fact) for fact in answer)
    else:
        assert isinstance(answer, NoAnswer) or answer == "P17" or answer in text
