import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcf.backends.llm.chat import Reply
from relcf.methods.sentences.edit import Failure, Proposal
from relcf.methods.sentences.pspc.prompted import find_label, read_edit, read_fields
from relcf.methods.sentences.schema import Schema
from tests.methods.sentences.pspc.shapes import SHAPES

FIELDS = ("causal_term", "scenarios", "new_relation", "new_sentence")
OLD = "The <e1>box</e1> holds <e2>pins</e2>."
NEW = "The <e1>box</e1> is made from <e2>pins</e2>."
ANSWER = {"causal_term": "holds", "scenarios": "(1) one (2) two", "new_relation": "entity-origin", "new_sentence": NEW}


def read(schema, text, outcome="complete", original=OLD):
    return read_edit(Reply(text, outcome), FIELDS, schema, original=original)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_every_shape_gives_the_same_edit(semeval, shape):
    edit = read(semeval, shape(ANSWER))
    assert (edit.tagged, edit.relation, edit.causal_term) == (NEW, "Entity-Origin(e1,e2)", "holds")
    assert "(2) two" in edit.reasoning


def test_a_sentence_that_is_a_quotation_keeps_its_quotes(semeval):
    assert read(semeval, json.dumps(ANSWER | {"new_sentence": f'"{NEW}"'}), original=f'"{OLD}"').tagged == f'"{NEW}"'


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("content-container", "Content-Container(e1,e2)"),
        ("**Container – Content**.", "Content-Container(e2,e1)"),
        ("Content-Container(e2,e1)", "Content-Container(e2,e1)"),
        ("Content-Container (e2, e1)", "Content-Container(e2,e1)"),
        ("Content-Container (reverse direction)", None),
        ("cause-effect - no", None),
        ("cause-effect, or rather effect-cause", None),
        ("cause-effect (reversed)", None),
        ("not cause-effect", None),
        ("container-holder", None),
    ],
)
def test_roles_map_back_with_their_direction(semeval, text, label):
    assert getattr(find_label(text, semeval), "name", None) == label


@pytest.mark.parametrize(
    ("text", "outcome", "reason"),
    [
        ("I am sorry, but I cannot help.", "complete", "unreadable-reply"),
        (json.dumps(ANSWER), "truncated", "truncated-reply"),
        (json.dumps(ANSWER, indent=1)[:-5], "complete", "unreadable-reply"),
        (f"<think>{json.dumps(ANSWER)}", "complete", "unreadable-reply"),
        (json.dumps(ANSWER | {"new_relation": "None"}), "complete", "no-other-relation"),
        (json.dumps(ANSWER | {"new_relation": "owner-pet"}), "complete", "unknown-relation"),
    ],
)
def test_an_unusable_reply_is_kept_with_its_reason(semeval, text, outcome, reason):
    failure = read(semeval, text, outcome)
    assert (failure.reason, failure.reply) == (reason, text)


def test_names_that_differ_only_in_punctuation_are_not_confused():
    schema = Schema(name="signs", relations=[{"name": name, "description": "d"} for name in ("CPR+", "CPR-")])
    assert [getattr(find_label(text, schema), "name", None) for text in ("CPR+", "`CPR-`", "cpr")] == [
        "CPR+",
        "CPR-",
        None,
    ]


@pytest.mark.parametrize(
    "text",
    [
        'Evidence: it says {"relation": "cause-effect"}\nRelation: none',
        "Relation: cause-effect\nNo, wait.\nRelation: effect-cause",
        '{"relation": "cause-effect"} No, wait. {"relation": "effect-cause"}',
    ],
)
def test_a_reply_with_two_answers_has_none(text):
    assert read_fields(text, ("evidence", "relation")) == {}


def test_a_sentence_may_hold_what_looks_like_a_reply(semeval):
    sentence = NEW + ' </think> {"new_sentence": "x"}'
    assert read(semeval, json.dumps(ANSWER | {"new_sentence": sentence})).tagged == sentence


@given(st.lists(st.sampled_from([*FIELDS, "entity-origin", NEW, *'{}[]":,*`\n ', "null", "\\ud800"])).map("".join))
def test_no_reply_raises(semeval, text):
    assert isinstance(read(semeval, text), Proposal | Failure)
