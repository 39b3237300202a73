"""Extractors with known faults get the figures that those faults deserve."""

import json
import re
from inspect import signature
from typing import get_overloads

import numpy as np
import pytest
from datasets import load_dataset

import relcf
from pairwise_consistency import measure
from tests.auditing.extractors import births, dataset, memoriser, pair, read_births, reader, sentences
from tests.methods.toy import Initials


def counts(audit, name):
    return audit.figures[name].count, audit.figures[name].total


def on_counterfactuals(change):
    """A reader of the originals, whose answer on a counterfactual goes through `change`."""
    return lambda example: change(read_births(example)) if "New" in example.text else read_births(example)


def test_a_reader_a_memoriser_and_an_inventor_of_names(built_sample):
    read = reader(built_sample)
    good, bad = relcf.audit(read, built_sample), relcf.audit(memoriser(built_sample), built_sample)
    assert min(good.f1, good.counterfactual_f1, good.consistency, good.consistency_supported) > 0.97
    assert (good.memorised, good.names_only_recall) == (0, 0)
    assert bad.f1 > 0.97 and bad.consistency_changed < 0.05 and bad.memorised > 0.9

    inventor = relcf.audit(lambda example: [*read(example), ("Nobody", "country", "Nowhere")], built_sample)
    assert inventor.figures["recall"].value == 1 and inventor.figures["precision"].value < 0.95
    assert inventor.counts.unmatched == len(inventor.unmatched) == 2 * inventor.counts.scored


def test_the_extractor_gets_the_datasets_own_text_and_relation_names(built_sample):
    seen, data = [], load_dataset(str(built_sample), "factual")
    relcf.audit(lambda example: seen.append(example) or [], built_sample)
    assert set(data["test_cf"]["text"]) <= {example.text for example in seen}
    names = json.loads((built_sample / "manifest.json").read_bytes())["relation_names"]
    assert seen[0].relations == sorted(names.values(), key=str.casefold)

    stale = [row | {"text": data["test"][row["original_doc_id"]]["text"]} for row in data["test_cf"]]
    with pytest.raises(relcf.RelcfError, match="its column `text` is its original's"):
        relcf.audit(read_births, {"test": data["test"], "test_cf": stale})


def test_on_real_documents(real_data):
    rows = json.loads((real_data / "redocred" / "test_revised.json").read_bytes())[:60]
    data = {"test": rows, "test_cf": [row | {"title": row["title"] + " ### 1"} for row in rows]}
    assert relcf.audit(reader(data), data).f1 > 0.99


def test_old_names_are_false_positives_and_memorised():
    audit = relcf.audit(
        on_counterfactuals(lambda found: [(h.replace("New", "Old"), r, t) for h, r, t in found]), births(4)
    )
    assert counts(audit, "counterfactual_precision") == (4, 12)
    assert counts(audit, "consistency") == (4, 12)
    assert (counts(audit, "consistency_changed"), counts(audit, "consistency_supported")) == ((0, 8), (0, 4))
    assert counts(audit, "memorised") == (8, 8)
    assert audit.by_relation["P17"]["consistency"].value == 1 and audit.by_relation["P17"]["memorised"].value is None
    assert audit.by_type["MISC"]["f1"] == audit.figures["f1"]


def test_silence_is_inconsistent_but_not_memorised_and_unsupported_triples_are_not_held_against_a_reader():
    assert relcf.audit(on_counterfactuals(lambda found: []), births(2)).memorised == 0
    audit = relcf.audit(on_counterfactuals(lambda found: found[::2]), births(2))
    assert (audit.consistency_supported, audit.consistency_changed) == (1, 0.5)
    assert "Consistency is 100.0%" in audit.summary()


