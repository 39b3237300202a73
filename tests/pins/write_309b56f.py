"""Write fixtures/309b56f/ with that commit. README.md has the command.

This runs against 309b56f and nothing else, so the internal names in it are that commit's: do not rename them.
"""

import csv
import inspect
import json
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal, get_args, get_origin
from unittest.mock import patch

import typer

import relcf
from tests.pins import pinned
from tests.pins.pinned import FIXTURES, INPUTS, LATER, LATER_RUNS
from tests.pins.write_ec84d5a import SOURCE, internal

RELEASE = Path(relcf.__file__).parents[2]
SPLITS = {split: SOURCE / f"{split}.jsonl" for split in ("train", "validation", "test")}


def fresh(name):
    shutil.rmtree(LATER / name, ignore_errors=True)
    (LATER / name).mkdir(parents=True)
    return LATER / name


def write_json(name, content):
    (LATER / name).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def datasets():
    relcf.build(fresh("documents"), **SPLITS, variants=1, license="apache-2.0")
    relcf.build(fresh("own-labels"), train=INPUTS / "own-labels.csv", method="random-phrase")


def blocks():
    """A build of the documents, in blocks of two, that stops after the first."""
    generate = internal("methods.covered.generate")
    swap_block = generate._swap_block

    def stop(block, *arguments):
        if block.start:
            raise KeyboardInterrupt
        return swap_block(block, *arguments)

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.multiple(generate, BLOCK_DOCUMENTS=2, _swap_block=stop),
        patch.object(internal("_support.parallel"), "cores", lambda: 1),
        suppress(KeyboardInterrupt),
    ):
        relcf.build(scratch, train=SPLITS["train"], names="invented", variants=1, cache_dir=fresh("cache"))


def runs():
    """The heads are narrowed, as a head takes megabytes at its own width. The stopped run keeps the recipe's."""
    narrow = internal("models.config").PairHead(width=16, block_width=4, hints=True)
    with patch.dict(internal("training.recipes")._RECIPES["small", "atlop"], head=narrow):
        for name in ("factual", "paired", "masked"):
            assert pinned.train_later(FIXTURES, name, fresh(name)).scores.f1, "a model that finds nothing pins nothing"
    pinned.train_later(FIXTURES, "sentences", fresh("sentences"))
    predictions = {name: pinned.predict(FIXTURES, task, LATER / name) for name, (task, _) in LATER_RUNS.items()}
    write_json("predictions.json", predictions)

    checkpoints = internal("training.checkpoints").Checkpoints
    save = checkpoints.save

    def save_and_stop(self, progress, *state):
        save(self, progress, *state)
        if len(progress.history) == LATER_RUNS["sentences"][1]["epochs"] - 1:
            raise KeyboardInterrupt

    with patch.object(checkpoints, "save", save_and_stop), suppress(KeyboardInterrupt):
        pinned.train_later(FIXTURES, "sentences", fresh("stopped"))


def audits():
    calls = count()

    def stopping(example):
        if next(calls) == 7:
            raise KeyboardInterrupt
        return pinned.extract(example)

    relcf.audit(pinned.extract, LATER / "documents", output_dir=fresh("audit-function"), version="1")
    relcf.audit(LATER / "paired", LATER / "documents", output_dir=fresh("audit-run"))
    with suppress(KeyboardInterrupt):
        relcf.audit(stopping, LATER / "documents", output_dir=fresh("audit-stopped"), version="1")
    (LATER / "audit-run" / "report.html").unlink()  # One such page is enough.
    for name, systems in pinned.COMPARISONS.items():
        table = relcf.compare({system: LATER / system for system in systems})
        (LATER / f"{name}.json").write_text(table.model_dump_json(indent=1), encoding="utf-8")


def fill_in(sheet, cells):
    """Give the first rows these cells, and save the sheet as a spreadsheet would."""
    rows = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | (cells[n] if n < len(cells) else {}) for n, row in enumerate(rows))


def sheets():
    """The replies come from the cache that ec84d5a filled."""
    folder = fresh("sheets")
    with tempfile.TemporaryDirectory() as scratch:
        old = pinned.copy_fixtures(Path(scratch))
        options = {"base_url": "http://127.0.0.1:9/v1", "cache_dir": old / "cache", "review": folder / "review.csv"}
        relcf.build(old / "cf-cot", **options)
        corrected = pinned.corrected(pinned.stored_rows(old / "cf-cot")["cf-only", "train"][2]["sentence"])
        fill_in(options["review"], [{"decision": "accept"}, {"decision": "reject"}, {"corrected_sentence": corrected}])
        relcf.build(old / "cf-cot", **options)
        shutil.copytree(old / "cf-cot", fresh("reviewed"), dirs_exist_ok=True, ignore=lambda *_: ["recipe.toml"])
    flags = ("--rows", 4, "--sheet", folder / "ratings.csv", "--key", folder / "key.json")
    assert pinned.run_program(RELEASE, "scripts/rating_sheet.py", "draw", FIXTURES / "cf-cot", *flags)[0] == 0
    fill_in(folder / "ratings.csv", [{"score": score} for score in "2210"])


