"""Write the top of fixtures/ with ec84d5a. README.md has the command.

This runs against ec84d5a and nothing else, so the internal names in it are that commit's: do not rename them.
"""

import dataclasses
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pydantic
import pytest
import torch
import transformers

import relcf
from tests.backends.llm.scripted_server import ScriptedServer, completion, last_message
from tests.hub import pointing
from tests.pins import pinned
from tests.pins.pinned import FIXTURES, INPUTS, REPO, RUNS

RELEASE = Path(relcf.__file__).parents[2]
SAMPLE = RELEASE / "src" / "relcf" / "sample"
SOURCE = FIXTURES / "source"
TERMS = {"cause-effect": "brings about", "content-container": "is kept in"}


def internal(module):
    return import_module(f"relcf.{module}")


def write_json(name, content):
    (FIXTURES / name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def folder_with(name, **files):
    """A new dataset folder. Each keyword names a TOML file in it, and the input that is copied there."""
    folder = FIXTURES / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for target, source in files.items():
        shutil.copy(INPUTS / source, folder / f"{target}.toml")
    return folder


def source():
    """The sample, cut to a few relations, because a model's size grows with their number."""
    SOURCE.mkdir(parents=True, exist_ok=True)
    documents = {
        split: list(map(json.loads, (SAMPLE / "documents" / f"{split}.jsonl").read_bytes().splitlines()[:count]))
        for split, count in {"train": 10, "validation": 3, "test": 5}.items()
    }
    counts = Counter(label["r"] for document in documents["train"] for label in document["labels"])
    kept = dict(counts.most_common(6))
    for split, rows in documents.items():
        cut = [row | {"labels": [label for label in row["labels"] if label["r"] in kept]} for row in rows]
        (SOURCE / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in cut), encoding="utf-8")
    for split in ("train", "test"):
        records = (SAMPLE / "sentences" / f"{split}.txt").read_text(encoding="utf-8").split("\n\n")
        cut = [record for record in records if re.search("\n(Cause|Content|Component|Other)", record)]
        (SOURCE / f"{split}.txt").write_text("\n\n".join(cut) + "\n\n", encoding="utf-8")


def covered():
    relcf.build(folder_with("default"), sample=True, limit=8, variants=1)
    relcf.build(folder_with("paper", recipe="paper.toml"))


def scripted_model(body):
    """Puts a fixed term between the entities, and as a verifier reads that term back. It refuses some sentences."""
    question = last_message(body)
    sentence = json.loads(re.search("Sentence: (.*)", question)[1])
    if "\nRelation: " not in question:
        relation = next(relation for relation, term in TERMS.items() if term in sentence)
        return completion(json.dumps({"evidence": TERMS[relation], "relation": relation}))
    if len(sentence) % 9 == 0:
        return completion(None, refusal="No.")
    relation = "content-container" if "cause" in question.partition("\nRelation: ")[2] else "cause-effect"
    before, term, after = re.fullmatch("(.*</e1>)(.*)(<e2>.*)", sentence).groups()
    steps = {"causal_term": term.strip(), "scenarios": "(1) As it is. (2) Otherwise.", "new_relation": relation}
    return completion(json.dumps(steps | {"new_sentence": f"{before} {TERMS[relation]} the {after}"}))


def pspc():
    shutil.rmtree(FIXTURES / "cache", ignore_errors=True)
    with ScriptedServer() as server:
        server.script = scripted_model
        options = {"base_url": server.url, "cache_dir": FIXTURES / "cache"}
        folder = folder_with("pspc", recipe="recipe.toml", schema="schema.toml")
        (folder / "card.md").write_text("Sentences that a scripted server edited.\n", encoding="utf-8")
        relcf.build(folder, **options)
        for name, method in {"pspc-semeval": "pspc", "cf-cot": "cf-cot"}.items():
            folder = folder_with(name)
            recipe = f'method = "{method}"\nlimit = 6\n[source]\ntrain = "../source/train.txt"\nlicense = "mit"\n'
            (folder / "recipe.toml").write_text(f'{recipe}[pspc]\nmodel = "scripted"\n', encoding="utf-8")
            relcf.build(folder, **options)


def schema_phrases():
    """The control writes a schema's phrases, which no prompt shows."""
    folder = folder_with("random-phrase", recipe="recipe.toml", schema="schema.toml")
    relcf.build(folder, method="random-phrase")


def other_methods():
    """The methods that need a local model or WordNet, with the smallest models that keep a row."""
    recipe = (
        '[pspc]\nmodel = "distilbert/distilgpt2"\neditor = "distilbert/distilgpt2"\neditor_epochs = 1\nverify = false\n'
        '[baselines]\nmasked_model = "distilbert/distilbert-base-uncased"\ntranslator = "google/flan-t5-small"\n'
        # A good classifier learns so few sentences by heart, and then rejects every edit.
        'classifier = "../encoder"\n'
    )
    limits = {"synonym": 3, "mlm": 3, "back-translation": 5, "pspc-guided": 3, "pspc-editor": 6}
    limits |= {"mice": 10, "autocad": 10}
    for name, limit in limits.items():
        folder = folder_with(name)
        (folder / "recipe.toml").write_text(recipe, encoding="utf-8")
        relcf.build(folder, train=SOURCE / "train.txt", method=name.removesuffix("-guided"), limit=limit)
        (folder / "recipe.toml").unlink()


