"""Audits of texts without labels: what they take, and what they say of extractors whose faults are known."""

import csv
import json
import random
from functools import partial
from itertools import count

import pandas as pd
import pytest
from datasets import Dataset

import relcf
from relcf.auditing.questions import Example
from relcf.auditing.result import Audit
from relcf.cli import app
from scripts import real_audit
from scripts.simulate_audit import facts_in, find_names, made_up_cases, made_up_texts, simulate
from tests.auditing.extractors import births, read_births
from tests.backends.llm.scripted_server import completion, last_message

TEXTS = [". ".join(text.split(". ")[:2]) + "." for text in made_up_texts(45)]
KNOWN = {facts_in(text)[0][0] for text in TEXTS}
CALLS = count()
audit = partial(relcf.audit, finder=find_names)


def reads(example):
    return [(person, "born in", town) for person, town in facts_in(example.text)]


def remembers(example):
    return [*reads(example), *((name, "citizen of", "Narnia") for name in example.entities if name in KNOWN)]


def remembers_at_random(example):
    """Another fact from memory on every call."""
    return [*reads(example), *((name, "won", f"prize{next(CALLS)}") for name in example.entities if name in KNOWN)]


def spans_rows(texts):
    return [{"text": text, "entities": find_names(text)} for text in texts]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def test_a_reader_reads_and_a_memoriser_is_shown_with_its_sentences(tmp_path):
    good, bad = audit(reads, TEXTS), audit(remembers, TEXTS, output_dir=tmp_path)
    assert (good.verdict, good.name_dependence, good.retest, good.f1) == ("reads", 0, 1, None)
    assert (bad.verdict, bad.name_dependence) == ("depends-on-names", pytest.approx(1 / 3))
    remembered = [triple for triple in bad.triples if triple.verdict == "remembered"]
    assert {triple.head for triple in remembered} == KNOWN and len(remembered) == 45
    first = remembered[0]
    assert (first.document, first.in_text, first.sentence) == ("1", False, TEXTS[0].split(". ")[0] + ".")
    assert first.head not in first.renamed_sentence and first.renamed_sentence.count(" was born in ") == 1
    assert Audit.read(tmp_path) == bad
    assert bad.verdict_sentence in bad.summary() and "Narnia" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with (tmp_path / "triples.csv").open(encoding="utf-8") as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == [triple.verdict for triple in bad.triples]


def test_noise_is_not_taken_for_memory():
    rng = random.Random(0)
    noisy = audit(lambda example: [one for one in reads(example) if rng.random() > 0.25], TEXTS)
    assert noisy.retest == pytest.approx(0.75, abs=0.12) and noisy.figures["name_dependence"].interval[0] == 0


def test_the_simulation():
    cases = made_up_cases(50)
    noise, memory = (simulate(cases, 0.25, share, runs=10) for share in (0, 0.2))
    assert noise.depends == 0 and noise.wrongly_remembered < 0.05
    assert memory.depends >= 0.9 and memory.covered >= 0.9


def test_the_stored_answers_replay(call):
    out = call(real_audit.app, "tally", real_audit.STORED / "complete")[1]
    assert "loses 13.8%" in out and "remembered, of 59 labelled: 93.2%" in out


TEXT = "Tim Cook runs Acme Web Services. Mr Cook joined it in March 1998, in Austria. Tea helps."
SPANS = [("Tim Cook", "person"), ("Acme Web Services", "company"), ("Austria", "country")]


