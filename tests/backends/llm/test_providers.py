"""The ways in which providers differ: request fields, addresses, shapes of reply, and prices."""

from collections import Counter

import pytest

from relcf.backends.llm.chat import Reply, Request
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.endpoint import Endpoint
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError
from tests.backends.llm.asking import SHOUTED, WORDS, ask_server, request, served, texts
from tests.backends.llm.scripted_server import Response, completion, error, last_message

chat_and_batch = pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
INSTRUCTED = Request(({"role": "system", "content": "Shout."}, {"role": "user", "content": "a"}), {"answer": ()}, 20)


@chat_and_batch
def test_effort_and_extra_fields_reach_the_server(server, cache, batch):
    extra = '{"top_k": 5, "temperature": 0.7, "response_format": null}'
    ask_server(server, cache, ["a"], batch=batch, reasoning_effort="low", extra_body=extra)
    asked = {"model": "scripted", "messages": [{"role": "user", "content": "a"}]}
    assert server.asked == [asked | {"reasoning_effort": "low", "top_k": 5, "temperature": 0.7}]


def test_only_settings_that_change_the_question_ask_anew(server, cache):
    same = [{}, {"extra_body": {}}, {"retry_unusable": True}, {"batch": True, "batch_tokens": 9}]
    other = [
        {"reasoning_effort": "none"},
        {"extra_body": {"seed": 1}},
        {"extra_body": {"seed": 2}},
        {"system_role": False},
    ]
    for options in (same + other) * 2:
        ask_server(server, cache, ["a"], **options)
    assert len(server.asked) == 1 + len(other)


def test_the_schema_may_hold_an_array_and_free_text_has_none(server, cache):
    shapes = [{"triples": [{"head": (), "relation": ("born in",)}]}, {}]
    served(server, cache, concurrency=1).ask([Request(INSTRUCTED.messages, shape, 20) for shape in shapes], "Asking")
    triples = server.asked[0]["response_format"]["json_schema"]["schema"]["properties"]["triples"]
    assert (triples["type"], triples["items"]["required"]) == ("array", ["head", "relation"])
    assert triples["items"]["properties"]["relation"]["enum"] == ["born in"]
    assert "response_format" not in server.asked[1]


def test_a_field_of_the_users_own_is_never_dropped(server, cache):
    server.script = lambda body: error(400, "Unsupported value: 'temperature'")
    (reply,) = ask_server(server, cache, ["a"], extra_body={"temperature": 2})
    assert (reply.outcome, len(server.asked)) == ("error", 1)


def test_published_settings_leave_out_the_text_of_extra_fields():
    settings = ModelSettings(model="gpt-6-luna", extra_body={"seed": 1, "via": {"api_key": "secret", "fast": True}})
    assert settings.model_dump(mode="json")["extra_body"] == {
        "seed": 1,
        "via": {"api_key": "[not recorded]", "fast": True},
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"extra_body": "{seed: 1}"}, "must be a JSON object"),
        ({"extra_body": "[1]"}, "expected a table"),
        ({"extra_body": {"stream": True}}, "may not set 'stream'"),
        ({"reasoning_effort": "hgih"}, "Did you mean 'high'"),
        ({"batch_tokens": 5}, "needs `batch`"),
        ({"model": None, "reasoning_effort": "low"}, "`reasoning_effort` needs a hosted"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(options, cause):
    with pytest.raises(RelcfError, match=cause):
        ModelSettings(**{"model": "gpt-6-luna"} | options)


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({}, {"temperature": 0, "max_tokens": 4096}),
        ({"max_tokens": 9}, {"temperature": 0, "max_tokens": 9}),
        ({"model": "gpt-6-luna"}, {}),
        ({"model": "gpt-6-luna", "max_tokens": 9}, {"max_completion_tokens": 9}),
        ({"model": "gpt-6-luna", "reasoning_effort": "none"}, {"temperature": 0, "reasoning_effort": "none"}),
    ],
)
def test_each_model_gets_the_limit_and_temperature_that_suit_it(server, cache, options, fields):
    ask_server(server, cache, ["a"], structured=False, **options)
    assert {name: value for name, value in server.asked[0].items() if name not in ("model", "messages")} == fields


@pytest.mark.parametrize("complaint", ["'max_tokens' or 'max_completion_tokens' is too large", "you requested 5060"])
def test_a_small_context_is_its_own_limit(server, cache, caplog, complaint):
    server.script = lambda body: error(400, complaint) if any("tokens" in name for name in body) else completion("ok")
    assert texts(ask_server(server, cache, WORDS, retries=0)) == ["ok"] * len(WORDS)
    assert caplog.text.count("does not take the default token limit") == 1


