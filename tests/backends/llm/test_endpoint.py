"""Which server gets the user's text, and which key goes with it."""

import io
import logging
import sys

import pytest

from relcf.backends.llm import chat_model
from relcf.backends.llm.address import Address
from relcf.backends.llm.endpoint import Endpoint
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError
from tests.backends.llm.asking import WORDS, ask_server, request
from tests.backends.llm.scripted_server import error

SECRETS = {
    "OPENAI_API_KEY": "secret-key",
    "OPENAI_ORG_ID": "secret-org",
    "OPENAI_PROJECT_ID": "secret-project",
    "OPENAI_CUSTOM_HEADERS": "X-Token: secret-header\nauthorization: Bearer secret-bearer",
    "AZURE_OPENAI_API_KEY": "secret-azure",
    "AZURE_OPENAI_AD_TOKEN": "secret-token",
    "OPENAI_ADMIN_KEY": "secret-admin",
    "OPENAI_WEBHOOK_SECRET": "secret-webhook",
}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def at_a_terminal(monkeypatch, typed):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    monkeypatch.setattr(sys, "stderr", shown := Terminal())
    return shown


@pytest.fixture(autouse=True)
def no_variables(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "relcf")
    for name in (*SECRETS, "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def received(server, monkeypatch):
    """The headers that reach the server, with every secret in the environment."""
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    route, headers = server.route, []

    def recording(method, path, sent, content):
        headers.append(str(sent))
        return route(method, path.replace("/openai", "").replace("/deployments/scripted", ""), sent, content)

    server.route = recording
    return headers


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
@pytest.mark.parametrize("ending", ["", "/openai?api-version=1"], ids=["plain", "azure"])
@pytest.mark.parametrize("variable", [None, "ITS_OWN"])
def test_another_server_gets_only_the_key_that_is_named_for_it(
    server, cache, received, monkeypatch, batch, ending, variable
):
    monkeypatch.setenv("ITS_OWN", "named-key")
    options = {"base_url": server.url + ending, "api_key_env": variable}
    assert ask_server(server, cache, ["a"], batch=batch, **options)[0].text == "A"
    assert {("secret" in headers, "named-key" in headers) for headers in received} == {(False, bool(variable))}


@pytest.mark.parametrize("given", [None, "", "/chat/completions"])
def test_the_users_own_address_gets_the_openai_key(server, cache, received, monkeypatch, given):
    monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    ask_server(server, cache, ["a"], model="gpt-6-luna", base_url=None if given is None else server.url + given)
    assert "Bearer secret-key" in received[0] and "secret-org" in received[0]


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (None, "OPENAI_API_KEY"),
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://127.0.0.1:9/mine/v1", "OPENAI_API_KEY"),
        ("http://127.0.0.1:9/theirs/v1", None),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.invalid/v1", None),
        ("https://api.openai.com@other.invalid/v1", None),
    ],
)
def test_the_openai_key_is_for_openai_and_the_users_own_address(monkeypatch, url, variable):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/mine/v1")
    assert Endpoint(ModelSettings(model="gpt-6-luna", base_url=url)).key_variable == variable


def test_a_server_that_wants_a_key_is_told_from_a_wrong_key(server, cache, monkeypatch):
    server.script = lambda body: error(401, "Who is named-key?")
    with pytest.raises(RelcfError, match="name that with `api_key_env`"):
        ask_server(server, cache, ["a"])
    with pytest.raises(RelcfError, match="ITS_OWN, which is not set"):
        ask_server(server, cache, ["a"], api_key_env="ITS_OWN")
    monkeypatch.setenv("ITS_OWN", "named-key")
    with pytest.raises(RelcfError, match=r"(?s)Set ITS_OWN to a key.*Who is \[key\]"):
        ask_server(server, cache, ["a"], api_key_env="ITS_OWN")


def test_a_key_given_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(RelcfError, match="not the key itself") as raised:
        ModelSettings(model="gpt-6-luna", api_key_env="gsk_secret")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["gpt-6-luna", "gpt-6.1-sol", "gpt-4o-mini-2024-07-18", "o3", "ft:gpt-4o:me::1"])
def test_openais_names_go_to_openai(name):
    assert ModelSettings(model=name).remote


@pytest.mark.parametrize(
    "name", ["gpt-2-finetuned", "gpt-2", "gpt-4o-distilled", "gpt-6-luna/best", "o1-ner", "o3.bak"]
)
def test_a_missing_folder_is_not_taken_for_one_of_them(name):
    assert ModelSettings(model=name).local


def test_a_run_that_is_all_in_the_cache_announces_nothing(server, cache, caplog):
    ask_server(server, cache, WORDS[:2])
    assert caplog.messages[0].startswith("Sending your text to http://127.0.0.1:")
    caplog.clear()
    ask_server(server, cache, WORDS[:2])
    assert not caplog.messages


def test_a_host_from_the_environment_is_named_with_its_variable(server, cache, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    ask_server(server, cache, ["a"], model="gpt-4o-mini", base_url=None)
    host = server.url.removesuffix("/v1")
    assert caplog.messages[0] == f"Sending your text and OPENAI_API_KEY to {host}, which OPENAI_BASE_URL names."


def test_nothing_of_an_address_is_shown_but_its_host():
    assert str(Address.parse("http://me:secret@127.0.0.1:8000/secret/v1?key=secret")) == "http://127.0.0.1:8000"


def ask_from_recipe(server, cache, keys, text="a", **options):
    settings = ModelSettings(model="scripted", base_url=server.url, poll_seconds=0.001, **options)
    settings.mark_set_by_recipe(keys)
    return chat_model(settings, cache).ask([request(text)], "Asking")[0].text


@pytest.mark.parametrize("typed", ["", "\n", "no\n"])
def test_at_a_terminal_only_yes_goes_on(server, cache, monkeypatch, typed):
    at_a_terminal(monkeypatch, f"Y\n{typed}")
    assert ask_from_recipe(server, cache, ["base_url"]) == "A"
    with pytest.raises(RelcfError, match=r"nothing was sent.*`base_url`"):
        ask_from_recipe(server, cache, ["base_url"], "b")
    assert len(server.calls) == 1


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
@pytest.mark.parametrize("key", ["base_url", "api_key_env"])
def test_away_from_a_terminal_a_recipe_alone_sends_nothing(server, cache, monkeypatch, key, batch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    monkeypatch.setattr(sys, "stdin", io.StringIO("yes\n"))
    with pytest.raises(RelcfError, match=f"your text and OPENAI_API_KEY to http://127.*give `{key}` yourself"):
        ask_from_recipe(server, cache, [key], api_key_env="OPENAI_API_KEY", batch=batch)
    assert not server.calls


def test_nobody_is_asked_about_their_own_address_or_about_stored_replies(server, cache, monkeypatch):
    with monkeypatch.context() as own:
        own.setenv("OPENAI_BASE_URL", server.url)
        assert ask_from_recipe(server, cache, ["base_url"]) == "A"
    assert (ask_from_recipe(server, cache, ["base_url"]), len(server.calls)) == ("A", 1)
