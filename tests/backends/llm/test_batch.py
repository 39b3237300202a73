import pytest

from relcf.errors import RelcfError
from tests.backends.llm.asking import SHOUTED, WORDS, ask_server, texts
from tests.backends.llm.scripted_server import Response, completion, error, last_message


def leave_a_batch_running(server, cache):
    server.intercept = lambda method, path: error(500, "down") if path.startswith("/v1/batches/") else None
    with pytest.raises(RelcfError, match="same command"):
        ask_server(server, cache, WORDS, batch=True, retries=0)
    server.intercept = lambda method, path: None


def test_replies_come_back_in_order_and_a_second_run_calls_nothing(server, cache):
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    calls = len(server.calls)
    assert texts(ask_server(server, cache, WORDS, batch=True)) == texts(ask_server(server, cache, WORDS)) == SHOUTED
    assert len(server.calls) == calls
    assert ("POST", "/v1/chat/completions") not in server.calls


def test_a_restart_picks_the_batch_up_and_keeps_replies_that_it_does_not_need_yet(server, cache):
    leave_a_batch_running(server, cache)
    assert texts(ask_server(server, cache, WORDS[:3], batch=True)) == SHOUTED[:3]
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert len(server.batches) == 1


def test_a_batch_is_found_even_if_its_creation_was_never_acknowledged(server, cache):
    route = server.route

    def unacknowledged(method, path, *rest):
        response = route(method, path, *rest)
        return error(504, "gateway") if (method, path) == ("POST", "/v1/batches") else response

    server.route = unacknowledged
    with pytest.raises(RelcfError, match="504"):
        ask_server(server, cache, WORDS, batch=True, retries=0)
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert len(server.batches) == 1
    assert texts(ask_server(server, cache, ["more"], batch=True)) == ["MORE"]
    assert len(server.batches) == 2


def test_it_survives_trouble_in_the_batch_api_itself(server, cache):
    troubles = {
        "/v1/files": [error(500, "oops", Retry_After_Ms="1")],
        "/v1/batches": [error(429, "busy")],
        "/v1/batches/batch-0": [Response(b"<html>"), Response({}), error(503, "later", Retry_After_Ms="1")],
    }
    server.intercept = lambda method, path: troubles[path].pop() if troubles.get(path) else None
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert (len(server.batches), any(troubles.values())) == (1, False)


def test_chat_does_not_buy_again_what_a_batch_is_making(server, cache):
    leave_a_batch_running(server, cache)
    with pytest.raises(RelcfError, match="paid for twice"):
        ask_server(server, cache, WORDS)
    assert not server.asked


def test_only_failed_and_expired_requests_are_sent_again(server, cache):
    troubles = {WORDS[0]: error(500, "oops"), WORDS[1]: error(429, "busy"), WORDS[2]: Response(b"garbage")}
    server.script = lambda body: troubles.pop(last_message(body), None) or completion(last_message(body).upper())
    server.batch_status, server.batch_answers = "expired", 8
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert (len(server.batches), len(server.asked)) == (2, len(WORDS) + 3)


def test_a_request_that_always_fails_is_given_up(server, cache):
    server.script = lambda body: error(500, "oops") if last_message(body) == "bad" else completion("ok")
    replies = ask_server(server, cache, ["bad", "good"], batch=True, retries=1)
    assert [reply.outcome for reply in replies] == ["error", "complete"]
    assert len(server.batches) == 2


def test_a_cancelled_batch_keeps_its_replies(server, cache):
    server.batch_status, server.batch_answers = "cancelled", 5
    with pytest.raises(RelcfError, match="cancelled"):
        ask_server(server, cache, WORDS, batch=True)
    assert texts(ask_server(server, cache, WORDS)) == SHOUTED
    assert len(server.asked) == len(WORDS)


def test_a_refused_option_is_dropped_in_the_next_batch(server, cache):
    server.script = lambda body: error(400, "no response_format") if "response_format" in body else completion("ok")
    assert texts(ask_server(server, cache, WORDS, batch=True, retries=1)) == ["ok"] * len(WORDS)


