import os
import signal
import socket
import threading
from collections import Counter
from dataclasses import replace

import pytest

from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.backends.llm.server import RateLimiter
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError
from tests.backends.llm.asking import SHOUTED, WORDS, ask_server, request, served, texts
from tests.backends.llm.scripted_server import Response, ScriptedServer, completion, error, last_message


def test_each_distinct_request_is_sent_once_and_never_again(server, cache):
    assert texts(ask_server(server, cache, WORDS * 2)) == SHOUTED * 2
    assert texts(ask_server(server, cache, WORDS)) == SHOUTED
    assert sorted(map(last_message, server.asked)) == sorted(WORDS)
    assert server.asked[0]["temperature"] == 0
    assert server.asked[0]["response_format"]["json_schema"]["schema"]["required"] == ["answer"]


def test_another_model_does_not_get_this_ones_replies(server, cache):
    ask_server(server, cache, ["a"])
    ask_server(server, cache, ["a"], model="another")
    assert [body["model"] for body in server.asked] == ["scripted", "another"]


def test_another_server_does_not_get_this_ones_replies(server, cache):
    ask_server(server, cache, ["a"])
    with ScriptedServer() as other:
        other.script = lambda body: completion("other")
        assert texts(ask_server(other, cache, ["a"])) == ["other"]
    assert texts(ask_server(server, cache, ["a"], base_url=f"{server.url}/chat/completions")) == ["A"]
    assert len(server.asked) == 1


def test_replies_stored_without_an_address_belong_to_one_server(server, cache, caplog):
    for word in ("a", "b"):
        asked = [{"name": "scripted", "revision": None}, {"model": "scripted", "structured": True}]
        key = request_key(["chat", *asked, [{"role": "user", "content": word}], {"answer": []}])
        cache.put_all({key: {"text": "paid for", "outcome": "complete", "max_tokens": None}})
    assert texts(ask_server(server, cache, ["a"])) == ["paid for"]
    with ScriptedServer() as other:
        assert texts(ask_server(other, cache, ["a", "b"])) == ["A", "B"]
    assert texts(ask_server(server, cache, ["a", "b"])) == ["paid for"] * 2
    assert not server.calls and caplog.text.count("name no source") == 1


def test_a_repeat_is_asked_anew_and_a_cache_in_memory_leaves_no_file(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        with ReplyCache(None) as cache:
            served(server, cache).ask([replace(request("a"), repeat=n) for n in (0, 1, 1)], "Asking")
    assert len(server.asked) == 4 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
def test_a_servers_words_reach_only_the_log(server, cache, caplog, batch):
    said = "Too much for Acme, organization org-4bC9"
    answers = {"busy": error(429, said, Retry_After="0"), "filtered": error(400, said, "content_filter")}
    answers["broke"] = Response({"choices": [{"message": {"content": "x"}, "error": {"message": said}}]})
    server.script = lambda body: answers[last_message(body)]
    replies = ask_server(server, cache, answers, retries=0, batch=batch)
    assert [reply.outcome for reply in replies] == ["error", "refused", "error"]
    assert "Acme" not in repr(replies) and b"Acme" not in cache.path.read_bytes()
    assert "HTTP 429" in caplog.text and "Acme" in caplog.text and "4bC9" not in caplog.text


def test_requests_run_concurrently(server, cache):
    together = threading.Barrier(4, timeout=20)
    server.script = lambda body: completion(str(together.wait()))
    assert sorted(texts(ask_server(server, cache, WORDS[:4], concurrency=4, retries=0))) == ["0", "1", "2", "3"]


def test_it_survives_rate_limits_failures_time_outs_and_garbage(server, cache):
    troubles = [
        error(429, "slow down", Retry_After="0.01"),
        error(500, "oops"),
        Response(b"<html>Bad gateway</html>", 502),
        Response(completion("too late").body, delay=3),
        Response(b"\x00\xff not JSON"),
        Response({"choices": []}),
        Response([1, 2]),
        completion(None, finish=None),
    ]
    seen = Counter()

    def script(body):
        seen[text := last_message(body)] += 1
        return troubles[seen[text] - 1] if seen[text] <= len(troubles) else completion(text.upper())

    server.script = script
    assert texts(ask_server(server, cache, WORDS[:3], timeout=1, retries=9)) == SHOUTED[:3]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (error(401, "Incorrect API key provided: my-secret-key"), "turned the API key down"),
        (error(404, "no such model", "model_not_found"), "does not offer the model 'scripted'"),
        (error(400, "Invalid model name passed"), "does not offer the model 'scripted'"),
        (error(429, "You exceeded your quota", "insufficient_quota"), "quota is used up"),
        (error(400, "API key not valid."), "turned the API key down"),
        (error(429, "Insufficient Balance"), "quota is used up"),
        (Response({"error": {"code": 402, "message": "pay"}}), "quota is used up"),
    ],
)
def test_an_error_that_all_would_meet_stops_at_once(server, cache, monkeypatch, response, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "my-secret-key")
    server.script = lambda body: response
    with pytest.raises(RelcfError, match=cause) as raised:
        ask_server(server, cache, WORDS, concurrency=1, api_key_env="OPENAI_API_KEY")
    assert len(server.asked) == 1
    assert "my-secret-key" not in str(raised.value)


