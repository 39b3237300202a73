import ast
import doctest
import re
import shutil
import sys
from pathlib import Path

import evaluate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pairwise_consistency import measure

ROOT = Path(__file__).parents[2]
MODULE = ROOT / "metrics" / "pairwise_consistency" / "pairwise_consistency.py"


def triple(h, t, r="P17"):
    return {"h": h, "t": t, "r": r}


def row(factual, counterfactual):
    return {"factual": factual, "counterfactual": counterfactual}


A, B, C = triple(0, 1), triple(1, 2), triple(2, 3, "P27")
REFERENCES = [row([], []), row([A, B, C], [B, A, C]), row([A], [A])]
PREDICTIONS = [row([], []), row([C, A], [B, triple(5, 6)]), row([A], [A])]


@pytest.fixture
def metric(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    return evaluate.load("pairwise_consistency", cache_dir=str(tmp_path))


def test_documents_are_aligned_by_position_even_after_an_empty_first_row(metric):
    result = metric.compute(predictions=PREDICTIONS, references=REFERENCES)
    assert result == {
        "consistency": pytest.approx(2 / 3),
        "consistency_interval": pytest.approx([0.1, 1], abs=0.1),
        "factual_correct": 3,
        "both_correct": 2,
        "factual_f1": pytest.approx(6 / 7),
        "counterfactual_f1": pytest.approx(4 / 7),
    }


def test_add_add_batch_and_combine_agree(metric, tmp_path):
    expected = measure(PREDICTIONS, REFERENCES)
    other = tmp_path / "rows.py"
    other.write_text(
        "import datasets\nimport evaluate\n\nclass Rows(evaluate.Metric):\n"
        "    def _info(self):\n"
        "        pair = {'factual': datasets.Value('string'), 'counterfactual': datasets.Value('string')}\n"
        "        features = datasets.Features({'predictions': pair, 'references': pair})\n"
        "        return evaluate.MetricInfo(description='', citation='', features=features)\n"
        "    def _compute(self, predictions, references, scale=1):\n"
        "        return {'rows': scale * len(references)}\n",
        encoding="utf-8",
    )
    for module in (metric, evaluate.combine([metric])):
        module.add(prediction=PREDICTIONS[0], reference=REFERENCES[0])
        module.add_batch(predictions=PREDICTIONS[1:], references=REFERENCES[1:])
        assert module.compute() == expected
        assert module.compute(predictions=PREDICTIONS, references=REFERENCES) == expected
    combined = evaluate.combine([metric, evaluate.load(str(other), cache_dir=str(tmp_path))])
    result = combined.compute(predictions=[row("A", "B")], references=[row("A", "C")], scale=2)
    assert (result["consistency"], result["rows"]) == (0, 2)


def test_the_file_loads_alone_and_imports_nothing_of_ours(tmp_path):
    nodes = list(ast.walk(ast.parse(MODULE.read_text(encoding="utf-8"))))
    imported = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    imported |= {name.name for n in nodes if isinstance(n, ast.Import) for name in n.names}
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"datasets", "evaluate", "numpy"}
    alone = evaluate.load(str(shutil.copy(MODULE, tmp_path)), cache_dir=str(tmp_path))
    assert alone.compute(predictions=PREDICTIONS, references=REFERENCES)["both_correct"] == 2


def test_the_examples_in_the_card_and_the_docstring_hold(metric):
    card = re.findall(r"```pycon\n(.*?)```", MODULE.with_name("README.md").read_text(encoding="utf-8"), re.DOTALL)
    for text in ("\n".join(card), metric.inputs_description):
        test = doctest.DocTestParser().get_doctest(text, {"evaluate": evaluate}, "example", None, 0)
        result = doctest.DocTestRunner().run(test)
        assert result.attempted and not result.failed


def test_class_ids_may_be_numpy_values_and_zero_is_a_label(metric):
    predictions = [row(*ids) for ids in np.array([[0, 1], [0, 2], [18, 18], [3, 1]])]
    references = [row(0, 1), row(0, 1), row(18, 1), row(0, 1)]
    result = metric.compute(predictions=predictions, references=references, negative_label=np.int64(18))
    assert (result["both_correct"], result["factual_correct"]) == (1, 3)
    assert (result["factual_f1"], result["counterfactual_f1"]) == pytest.approx((2 / 3, 4 / 7))