def exports():
    folder = fresh("exported")
    for format, name in pinned.EXPORTS.items():
        dataset = LATER / ("documents" if format in ("brat", "docred", "spans", "label-studio") else "own-labels")
        split = "validation" if dataset.name == "documents" else "train"
        relcf.export(dataset, config="factual", split=split, format=format, output=folder / name)
    write_json("exported.json", {name: pinned.counts(folder / name) for name in pinned.EXPORTS.values()})


def arguments_of(function):
    arguments = {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD:
            continue
        arguments[name] = {"kind": parameter.kind.name}
        if parameter.kind is not parameter.KEYWORD_ONLY:
            arguments[name]["position"] = position
        if parameter.default is not parameter.empty:
            arguments[name]["default"] = parameter.default
    return arguments


def commands_of(program):
    """Each command line's flags, by their first names and by their last. One that takes a value has one."""
    apps = []
    with patch.object(typer.Typer, "__call__", lambda app, args=None: apps.append((app, args))):
        pinned.run_program(RELEASE, program)
    ((app, arguments),) = apps
    top = typer.main.get_command(app)
    if arguments:  # A builder is one command of `relcf`.
        top = top.commands[arguments[0]]
    commands = {f"{program} {name}": command for name, command in getattr(top, "commands", {}).items()}
    return {
        line: [
            [
                (*option.opts, *option.secondary_opts)[end] + ("" if option.is_flag else "=1")
                for option in command.params
                if option.param_type_name == "option"
            ]
            for end in (0, -1)
        ]
        for line, command in (commands or {program: top}).items()
    }


def recipe_lines(model, prefix=""):
    """A line of TOML for each key of a recipe, and for each of its choices."""
    examples = {"sample": False, "format": "semeval", "relations": "semeval", "license": "mit", "language": "en"}
    examples |= {"holdout": 0.5, "revised_prompt": True, "max_label_share": 0.5, "review": "absent.csv"}
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
        if name == "method":
            choices = list(internal("methods.registry").methods())
        if hasattr(field.annotation, "model_fields"):
            yield from recipe_lines(field.annotation, f"{name}.")
        elif name == "guards":
            guards = get_args(internal("methods.covered.settings").GuardName)
            yield from (f"{prefix}guards.{guard} = true" for guard in guards)
        elif name == "extra_body":
            yield f"{prefix}extra_body.top_k = 1"
        elif choices:
            yield from (f"{prefix}{name} = {json.dumps(choice)}" for choice in choices)
        else:
            example = examples.get(name, "absent" if str in kinds or Path in kinds else 1)
            yield f"{prefix}{name} = {json.dumps(example if field.default is None else field.default)}"


def surface():
    functions = {f"relcf.{name}": getattr(relcf, name) for name in relcf.__all__}
    functions = {name: function for name, function in functions.items() if inspect.isfunction(function)}
    functions["relcf.models.from_pretrained"] = internal("models").from_pretrained
    programs = ["relcf", "train.py", "builders/covered.py", "builders/pspc.py"]
    write_json(
        "surface.json",
        {
            "names": relcf.__all__,
            "arguments": {name: arguments_of(function) for name, function in functions.items()},
            "commands": {line: flags for program in programs for line, flags in commands_of(program).items()},
            "recipe": list(recipe_lines(internal("dataset.recipe").recipe_file())),
        },
    )


def manual():
    """The examples of the user's pages, as they stood."""
    folder = fresh("manual")
    for page in (RELEASE / "README.md", *(RELEASE / "docs" / f"{name}.md" for name in pinned.GUIDES)):
        blocks = re.findall(r"(?ms)^```(?:python|sh)\n.*?^```\n", page.read_text(encoding="utf-8"))
        (folder / page.name).write_text("\n".join(blocks), encoding="utf-8")


STEPS = (datasets, blocks, runs, audits, sheets, exports, surface, manual)

if __name__ == "__main__":
    for step in STEPS:
        if step.__name__ in sys.argv[1:] or not sys.argv[1:]:
            step()