def test_a_reply_in_flight_is_kept_when_another_request_stops_the_run(server, cache):
    both = threading.Barrier(2, timeout=20)

    def script(body):
        both.wait()
        return Response(completion("SLOW").body, delay=0.3) if last_message(body) == "slow" else error(402, "pay")

    server.script = script
    with pytest.raises(RelcfError, match="quota"):
        ask_server(server, cache, ["slow", "fatal"])
    assert texts(ask_server(server, cache, ["slow"])) == ["SLOW"]
    assert len(server.asked) == 2


def test_one_bad_request_fails_alone_and_is_asked_again_next_time(server, cache):
    answers = {
        "long": error(400, "context length exceeded"),
        "cut": completion("{", finish="length"),
        "no": completion(None, refusal="I cannot"),
        "filtered": error(400, "The prompt was filtered", "content_filter"),
        "fine": completion("ok \ud83d"),
    }
    server.script = lambda body: answers[last_message(body)]
    for _ in range(2):
        replies = ask_server(server, cache, answers)
        assert [reply.outcome for reply in replies] == ["error", "truncated", "refused", "refused", "complete"]
    assert replies[4].text == "ok ?"
    assert Counter(map(last_message, server.asked)) == {"long": 2, "cut": 1, "no": 1, "filtered": 1, "fine": 1}


def test_a_server_that_fails_every_request_stops_the_run(server, cache):
    server.script = lambda body: error(500, "out of memory")
    with pytest.raises(RelcfError, match=r"10 requests in a row failed.*out of memory"):
        ask_server(server, cache, WORDS, retries=0)


def test_rows_that_always_fail_do_not_stop_a_second_run(server, cache):
    mixed = [text for word in WORDS for text in (word, f"bad {word}")]
    server.script = lambda body: error(400, "bad") if "bad" in last_message(body) else Response(completion("ok").body)
    for concurrency in (1, 8):
        replies = ask_server(server, cache, mixed, concurrency=concurrency)
        assert [reply.outcome for reply in replies] == ["complete", "error"] * len(WORDS)


def test_raising_max_tokens_asks_again_only_for_what_was_cut_off(server, cache):
    server.script = lambda body: completion(
        "ok", finish="length" if len(last_message(body)) > body["max_tokens"] else "stop"
    )
    for limit, outcome in ((3, "truncated"), (3, "truncated"), (9, "complete")):
        assert ask_server(server, cache, ["a", "longer"], max_tokens=limit)[1].outcome == outcome
    assert Counter(map(last_message, server.asked)) == {"a": 1, "longer": 2}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_a_terminated_run_keeps_the_reply_in_flight(server, cache):
    def script(body):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        return Response(completion("kept").body, delay=0.3)

    server.script = script
    with pytest.raises(KeyboardInterrupt):
        ask_server(server, cache, ["a"])
    assert (texts(ask_server(server, cache, ["a"])), len(server.asked)) == (["kept"], 1)


def test_a_complaint_that_quotes_the_text_drops_no_option(server, cache):
    server.script = lambda body: error(400, f"Bad: {last_message(body)}")
    ask_server(server, cache, ["The temperature rose.", "next"], concurrency=1)
    assert [body["temperature"] for body in server.asked] == [0, 0]


def test_options_that_the_server_refuses_are_dropped_with_a_warning(server, cache, caplog):
    complaints = {
        "response_format": "response_format is not supported",
        "temperature": "Unsupported value: 'temperature'",
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    }
    server.script = lambda body: next(
        (error(400, complaint) for option, complaint in complaints.items() if option in body), completion("ok")
    )
    assert texts(ask_server(server, cache, WORDS, max_tokens=50, retries=0)) == ["ok"] * len(WORDS)
    assert server.asked[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert [record.levelname for record in caplog.records].count("WARNING") == 3


def test_a_server_that_is_down_is_named_without_its_password(server, cache):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(RelcfError, match=f"^Cannot reach {host}\\."):
            ask_server(server, cache, WORDS, base_url=f"http://me:password@{host}/v1")


def test_a_hosted_model_needs_a_key(server, cache, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    with pytest.raises(RelcfError, match="Set OPENAI_API_KEY"):
        ask_server(server, cache, WORDS, model="gpt-4o-mini", base_url=None)


def test_the_tighter_rate_limit_sets_the_pace(monkeypatch):
    monkeypatch.setattr("relcf.backends.llm.server.monotonic", lambda: 100.0)
    limiter = RateLimiter(ModelSettings(requests_per_minute=60, tokens_per_minute=600))
    assert [limiter.delay(tokens) for tokens in (1, 50, 1)] == [0, 1, 6]
    limiter.hold(30)
    assert limiter.delay(1) == 30