def encoder():
    text = " ".join(path.read_text(encoding="utf-8") for path in sorted(SOURCE.glob("train.*"))).lower()
    words = [word for word, _ in Counter(re.findall("[a-z]+", text)).most_common(150)]
    tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", *"*$#.,", *words]
    transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(FIXTURES / "encoder")
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=8,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=8,
        max_position_embeddings=96,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(FIXTURES / "encoder")


def train_and_stop(task):
    """Stop, as Ctrl-C would, once the last epoch but one is saved."""
    checkpoints = internal("training.checkpoints").Checkpoints
    save = checkpoints.save

    def save_and_stop(self, progress, *state):
        save(self, progress, *state)
        if len(progress.history) == RUNS[task][1]["epochs"] - 1:
            raise KeyboardInterrupt

    with patch.object(checkpoints, "save", save_and_stop), suppress(KeyboardInterrupt):
        pinned.train(FIXTURES, task, f"stopped-{task}")


def runs():
    for old in (*FIXTURES.glob("finished-*"), *FIXTURES.glob("stopped-*")):
        shutil.rmtree(old)
    for task in RUNS:
        assert pinned.train(FIXTURES, task, f"finished-{task}").scores.f1, "a model that finds nothing pins nothing"
        train_and_stop(task)
    # KD-DocRE's head takes megabytes at its own width, so these two are narrowed. They are never resumed.
    head, recipes = internal("models.config").PairHead, internal("training.recipes")._RECIPES
    for name, hints in {"finished-kd-docre": True, "finished-kd-docre-no-hints": False}.items():
        narrow = head(width=16, block_width=4, axial_layers=2, axial_width=8, hints=hints)
        with patch.dict(recipes["small", "kd-docre"], head=narrow):
            pinned.train(FIXTURES, "documents", name, model="kd-docre", paired=hints, epochs=40, eval_every=40)
    tasks = {run.name: "sentences" if "sentences" in run.name else "documents" for run in FIXTURES.glob("finished-*")}
    predictions = {run: pinned.predict(FIXTURES, task, run) for run, task in sorted(tasks.items())}
    assert all(map(any, predictions.values()))
    (FIXTURES / "predictions.json").write_text(json.dumps(predictions) + "\n", encoding="utf-8")


@contextmanager
def stand_in_hub():
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as monkeypatch:
        folders = SimpleNamespace(mktemp=lambda _: Path(scratch))
        with contextmanager(pointing.hub.__wrapped__)(monkeypatch, folders) as hub:
            yield hub


def published():
    shutil.rmtree(FIXTURES / "published", ignore_errors=True)
    with stand_in_hub() as hub:
        relcf.publish(FIXTURES / "cf-cot", repo=REPO, version="1.0.0")
        for name, content in hub.repo(REPO).files().items():
            if name != ".gitattributes":
                (FIXTURES / "published" / name).parent.mkdir(parents=True, exist_ok=True)
                (FIXTURES / "published" / name).write_bytes(content)


def paths_in(value, path):
    """The attributes and keys under `value`. A `*` stands for a list's items, or for keys that depend on the data."""
    if isinstance(value, list | tuple):
        members = [("*", item) for item in value]
    elif isinstance(value, dict):
        by_data = path.endswith(("by_relation", "kept", "rejected", ".files", "differences", "libraries", "unaligned"))
        members = [("*" if by_data else f"[{key}]", item) for key, item in value.items()]
    elif isinstance(value, torch.nn.Module):
        names = ("config", "encoder", "tokenizer", "head", "task", "save_pretrained")
        members = [(name, value.config if name == "config" else None) for name in names]
    elif dataclasses.is_dataclass(value) or isinstance(value, pydantic.BaseModel):
        is_model = isinstance(value, pydantic.BaseModel)
        fields = type(value).model_fields if is_model else [field.name for field in dataclasses.fields(value)]
        properties = [name for name, member in vars(type(value)).items() if isinstance(member, property)]
        methods = ("summary", "model_dump", "model_dump_json") if hasattr(value, "summary") else ()
        members = [(name, getattr(value, name)) for name in (*fields, *properties, *methods)]
    else:
        members = []
    return {below for name, member in members for below in paths_in(member, f"{path}.{name}")} or {path}


def results():
    with tempfile.TemporaryDirectory() as scratch, stand_in_hub():
        found = pinned.results(RELEASE, pinned.copy_fixtures(Path(scratch)))
    write_json("results.json", {name: sorted(paths_in(result, "")) for name, result in found.items()})


def metric():
    with tempfile.TemporaryDirectory() as scratch:
        figures = pinned.metric_figures(RELEASE, Path(scratch))
    assert len(set(map(str, figures))) == len(figures), "each option must change the figures"
    write_json("metric.json", figures)


STEPS = (source, covered, pspc, schema_phrases, encoder, other_methods, runs, published, results, metric)

if __name__ == "__main__":
    for step in STEPS:
        if step.__name__ in sys.argv[1:] or not sys.argv[1:]:
            step()
