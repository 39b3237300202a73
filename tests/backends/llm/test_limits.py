"""Room for a model's reasoning, and prompts that a server's context cannot hold."""

from dataclasses import replace

import pytest

from tests.backends.llm.asking import WORDS, ask_server, request, served, texts
from tests.backends.llm.scripted_server import completion, last_message

ANSWER = '{"answer": "ok"}'
BUDGET = {"budget": 1, "input_price": 0.01, "output_price": 0.01}


def reasoning_model(before, after):
    """It needs 9,000 tokens, and shows `before` if it is cut off."""

    def script(body):
        if (limit := body.get("max_tokens", body.get("max_completion_tokens", 10**6))) < 9000:
            return completion(before, finish="length", tokens=(10, limit))
        return completion(before + after + ANSWER, tokens=(10, 9000))

    return script


def ask(model, words):
    return model.ask([replace(request(word), most_tokens=2048) for word in words], "Asking")


@pytest.mark.parametrize("budget", [{}, BUDGET], ids=["", "budget"])
@pytest.mark.parametrize("options", [{"reasoning_effort": "high"}, {"model": "gpt-6-luna"}, {"batch": True}])
def test_a_model_that_is_known_to_reason_is_never_cut_off(server, cache, options, budget):
    server.script = reasoning_model("", "")
    assert texts(ask(served(server, cache, **options | budget), WORDS)) == [ANSWER] * len(WORDS)
    assert len(server.asked) == len(WORDS)


@pytest.mark.parametrize("budget", [{}, BUDGET], ids=["", "budget"])
@pytest.mark.parametrize("shown", [("", ""), ("<think>Hm", "</think>"), ("Hm", "</think>")])
def test_any_other_gets_room_once_it_is_seen_to_reason(server, cache, shown, budget):
    server.script = reasoning_model(*shown)
    assert {reply.outcome for reply in ask(served(server, cache, concurrency=1, **budget), WORDS)} == {"complete"}
    assert len(server.asked) == len(WORDS) + 1


def test_an_answer_that_runs_on_gets_no_more_room(server, cache):
    server.script = lambda body: completion('{"answer": "ok ok ok', finish="length")
    assert ask(served(server, cache), ["a"])[0].outcome == "truncated"
    assert [body["max_tokens"] for body in server.asked] == [2048]


def test_the_users_own_limit_is_never_raised(server, cache):
    server.script = reasoning_model("", "")
    assert ask(served(server, cache, max_tokens=50, reasoning_effort="high"), ["a"])[0].outcome == "truncated"
    assert [body["max_tokens"] for body in server.asked] == [50]


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
@pytest.mark.parametrize(
    ("text", "tokens"),
    [("a fine word " * 1000, 3000), ("很长的文本" * 3000, 9000)],
    ids=["english", "chinese"],
)
def test_a_prompt_that_the_server_cut_is_a_failure_and_is_not_stored(server, cache, batch, text, tokens):
    for context, outcome in ((2048, "error"), (16_384, "complete")):
        server.script = lambda body, context=context: completion(
            "ok", tokens=(min(tokens, context) if last_message(body) == text else 9, 1)
        )
        long, short = ask_server(server, cache, [text, "short"], batch=batch)
        assert (long.outcome, short.outcome) == (outcome, "complete")
        assert ("cut the prompt to 2,048 tokens" in long.text) == (outcome == "error")
    assert len(server.asked) == 3


@pytest.mark.parametrize(("context", "outcome"), [(2048, "error"), (4096, "complete")])
def test_a_count_at_a_usual_context_size_is_put_to_the_test(server, cache, context, outcome):
    """The prompt has 1,024 words, and so may or may not have 2,048 tokens."""
    server.script = lambda body: completion("ok", tokens=(min(2 * len(last_message(body).split()), context), 1))
    assert ask_server(server, cache, ["word " * 1024])[0].outcome == outcome


def test_a_cached_part_that_the_count_leaves_out_was_still_read(server, cache):
    answer = completion("ok", tokens=(200, 1))
    answer.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 2900}
    server.script = lambda body: answer
    assert texts(ask_server(server, cache, ["a fine word " * 1000])) == ["ok"]
