"""Prices, and a budget that holds against a server which bills all that it may."""

import json
import random

import pytest

from relcf.backends.llm.cost import Meter, Usage
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError
from tests.backends.llm.asking import SHOUTED, WORDS, ask_server, texts
from tests.backends.llm.scripted_server import Response, completion, error, last_message

PRICES = {"input_price": 10, "output_price": 100}
chat_and_batch = pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])


def greatest_bill(body):
    """A token for each byte of the prompt, and reasoning up to the limit."""
    return len(json.dumps(body["messages"])), body.get("max_tokens") or body.get("max_completion_tokens") or 10**6


def spent(server, batch=False):
    bills = map(greatest_bill, server.asked)
    return sum(10 * read + 100 * written for read, written in bills) / 1e6 / (2 if batch else 1)


@chat_and_batch
@pytest.mark.parametrize("options", [{}, {"model": "gpt-6-luna"}, {"reasoning_effort": "high"}])
def test_no_run_passes_its_budget_and_each_goes_on(server, cache, batch, options):
    words = [f"word {n}" for n in range(40)]
    server.script = lambda body: completion("ok", tokens=greatest_bill(body))
    with pytest.raises(RelcfError, match=r"within the budget of \$12.*kept"):
        ask_server(server, cache, words, batch=batch, budget=12, **PRICES | options)
    assert 12 - spent(server, batch) / len(server.asked) * 1.01 < spent(server, batch) <= 12
    ask_server(server, cache, words, batch=batch, budget=1000, **PRICES | options)
    assert len(server.asked) == len(words)


@pytest.mark.parametrize(
    ("answer", "batch"),
    [
        (Response(completion("late").body, delay=0.5), False),
        (error(504, "gateway"), False),
        (Response({"choices": completion("no usage").body["choices"]}), False),
        (completion("half", finish="error", tokens=(1, 10_000)), False),
        (Response(b"garbage"), True),
    ],
    ids=["timed-out", "gateway", "no-usage", "billed-error", "unreadable-in-a-batch"],
)
def test_a_request_whose_bill_is_unknown_counts_at_its_greatest(server, cache, answer, batch):
    server.script = lambda body: answer
    timeout = 0.2 if answer.delay else 60
    with pytest.raises(RelcfError, match="within the budget"):
        ask_server(server, cache, WORDS, budget=3.5, max_tokens=10_000, timeout=timeout, batch=batch, **PRICES)
    assert 0 < spent(server, batch) <= 3.5


@chat_and_batch
def test_what_was_set_aside_and_not_billed_is_free_again(server, cache, batch):
    troubles = [error(429, "busy", Retry_After="0"), error(500, "oops")] * 2
    server.script = lambda body: troubles.pop() if troubles else completion(last_message(body).upper())
    assert texts(ask_server(server, cache, WORDS, budget=1.2, max_tokens=10_000, batch=batch, **PRICES)) == SHOUTED


def test_a_server_that_refuses_the_limit_still_gets_one_under_a_budget(server, cache):
    server.script = lambda body: error(400, "you requested 4200") if body["max_tokens"] > 99 else completion("ok")
    assert texts(ask_server(server, cache, WORDS, budget=10, **PRICES)) == ["ok"] * len(WORDS)


def test_a_server_that_ignores_the_limit_is_judged_by_its_bills(server, cache):
    server.script = lambda body: completion("ok", tokens=(1, 10_000))
    with pytest.raises(RelcfError, match="within the budget"):
        ask_server(server, cache, WORDS, budget=4.5, max_tokens=100, concurrency=1, **PRICES)
    assert len(server.asked) == 4


@chat_and_batch
def test_a_budget_that_no_request_fits_sends_nothing(server, cache, batch):
    with pytest.raises(RelcfError, match=r"One request may cost .* `max_tokens`"):
        ask_server(server, cache, WORDS, budget=0.1, batch=batch, **PRICES)
    assert not server.calls


def test_a_budget_needs_a_price(server, cache):
    with pytest.raises(RelcfError, match="input_price"):
        ask_server(server, cache, WORDS, budget=1)


@pytest.mark.parametrize(
    ("options", "dollars"),
    [({}, 0.6), ({"batch": True}, 0.3), ({"output_price": 2}, 2.1), ({"model": "gpt-99", "input_price": 1}, None)],
)
def test_each_price_overrides_the_listed_one(options, dollars):
    meter = Meter(ModelSettings(**{"model": "gpt-6-luna", "base_url": "http://127.0.0.1:9/v1"} | options))
    assert meter.dollars(Usage(1, 10**6, 10**6)) == pytest.approx(dollars)


def test_the_running_total_agrees_with_a_sum_of_what_is_in_flight():
    meter = Meter(ModelSettings(model="gpt-6-luna", budget=100, input_price=1e6, output_price=0))
    rng, in_flight = random.Random(0), {}
    for key in map(str, range(2000)):
        cost = rng.randint(1, 30)
        fits = sum(in_flight.values()) + cost <= 100
        assert meter.reserve(key, Usage(1, cost)) == fits
        if fits:
            in_flight[key] = cost
        else:
            meter.settle(ended := rng.choice(list(in_flight)), Usage())
            del in_flight[ended]
