"""Whole builds against a scripted server."""

import json
import re
from collections import Counter

import pyarrow.parquet as pq
import pytest

import relcf
from relcf import Pspc
from relcf.cli import app
from relcf.errors import RelcfError
from relcf.records import Sentence
from tests.backends.llm.scripted_server import Response, completion, error, last_message
from tests.backends.llm.test_endpoint import at_a_terminal
from tests.hub.pointing import hub  # noqa: F401
from tests.methods.sentences.pspc.shapes import SHAPES

CONTENT, ORIGIN = "Content-Container(e1,e2)", "Entity-Origin(e2,e1)"


def tagged(n, term="was in"):
    return f"On day {n} the <e1>urn</e1> {term} a <e2>chest</e2>."


def is_verification(body):
    return "evidence" in body["messages"][0]["content"]


def obliging_model(body):
    sentence = json.loads(re.search(r"Sentence: (.*)", last_message(body))[1])
    shape = SHAPES[int(re.search(r"\d+", sentence)[0]) % len(SHAPES)]
    if is_verification(body):
        return completion(shape({"evidence": "gave up", "makes_sense": "yes", "relation": "origin-entity"}))
    answer = {"causal_term": "was in", "scenarios": "(1) It rests. (2) It is emptied.", "new_relation": "origin-entity"}
    return completion(shape(answer | {"new_sentence": sentence.replace("was in", "gave up")}))


def rows(count):
    return {"train": [Sentence.from_tagged(str(n), tagged(n), CONTENT) for n in range(count)]}


def run(server, tmp_path, splits, *, function=Pspc.make, **options):
    return function(Pspc(model="gpt-6-luna", base_url=server.url, cache_dir=tmp_path, **options), splits)