@chat_and_batch
@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        error(500, "Conversation roles must alternate user/assistant"),
    ],
)
def test_a_server_without_a_system_role_still_gets_the_instructions(server, cache, caplog, batch, refusal):
    shout = server.script
    server.script = lambda body: refusal if body["messages"][0]["role"] == "system" else shout(body)
    assert texts(served(server, cache, batch=batch).ask([INSTRUCTED], "Asking")) == ["SHOUT.\n\nA"]
    assert len(server.asked) == 2 and "does not take a system message" in caplog.text


def test_the_system_role_can_be_turned_off(server, cache):
    served(server, cache, system_role=False).ask([INSTRUCTED], "Asking")
    assert server.asked[0]["messages"] == [{"role": "user", "content": "Shout.\n\na"}]


@chat_and_batch
def test_an_azure_target_uri_works_as_it_is_copied(server, cache, monkeypatch, batch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-secret-key")
    route, base = server.route, "/openai" if batch else "/openai/deployments/mine"

    def azure(method, path, headers, content):
        if headers["api-key"] != "my-secret-key":
            return error(401, "no key")
        return route(method, "/v1" + path.removeprefix(base), headers, content)

    server.route = azure
    url = server.url.replace("/v1", "/openai/deployments/mine/chat/completions?api-version=2025-04-01")
    assert texts(ask_server(server, cache, WORDS, base_url=url, batch=batch, api_key_env="OPENAI_API_KEY")) == SHOUTED
    assert all(target.endswith("?api-version=2025-04-01") for target in server.targets)


def test_azures_key_follows_no_redirect(server, cache):
    server.intercept = lambda method, path: Response({}, 307, {"Location": f"{server.url}/elsewhere"})
    (reply,) = ask_server(server, cache, ["a"], base_url=f"{server.url}/openai?api-version=1")
    assert (reply.outcome, len(server.calls)) == ("error", 1)


@pytest.mark.parametrize(
    ("given", "path", "query"),
    [
        ("/", "/openai/v1", {}),
        ("/openai/v1/", "/openai/v1", {}),
        ("?api-version=1", "/openai", {"api-version": "1"}),
    ],
)
def test_an_azure_resources_address_is_completed(given, path, query):
    host = "https://example.openai.azure.com"
    client = Endpoint(ModelSettings(model="mine", base_url=host + given)).connect(retries=0)
    assert (str(client.base_url), client.default_query) == (f"{host}{path}/", query)


@chat_and_batch
def test_a_reply_in_parts_is_an_answer_and_is_counted(server, cache, batch):
    parts = {
        "text": [{"type": "thinking", "thinking": []}, {"type": "text", "text": "o"}, {"type": "text", "text": "k"}],
        "no": [{"type": "refusal", "refusal": "I cannot"}],
    }
    server.script = lambda body: completion(parts[last_message(body)])
    model = served(server, cache, batch=batch)
    assert model.ask(list(map(request, parts)), "Asking") == [Reply("ok"), Reply("I cannot", "refused")]
    assert (model.meter.used, len(server.asked)) == (Usage(2, 200, 40), 2)


@chat_and_batch
def test_a_reply_that_ended_in_an_error_is_counted_and_not_cached(server, cache, batch):
    shout, server.script = server.script, lambda body: completion("half", finish="error")
    model = served(server, cache, batch=batch, retries=1)
    assert model.ask([request("a")], "Asking")[0].outcome == "error"
    assert model.meter.used == Usage(2, 200, 40)
    server.script = shout
    assert texts(ask_server(server, cache, ["a"], batch=batch)) == ["A"]


@chat_and_batch
def test_unusable_replies_are_asked_for_again_once_a_run(server, cache, batch):
    answers = {
        "fine": completion("7"),
        "prose": completion("seven"),
        "cut": completion("{", finish="length"),
        "no": completion(None, refusal="No"),
    }
    server.script = lambda body: answers[last_message(body)]
    for again in (False, False, True):
        model = served(server, cache, batch=batch, retry_unusable=again)
        for _ in range(2):
            model.ask(list(map(request, answers)), "Asking", readable=str.isdigit)
    assert Counter(map(last_message, server.asked)) == {"fine": 1, "prose": 2, "cut": 2, "no": 2}


def test_a_retiring_model_gets_a_warning(server, cache, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "my-secret-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    ask_server(server, cache, ["a"], model="gpt-4o-2024-08-06", base_url=None)
    assert "Try gpt-6-luna" in caplog.text
