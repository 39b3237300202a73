"""The stored replies still answer today's requests, so the figures in the docs can be rebuilt."""

from pathlib import Path

import pytest

import relcf
from scripts import free_test, support_quality
from tests.docs.test_pages import ROOT

STORED = Path(free_test.EDITS).parent


@pytest.mark.parametrize(("method", "shown"), [("pspc", "capable chat model"), ("cf-cot", "the same model")])
def test_the_replies_give_the_documented_yield(real_data, tmp_path, method, shown):
    options = {"model": "capable-model", "answers": STORED / "replies-*.jsonl", "cache_dir": tmp_path / "cache"}
    train = real_data / "semeval" / "TRAIN_FILE.TXT"
    kept = relcf.build(tmp_path / "out", train=train, fraction=0.03, method=method, **options).kept["train"]
    assert f"{shown} | {kept} ({kept / 173:.0%}) |" in (ROOT / "docs" / "pspc.md").read_text(encoding="utf-8")


def test_the_judges_replies_give_the_documented_precision(real_data, call, tmp_path, monkeypatch):
    monkeypatch.setenv("RELCF_CACHE", str(tmp_path))
    options = ["--judge", "llm", "--model", "capable-model", "--answers", STORED.parent / "judge-replies.jsonl"]
    corpus = real_data / "redocred" / "dev_revised.json"
    _, printed, _ = call(support_quality.app, "measure", corpus, "--part", "held-out", *options)
    precision, recall = printed.strip().partition("precision ")[2].split(", recall ")
    assert f"| {precision} | {recall} |" in (ROOT / "docs" / "supported.md").read_text(encoding="utf-8")


def test_the_free_test_pairs_an_edit_with_its_original(real_data, call, tmp_path):
    _, printed, _ = call(free_test.app, tmp_path / "probe", real_data / "semeval" / "TEST_FILE_FULL.TXT")
    assert printed.startswith("Kept 198 of 200 edits") and not relcf.check(tmp_path / "probe").problems
