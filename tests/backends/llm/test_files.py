import gzip
import json
import random

import pytest

from relcf import RelcfError, RequestsWritten
from relcf.backends.llm import chat_model
from relcf.backends.llm.settings import ModelSettings
from tests.backends.llm.asking import SHOUTED, WORDS, ask_server, request, texts
from tests.backends.llm.elsewhere import read_lines, results, write_lines
from tests.backends.llm.scripted_server import completion, error, last_message


def shout(body):
    return completion(last_message(body).upper())


@pytest.fixture
def requests(tmp_path):
    return tmp_path / "requests.jsonl"


@pytest.fixture
def one_round(cache, requests, tmp_path):
    """The replies if there are all of them, and otherwise None."""

    def run(lines=None, words=WORDS, **options):
        answers = write_lines(tmp_path / "replies.jsonl", lines) if lines else None
        model = chat_model(ModelSettings(**{"model": "mine", "ask": requests, "answers": answers} | options), cache)
        replies = model.ask(list(map(request, words)), "Asking")
        try:
            model.finish()
        except RequestsWritten as written:
            assert (written.path, written.count) == (requests, len(read_lines(requests)))
            return None
        assert not requests.read_bytes()
        return replies

    return run


def waiting(requests):
    return [last_message(line["body"]) for line in read_lines(requests)]


@pytest.mark.parametrize("seed", range(5))
def test_replies_may_come_in_any_order_in_parts_and_twice(one_round, requests, seed):
    rng, given = random.Random(seed), set()
    assert one_round(words=WORDS + WORDS[:2]) is None and waiting(requests) == WORDS
    everything = list(zip(WORDS, results(requests, shout), strict=True))
    while len(given) < len(WORDS):
        assert waiting(requests) == [word for word in WORDS if word not in given]
        part = rng.choices(everything, k=6)
        given |= {word for word, _ in part}
        replies = one_round([line for _, line in part])
    assert texts(replies) == SHOUTED == texts(one_round())


def test_the_requests_are_the_batch_apis_and_share_its_cache(one_round, requests, server, cache):
    options = {"model": "scripted", "base_url": server.url}
    one_round(**options)
    written, lines = read_lines(requests), results(requests, shout)
    assert not server.calls
    ask_server(server, cache, WORDS[:5], batch=True)
    sent = map(json.loads, server.files["file-0"].splitlines())
    assert [line | {"custom_id": ""} for line in sent] == [line | {"custom_id": ""} for line in written[:5]]
    assert texts(one_round(lines[5:], **options)) == SHOUTED == texts(ask_server(server, cache, WORDS))
    assert len(server.asked) == 5


def test_a_server_does_not_take_the_replies_of_another_model_of_its_name(one_round, requests, server, cache):
    one_round(model="scripted")
    one_round(results(requests, lambda body: completion("from files")), model="scripted")
    assert texts(ask_server(server, cache, WORDS)) == SHOUTED


def test_the_first_usable_reply_counts_and_the_others_are_counted(one_round, requests, caplog):
    one_round(words=["a"])
    failed, cut, first, second = (
        results(requests, lambda body, answer=answer: answer)[0]
        for answer in (error(500, "oops"), completion("A", finish="length"), completion("one"), completion("two"))
    )
    assert one_round([cut], words=["a"])[0].outcome == "truncated"
    assert texts(one_round([failed, cut, first, second, second | {"custom_id": "other"}], words=["a"])) == ["one"]
    assert "two different replies: 1" in caplog.text and "does not make: 1" in caplog.text
    assert texts(one_round([second], words=["a"])) == ["one"]


@pytest.fixture(params=["latest file", "every file"])
def loop(request, one_round, requests):
    """The docs' loop. It gives the replies, and what each round asked."""
    earlier = []

    def run(script, **options):
        replies, asked = one_round(words=WORDS[:3], **options), []
        while replies is None:
            asked.append(waiting(requests))
            assert len(asked) < 8
            earlier.extend(lines := results(requests, script))
            replies = one_round(earlier if request.param == "every file" else lines, words=WORDS[:3], **options)
        return texts(replies), asked

    return run


def on_first_word(answer):
    return lambda body: answer if last_message(body) == WORDS[0] else shout(body)


@pytest.mark.parametrize(
    ("answer", "text", "tries"),
    [
        (error(500, "oops"), "HTTP 500", 3),
        (completion("", finish=None), "HTTP 502", 3),
        (error(400, "Too long for org-secret."), "HTTP 400", 1),
    ],
)
def test_a_request_that_always_fails_holds_nothing_up_and_can_be_asked_afresh(loop, cache, answer, text, tries):
    assert loop(on_first_word(answer)) == ([text, *SHOUTED[1:3]], [WORDS[:3], *[WORDS[:1]] * (tries - 1)])
    assert b"Too long" not in cache.path.read_bytes()
    assert loop(shout) == (SHOUTED[:3], [WORDS[:1]])


