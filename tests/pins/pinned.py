"""What the pins and the scripts that wrote their fixtures have in common. It uses only the public API."""

import json
import runpy
import shutil
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pyarrow.parquet as pq
import pytest

import relcf

ROOT = Path(__file__).parents[2]
FIXTURES = Path(__file__).parent / "fixtures"
INPUTS = Path(__file__).parent / "inputs"
REPO = "pins/sentences"
TEST_FILES = {"documents": "source/test.jsonl", "sentences": "source/test.txt"}
_RATES = {"recipe": "small", "config": "mixed", "accumulation": 1, "encoder_rate": 3e-3, "head_rate": 2e-2}
RUNS = {
    "documents": ("paper", _RATES | {"model": "atlop", "epochs": 12, "batch_size": 8, "eval_every": 12}),
    "sentences": ("pspc", _RATES | {"epochs": 60, "batch_size": 64, "eval_every": 30, "encoder_rate": 2e-2}),
}

# What 309b56f wrote, from the same source files and encoder.
LATER = FIXTURES / "309b56f"
_DOCUMENTS = RUNS["documents"][1] | {"config": None, "epochs": 40, "eval_every": 40}
LATER_RUNS = {
    "factual": ("documents", _DOCUMENTS),
    "paired": ("documents", _DOCUMENTS | {"paired": True}),
    "masked": ("documents", _DOCUMENTS | {"mask_entities": True}),
    "sentences": ("sentences", RUNS["sentences"][1] | {"paired": True, "epochs": 30}),
}
COMPARISONS = {"compared-runs": ("factual", "paired"), "compared-audits": ("audit-function", "audit-run")}
EXPORTS = {
    "brat": "brat",
    "docred": "docred.json",
    "spans": "spans.jsonl",
    "label-studio": "label-studio.json",
    "semeval": "semeval.txt",
    "tacred": "tacred.json",
    "opennre": "opennre.jsonl",
    "rbert": "rbert.tsv",
}
GUIDES = ("audit", "datasets", "formats", "publishing", "python", "report", "scoring", "training", "your-own-corpus")


def read_json(path):
    return json.loads(path.read_bytes())


def copy_fixtures(folder):
    return Path(shutil.copytree(FIXTURES, folder / "fixtures"))


def stored_rows(folder):
    """Each config's and split's rows, read from a stored folder without relcf."""
    return {
        (config, split): [row for name in files for row in pq.read_table(folder / name).to_pylist()]
        for config, splits in read_json(folder / "manifest.json")["configs"].items()
        for split, files in splits.items()
    }


def train(fixtures, task, output_dir, **options):
    dataset, settings = RUNS[task]
    encoder = str(fixtures / "encoder")
    return relcf.train(fixtures / dataset, output_dir=fixtures / output_dir, encoder=encoder, **settings | options)


def train_later(fixtures, name, output_dir, **options):
    task, settings = LATER_RUNS[name]
    dataset = fixtures / ("309b56f/documents" if task == "documents" else "pspc")
    return relcf.train(dataset, output_dir=output_dir, encoder=str(fixtures / "encoder"), **settings | options)


def extract(example):
    """Guesses every relation between names that start with early letters, so new names change its answers."""
    names = [name for name in example.entities if name < "P"]
    return [(head, relation, tail) for head in names[:2] for tail in names[1:3] for relation in example.relations]


def corrected(sentence):
    return f"Today, {sentence}"


def counts(path):
    """What `relcf check` finds in a file."""
    (found,) = relcf.check(path).inputs
    return {"rows": found.rows, "counts": dict(found.counts)}


def score(fixtures, task):
    """Score the predictions that the finished run wrote."""
    factual, counterfactual = prediction_files(fixtures, task)
    return relcf.score(fixtures / RUNS[task][0], config="mixed", predictions=factual, cf_predictions=counterfactual)


def prediction_files(fixtures, task):
    folder, suffix = fixtures / f"finished-{task}" / "predictions", "json" if task == "documents" else "txt"
    return folder / f"test.{suffix}", folder / f"test_cf.{suffix}"


def predict(fixtures, task, model):
    """A label for each test sentence, or sorted [head, tail, relation] lists for each test document."""
    predictions = relcf.predict(fixtures / model, input=fixtures / TEST_FILES[task])
    if task == "sentences":
        return predictions
    return [sorted([triple.head, triple.tail, triple.relation] for triple in triples) for triples in predictions]