def test_an_old_name_that_another_entity_now_has_is_memory_and_one_that_still_fits_is_not():
    exchanged = pair("A", "[Ann:0] taught [Bo:1] well", "[Bo:0] taught [Ann:1] well", [(0, 1, "P802")])
    audit = relcf.audit(lambda example: [("Ann", "P802", "Bo")], dataset(exchanged))
    assert (audit.memorised, audit.consistency_changed, audit.counts.reversed) == (1, 0, 1)

    text = "[{} Lee:0] left | [Lee:0] taught [Bo:1]"
    alias = pair("A", text.format("Ann"), text.format("Eve"), [(0, 1, "P802")])
    audit = relcf.audit(lambda example: [("Lee", "P802", "Bo")], dataset(alias))
    assert (audit.memorised, audit.consistency_changed) == (0, 1)


@pytest.mark.parametrize(
    ("answer", "right", "given"),
    [
        ([("the  ada byron", "Place_of_Birth", "LONDON")], 1, 1),
        ([("Ada", "P19", "London"), ("Ada Byron", "place of birth", "London"), (1, "P19", 0)], 1, 1),
        ([{"head": "Ada", "relation": "P19", "tail": "London"}], 1, 1),
        ([{"head": "Ada", "type": "P19", "tail": "London"}], 1, 1),
        ([("London", "P19", "Ada")], 0, 1),
        ([(0, "P19", 1)], 0, 1),
        ([(1, "P19", -3), (1, "P19", 7), ("1", "P19", "0")], 0, 3),
        ([("Ada", "lives in", "London"), ("Ada Byron", "Lives In", "London")], 0, 1),
        ([("Ada", "no relation", "London")], 0, 0),
        ([("Ada", "P19", "The London")], 0, 1),
    ],
)
def test_how_answers_are_matched(answer, right, given):
    text = "In [London:1] , [Ada Byron:0] read [The London:2] | [Ada:0] left"
    audit = relcf.audit(lambda example: answer, dataset(pair("A", text, text.replace("Ada", "Eve"), [(0, 1, "P19")])))
    assert counts(audit, "precision") == (right, given)


def test_a_shared_name_is_settled_alike_on_both_sides():
    text = "[{}:0] is a song about [{}:1] , which is in [Asia:2]"
    data = dataset(pair("A", text.format("Georgia", "Georgia"), text.format("Yellow", "Nepal"), [(1, 2, "P30")]))
    audit = relcf.audit(lambda example: [(example.entities[1], "continent", "Asia")], data)
    assert (audit.f1, audit.counterfactual_f1, audit.consistency_changed, audit.counts.ambiguous) == (1, 1, 1, 1)
    assert counts(relcf.audit(lambda example: [("Asia", "P30", "Georgia")], data), "precision") == (0, 1)


def test_one_statement_earns_one_of_the_triples_that_it_may_mean():
    text = "[Lee:0] and [Lee:1] of [{}:2] | [Ann Lee:0] left"
    data = dataset(pair("A", text.format("Oslo"), text.format("Rome"), [(0, 2, "P19"), (1, 2, "P19")]))
    for heads, right in ((["Lee"], 1), (["Lee", "Lee"], 2), (["Lee", "Ann Lee"], 2), (["Ann Lee", "Ann Lee"], 1)):
        audit = relcf.audit(lambda example, heads=heads: [(head, "P19", "Oslo") for head in heads], data)
        assert counts(audit, "precision") == (right, right)


def test_a_result_in_memory_is_audited_as_its_folder(tmp_path):
    def by_index(example):
        return [(0, "P19", 1)]

    rows = births(6)["test"]
    result = Initials(entity_type="MISC").generate(train=rows[:2], test=rows[2:])
    audits = [relcf.audit(by_index, data) for data in (result, result.dataset("mixed"), result.save(tmp_path / "cf"))]
    assert audits[0].figures == audits[1].figures == audits[2].figures and audits[0].consistency_changed == 1
    assert repr(audits[0]).startswith("Audit('by_index', pairs=4, ") and "<table>" in audits[0]._repr_html_()
    assert "cannot give an old name" in audits[0].summary() and audits[0].memorised is None