def test_nothing_right_on_the_originals_is_none_rather_than_zero(metric):
    assert metric.compute(predictions=[], references=[])["consistency"] is None
    result = measure([row([], [A])], [row([A], [A])])
    assert (result["consistency"], result["consistency_interval"], result["counterfactual_f1"]) == (None, None, 1)


def test_a_triple_without_a_counterpart_counts_in_f1_only():
    result = measure([row([A, B], [A, C])], [row([A, B, None], [A, None, C])])
    assert (result["factual_correct"], result["factual_f1"], result["counterfactual_f1"]) == (1, 1, 1)


def test_repeats_count_once_but_merged_triples_count_each():
    assert measure([row([A, A], [A])], [row([A, A], [A, A])])["factual_correct"] == 1
    merged = measure([row([A, B], [A])], [row([A, B], [A, A])])
    assert (merged["both_correct"], merged["counterfactual_f1"]) == (2, 1)


def test_the_interval_resamples_pairs_and_not_triples():
    many = [triple(0, t) for t in range(1, 200)]
    documents = measure([row(many, many), row(many, [])], [row(many, many)] * 2)
    assert documents["consistency_interval"] == pytest.approx([0.013, 0.987], abs=0.01)
    sentences = measure([row("A", "A"), row("A", "B")] * 200, [row("A", "A")] * 400)
    assert sentences["consistency_interval"] == pytest.approx([0.5 - 0.049, 0.5 + 0.049], abs=0.01)


triples = st.builds(triple, st.integers(0, 2), st.integers(0, 2), st.sampled_from(["P1", "P2"]))
cases = st.tuples(st.lists(triples, unique_by=str), st.lists(triples), st.lists(triples))


@given(st.lists(cases, max_size=5))
def test_it_matches_the_definition_in_any_order(pairs):
    def moved(t):
        return t | {"h": (t["h"] + 1) % 3}

    references = [row(gold, list(map(moved, gold))) for gold, _, _ in pairs]
    predictions = [row(before, after) for _, before, after in pairs]
    survived = [moved(t) in after for gold, before, after in pairs for t in gold if t in before]
    result = measure(predictions, references, resamples=20)
    assert (result["both_correct"], result["factual_correct"]) == (sum(survived), len(survived))
    assert result == measure(predictions[::-1], references[::-1], resamples=20)


@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        ([row([], [])], [row([A], [])], r"references\[0\] has 1 factual and 0 counterfactual"),
        ([row([], [])], [], "1 predictions for 0 references"),
        ([row([triple(1.7, 1)], [])], [row([A], [A])], r"predictions\[0\]\['factual'\] holds .*1.7"),
        ([row([{"h_idx": 0, "t_idx": 1, "r": "P17"}], [])], [row([A], [A])], "A triple is like"),
        ([{"factual": "A"}], [row("A", "B")], 'with "factual" and "counterfactual"'),
        ([row(0, 1)], [row("A", "B")], "names and others are class ids"),
        ([row([triple(0, 1, 17)], [])], [row([A], [A])], "names and others are class ids"),
        ([row("A", "B")], [row([A], [A])], "only documents or sentences"),
        ([row([A], "B")], [row([A], [A])], "Both sides"),
        ([row("A", "B")], [row("A", None)], "lacks a label"),
        ([row(1, 2)], [row(1, -1)], "lacks a label"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(metric, predictions, references, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=predictions, references=references)
    assert metric.compute(predictions=PREDICTIONS, references=REFERENCES)["factual_correct"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"negative_labels": "Other"}, "Did you mean negative_label"),
        ({"negative_label": "other"}, "spell it 'Other'"),
        ({"negative_label": ["Other"]}, "one name or class id"),
    ],
)
def test_a_mistaken_negative_label_is_refused_rather_than_ignored(metric, options, message):
    with pytest.raises(ValueError, match=message):
        metric.compute(predictions=[row("A", "Other")], references=[row("A", "Other")], **options)


def test_a_negative_label_that_occurs_nowhere_gets_a_warning_with_the_nearest(metric, recwarn):
    rows = {"predictions": [row("founder", "no_relation")], "references": [row("founder", "owner")]}
    metric.compute(**rows, negative_label="no_relation")
    assert not [warning for warning in recwarn if "negative_label" in str(warning.message)]
    with pytest.warns(UserWarning, match="'no-relation' occurs nowhere.* nearest is 'no_relation'"):
        metric.compute(**rows, negative_label="no-relation")