def run_program(root, program, *arguments):
    """Run a module, or a file under `root`, as `python` would. Returns its exit status and stdout."""
    with patch.object(sys, "argv", [program, *map(str, arguments)]), redirect_stdout(StringIO()) as output:
        try:
            if program.endswith(".py"):
                runpy.run_path(str(root / program), run_name="__main__")
            else:
                runpy.run_module(program, run_name="__main__")
        except SystemExit as stopped:
            return stopped.code or 0, output.getvalue()
    return 0, output.getvalue()


def load_metric(root, scratch):
    import evaluate

    return evaluate.load(str(root / "metrics" / "pairwise_consistency"), cache_dir=str(scratch / "metric"))


def metric_figures(root, scratch):
    """The metric ignores options that it does not know, so only its figures show that it still has each one."""
    references = [{"factual": n % 3, "counterfactual": (n + 1) % 3} for n in range(40)]
    predictions = [{"factual": n % 3 if n % 5 else 1, "counterfactual": (n + n % 4) % 3} for n in range(40)]
    options = [{}, {"negative_label": 0}, {"resamples": 5}, {"resamples": 5, "seed": 1}]
    metric = load_metric(root, scratch)
    return [metric.compute(predictions=predictions, references=references, **each) for each in options]


def results(root, fixtures):
    """One of everything that the API, the metric and `--json` give back. It needs the stand-in Hub."""
    from datasets import load_dataset

    from relcf.models import from_pretrained

    source, paper = fixtures / "source", fixtures / "paper"
    with_a_problem = fixtures / "with-a-problem.jsonl"
    with_a_problem.write_bytes((source / "test.jsonl").read_bytes() + b'{"title": "No text"}\n')
    factual, counterfactual = prediction_files(fixtures, "documents")
    scoring = ("score", paper, "--predictions", factual, "--cf-predictions", counterfactual, "--json")
    found = {
        "build": relcf.build(fixtures / "new", train=source / "train.txt", method="random-phrase"),
        "estimate": relcf.estimate(fixtures / "new", train=source / "train.txt", model="gpt-4o-mini"),
        "check": relcf.check(with_a_problem),
        "check of a dataset": relcf.check(paper),
        "check --json": json.loads(run_program(root, "relcf", "check", with_a_problem, "--json")[1]),
        "export": relcf.export(paper, split="test", format="docred", output=fixtures / "exported.json"),
        "publish": relcf.publish(fixtures / "pspc", repo=REPO, version="1.0.0", dry_run=True),
        "score": score(fixtures, "documents"),
        "score --json": json.loads(run_program(root, "relcf", *scoring)[1]),
        "train": train(fixtures, "documents", "finished-documents", resume=True),
        "predict": relcf.predict(fixtures / "finished-documents", input=source / "test.jsonl"),
        "from_pretrained": from_pretrained(fixtures / "finished-documents"),
    }
    metric = load_metric(root, fixtures)
    for task, (dataset, _) in RUNS.items():
        data = load_dataset(str(fixtures / dataset), "factual")
        references = found[f"references of {task}"] = relcf.references(data["test"], data["test_cf"])
        predictions = [{side: row[side] for side in ("factual", "counterfactual")} for row in references]
        negative = references[0]["factual"] if task == "sentences" else None
        options = {"negative_label": negative, "resamples": 10, "seed": 1}
        found[f"metric on {task}"] = metric.compute(predictions=predictions, references=references, **options)
    return found


def assert_holds(actual, expected, where="result"):
    """`actual` has every key or attribute of `expected` with the same value, at any depth. It may have more."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            is_mapping = isinstance(actual, Mapping)
            assert key in actual if is_mapping else hasattr(actual, key), f"{where}.{key} is gone"
            assert_holds(actual[key] if is_mapping else getattr(actual, key), value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), f"{where} has {len(actual)} items, and had {len(expected)}"
        for position, (item, value) in enumerate(zip(actual, expected, strict=True)):
            assert_holds(item, value, f"{where}[{position}]")
    else:
        wanted = pytest.approx(expected, rel=1e-3, abs=1e-6) if isinstance(expected, float) else expected
        assert actual == wanted, f"{where} is {actual!r}, and was {expected!r}"