@pytest.mark.parametrize(
    ("real", "other", "verdicts"),
    [
        ([("Tim Cook", "runs", "Acme Web Services")], [("{PERSON}", "RUNS", "{firm}")], ["read"]),
        ([("Cook", "runs", "AWS")], [("{person}", "runs", "{firm} Inc.")], ["read"]),
        ([("Tim Cook", "runs", "AWS")], [("{firm}", "has_leader", "Mr {surname}")], ["read"]),
        ([("Tim Cook", "AWS")], [{"source": "{firm}", "target": "{person}"}], ["read"]),
        ([("Cook", None, "AWS")], [("{person}", "is said to steer it", "{firm}")], ["read"]),
        ([("Cook", "joined in", "March 1998")], [("{person}", "joined in", "1998")], ["read"]),
        ([("Cook", "nationality", "Austrian")], [("{person}", "citizen of", "{land}")], ["read"]),
        ([("Cook", "lives in", "Narnia")], [("{person}", "lives in", "Narnia")], ["read"]),
        ([("Cook", "lives in", "Narnia")], [("{person}", "lives in", "Oz")], ["remembered"]),
        ([("Cook", "founded", "AWS")], [("{person}", "works for", "{firm}")], ["remembered"]),
        ([("Cook", "runs", "AWS"), ("Cook", "loves", "AWS")], [("{person}", "runs", "{firm}")], ["read", "remembered"]),
        ([("Tim Cook", "runs", "AWS")], [("Tim Cook", "runs", "AWS")], ["remembered"]),
        ([("Cook", "lives in", "Austria")], [("{person}", "lives in", "Austria")], ["remembered"]),
        ([("Narnia", "borders", "Oz")], [], ["remembered"]),
        ([("tea", "helps with", "sleep")], [], ["untested"]),
    ],
)
def test_answers_are_matched_as_a_person_would(real, other, verdicts):
    def extract(example):
        if example.text == TEXT:
            return real
        person, firm, land = example.entities
        names = {"person": person, "PERSON": person.upper(), "surname": person.split()[-1], "firm": firm, "land": land}
        return [
            {key: end.format(**names) for key, end in one.items()}
            if isinstance(one, dict)
            else [part.format(**names) for part in one]
            for one in other
        ]

    entities = [{"start": TEXT.index(name), "end": TEXT.index(name) + len(name), "type": kind} for name, kind in SPANS]
    found = relcf.audit(extract, [TEXT], finder=lambda text: entities)
    assert [triple.verdict for triple in found.triples] == verdicts


def test_with_a_fixed_set_of_labels_another_label_or_direction_is_another_triple():
    def dependence(change, **options):
        def extract(example):
            assert example.relations == ["born in", "likes"]
            return reads(example) if example.text in TEXTS else [change(*triple) for triple in reads(example)]

        return audit(extract, TEXTS[:2], relations=["born in", "likes"], **options).name_dependence

    assert dependence(lambda h, r, t: (h, "likes", t)) == dependence(lambda h, r, t: (t, r, h)) == 1
    assert dependence(lambda h, r, t: (t, "Born_In", h), symmetric=["born in"]) == 0


@pytest.mark.parametrize(
    ("extract", "options", "reason"),
    [
        (lambda example: [], {}, "gave 0 triples"),
        (lambda example: [("Narnia", "borders", "Oz")], {}, "Only 0% of its triples"),
        (lambda example: [(person, "", "") for person, *_ in reads(example)], {}, "Only 0% of its triples"),
        (lambda example: [(name, "is", name) for name in example.entities], {}, "Only 0% of its triples"),
        (remembers_at_random, {}, "memory which varies"),
        (reads, {"finder": lambda text: []}, "no copy under other names"),
        (reads, {"repeats": 1}, "only once"),
        (reads, {"limit": 20}, "More texts"),
    ],
)
def test_too_little_evidence_never_reads_and_passes_no_gate(extract, options, reason):
    found = audit(extract, TEXTS, **options)
    assert found.verdict == "too-little-to-tell" and reason in found.verdict_sentence
    with pytest.raises(AssertionError, match="does not hold"):
        found.require("name_dependence<=0.1")


def test_the_default_finder_does_not_vouch_for_other_languages():
    german = "Die Stadt liegt am Rhein, und Anna Weber wurde dort im Winter geboren, als es noch keine Brücke gab."
    assert "knows only English, and 1 of the 2" in relcf.audit(reads, [german, TEXT]).too_little


def test_requirements():
    good = audit(reads, TEXTS)
    good.require("name_dependence<=0.1", "retest > .9")
    with pytest.raises(AssertionError, match="whole interval"):
        good.require("name_dependence<=0.01")
    with pytest.raises(AssertionError, match="needs gold labels"):
        good.require("f1>=0")
    for wrong, message in (("name_dependence", "is written"), ("name_dependance<0.1", "Did you"), ("retest<90", "0.9")):
        with pytest.raises(relcf.RelcfError, match=message):
            good.require(wrong)


