"""Whole builds whose language model is reached through files."""

import json
import zlib

import pytest

import relcf
from relcf.cli import app
from tests.backends.llm.conftest import server  # noqa: F401
from tests.backends.llm.elsewhere import results, write_lines
from tests.backends.llm.scripted_server import completion, last_message
from tests.methods.sentences.pspc.test_hosted_build import CONTENT, is_verification, obliging_model, tagged


def fallible_editor(body):
    """Some first tries break a tag, and the verifier turns some edits down."""
    question = last_message(body)
    if is_verification(body) and "day 3" in question:
        return completion(json.dumps({"evidence": "", "makes_sense": "no", "relation": "none"}))
    if not is_verification(body) and "day 5" in question and "earlier answer" not in question:
        return completion(json.dumps({"causal_term": "in", "new_relation": "origin-entity", "new_sentence": "An urn."}))
    return obliging_model(body)


def judge(body):
    numbers = body["response_format"]["json_schema"]["schema"]["required"]
    return completion(
        json.dumps({n: ("yes", "no")[zlib.crc32((n + last_message(body)).encode()) % 2] for n in numbers})
    )


def data(folder):
    return {path.name: path.read_bytes() for path in (folder / "data").iterdir()}


@pytest.mark.parametrize(
    ("options", "script", "rounds"),
    [
        (["--train", "train.jsonl"], fallible_editor, 3),
        (["--train", "train.jsonl", "--method", "cf-cot", "--variants", "2"], fallible_editor, 5),
        (["--sample", "--limit", "3", "--names", "invented", "--judge", "llm"], judge, 1),
    ],
    ids=["pspc", "cf-cot", "judge"],
)
def test_rounds_of_files_build_what_a_server_builds(server, tmp_path, monkeypatch, capsys, options, script, rounds):  # noqa: F811
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "train.jsonl", [{"sentence": tagged(n), "relation": CONTENT} for n in range(8)])
    (weights := tmp_path / "private" / "my-model").mkdir(parents=True)

    def build(folder, *more):
        app(["build", folder, *options, "--model", str(weights), *more], standalone_mode=False)
        return capsys.readouterr().out

    by_files = ["--ask", "requests.jsonl", "--cache-dir", "cache"]
    printed = build("by-files", *by_files)
    for _ in range(rounds):
        assert "not built yet" in printed and not (tmp_path / "by-files" / "manifest.json").exists()
        write_lines(tmp_path / "replies.jsonl", results(tmp_path / "requests.jsonl", script))
        printed = build("by-files", *by_files, "--answers", "replies.jsonl")
    assert printed.startswith("Built") and not (tmp_path / "requests.jsonl").read_bytes()

    server.script = script
    build("served", "--base-url", server.url, "--cache-dir", "another-cache")
    assert data(tmp_path / "by-files") == data(tmp_path / "served")
    for name in ("manifest.json", "README.md"):
        published = (tmp_path / "by-files" / name).read_text(encoding="utf-8")
        assert "my-model" in published and "private" not in published and "replies.jsonl" not in published


def test_a_dry_run_counts_the_replies_that_are_given(tmp_path):
    rows = [{"sentence": tagged(n), "relation": CONTENT} for n in range(4)]
    options = {"train": rows, "model": "mine", "ask": tmp_path / "requests.jsonl", "cache_dir": tmp_path / "cache"}
    assert relcf.estimate(tmp_path / "out", **options).usage.requests == 8 and not options["ask"].exists()
    with pytest.raises(relcf.RequestsWritten, match="`answers=FILE`"):
        relcf.build(tmp_path / "out", **options)
    answers = write_lines(tmp_path / "replies.jsonl", results(options["ask"], obliging_model))
    assert relcf.estimate(tmp_path / "out", answers=answers, **options).usage.requests == 4


@pytest.mark.parametrize("key", ["ask", "answers"])
@pytest.mark.parametrize("run", [relcf.build, relcf.estimate])
def test_a_recipe_may_not_name_the_files(tmp_path, key, run):
    (tmp_path / "recipe.toml").write_text(f'[pspc]\nmodel = "mine"\n{key} = "file.jsonl"\n', encoding="utf-8")
    with pytest.raises(relcf.RelcfError, match=f"A recipe may not set `{key}`"):
        run(tmp_path, train=[{"sentence": tagged(1), "relation": CONTENT}])
    assert not (tmp_path / "file.jsonl").exists()
