"""Answers are never paid for twice, and never given to another extractor."""

import asyncio
import json
import re
import sys
from functools import partial

import pytest

import relcf
from relcf.auditing.result import Audit
from relcf.cli import app
from scripts.upgrade_answers import upgrade
from tests.auditing.extractors import births, read_births
from tests.pins import pinned
from tests.scoring.examples import write_folder


@pytest.mark.parametrize("concurrency", [1, 3])
def test_a_stopped_audit_goes_on(tmp_path, concurrency):
    calls = []

    def extract(example):
        calls.append(example.text)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return read_births(example)

    audit = partial(relcf.audit, extract, output_dir=tmp_path, concurrency=concurrency)
    with pytest.raises(KeyboardInterrupt):
        audit(births(6))
    with (tmp_path / "answers.jsonl").open("a") as file:
        file.write('\n["cut sho')
    with pytest.raises(relcf.RelcfError, match=r"stopped audit of extract.*add `resume`"):
        audit(births(6))
    result = audit(births(6), resume=True)
    assert result.f1 == 1 and len(set(calls)) == 18 and len(calls) <= 30 + concurrency
    assert result.counts.reused >= 6 and result == Audit.read(tmp_path)
    calls.clear()
    assert audit(births(6), resume=True).figures == result.figures and not calls
    assert audit(births(7), resume=True, dry_run=True).to_ask == 5


def test_answers_are_used_again_only_on_the_users_word(tmp_path):
    prompt = tmp_path / "prompt.txt"

    def extract(example):
        return read_births(example) if prompt.read_text() == "good" else []

    audit = partial(relcf.audit, extract, births(2), output_dir=tmp_path / "audit")
    prompt.write_text("good")
    assert (audit().f1, audit(resume=True).counts.reused) == (1, 10)
    prompt.write_text("bad")
    assert (audit().f1, audit(dry_run=True).to_ask) == (0, 10)
    assert Audit.read(tmp_path / "audit" / "earlier-1").f1 == 1
    assert [audit(version=version).counts.reused for version in ("a", "a", "b", None)] == [0, 10, 0, 0]
    assert relcf.audit(extract, births(2), output_dir=tmp_path / "audit" / "earlier-1", resume=True).f1 == 1


def test_another_extractor_never_gets_the_answers(tmp_path):
    def other(example):
        return []

    relcf.audit(read_births, births(2), output_dir=tmp_path, version="1")
    for extractor, version in ((other, "1"), (read_births, "2"), (read_births, None)):
        with pytest.raises(relcf.RelcfError, match=r"holds the answers of read_births \(version '1'\)"):
            relcf.audit(extractor, births(2), output_dir=tmp_path, resume=True, version=version)
    other.__name__ = "read_births"
    assert relcf.audit(other, births(2), output_dir=tmp_path, version="1").f1 == 0


def test_an_audit_that_got_nothing_leaves_no_old_figures_and_nothing_to_resume(tmp_path):
    def extract(example):
        return read_births(example) if up else None

    audit = partial(relcf.audit, extract, births(4), output_dir=tmp_path)
    up = True
    audit()
    up = False
    with pytest.raises(relcf.RelcfError, match="10 calls in a row"):
        audit()
    assert [path.name for path in tmp_path.iterdir()] == ["earlier-1"]
    up = True
    assert audit().f1 == 1


def test_two_audits_cannot_share_a_folder(tmp_path):
    def extract(example):
        with pytest.raises(relcf.RelcfError, match="Another audit is using"):
            relcf.audit(read_births, births(1), output_dir=tmp_path)
        return []

    assert relcf.audit(extract, births(1), output_dir=tmp_path).counts.failed == {}
    assert {path.name for path in tmp_path.iterdir()} == {
        "answers.jsonl",
        "audit.json",
        "failures.jsonl",
        "report.html",
        "triples.csv",
    }


def test_answers_in_format_1_are_kept_and_can_be_upgraded(old):
    folder, data = old / "309b56f" / "audit-function", old / "309b56f" / "documents"
    _, *answers = (folder / "answers.jsonl").read_bytes().splitlines()
    with pytest.raises(relcf.RelcfError, match=r"scripts\.upgrade_answers"):
        relcf.audit(pinned.extract, data, output_dir=folder, version="1", resume=True)
    stored = Audit.read(folder)
    upgrade(folder, pinned.extract, "1")
    assert (folder / "answers.jsonl").read_bytes().splitlines()[1:] == answers
    audit = relcf.audit(pinned.extract, data, output_dir=folder, version="1")
    assert (audit.f1, audit.consistency) == (stored.f1, stored.consistency) and "percentile" in stored.summary()
    # The keys hold a hash of the function's bytecode, which Python 3.11 wrote.
    assert audit.counts.reused == (len(answers) if sys.version_info[:2] == (3, 11) else 0)


