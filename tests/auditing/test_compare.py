import csv
import json
import shutil

import pytest
from markdown_it import MarkdownIt

import relcf
from relcf.cli import app
from tests.auditing.extractors import births, read_births
from tests.scoring.examples import write_folder


def loses(*numbers, error=None):
    """A reader that finds nothing, or fails, on the counterfactuals with these numbers."""

    def extract(example):
        if example.entities[0] in {f"New{n}" for n in numbers} and "born" in example.text:
            return None if error else []
        return read_births(example)

    return extract


def audit(extract, data=None, **options):
    return relcf.audit(extract, data or births(40), names_only=False, **options)


def test_intervals_are_paired():
    worse, better = audit(loses(*range(20))), audit(loses(*range(12)))
    assert worse.figures["consistency"].interval[1] > better.figures["consistency"].interval[0]
    baseline, same, other = (system.figures["consistency"] for system in relcf.compare(worse, worse, better).systems)
    assert (baseline.mean, baseline.difference, same.difference) == (0.5, None, 0)
    assert same.interval == pytest.approx([-0.088, 0.088], abs=0.01)
    # Eight documents of forty differ. The two systems' own intervals overlap, and that of the difference is above 0.
    assert other.difference == pytest.approx(0.2) and other.interval == pytest.approx([0.04, 0.356], abs=0.02)


def test_a_comparison_on_few_documents_says_so():
    few, many = (relcf.compare(*[audit(read_births, limit=limit)] * 2) for limit in (3, 40))
    assert "With only 3 pairs" in str(few) and "With only" not in str(many)


def test_seeds_that_disagree_widen_the_interval(tmp_path):
    audit(loses(*range(20)), output_dir=tmp_path / "base")
    for seed, lost in enumerate((0, 0, 40)):
        audit(loses(*range(lost)), output_dir=tmp_path / f"seed-{seed}")
    (tmp_path / "seed-0.log").touch()
    system = relcf.compare(tmp_path / "base", str(tmp_path / "seed-*")).systems[1]
    cell = system.figures["consistency"]
    assert (system.seeds, cell.values, cell.deviation) == (3, [1, 1, 0], pytest.approx(3**-0.5))
    assert cell.interval[0] < -0.25 and cell.interval[1] > 0.5


def test_documents_on_which_one_extractor_failed_count_for_neither():
    table = relcf.compare(audit(loses(0, 1)), audit(loses(0, 1, error=True)))
    assert [system.figures["consistency"].mean for system in table.systems] == [1, 1]
    assert "up to 2 documents" in str(table) and "2 on the counterfactual" in str(table)


def test_different_test_data_is_refused():
    judged_otherwise = births(40)
    judged_otherwise["test_cf"][0]["supported"] = [True] * 3
    others = {
        "test rows": audit(read_births, births(39)),
        "counterfactuals": audit(read_births, births(40) | {"test_cf": births(39)["test_cf"]}),
        "pairs": audit(read_births, limit=10),
        "`supported` columns": audit(read_births, judged_otherwise),
        "symmetric relations": audit(read_births, symmetric=["P19"]),
    }
    for what, other in others.items():
        with pytest.raises(relcf.RelcfError, match=f"their {what} differ"):
            relcf.compare(audit(read_births), other)
    with pytest.raises(relcf.RelcfError, match="seed 1"):
        relcf.compare(others["pairs"], audit(read_births, limit=10, seed=1))


def test_scores_beside_an_audit_use_the_paired_rows():
    data = births(4) | {"test_cf": births(3)["test_cf"]}
    gold = [row["labels"] for row in data["test_cf"]]
    scores = relcf.score(data, predictions=[*gold, []], cf_predictions=gold)
    assert relcf.compare(scores, scores).systems[0].figures["f1"].mean == scores.f1 < 1
    first, second = relcf.compare(scores, audit(read_births, data)).systems
    assert (first.figures["f1"].mean, second.figures["f1"].difference) == (1, 0)
    assert (first.figures["memorised"].mean, second.figures["memorised"].difference) == (None, None)


@pytest.mark.parametrize(("task", "data"), [("documents", "paper"), ("sentences", "pspc")])
def test_runs_without_counts_by_document(task, data, old, call):
    run = old / f"finished-{task}"
    stored = json.loads((run / "metrics.json").read_bytes())

    def cell(*options):
        status, out, err = call(app, "compare", run, run, "--json", *options)
        assert status == 0, err
        return json.loads(out)["systems"][1]["figures"]["f1"], err

    nearby = cell()[0]
    assert nearby["mean"] == pytest.approx(stored["f1"]) and nearby["interval"][0] < 0 < nearby["interval"][1]
    shutil.move(old / data, old / "moved")
    found, err = cell()
    assert (found["mean"], found["interval"]) == (stored["f1"], None) and "--dataset" in err
    assert cell("--dataset", old / "moved")[0] == nearby
    assert "does not have the test rows" in call(app, "compare", run, run, "--dataset", old / "default")[2]
    assert "No folder matches" in call(app, "compare", run, old / "none-*")[2]


