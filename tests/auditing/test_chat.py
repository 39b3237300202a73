"""Chat models: the built-in prompt against a server on loopback."""

import json
from functools import partial
from types import SimpleNamespace

import pytest

import relcf
from relcf.backends.llm.cache import ReplyCache, request_key
from relcf.cli import app
from tests.auditing.extractors import births, dataset, pair, read_births
from tests.backends.llm.scripted_server import completion, last_message
from tests.scoring.examples import write_folder


def as_json(facts):
    return json.dumps({"facts": [dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts]})


@pytest.fixture
def audit(server, tmp_path, monkeypatch):
    def script(body):
        text, entities = last_message(body).rpartition("\n\nFacts")[0].split("\n\nEntities:\n")
        found = read_births(SimpleNamespace(text=text, entities=entities.split("\n")))
        return completion(as_json(found), finish="length" if "New1 " in text else "stop")

    server.script = script
    monkeypatch.setenv("RELCF_CACHE", str(tmp_path))
    return partial(relcf.audit, "served", base_url=server.url)


def test_a_served_model_gets_a_schema_and_truncation_is_a_failure(audit, server):
    assert audit(births(5), dry_run=True, input_price=1, output_price=1).dollars > 0 and not server.asked
    result = audit(births(5), max_tokens=99)
    assert (result.f1, result.consistency_supported, result.counts.scored) == (1, 1, 4)
    assert "cut off" in result.summary() and len(server.asked) == 25
    assert len({str((body["messages"][:-1], body["response_format"])) for body in server.asked}) == 1
    assert server.asked[0]["max_tokens"] == 99 and "Title" not in str(server.asked)
    fact = server.asked[0]["response_format"]["json_schema"]["schema"]["properties"]["facts"]["items"]["properties"]
    assert "place of birth" in fact["relation"]["enum"] and fact["head"] == {"type": "string"}


def test_another_model_behind_the_same_name_is_asked(audit, server, tmp_path):
    assert audit(births(1)).f1 == audit(births(1), output_dir=tmp_path / "a").f1 == 1
    assert audit(births(1), version="1").f1 == 1
    server.script = lambda body: completion("none")
    assert audit(births(1), output_dir=tmp_path / "a", resume=True).counts.reused == 5
    assert audit(births(1), output_dir=tmp_path / "b", version="1").counts.reused == 5 and len(server.asked) == 15
    for options in ({}, {"output_dir": tmp_path / "a"}, {"output_dir": tmp_path / "c"}, {"version": "2"}):
        assert audit(births(1), dry_run=True, **options).to_ask == 5
        result = audit(births(1), **options)
        assert (result.f1, result.counts.reused) == (0, 0)
    assert audit(births(1), version="1", dry_run=True, base_url=server.url + "/other").to_ask == 5
    assert not list(tmp_path.glob("audit-stopped-*"))


def test_useless_replies_stop_the_audit_and_are_kept_even_without_a_folder(audit, server, tmp_path, caplog):
    with pytest.raises(relcf.RelcfError, match="budget"):
        audit(births(20), budget=0, input_price=1, output_price=1)
    server.script = lambda body: completion("I am only a model.")
    with pytest.raises(relcf.RelcfError, match="10 replies in a row"):
        audit(births(20))
    (folder,) = tmp_path.glob("audit-stopped-*")
    assert len(server.asked) == 10 and str(folder) in caplog.text and "2 whole pairs" in caplog.text
    resume = partial(audit, births(20), output_dir=folder, resume=True)
    assert [resume(limit=limit, dry_run=True).to_ask for limit in (2, 3)] == [0, 5]
    server.script = lambda body: completion("none")
    with pytest.raises(relcf.RelcfError, match=r"No verdict.*`retry_unusable`"):
        resume(limit=5)
    assert resume(retry_unusable=True).counts.failed == {} and len(server.asked) == 110


def test_replies_that_format_1_kept_in_the_cache_are_used_on_resuming(audit, server, tmp_path):
    """The cache's folder and the request's key are written out as that format made them."""
    folder = tmp_path / "old"
    folder.mkdir()
    (folder / "answers.jsonl").write_text('{"relcf_answers": 1}')
    with ReplyCache(tmp_path / f"audit-{request_key([server.url, None])[:16]}") as cache:
        reply = {"text": "Old0 | country | Land0", "outcome": "complete", "max_tokens": 2048}
        cache.put_all({"61b2c673dc388fcbd5b2f154d145ad2bc9efcb55cfb9fe6dd2b9db383fbd26f0": reply})
    with pytest.raises(relcf.RelcfError, match="stopped audit"):
        audit(births(1), output_dir=folder)
    result = audit(births(1), output_dir=folder, resume=True)
    assert (result.counts.reused, len(server.asked)) == (1, 4) and "response_format" not in server.asked[0]


def test_a_model_that_never_stops_is_scored_and_told_of(audit, server):
    def script(body):
        person, town, _ = last_message(body).split("Entities:\n")[1].split("\n")[:3]
        facts = [(person, "place of birth", town)] * 9 if "Old" in person else [("a", "b", f"c{n}") for n in range(9)]
        return completion(as_json(facts)[:-20], finish="length")

    server.script = script
    result = audit(births(4), max_facts=5, names_only=False)
    assert (result.counts.scored, result.counts.looped, result.counts.full, result.counts.unmatched) == (4, 8, 8, 20)
    assert "In 8 calls it reached the limit of 5 facts" in result.summary() and "repeated itself" in result.summary()
    assert "In 8 calls, served 1 reached its limit of 5 facts" in str(relcf.compare(result, result))
    assert server.asked[0]["max_tokens"] == 248 and "at most 5 facts" in str(server.asked[0])


def test_reasoning_has_room_and_a_prompt_that_was_cut_is_a_failure(audit, server):
    assert audit(births(1), reasoning_effort="high").f1 == 1 and "max_tokens" not in server.asked[0]
    text = "[{}:0] was born in [Town:1] " + " ".join(f"word{n}" for n in range(900))
    server.script = lambda body: completion("none", tokens=(256, 1))
    with pytest.raises(relcf.RelcfError, match=r"No verdict.*prompt"):
        audit(dataset(pair("Long", text.format("Ann"), text.format("Eve"), [(0, 1, "P19")])))


def test_the_command_sends_only_the_key_that_is_named(audit, server, tmp_path, call, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    monkeypatch.setenv("MY_KEY", "for-this-server")
    write_folder(tmp_path / "data", **births(1))
    command = (
        "audit",
        tmp_path / "data",
        "--model",
        "served",
        "--base-url",
        server.url,
        "--output-dir",
        tmp_path / "o",
    )
    sent, route = [], server.route
    server.route = lambda *request: sent.append(request[2].get("Authorization", "")) or route(*request)
    assert call(app, *command)[0] == call(app, *command, "--api-key-env", "MY_KEY", "--no-structured")[0] == 0
    assert "sk-for-openai" not in str(sent) and sent[-1] == "Bearer for-this-server"
    assert "response_format" not in server.asked[-1]
    assert not any(b"for-this-server" in path.read_bytes() for path in (tmp_path / "o").rglob("*.*"))


def test_a_missing_folder_is_not_taken_for_a_hosted_model(audit, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-the-test")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(relcf.RelcfError, match="gpt-2-finetuned"):
        relcf.audit("gpt-2-finetuned", births(1))
    assert not server.calls