@pytest.mark.parametrize("batch", [False, True], ids=["chat", "batch"])
def test_a_whole_dataset_from_an_untidy_and_unreliable_server(server, tmp_path, monkeypatch, batch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-secret-key")
    troubles = [error(429, "busy"), error(500, "oops"), Response(b"<html>"), error(503, "later")]
    server.script = lambda body: troubles.pop() if troubles else obliging_model(body)
    seed = [f'{n}\t"{tagged(n)}"\n{CONTENT if n < 16 else "Other"}\nComment:\n\n' for n in range(18)]
    (tmp_path / "train.txt").write_text("".join(seed), encoding="utf-8")
    (folder := tmp_path / "built").mkdir()
    (folder / "recipe.toml").write_text("[pspc]\npoll_seconds = 0.001\nconcurrency = 1\n", encoding="utf-8")

    def build():
        options = {"model": "scripted", "base_url": server.url, "batch": batch, "cache_dir": tmp_path / "cache"}
        result = relcf.build(folder, train=tmp_path / "train.txt", **options)
        return result, {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    result, files = build()
    assert (result.kept, result.rejected) == ({"train": 16}, {"train": {"negative-class": 2}})
    table = pq.read_table(next(folder.glob("data/cf-train-*.parquet"))).to_pylist()
    assert [row["sentence"] for row in table] == [tagged(n, "gave up") for n in range(16)]
    assert {(row["relation"], row["causal_term"], row["new_term"]) for row in table} == {(9, "was in", "gave up")}
    assert bool(server.batches) == batch
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"my-secret-key" not in stored and b"127.0.0.1" not in stored

    calls = len(server.calls)
    assert build()[1] == files
    assert len(server.calls) == calls


def test_each_bad_reply_rejects_only_its_own_row(server, tmp_path):
    def script(body):
        day = int(re.search(r"day (\d+)", last_message(body))[1])
        if is_verification(body):
            bad = {
                3: completion('{"makes_sense": "yes", "relation": "entity-origin"}'),
                4: completion("{", finish="length"),
            }
        else:
            bad = {0: completion(None, refusal="No."), 1: completion("Lorem ipsum"), 2: error(400, "bad")}
        return bad.get(day) or obliging_model(body)

    server.script = script
    generated = run(server, tmp_path, rows(6), second_try=False)
    reasons = ["refusal", "unreadable-reply", "no-reply", "verifier-disagrees", "truncated-reply"]
    assert [reject.reason for reject in generated.rejects] == reasons
    assert [made.origin.position for made in generated.kept] == [5]
    assert generated.rejects[1].reply == "Lorem ipsum"
    assert (generated.rejects[3].attempt, generated.rejects[3].relation) == (tagged(3, "gave up"), ORIGIN)


def test_retrying_unusable_replies_buys_those_alone(server, tmp_path):
    def script(body):
        day = int(re.search(r"day (\d+)", last_message(body))[1])
        bad = (
            {2: "", 3: '{"makes_sense": "no", "relation": "none"}'}
            if is_verification(body)
            else {0: "Lorem", 1: '{"new_relation": "none"}'}
        )
        return completion(bad[day]) if day in bad else obliging_model(body)

    server.script = script
    assert len(run(server, tmp_path, rows(5), second_try=False).kept) == 1
    options = {"retry_unusable": True, "second_try": False}
    server.script, server.asked = obliging_model, []
    assert run(server, tmp_path, rows(5), function=Pspc.estimate, **options).usage.requests == 3
    assert not server.asked
    assert [made.origin.position for made in run(server, tmp_path, rows(5), **options).kept] == [0, 2, 4]
    assert len(server.asked) == 3


def test_the_verifier_is_told_nothing_of_the_intended_label(server, tmp_path):
    """Two edits with the same text and different labels make one and the same request."""
    labels = iter(["origin-entity", "cause-effect"])

    def script(body):
        answer = {"causal_term": "was in", "new_relation": "", "new_sentence": tagged(0, "gave up")}
        return (
            obliging_model(body)
            if is_verification(body)
            else completion(json.dumps(answer | {"new_relation": next(labels)}))
        )

    server.script = script
    train = [Sentence.from_tagged(old, tagged(0), old) for old in (CONTENT, "Component-Whole(e1,e2)")]
    generated = run(server, tmp_path, {"train": train}, concurrency=1, second_try=False)
    assert Counter(map(is_verification, server.asked)) == {False: 2, True: 1}
    assert [made.sentence.relation for made in generated.kept] == [ORIGIN]


@pytest.mark.parametrize(
    ("options", "checks_sense", "requests"),
    [({}, True, 3), ({"preset": "paper"}, False, 2), ({"preset": "paper", "second_try": True}, False, 3)],
)
def test_sense_is_checked_and_an_edit_tried_again_except_by_the_papers_method(
    server, tmp_path, options, checks_sense, requests
):
    verdict = completion('{"makes_sense": "yes", "relation": "none"}')
    server.script = lambda body: verdict if is_verification(body) else obliging_model(body)
    run(server, tmp_path, rows(1), **options)
    assert ("makes_sense" in server.asked[1]["messages"][0]["content"], len(server.asked)) == (checks_sense, requests)


def test_a_build_with_unanswered_requests_is_not_published_and_holds_no_server_words(server, tmp_path, request):
    busy = error(429, "Rate limit reached in organization org-4bC9 of Acme", Retry_After="0")
    server.script = lambda body: busy if "day 1" in last_message(body) else obliging_model(body)
    train = [{"sentence": tagged(n), "relation": CONTENT} for n in range(3)]
    options = {"train": train, "model": "scripted", "base_url": server.url, "retries": 0, "cache_dir": tmp_path / "c"}
    folder = relcf.build(tmp_path / "cf", license="mit", **options).folder
    assert not [path for path in folder.rglob("*.*") if re.search(b"4bC9|Acme", path.read_bytes())]
    server.script = obliging_model
    finished = relcf.build(tmp_path / "again", license="mit", **options).folder

    stand_in = request.getfixturevalue("hub")  # Only now, because it takes every connection.
    with pytest.raises(RelcfError, match="unfinished: 1 of its requests"):
        relcf.publish(folder, repo="ada/cf", version="1.0.0")
    assert not stand_in.steps
    assert relcf.publish(folder, repo="ada/cf", version="0.1.0", allow_unanswered=True).outcome == "published"
    assert relcf.publish(finished, repo="ada/cf", version="1.0.0").outcome == "published"


def test_without_a_verifier_the_card_says_so(server, tmp_path):
    server.script = obliging_model
    generated = run(server, tmp_path, rows(2), verify=False)
    assert (len(generated.kept), len(server.asked), list(generated.models)) == (2, 2, ["generator"])
    assert "No verifier" in generated.notes[0]


def test_a_dry_run_calls_nothing_and_counts_only_what_is_missing(server, tmp_path):
    server.script = obliging_model
    before = run(server, tmp_path, rows(10), function=Pspc.estimate)
    assert not server.calls
    assert before.usage.requests == 20
    assert before.dollars == pytest.approx((before.usage.input_tokens * 0.1 + before.usage.output_tokens * 0.5) / 1e6)
    assert "20 requests" in str(before)
    run(server, tmp_path, rows(4), verify=False)
    assert run(server, tmp_path, rows(10), function=Pspc.estimate).usage.requests == 16
    run(server, tmp_path, rows(10))
    assert len(server.asked) == 20
    assert run(server, tmp_path, rows(10), function=Pspc.estimate).dollars == 0


def test_the_budget_stops_a_build_which_reports_what_it_used(server, tmp_path, caplog):
    server.script = obliging_model
    with caplog.at_level("INFO"), pytest.raises(RelcfError, match="so far is kept"):
        run(server, tmp_path, rows(40), budget=0.001, max_tokens=200, concurrency=1)
    assert 0 < len(server.asked) < 40
    assert f"This run used {len(server.asked)} requests" in caplog.text


def test_a_server_that_only_the_recipe_names_gets_nothing_until_the_user_agrees(server, tmp_path, monkeypatch):
    server.script = obliging_model
    (tmp_path / "recipe.toml").write_text(f'[pspc]\nmodel = "scripted"\nbase_url = "{server.url}"\n', encoding="utf-8")
    options = {"train": [{"sentence": tagged(0), "relation": CONTENT}], "cache_dir": tmp_path / "cache"}
    shown = at_a_terminal(monkeypatch, "n\ny\n")
    with pytest.raises(RelcfError, match="nothing was sent"):
        relcf.build(tmp_path, **options)
    assert not server.calls
    assert relcf.build(tmp_path, **options).kept == {"train": 1}
    options["cache_dir"] = tmp_path / "empty"
    assert relcf.build(tmp_path, base_url=server.url, **options).kept == {"train": 1}
    assert shown.getvalue().count("The recipe would send your text to") == 2


def test_the_providers_flags_reach_the_request(server, tmp_path, call):
    server.script = obliging_model
    (tmp_path / "train.tsv").write_text(f"{CONTENT}\t{tagged(0)}\n")
    flags = "--model served --reasoning-effort low --max-tokens 77 --no-system-role --budget 1"
    flags += f' --input-price 1 --output-price 2 --extra-body {{"top_k":5}} --base-url {server.url}'
    call(app, "build", tmp_path / "cf", "--train", tmp_path / "train.tsv", "--cache-dir", tmp_path, *flags.split())
    body = server.asked[0]
    assert (body["reasoning_effort"], body["top_k"], body["messages"][0]["role"]) == ("low", 5, "user")
    assert 77 in (body.get("max_tokens"), body.get("max_completion_tokens"))