def test_names_stay_text_in_every_format():
    name = "=1+1 | *b* <i>&_{x}\\input 5%"
    table = relcf.compare({"base": audit(read_births), name: audit(loses(1))})
    rendered = MarkdownIt().enable("table").render(table.to_markdown())
    assert "<td>=1+1 | *b* &lt;i&gt;&amp;_{x}\\input 5%</td>" in rendered and "<i>" not in table._repr_html_()
    assert r"\textbar{} {*}b{*} \textless{}i\textgreater{}\&\_\{x\}\textbackslash{}input 5\% & 1" in table.to_latex()
    assert {row["system"] for row in csv.DictReader(table.to_csv().split("\n"))} == {"base", f"'{name}"}


def test_a_pattern_that_takes_in_other_systems_is_not_passed_over(old):
    for name, epochs in (("base-1", 1), ("base-2", 1), ("base-longer-1", 99)):
        path = shutil.copytree(old / "finished-sentences", old / name) / "metrics.json"
        content = json.loads(path.read_bytes())
        content["training"]["settings"]["epochs"], content["training"]["seed"] = epochs, int(name[-1])
        path.write_text(json.dumps(content))
    with pytest.raises(relcf.RelcfError, match=r"differ in settings\.epochs, so they are not one system's seeds"):
        relcf.compare(old / "base-*", old / "base-longer-*")
    with pytest.raises(relcf.RelcfError, match="base-1 would be counted twice"):
        relcf.compare(old / "base-?", old / "base-1")
    assert "also differ in settings.epochs." in str(
        relcf.compare(sorted(old.glob("base-*")), old / "finished-sentences")
    )
    assert "also differ" not in str(relcf.compare(old / "base-?", old / "base-longer-*"))


def test_systems_of_one_name_are_told_apart_and_one_without_names_is_noted():
    table = relcf.compare(audit(lambda example: [(0, "P19", 1)]), audit(lambda example: read_births(example)))
    assert [system.name for system in table.systems] == ["lambda 1", "lambda 2"]
    assert [note[:8] for note in table.notes if "indexes" in note] == ["lambda 1"]
    assert [system.figures["memorised"].mean for system in table.systems] == [None, 0]
    assert "indexes" not in str(relcf.compare(audit(lambda example: []), audit(read_births)))


def test_files_of_predictions_by_name_are_scored_and_compared_with_ign_f1(tmp_path, call):
    rows = births(12)["test"]
    write_folder(tmp_path / "data", train=rows[:6], test=rows)
    for name, count in (("all", 3), ("some", 1)):
        answers = (
            [
                (f"OLD{n}", "place of birth", f"the Town{n}"),
                (f"Old{n}", "P27", f"Land{n}"),
                (f"Town{n}", "Country", f"Land{n}"),
            ]
            for n in range(12)
        )
        lines = (json.dumps({"id": f"Title{n}", "triples": triples[:count]}) for n, triples in enumerate(answers))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    command = ("compare", tmp_path / "all.jsonl", tmp_path / "some.jsonl")
    status, out, err = call(app, *command, "--dataset", tmp_path / "data", "--json", "--fail-if-worse")
    first, second = (system["figures"] for system in json.loads(out)["systems"])
    assert (first["f1"]["mean"], first["ign_f1"]["mean"], second["f1"]["mean"]) == (1, pytest.approx(1), 0.5)
    assert status == 3 and "in F1: -50.0" in err
    assert "--dataset" in call(app, *command)[2]
    assert relcf.score(rows[:1], predictions=[[{"head": "Old0", "relation": "P19", "tail": "Town0"}]]).precision == 1
    with pytest.raises(relcf.RelcfError, match=r"no entity of .* is called 'Paris'"):
        relcf.score(rows[:1], predictions=[[("Old0", "P19", "Paris")]])


def test_by_name_the_gold_itself_scores_as_in_an_audit(real_data):
    rows = json.loads((real_data / "redocred" / "test_revised.json").read_bytes())[:100]
    names = [[entity[0]["name"] for entity in row["vertexSet"]] for row in rows]
    found = [[(own[t["h"]], t["r"], own[t["t"]]) for t in row["labels"]] for own, row in zip(names, rows, strict=True)]
    assert relcf.score(rows, predictions=found).f1 > 0.995
