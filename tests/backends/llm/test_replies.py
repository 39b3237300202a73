import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relcf.backends.llm.replies import final_answer, json_values

DRAFT = 'Maybe:\nTessa Quill | headquarters | York\n{"triples": []}\nNo, that is not stated.'
ANSWERS = ["Tessa Quill | employer | Norlight\nNorlight | headquarters | York", '{"triples": [["a", "b", "c"]]}']
WRAPPED = [
    "{answer}",
    "<think>{draft}</think>\n\n{answer}",
    "{draft}\n</think>\n\n{answer}",
    "<thinking>{draft}</thinking><answer>{answer}</answer>",
    "[THINK]{draft}[/THINK]{answer}",
    "<think>{draft}</think><think>{draft}</think>{answer}",
    "{answer}\n<think>{draft}</think>",
    "<|channel|>analysis<|message|>{draft}<|end|><|start|>assistant<|channel|>final<|message|>{answer}<|return|>",
    "<|channel|>final <|constrain|>json<|message|>{answer}",
    "analysis{draft}assistantfinal{answer}",
    "final{answer}",
    "<think>```\n{draft}\n```</think>\n```json\n{answer}\n```\n",
    "```json {answer}```",
    "[TOOL_CALLS] {answer}",
]


@pytest.mark.parametrize("answer", ANSWERS, ids=["lines", "json"])
@pytest.mark.parametrize("form", WRAPPED)
def test_only_the_answer_is_left(form, answer):
    reply = form.format(draft=DRAFT, answer=answer)
    assert final_answer(reply) == final_answer("\ufeff" + reply.replace("\n", "\r\n")) == answer


@pytest.mark.parametrize(
    "opening", ["<think>", "Sure. <think>", "<think>a</think><think>", "<|channel|>analysis<|message|>", "analysis"]
)
def test_reasoning_that_never_ends_holds_no_answer(opening):
    assert final_answer(opening + DRAFT) is None


@pytest.mark.parametrize(
    "answer",
    [
        "analysis | part of | calculus",
        "final | part of | World Cup",
        '{"sentence": "He typed <think> and </think>, then assistantfinal."}',
        '{"sentence": "It ends in ```\\n"}',
    ],
)
def test_an_answer_that_resembles_reasoning_is_left_alone(answer):
    assert final_answer(answer) == final_answer(f"<think>Hm.</think>{answer}") == answer


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('Here: {"a": "b"} and\n{"a": [1998, 1.10]}.', [{"a": "b"}, {"a": ["1998", "1.10"]}]),
        ("[{'a': 'b', c: 7,}, // done\n]", [[{"a": "b", "c": "7"}]]),
        ('[[{"a": "b"}]]', [[[{"a": "b"}]]]),
        ('[1998, "a", "b"]', [["1998", "a", "b"]]),
        ("[]", [[]]),
        ("- [ ] Mercury [planet] | orbits | {star} [1] [[Sun]]", []),
        ('[{"a": "b"}, {"a": "c', None),
        ('[["a", "b", "c"], [', None),
        ('{"a": "he said "no" twice"}', None),
        ('[{“a”: “b”}, {"a": "c"}]', None),
        ('{"a": "b", "a": "c"}', None),
        ('{"a": "\\ud800"}', None),
        pytest.param("[" * 5000, None, id="deep"),
    ],
)
def test_json_is_read_whole_or_not_at_all(text, values):
    assert json_values(text) == values


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.text(max_size=6), min_size=1, max_size=3), min_size=1, max_size=3), st.data())
def test_no_beginning_of_an_answer_passes_for_one(rows, data):
    text = json.dumps({"triples": rows})
    assert json_values(final_answer(text)) == [{"triples": rows}]
    assert json_values(text[: data.draw(st.integers(1, len(text) - 1))]) is None