def test_a_batch_holds_no_more_than_the_size_limit(server, cache, monkeypatch):
    monkeypatch.setattr("relcf.backends.llm.batch._MOST_REQUESTS", 5)
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert sizes(server) == [5, 5, 2]


@pytest.mark.parametrize(
    ("route", "status"),
    [("/v1/files", 404), ("/v1/batches", 404), ("/v1/batches", 400), ("/v1/files/file-1/content", 404)],
)
def test_after_a_batch_that_cannot_be_had_chat_goes_on(server, cache, route, status):
    server.intercept = lambda method, path: error(status, "no") if path == route else None
    with pytest.raises(RelcfError, match="leave out `batch`"):
        ask_server(server, cache, WORDS, batch=True)
    assert texts(ask_server(server, cache, WORDS)) == SHOUTED


def cap_queue(server, message, most=5):
    """Each of WORDS is estimated at 5 tokens."""
    why = {"code": "token_limit_exceeded", "message": message}
    server.batch_error = lambda lines: why if len(lines) > most else None


def sizes(server):
    return [len(server.files[batch["input_file_id"]].splitlines()) for batch in server.batches.values()]


def test_batches_keep_under_the_given_cap(server, cache):
    assert texts(ask_server(server, cache, WORDS, batch=True, batch_tokens=25)) == SHOUTED
    assert sizes(server) == [5, 5, 2]


@pytest.mark.parametrize("message", ["Limit: 25 enqueued tokens.", "surpassed the configured limit of 0.025K for"])
def test_a_stated_cap_is_learnt_once(server, cache, message):
    cap_queue(server, message)
    assert texts(ask_server(server, cache, WORDS, batch=True, retries=0)) == SHOUTED
    ask_server(server, cache, [word.title() for word in WORDS], batch=True)
    assert sizes(server) == [12, 4, 4, 4, 4, 4, 4]


def test_a_cap_that_is_not_stated_is_found_by_halving(server, cache):
    cap_queue(server, "too many")
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert sizes(server) == [12, 6, 3, 3, 3, 3]


def test_a_cap_may_be_reported_when_the_batch_is_made(server, cache):
    troubles = [error(400, "Limit: 25", "token_limit_exceeded")]
    server.intercept = lambda method, path: troubles.pop() if troubles and path == "/v1/batches" else None
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert sizes(server) == [4, 4, 4]


def test_a_queue_that_others_fill_stops_the_run_until_it_is_free(server, cache):
    cap_queue(server, "Limit: 2,000,000 enqueued tokens.", most=0)
    with pytest.raises(RelcfError, match="other batches have ended"):
        ask_server(server, cache, WORDS, batch=True)
    server.batch_error = lambda lines: None
    assert texts(ask_server(server, cache, WORDS, batch=True)) == SHOUTED
    assert sizes(server) == [12, 12]


def test_a_failed_batch_is_sent_again_only_on_request(server, cache):
    server.batch_error = lambda lines: {"code": "invalid_request", "message": "bad line"}
    for cause in ("ended as failed.*bad line", "failed before.*bad line"):
        with pytest.raises(RelcfError, match=cause):
            ask_server(server, cache, WORDS, batch=True)
    assert len(server.batches) == 1
    server.batch_error = lambda lines: None
    assert texts(ask_server(server, cache, WORDS, batch=True, retry_unusable=True)) == SHOUTED


def test_a_request_that_was_turned_down_is_not_sent_again_unchanged(server, cache):
    server.script = lambda body: error(400, "too long")
    assert [reply.outcome for reply in ask_server(server, cache, ["a"], batch=True)] == ["error"]
    assert len(server.batches) == 1


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
def test_a_collected_batch_is_not_taken_for_the_answer_to_a_second_asking(server, cache, batch):
    server.script = lambda body: completion("ok", finish="length" if body["max_tokens"] < 9 else "stop")
    ask_server(server, cache, ["a"], batch=True, max_tokens=3)
    assert ask_server(server, cache, ["a"], batch=batch, max_tokens=9)[0].outcome == "complete"