def test_many_failures_in_a_row_stop_the_audit_but_scattered_ones_never_do(tmp_path):
    calls = []
    with pytest.raises(relcf.RelcfError, match=r"10 calls in a row failed.*in that order"):
        relcf.audit(lambda example: calls.append(1) or [(0, 1, "P19")], births(20))
    assert len(calls) < 20

    def fussy(example):
        return read_births(example) if not re.search(r"Land\d?9", example.text) else 1 / 0

    for _ in range(2):
        audit = relcf.audit(fussy, births(80), output_dir=tmp_path, resume=True)
        assert audit.counts.failed == {"raised ZeroDivisionError": 40}


@pytest.mark.parametrize("name", ["audit.json", "report.html", "failures.jsonl", "answers.jsonl", "triples.csv"])
def test_files_that_are_not_an_audits_are_kept(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(relcf.RelcfError, match="would be overwritten"):
        relcf.audit(read_births, births(1), output_dir=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "mine")]


def test_a_newer_folder_is_refused(tmp_path):
    (tmp_path / "answers.jsonl").write_text('{"relcf_answers": 99}')
    with pytest.raises(relcf.RelcfError, match="Upgrade"):
        relcf.audit(read_births, births(1), output_dir=tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "at least 1"),
        ({"seed": None}, "`seed` must be a whole number"),
        ({"limt": 3}, "Did you mean 'limit'"),
        ({"resume": True}, "needs the `output_dir`"),
        ({"budget": 1}, "for a chat model"),
        ({"split": "dev"}, "one of: test"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(relcf.RelcfError, match=message):
        relcf.audit(read_births, births(1), **options)


def test_the_command(tmp_path, call, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")
    write_folder(tmp_path / "data", **births(2))
    source = "def extract(example):\n    print('noise')\n    return [('Old0', 'P19', 'Town0')]"
    (tmp_path / "audited_module.py").write_text(source)
    command = ("audit", "data", "--output-dir", "out", "--function", "audited_module:extract")
    assert "still to ask for: 10 of 10" in call(app, *command, "--dry-run")[1] and not (tmp_path / "out").exists()
    status, out, err = call(app, *command, "--json")
    assert status == 0 and "Generating" not in err
    assert json.loads(out) == json.loads((tmp_path / "out" / "audit.json").read_text())
    assert json.loads(out)["memorised"] == 1 and str(tmp_path) not in out
    (lost,) = map(json.loads, (tmp_path / "out" / "failures.jsonl").read_text().splitlines())
    assert lost["memorised"] and lost["factual"]["text"].startswith("Old0 was born")
    assert lost["counterfactual"]["triple"] == ["New0", "place of birth", "Town0"]
    assert lost["counterfactual"]["answer"] == [["Old0", "P19", "Town0"]]
    assert "Consistency is 0.0%" in (tmp_path / "out" / "report.html").read_text()
    assert "exactly one of" in call(app, *command, "--model", "m")[2]
    assert "Cannot import" in call(app, *command[:-1], "audited_module:other")[2]


def test_a_page_that_the_user_put_in_an_audits_folder_is_kept(tmp_path):
    relcf.audit(read_births, births(1), output_dir=tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(relcf.RelcfError, match="would be overwritten"):
        relcf.audit(read_births, births(1), output_dir=tmp_path, resume=True)


def test_async_functions_run_at_once_on_one_loop_even_in_a_notebook(tmp_path):
    together, loops = asyncio.Barrier(3), set()

    async def extract(example, seconds):
        loops.add(id(asyncio.get_running_loop()))
        await asyncio.wait_for(together.wait(), seconds)
        return read_births(example)

    async def notebook():
        return relcf.audit(lambda example: extract(example, 30), births(3), concurrency=3)

    audit = partial(relcf.audit, partial(extract, seconds=30), births(3), concurrency=3, output_dir=tmp_path)
    assert asyncio.run(notebook()).f1 == audit().f1 == 1 and len(loops) == 1
    assert (audit().extractor, audit(resume=True, dry_run=True).to_ask) == ("extract", 0)


async def fails_later(example):
    raise KeyError("choices")


@pytest.mark.parametrize("function", [fails_later, lambda example: {}["choices"]])
def test_a_failure_names_the_users_line(function):
    with pytest.raises(relcf.RelcfError, match=r"KeyError\('choices'\) at test_storing.py:\d+"):
        relcf.audit(function, births(1))