def test_every_kind_of_input_gives_the_same_audit(tmp_path):
    texts = TEXTS[:3]
    rows = [{"text": text, "source": "wire"} for text in texts]
    (tmp_path / "texts" / "more").mkdir(parents=True)
    for name, text in zip(("a.txt", "b.MD", "more/c.txt"), texts, strict=True):
        (tmp_path / "texts" / name).write_text(text, encoding="utf-16" if name == "a.txt" else "utf-8")
    for name, content in (("empty.txt", " \n"), ("scan.pdf", "%PDF"), ("z.txt", texts[0]), ("notes.json", "{}")):
        (tmp_path / "texts" / name).write_text(content)
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", sep=";", index=False)
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.json").write_text(json.dumps(texts))
    files = [tmp_path / name for name in ("texts", "a.csv", "a.parquet", "a.json")]
    files += [write_lines(tmp_path / "a.jsonl", rows), write_lines(tmp_path / "spans.jsonl", spans_rows(texts))]
    files.append(write_lines(tmp_path / "bare.jsonl", [row | {"entities": []} for row in rows]))
    expected = audit(remembers, texts)
    for source in (*files, rows, iter(texts), pd.DataFrame(rows), Dataset.from_list(rows), {"test": rows}):
        found = audit(remembers, source)
        assert (found.figures, found.data.sha256) == (expected.figures, expected.data.sha256), source
    found = audit(reads, tmp_path / "texts")
    assert found.left_out == {
        "not .txt or .md": ["notes.json", "scan.pdf"],
        "empty": ["empty.txt"],
        "a copy of another": ["z.txt"],
    }
    assert "'empty.txt'" in found.summary() and found.triples[-1].document == "more/c.txt"
    assert audit(reads, tmp_path / "texts" / "b.MD").counts.scored == 1


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "no text"),
        ([TEXTS[0], "a" * 2_000_001], {}, "'2' of the input has 2,000,001 characters"),
        ([{"body": "Ann"}], {}, "row 1, text"),
        ([TEXTS[0], 7], {}, "row 2"),
        ("missing.jsonl", {}, "does not exist"),
        (" ".join(TEXTS[:9]), {}, "put it in a list"),
        (TEXTS, {"negative_label": "none"}, "gold labels"),
        (TEXTS, {"relation_map": {"a": "b"}}, "fixed set of labels"),
        (TEXTS, {"ask": True}, "exactly one"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_before_anything_is_asked(texts, options, message):
    with pytest.raises(relcf.RelcfError, match=message):
        audit(lambda example: pytest.fail("asked"), texts, **options)


def test_many_texts_are_asked_in_batches_and_a_stopped_audit_goes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("relcf.auditing.samples._TEXTS_AT_ONCE", 3)
    monkeypatch.setattr("relcf._support.spool.IN_MEMORY", 2)
    calls = []

    def extract(example):
        calls.append(example.text)
        if len(calls) == 23:
            raise KeyboardInterrupt
        return remembers(example)

    run = partial(audit, extract, TEXTS[:8], output_dir=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        run()
    left = run(resume=True, dry_run=True)
    assert "5 whole texts" in caplog.text and (left.examples, left.to_ask, left.answered_pairs) == (32, 10, 5)
    assert run(resume=True).triples == audit(remembers, TEXTS[:8]).triples and len(calls) == 33


def test_a_chat_model_answers_in_open_labels_and_is_asked_again(server):
    def script(body):
        facts = facts_in(last_message(body).removeprefix("Text:\n"))
        return completion(json.dumps({"facts": [{"head": h, "relation": "hails from", "tail": t} for h, t in facts]}))

    server.script = script
    run = partial(audit, "served", TEXTS[:3], base_url=server.url)
    assert run(dry_run=True).to_ask == 12
    assert (run().triple_counts["read"], len(server.asked)) == (6, 12)
    assert "enum" not in str(server.asked[0]) and "Entities" not in str(server.asked[0])


def answered(folder, extract):
    questions = map(json.loads, (folder / "questions.jsonl").read_text().splitlines())
    return [{"id": one.pop("id"), "triples": extract(Example(**one))} for one in questions]


def test_questions_and_answers_as_files(tmp_path, call):
    folder = tmp_path / "audit"
    command = ("audit", write_lines(tmp_path / "texts.jsonl", spans_rows(TEXTS[:12])), "--output-dir", folder)
    assert "48 of 48, on 12 texts" in call(app, *command, "--ask")[1]
    rows = answered(folder, remembers)
    path = write_lines(folder / "answers.jsonl", rows)
    given = path.read_bytes()
    assert call(app, *command, "--answers", path)[0] == 0
    status, out, err = call(app, *command, "--answers", path, "--json", "--require", "name_dependence<=0.1")
    assert (status, json.loads(out)["verdict"]) == (3, "depends-on-names") and "does not hold" in err
    assert path.read_bytes() == given and (folder / "earlier-1" / "triples.csv").exists()

    def with_answers(rows):
        return call(app, *command, "--answers", write_lines(tmp_path / "other.jsonl", rows))

    assert "1 of the 12 texts got no answer" in with_answers(rows[1:])[1]
    assert "1 of the 12 texts got no answer" in with_answers([rows[0] | {"triples": "none"}, *rows[1:]])[1]
    for wrong, message in (
        (rows[:24], "No verdict"),
        ([{"id": "0", "triples": []}], "answers none"),
        ([*rows, rows[0] | {"triples": []}], "line 49 is a second, different answer"),
        ([*rows, {"triples": []}], "line 49, id"),
    ):
        status, _, err = with_answers(wrong)
        assert status == 1 and message in err
    assert "has a question" in call(app, *command, "--answers", folder / "questions.jsonl")[2]


def test_a_built_dataset_is_answered_from_a_file_too(tmp_path):
    assert relcf.audit(None, births(3), output_dir=tmp_path, ask=True).to_ask == 15
    path = write_lines(tmp_path / "given.jsonl", answered(tmp_path, read_births))
    assert relcf.audit(None, births(3), answers=path).figures == relcf.audit(read_births, births(3)).figures


def test_a_comparison_fails_if_worse_or_if_it_cannot_tell(tmp_path, call):
    for name, extract in (("good", reads), ("bad", remembers), ("silent", lambda example: [])):
        audit(extract, TEXTS, output_dir=tmp_path / name)

    def gate(*names):
        return call(app, "compare", *(tmp_path / name for name in names), "--fail-if-worse")

    assert gate("good", "good")[0] == gate("bad", "good")[0] == 0
    status, out, err = gate("good", "bad")
    assert status == 3 and "+33.3" in out and "is worse than" in err
    assert gate("good", "silent")[0] == 3
    with pytest.raises(relcf.RelcfError, match="cannot be compared"):
        relcf.compare(tmp_path / "good", audit(reads, TEXTS[1:21]))
    with pytest.raises(relcf.RelcfError, match="options for renaming differ"):
        relcf.compare(tmp_path / "good", audit(remembers, TEXTS, keep=KNOWN))
    with pytest.raises(AssertionError, match="too little to tell"):
        relcf.compare(audit(reads, TEXTS[:20]), audit(reads, TEXTS[:20])).require_no_worse()


def test_a_number_beside_a_name_is_no_index():
    found = audit(lambda example: [(example.entities[0], "children", 1)], TEXTS[:1])
    assert [triple.tail for triple in found.triples] == ["1"]


def labelled(texts):
    rows = spans_rows(texts)
    for row in rows:
        row["entities"] = [span | {"id": str(e)} for e, span in enumerate(row["entities"])]
        row["relations"] = [{"head": str(e), "tail": str(e + 1), "type": "P19"} for e in (0, 2)]
    return rows


def test_an_annotated_corpus_is_renamed_and_its_labels_are_mapped(tmp_path):
    def extract(example):
        return [(head.split()[-1], relation, tail) for head, relation, tail in remembers(example)]

    run = partial(relcf.audit, extract, write_lines(tmp_path / "corpus.jsonl", labelled(TEXTS[:8])), names_only=False)
    found = run(output_dir=tmp_path / "audit", limit=6)
    assert (found.f1, found.suggested_relation_map) == (0, {"born in": "place of birth"})
    assert (found.counts.asked, found.triple_counts["remembered"]) == (12, 6)
    mapped = run(relation_map=tmp_path / "audit" / "suggested-map.json")
    assert (mapped.figures["recall"].value, mapped.consistency, mapped.verdict) == (1, 1, "depends-on-names")
    assert (mapped.dependence_stated, mapped.dependence_unstated) == (0, pytest.approx(1 / 3))
    with pytest.raises(relcf.RelcfError, match="which is no relation"):
        run(relation_map={"born in": "P20"})


def test_with_gold_labels_the_dependence_is_split_into_stated_and_unstated():
    found = relcf.audit(lambda example: read_births(example)[2 * ("New" in example.text) :], births(8))
    assert (found.name_dependence, found.dependence_stated, found.dependence_unstated) == (1, 0.5, 0.5)