def test_symmetric_relations_hold_either_way():
    backwards = on_counterfactuals(lambda found: [(t, r, h) for h, r, t in found])
    assert counts(relcf.audit(backwards, births(1), symmetric=["P19"]), "consistency") == (1, 3)
    recorded = {name: [row | {"symmetric": ["P19"]} for row in rows] for name, rows in births(1).items()}
    assert counts(relcf.audit(backwards, recorded), "consistency") == (1, 3)


def test_a_pair_with_a_failed_side_is_in_no_figure_and_is_counted():
    def extract(example):
        if example.text.startswith("New1 was"):
            raise OSError("no")
        return None if example.text.startswith("Old2 was") else read_births(example)

    audit = relcf.audit(extract, births(20))
    assert (audit.counts.asked, audit.counts.scored, sum(audit.counts.failed.values())) == (20, 18, 4)
    assert (counts(audit, "recall"), counts(audit, "counterfactual_recall")) == ((54, 54), (54, 54))
    assert counts(audit, "names_only_recall") == (0, 54)
    assert "2 of the 20 pairs got no answer (1 on the original, 1 on the counterfactual)" in audit.summary()


def test_nothing_to_count_is_null():
    audit = relcf.audit(lambda example: [], dataset(pair("A", "[a:0] of [b:1]", "[c:0] of [b:1]", [(0, 1, "P1")])))
    assert (audit.f1, audit.consistency, audit.consistency_changed, audit.memorised) == (0, None, None, None)
    assert audit.consistency_supported is None and "cannot be measured" in audit.summary()


def test_the_extractor_sees_only_names_and_text_in_an_order_that_tells_nothing():
    seen = []
    text = "[{}:2] and [b:3] or [c:0] , [d:1] , [e:4]"
    data = dataset(*(pair(f"T{n}", text.format(f"x{n}"), text.format(f"y{n}"), [(0, 1, "P19")]) for n in range(8)))
    data["test"][0]["labels"] = data["test_cf"][0]["labels"] = [{"h": 0, "t": 1, "r": r} for r in ("P6", "P17")]
    relcf.audit(lambda example: seen.append(example) or [], data)
    assert all(vars(example).keys() == {"text", "entities", "relations"} for example in seen)
    assert {tuple(example.relations) for example in seen} == {("country", "head of government", "place of birth")}
    whole = [example for example in seen if " and " in example.text]
    assert {tuple(example.entities[1:]) for example in whole} == {tuple("bcde")}
    assert "".join(example.text[0] for example in whole) not in ("xy" * 8, "x" * 8 + "y" * 8)
    names = [example for example in seen if example not in whole]
    assert all(example.text == "; ".join(example.entities) for example in names)
    assert len({example.entities.index("c") for example in names}) > 2


def test_recall_from_names_alone_follows_the_shuffle():
    def guess(example):
        at = {name[:3]: index for index, name in enumerate(example.entities)}
        return [(at["Tow"], "country", at["Lan"])]

    assert counts(relcf.audit(guess, births(10)), "names_only_recall") == (10, 30)
    assert relcf.audit(guess, births(1), names_only=False).names_only_recall is None


def test_a_sentence_is_memorised_only_where_its_label_changes():
    owns, sells = "<e1>{}</e1> owns <e2>it</e2>", "<e1>{}</e1> sells <e2>it</e2>"
    data = sentences(
        (owns.format("Al"), "owns", sells.format("Al"), "sells"),
        (owns.format("Bo"), "owns", owns.format("Cy"), "owns"),
        ("<e1>Di</e1> and <e2>it</e2>", "Other", "<e1>Ed</e1> and <e2>it</e2>", "Other"),
    )
    good = relcf.audit(lambda e: next((r for r in e.relations if f" {r} " in e.text), "other"), data)
    assert (good.f1, good.names_only_recall) == (1, 0)
    assert (counts(good, "consistency_changed"), counts(good, "memorised")) == ((2, 2), (0, 1))
    bad = relcf.audit(lambda e: "owns" if e.entities[0] in ("Al", "Bo") else "Other", data)
    assert (bad.consistency_changed, bad.memorised, bad.names_only_recall) == (0, 1, 1)
    assert counts(bad, "consistency") == (1, 3)
    assert counts(relcf.audit(lambda e: "invented", data), "precision") == (0, 3)


