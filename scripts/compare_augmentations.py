"""Which augmentation helps R-BERT, and at what cost: section 4 of the PSPC paper, on any sentences.

    python -m scripts.compare_augmentations WORK --train TRAIN_FILE.TXT --test TEST_FILE_FULL.TXT
    python -m scripts.compare_augmentations WORK --train wl.json --validation wl_dev.json --fraction 1 \\
        --test bc.json --test bn.json --test nw.json

--method, --fraction, --encoder and --test can each be given several times. Every method takes as many steps as --epochs
passes over the unaugmented rows do. What is finished is skipped, and a stopped run goes on from its checkpoint. Copies
that are started on one WORK share the runs: on a CPU, start one a core with OMP_NUM_THREADS=1.

`pspc-guided` is PSPC with its default local models, whichever model --settings names. A method's name with `-control`
after it, such as `pspc-control`, is as many random phrases as that method has rows.
"""

import json
import math
import shutil
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import torch
import typer
from accelerate import PartialState
from typer import Option

import relcf
from relcf._support.files import require_unread, write_whole
from relcf._support.settings import read_table, validate
from relcf.backends.llm.endpoint import Endpoint
from relcf.backends.llm.settings import ModelSettings
from relcf.cli.console import run
from relcf.dataset.duplicates import without_overlap
from relcf.dataset.loading import Link, Source, Split, load
from relcf.dataset.manifest import MANIFEST
from relcf.dataset.recipe import Recipe, recipe_file
from relcf.dataset.source import read_source
from relcf.errors import suggest
from relcf.formats.spelling import respell, respellings
from relcf.methods.counterfactuals import SentenceCounterfactual, Splits
from relcf.methods.registry import methods as registered
from relcf.methods.sentences.method import SentenceMethod, labels_of, shuffled
from relcf.methods.sentences.pspc.method import PspcMethod
from relcf.methods.sentences.pspc.prompt import PromptSettings
from relcf.methods.sentences.schema import schema_for
from relcf.models import from_pretrained
from relcf.models.layers import keeping_frozen_outputs
from relcf.records import Sentence
from relcf.scoring import score_predictions, write_predictions
from relcf.training.distributed import predict_marked
from relcf.training.hardware import has_bfloat16
from relcf.training.recipes import RecipeName, resolve
from scripts.augmentation_tables import CONSISTENCY, CONTROL, Results, build_folder, slug
from scripts.experiments import Figures, once, open_work, stored

