"""PSPC with the user's own chat function."""

import json
from dataclasses import dataclass
from functools import partial

import pytest

import relcf
from relcf import Pspc
from relcf.errors import RelcfError
from tests.backends.llm.scripted_server import last_message
from tests.methods.sentences.pspc.test_hosted_build import (
    CONTENT,
    ORIGIN,
    is_verification,
    obliging_model,
    rows,
    tagged,
)


def my_chat(messages):
    return obliging_model({"messages": messages}).body["choices"][0]["message"]["content"]


def test_a_function_gets_the_requests_that_a_server_would_and_gives_the_same_rows(server):
    def recording(messages):
        asked.append([dict(message) for message in messages])
        reply = my_chat(messages)
        messages[0].clear()  # What it does with its argument is its own affair.
        return reply

    server.script, asked = obliging_model, []
    served = Pspc(model="recorded", base_url=server.url, concurrency=1).make(rows(3))
    generated = Pspc(model=recording).make(rows(3))
    assert asked == [body["messages"] for body in server.asked] and len(asked) == 6
    assert generated.kept == served.kept and [made.sentence.relation for made in generated.kept] == [ORIGIN] * 3


def test_a_function_whose_behaviour_changed_is_asked_again(tmp_path):
    def chat(messages):
        return my_chat(messages).replace("gave up", wording[0])

    wording, pspc = [""], Pspc(model=chat, cache_dir=tmp_path)
    for wording[0] in ("gave up", "poured out"):
        assert pspc.make(rows(1)).kept[0].new_term == wording[0]
    assert not list(tmp_path.iterdir())


@dataclass
class Client:
    key: str = "my-secret-key"

    def __call__(self, messages):
        return my_chat(messages)


@pytest.mark.parametrize(("chat", "name"), [(my_chat, "my_chat"), (Client(), "Client"), (partial(my_chat), "partial")])
def test_the_manifest_names_the_function_and_nothing_more(tmp_path, chat, name):
    relcf.Pspc(model=chat).generate(train=[{"sentence": tagged(0), "relation": CONTENT}]).save(tmp_path / "out")
    manifest = json.loads(text := (tmp_path / "out" / "manifest.json").read_text(encoding="utf-8"))
    assert manifest["recipe"]["pspc"]["model"] == name
    assert {role: model["name"] for role, model in manifest["models"].items()} == {"generator": name, "verifier": name}
    assert "test_function" not in text and " at 0x" not in text and "my-secret-key" not in text


def test_an_exception_rejects_its_row_and_its_message_is_not_stored(caplog):
    def flaky(messages):
        body = {"messages": messages}
        if ("day 1" if is_verification(body) else "day 0") in last_message(body):
            raise TimeoutError("/home/me/log, with sk-abcdef")
        return my_chat(messages)

    generated = Pspc(model=flaky).make(rows(3))
    assert [made.origin.position for made in generated.kept] == [2]
    assert [reject.reason for reject in generated.rejects] == ["no-reply"] * 2
    assert generated.rejects[0].detail == "flaky() raised TimeoutError"
    assert "flaky() raised TimeoutError('/home/me/log, with [key]')" in caplog.text


@pytest.mark.parametrize(("sentences", "calls"), [(2, 2), (30, 10)])
def test_a_function_that_always_fails_stops_the_run_with_its_exception(sentences, calls):
    with pytest.raises(RelcfError, match=f"{calls} calls in a row failed.*ZeroDivisionError") as raised:
        Pspc(model=lambda messages: 1 / 0).make(rows(sentences))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_none_fails_one_row_unless_it_is_all_that_the_function_returns():
    generated = Pspc(model=lambda messages: None if "day 0" in messages[-1]["content"] else my_chat(messages)).make(
        rows(2)
    )
    assert (len(generated.kept), generated.rejects[0].detail) == (1, "<lambda>() returned None")
    with pytest.raises(RelcfError, match=r"2 calls in a row failed.*returned None"):
        Pspc(model=lambda messages: None).make(rows(2))


@pytest.mark.parametrize("reply", [{"content": "text"}, b"text"])
def test_a_reply_that_is_not_text_is_refused(reply):
    with pytest.raises(RelcfError, match=f"returned {type(reply).__name__}. It must return the reply as a str"):
        Pspc(model=lambda messages: reply).make(rows(1))


@pytest.mark.parametrize("setting", [{"batch": True}, {"budget": 1}, {"concurrency": 4}, {"mode": "guided"}])
def test_a_setting_that_a_function_cannot_honour_is_refused(setting):
    with pytest.raises(RelcfError, match=next(iter(setting))):
        Pspc(model=my_chat, **setting).make(rows(1))