def test_a_limit_is_a_seeded_sample_that_a_higher_limit_keeps():
    def originals(**options):
        seen = set()
        relcf.audit(lambda example: seen.add(example.text) or [], births(20), **options)
        return {text for text in seen if text.startswith("Old") and "born" in text}

    assert len(originals(limit=5)) == 5
    assert originals(limit=5) < originals(limit=9) != originals(limit=9, seed=1)


@pytest.mark.parametrize(("task", "data"), [("documents", "paper"), ("sentences", "pspc")])
def test_a_run_gets_its_own_figures(task, data, old):
    run = old / f"finished-{task}"
    pairs = json.loads((run / "metrics.json").read_bytes())["pairs"]
    audit = relcf.audit(str(run), old / data, output_dir=old / "audit")
    assert (audit.f1, audit.counterfactual_f1) == pytest.approx((pairs["factual_f1"], pairs["counterfactual_f1"]))
    assert counts(audit, "consistency") == (pairs["both_correct"], pairs["factual_correct"])
    model = relcf.models.from_pretrained(run)
    assert relcf.audit(model, old / data).figures == audit.figures
    assert relcf.audit(model, old / data, output_dir=old / "audit", resume=True, dry_run=True).to_ask == 0
    next(model.head.parameters()).data += 1
    with pytest.raises(relcf.RelcfError, match="holds the answers of"):
        relcf.audit(model, old / data, output_dir=old / "audit", resume=True)
    with pytest.raises(relcf.RelcfError, match=f"trained on {task}"):
        relcf.audit(run, old / ("pspc" if data == "paper" else "paper"))