GUIDED = "pspc-guided"
METHODS = ("none", *(name for name, method in registered().items() if issubclass(method, SentenceMethod)))
CHOICES = (*METHODS, GUIDED, *(name + CONTROL for name in (*METHODS[1:], GUIDED)))

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@dataclass(frozen=True)
class Comparison:
    """`recipe` and `sentences` are what every build shares, and `options` are what every training run does."""

    work: Path
    recipe: Recipe
    sentences: Splits[Sentence]
    negative: str | None
    tests: dict[str, Split]
    training: RecipeName
    options: dict[str, Any]
    validations: int
    probe: tuple[Split, Split] | None = None
    answers: Path | None = None

    def folder(self, method: str, fraction: float) -> Path:
        return build_folder(self.work, fraction, method)

    def build(self, method: str, fraction: float, *, wait: bool) -> None:
        if method.endswith(CONTROL):
            self.build(method.removesuffix(CONTROL), fraction, wait=True)
        once(self.folder(method, fraction) / "figures.json", partial(self._build, method, fraction), wait=wait)

    def train(self, method: str, fraction: float, encoder: str, seed: int, *, keep_model: bool) -> None:
        folder = self.folder(method, fraction)
        output = folder / slug(encoder) / f"seed-{seed}"
        once(output / "figures.json", partial(self._train, folder, output, encoder, seed))
        if (output / "figures.json").exists() and not keep_model:
            shutil.rmtree(output / "model", ignore_errors=True)

    def _build(self, method: str, fraction: float) -> Figures:
        """The same seed gives every method the same rows, and no method sees a test file."""
        data = self.folder(method, fraction) / "data"
        asks = self.answers and issubclass(registered().get(method, object), PspcMethod)
        answers = {"answers": str(self.answers)} if asks else {}
        chosen, set_by_file = configured(self.recipe, method, fraction=fraction, **answers)
        if chosen.review or getattr(chosen, "variants", 1) > 1 or getattr(chosen, "from_negative", 0):
            raise relcf.RelcfError(
                "Every method edits the same rows once. Remove `review`, `variants` and `from_negative`."
            )
        splits = chosen.select(self.sentences)
        if "validation" not in splits:
            raise relcf.RelcfError("The epoch is chosen on validation. Give --validation, or set `validation_rows`.")
        figures = {"factual": len(splits["train"]), "added": 0, "eligible": 0, "minutes": 0.0, "dollars": 0.0}
        if method == "none":
            self._write(data, splits)
            return figures
        if method.endswith(CONTROL):
            (matched,) = stored(self.folder(method.removesuffix(CONTROL), fraction), "figures.json")
            self._write(data, splits | {"train": [*splits["train"], *random_rows(chosen, splits, matched["added"])]})
            return figures | {"added": matched["added"]}
        chosen.confirm(set_by_file)
        if isinstance(chosen, PspcMethod) and chosen.served and not chosen.by_files:
            Endpoint(chosen).confirm()  # The build takes a method's settings for the user's own.
        # A build would derive its schema from all of train, and so learn from rows that this fraction lacks.
        for name, schema in chosen.drafts(splits).items():
            write_whole(path := data.parent / name, schema)
            chosen = chosen.model_copy(update={"relations": str(path)})
        options: dict[str, Any] = {"limit": self.recipe.limit, "method": chosen}
        options |= self.recipe.source.model_dump(exclude_defaults=True)
        dollars = relcf.estimate(data, **options).dollars if isinstance(chosen, PspcMethod) else 0.0
        start = time.process_time()
        built = relcf.build(data, **options)
        eligible = len(splits["train"]) - built.rejected["train"].get("negative-class", 0)
        minutes = (time.process_time() - start) / 60
        return figures | {"added": built.kept["train"], "eligible": eligible, "minutes": minutes, "dollars": dollars}

    def _write(self, data: Path, splits: Splits[Sentence]) -> None:
        for name, sentences in splits.items():
            rows = ({"id": s.id, "sentence": s.tagged, "relation": s.relation} for s in sentences)
            require_unread(data / f"{name}.jsonl", self.recipe.source.files.values(), "the work folder")
            write_whole(data / f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def _train(self, folder: Path, output: Path, encoder: str, seed: int) -> Figures:
        (built,) = stored(folder, "figures.json")
        settings = resolve(self.training, "r-bert", mixed=False, overrides=self.options)
        rows_per_step = settings.batch_size * settings.accumulation
        steps = settings.epochs * math.ceil(built["factual"] / rows_per_step)
        epochs = steps / math.ceil((built["factual"] + built["added"]) / rows_per_step)
        finished = relcf.train(
            folder / "data",
            output_dir=output,
            config="mixed" if (folder / "data" / MANIFEST).exists() else None,
            test_split="none",
            negative_label=self.negative,
            recipe=self.training,
            encoder=encoder,
            max_steps=steps,
            eval_every=math.ceil(epochs / self.validations),
            seed=seed,
            resume=True,
            **self.options,
        )
        predict, counts = _predictor(output), {}
        for name, test in self.tests.items():
            predicted = predict(test)
            write_predictions(output / "predictions" / f"{name}.txt", test.records, predicted)
            counts[name] = score_predictions(test, predicted, negative=self.negative).by_document["f1"]
        if self.probe:
            originals, edited = self.probe
            before, after = predict(originals), predict(edited)
            paired = score_predictions(
                originals, before, counterfactual=edited, cf_predictions=after, negative=self.negative
            )
            counts[CONSISTENCY] = paired.by_document["consistency"]
        validation = max(epoch.validation_f1 or 0 for epoch in finished.training.history)
        return {"counts": counts, "validation": 100 * validation, "steps": steps}


def random_rows(control: SentenceMethod, splits: Splits[Sentence], count: int) -> list[Sentence]:
    """`count` distinct rows of `random-phrase`. Where its rules fit too few sentences, some are edited again."""
    rows: dict[str, Sentence] = {}
    seed = control.seed
    while (before := len(rows)) < count:
        kept = control.model_copy(update={"seed": seed, "paired_test": 0}).make({"train": splits["train"]}).kept
        for position in shuffled(range(len(kept)), seed):
            sentence = cast(SentenceCounterfactual, kept[position]).sentence
            rows.setdefault(sentence.tagged, replace(sentence, id=f"{sentence.id}#{seed}"))
        if len(rows) == before:
            raise relcf.RelcfError(f"The schema's phrases give only {before} rows, and the control needs {count}.")
        seed += 1
    return list(rows.values())[:count]


def _predictor(folder: Path) -> Callable[[Split], list[Any]]:
    """Scoring takes longer than such a short run, so it reads each sentence once, in bfloat16 where there is that."""
    device = PartialState().device
    model = from_pretrained(folder).to(device).requires_grad_(False)  # Only then are frozen layers' outputs kept.
    answers: dict[str, Any] = {}

    def predict(split: Split) -> list[Any]:
        sentences = cast(Sequence[Sentence], split.records)
        if new := [sentence for sentence in sentences if sentence.tagged not in answers]:
            with torch.autocast(device.type, torch.bfloat16) if has_bfloat16() else nullcontext():
                (found,) = predict_marked(model, model.mark(new, name=str(split)), description=f"Scoring {split}")
            answers.update(zip((sentence.tagged for sentence in new), found, strict=True))
        return [answers[sentence.tagged] for sentence in sentences]

    return predict


def configured(recipe: Recipe, method: str, **options: Any) -> tuple[Any, set[str]]:
    if method == GUIDED:
        of_a_model = {*ModelSettings.model_fields, *PromptSettings.model_fields, "mode", "preset"}
        kept = {key: value for key, value in recipe.tables.get("pspc", {}).items() if key not in of_a_model}
        recipe = replace(recipe, tables={**recipe.tables, "pspc": kept})
    method = "random-phrase" if method.endswith(CONTROL) else "pspc" if method in ("none", GUIDED) else method
    return replace(recipe, method=registered()[method], options=options).configured_method("sentences")


def read_sentences(recipe: Recipe) -> Splits[Sentence]:
    _, corpora = read_source(recipe)
    return {split: cast(Sequence[Sentence], corpus.records) for split, corpus in corpora.items()}


def read_test(recipe: Recipe, path: Path, labels: set[str]) -> Split:
    """Builds never see a test file, so it is the test that loses the sentences which they have too."""
    alone = recipe.source.model_copy(update={"train": None, "validation": None, "test": path})
    corpora = read_source(replace(recipe, source=alone))[1] | read_source(recipe)[1]
    sentences = cast(Sequence[Sentence], without_overlap(corpora)["test"].records)
    spellings = respellings(Counter(str(sentence.relation) for sentence in sentences), labels)
    records = tuple(respell(sentence, spellings, {}) for sentence in sentences)
    return Split(Source(path.name), "", records, (Link(),) * len(records))


def read_probe(folder: Path) -> tuple[Split, Split]:
    data = load(folder, config="factual")
    return data.split("test"), data.split("test_cf")


@app.command(help=__doc__)
def main(
    work: Path,
    train: Annotated[Path, Option()],
    test: Annotated[list[Path], Option()],
    validation: Annotated[Path | None, Option(help="Without it, rows are held out of --train.")] = None,
    method: Annotated[list[str] | None, Option(help=f"{', '.join(METHODS)}. The default is all of those.")] = None,
    fraction: Annotated[list[float] | None, Option(min=1e-6, max=1, help="The default is 0.03.")] = None,
    encoder: Annotated[list[str] | None, Option(help="The default is the recipe's.")] = None,
    seeds: Annotated[int, Option(min=0, help="Training runs for each dataset. With 0, only build.")] = 3,
    settings: Annotated[Path | None, Option(help="A recipe.toml for the builds, to name a model or a schema.")] = None,
    answers: Annotated[Path | None, Option(help="That model's replies, as for `relcf build`.")] = None,
    recipe: Annotated[Literal["small", "paper"], Option(help="It and the next five are as in train.py.")] = "paper",
    epochs: int | None = None,
    batch_size: int | None = None,
    accumulation: int | None = None,
    encoder_rate: float | None = None,
    freeze: float | None = None,
    validations: Annotated[int, Option(min=1, help="How many of a run's epochs, at most, it chooses among.")] = 5,
    probe: Annotated[Path | None, Option(help="A dataset with the split test_cf, to add consistency.")] = None,
    keep_models: Annotated[bool, Option("--keep-models", help="Otherwise only the predictions stay.")] = False,
) -> None:
    methods, fractions = list(dict.fromkeys(method or METHODS)), list(dict.fromkeys(fraction or [0.03]))
    for name in set(methods) - set(CHOICES):
        raise relcf.RelcfError(f"There is no method {name!r}. {suggest(name, CHOICES)}")
    if len({path.name for path in test}) < len(test):
        raise relcf.RelcfError("Two --test files have one name, which is what the table calls them by. Rename one.")
    options: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size, "accumulation": accumulation}
    options |= {"encoder_rate": encoder_rate, "freeze": freeze}
    encoders = list(dict.fromkeys(encoder or [resolve(recipe, "r-bert", mixed=False, overrides=options).encoder]))
    if len(set(map(slug, encoders))) < len(encoders):
        raise relcf.RelcfError("Two --encoder folders have one name, which their runs are kept under. Rename one.")
    builds = _shared_recipe(settings, train, validation)
    sentences = {split: rows[: builds.limit] for split, rows in read_sentences(builds).items()}
    labels = labels_of(sentences)
    schema = schema_for(labels, configured(builds, "pspc")[0].relations)
    tests = {path.name: read_test(builds, path, labels) for path in test}
    given = {"train": train, "validation": validation, "recipe": recipe, "validations": validations} | options
    identity = {f"--{name.replace('_', '-')}": value for name, value in given.items()}
    identity |= {"version of this script": 2}
    identity |= {"--test": {name: split.sha256 for name, split in tests.items()}}
    pairs = read_probe(probe) if probe else None
    identity |= {"--probe": [split.sha256 for split in pairs]} if pairs else {}
    open_work(
        work,
        identity
        | {"--settings": [*(builds.public(configured(builds, name)[0]) for name in ("pspc", "mlm")), schema.sha256]},
    )

    negative = schema.negative if schema.negative in labels else None
    comparison = Comparison(work, builds, sentences, negative, tests, recipe, options, validations, pairs, answers)
    for wait, share, name in product((False, True), fractions, methods):
        comparison.build(name, share, wait=wait)
    for model in encoders:
        # Every run of one encoder has the same frozen layers, and reads the same validation and test sentences.
        with keeping_frozen_outputs(resolve(recipe, "r-bert", mixed=False, overrides=options).constant_share):
            for seed, share, name in product(range(seeds), fractions, methods):
                comparison.train(name, share, model, seed, keep_model=keep_models)
    results = Results(work, methods, encoders, list(tests), bool(pairs))
    print(*filter(None, (table(share) for share in fractions for table in (results.table, results.leads))), sep="\n\n")
    print("\nMicro-F1 leaves out the negative class: mean ± standard deviation (seeds).")
    print("An interval allows for the seeds and the test rows, but not for the draw of the training rows.")
    print("Costs leave out what was cached: after pspc, pspc-editor pays nothing for choosing its relations.")
    print(f"The plot is {results.plot(fractions)}.")


def _shared_recipe(settings: Path | None, train: Path, validation: Path | None) -> Recipe:
    table = read_table(settings, recipe_file()) if settings else {}
    reading = ("format", "encoding", "offsets", "skip_invalid", "raise_limits", "license", "language")
    source = {key: value for key, value in table.get("source", {}).items() if key in reading}
    source |= {"train": train.resolve(), "validation": validation and validation.resolve()}
    top = validate(recipe_file(), table | {"source": source}, where=str(settings or "The options"))
    folder = settings.resolve().parent if settings else Path()
    return Recipe(top.source, top.name, top.seed, top.limit, relcf.Pspc, tables=table, folder=folder)


if __name__ == "__main__":
    run(app)