def test_unusable_replies_are_asked_for_again_only_when_that_is_wanted(loop):
    blank = on_first_word(completion(" "))
    assert loop(blank) == ([" ", *SHOUTED[1:3]], [WORDS[:3]])
    assert loop(blank, retry_unusable=True)[1] == [WORDS[:1]] * 3
    assert loop(shout)[1] == []
    assert loop(shout, retry_unusable=True) == (SHOUTED[:3], [WORDS[:1]])


def test_each_new_token_limit_asks_once_for_what_was_cut_off(loop, caplog):
    cut = on_first_word(completion(None, finish="length"))
    assert loop(cut, max_tokens=5)[1] == [WORDS[:3]] and "Replies cut off: 1" in caplog.text
    assert loop(cut, max_tokens=50)[1] == [WORDS[:1]]
    assert loop(shout, max_tokens=500) == (SHOUTED[:3], [WORDS[:1]])


def test_a_reply_was_cut_off_at_the_limit_that_it_was_asked_under(one_round, requests):
    one_round(max_tokens=5)
    assert one_round(results(requests, on_first_word(completion("W", finish="length"))), max_tokens=50) is None
    assert waiting(requests) == WORDS[:1]


def test_options_that_the_runner_refuses_stay_left_out(loop):
    def strict(body):
        refused = [name for name in ("response_format", "temperature") if name in body]
        return error(400, f"{refused[0]} is not supported") if refused else shout(body)

    assert loop(strict) == (SHOUTED[:3], [WORDS[:3]] * 3)


def test_the_errors_of_openai_and_vllm_are_read(one_round, requests, caplog):
    one_round()
    expired, too_long, other, *_ = lines = results(requests, shout)
    expired |= {"response": None, "error": {"code": "batch_expired", "message": "It expired."}}
    too_long |= {"response": {"status_code": 400, "body": None}, "error": "Too long for org-secret."}
    other["response"]["body"]["model"] = "another"
    assert one_round(lines) is None and waiting(requests) == WORDS[:1]
    assert "Too long for [account]" in caplog.text and "from 'another', and the card will name mine" in caplog.text


def test_replies_do_not_depend_on_the_address(one_round, requests):
    one_round(base_url="http://127.0.0.1:9/v1")
    assert texts(one_round(results(requests, shout))) == SHOUTED


@pytest.mark.parametrize("save", [lambda text: text.encode("utf-8-sig"), lambda text: gzip.compress(text.encode())])
def test_a_pattern_names_files_as_people_save_them(one_round, requests, tmp_path, save):
    one_round()
    for n, line in enumerate(results(requests, shout)):
        (tmp_path / f"part-{n}.jsonl").write_bytes(save(json.dumps(line) + "\r\n\r\n"))
    assert texts(one_round(answers=tmp_path / "part-*.jsonl")) == SHOUTED


def test_files_that_cannot_be_used_are_refused_and_kept(one_round, requests, tmp_path):
    one_round()
    asked, lines = requests.read_bytes(), results(requests, shout)
    (cut := tmp_path / "cut.jsonl").write_text(json.dumps(lines[0]) + "\n" + json.dumps(lines[1])[:-9])
    (empty := tmp_path / "empty.jsonl").touch()
    for options, message in [
        ({"answers": requests}, "line 1 is a request"),
        ({"answers": cut}, "cut.jsonl: line 2 is cut off"),
        ({"answers": empty}, "holds no replies"),
        ({"lines": [{"custom_id": "a", "response": "Hello"}]}, "line 1 .* not in the output format"),
        ({"lines": lines, "model": "another"}, "answers none of this build's requests"),
        ({"lines": lines, "ask": tmp_path / "replies.jsonl"}, "other than requests, so it is kept"),
        ({"ask": tmp_path}, "is a folder"),
        ({"lines": lines[:2], "ask": None}, "no reply yet: 10"),
    ]:
        with pytest.raises(RelcfError, match=message):
            one_round(**options)
        assert requests.read_bytes() == asked
    assert one_round() is None and waiting(requests) == WORDS[2:]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "need"),
        ({"model": print}, "is a function"),
        ({"batch": True}, "send nothing"),
        ({"budget": 1}, "send nothing"),
    ],
)
def test_settings_that_do_not_suit_files_are_refused(requests, options, message):
    with pytest.raises(RelcfError, match=message):
        ModelSettings(**{"model": "mine", "ask": requests} | options)