def memorised_on_page(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return re.search(r'data-figure="memorised".*?<b>(.*?)<', page, re.S)[1], "Answered from memory" in page


def test_the_page_counts_old_names_as_the_audit_does(tmp_path):
    text = "[{}:0] taught [{}:1] in room {}"
    pairs = [
        pair(
            f"T{n}",
            text.format("Ann", "Bo", n),
            text.format(*("Bo Ann" if n % 2 else "Cy Di").split(), n),
            [(0, 1, "P802")],
        )
        for n in range(30)
    ]
    old = ("Ann", "P802", "Bo")
    audit = relcf.audit(lambda example: [old], dataset(*pairs), output_dir=tmp_path)
    assert counts(audit, "memorised") == (30, 30)
    assert memorised_on_page(tmp_path) == ("100.0%", True)

    audit = relcf.audit(lambda example: [old, (0, "P802", 1)], dataset(*pairs), output_dir=tmp_path)
    assert (audit.consistency_changed, audit.memorised) == (1, 1)
    assert memorised_on_page(tmp_path) == ("100.0%", True)

    relcf.audit(lambda example: [(0, "P802", 1)], dataset(*pairs), output_dir=tmp_path)
    assert 'data-figure="memorised"' not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_variants_of_an_original_are_resampled_together_everywhere(tmp_path):
    text = "[{}:0] was born in [Town:1] in year {}"
    pairs = [pair(f"T{n}", text.format("Old", n), text.format("New", n), [(0, 1, "P19")]) for n in range(12)]
    once, data = dataset(*pairs), dataset(*pairs)
    data["test_cf"] = [row | {"title": f"{row['title'][:-1]}{n}"} for row in once["test_cf"] for n in range(1, 6)]

    def extract(example):
        return [] if example.text.startswith("New") and int(example.text.split()[-1]) % 2 else [(0, "P19", 1)]

    interval = relcf.audit(extract, once).figures["consistency"].interval
    audit = relcf.audit(extract, data, output_dir=tmp_path, names_only=False)
    assert audit.figures["consistency"].interval == interval and "\nmemorised" not in audit.summary()
    assert "95% interval {:.1%} to {:.1%}".format(*interval) in (tmp_path / "report.html").read_text(encoding="utf-8")
    found = [{"h": 0, "t": 1, "r": "P19"}]
    again = [[] if n // 5 % 2 else found for n in range(60)]
    assert relcf.score(data, predictions=[found] * 12, cf_predictions=again).pairs.consistency_interval == interval
    predictions = [{"factual": found, "counterfactual": answer} for answer in again]
    assert measure(predictions, relcf.references(*data.values()))["consistency_interval"] == interval


def test_many_triples_from_few_pairs_are_too_little_for_a_verdict(tmp_path):
    text, triples = "[{}:0] " + " ".join(f"[e{e}:{e}] and" for e in range(1, 41)), [(0, e, "P40") for e in range(1, 41)]
    data = dataset(pair("A", text.format("Ann"), text.format("Eve"), triples))
    audit = relcf.audit(lambda example: [(h, r, t) for h, t, r in triples], data, output_dir=tmp_path)
    assert "So few, from 1 pair," in audit.summary()
    assert "So few, from 1 pair," in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_findings_are_plain_sentences_that_say_what_was_left_out():
    def extract(example):
        if example.text.startswith("New1 was"):
            return [{"head": "New1"}]
        return [(head, tail, relation) for head, relation, tail in read_births(example)[:1]]

    data = births(3) | {"test": births(2)["test"]}
    findings = " ".join(relcf.audit(extract, data).findings)
    assert "such as ('Old0', 'Town0', 'place of birth')" in findings and "1 counterfactual that" in findings
    assert "2 calls failed. So 1 of the 2 pairs got no answer" in findings and "`" not in findings
    assert "cause: returned an item that is not (head, relation, tail), in that order." in findings
    audit = relcf.audit(lambda example: read_births(example) or None, births(2), limit=np.int64(1))
    assert "touches only the recall from names alone" in audit.summary()


def test_editors_see_the_whole_signature():
    shown, real = (signature(one).parameters.values() for one in (get_overloads(relcf.audit)[0], relcf.audit))
    assert [(one.name, one.default) for one in shown] == [(one.name, one.default) for one in real]


def test_what_generate_and_build_return_is_taken_as_its_folder_is(tmp_path):
    rows = births(6)["test"]
    result = Initials(entity_type="MISC").generate(train=rows[:2], test=rows[2:])
    built, found = result.save(tmp_path / "cf"), [[(0, 1, "P19")]] * 4
    scores = [relcf.score(one, predictions=found, cf_predictions=found) for one in (result, built, built.folder)]
    assert len({(one.f1, one.ign_f1, one.consistency, one.data.sha256) for one in scores}) == 1
    assert relcf.score(result, config="mixed", predictions=found).ign_train.sha256 == scores[2].ign_train.sha256
    assert relcf.report(built, output=tmp_path / "page.html").is_file()
    with pytest.raises(relcf.RelcfError, match="save"):
        relcf.report(result, output=tmp_path / "page.html")
    with pytest.raises(relcf.RelcfError, match="comes first"):
        relcf.audit(built, read_births)


def test_answering_everything_is_consistent_and_is_not_called_reading():
    def everything(example):
        return [(h, relation, t) for h in range(3) for t in range(3) for relation in example.relations]

    audit = relcf.audit(everything, births(3))
    assert audit.consistency_supported == 1 and "no proof that it reads" in audit.summary()
    assert "no proof" not in relcf.audit(read_births, births(3)).summary()
