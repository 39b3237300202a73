"""What a user does after installing relcf, run outside the checkout and in an ASCII locale.

`make test-newest` and `make test-lowest` run this in an environment that has only the wheel and its dependencies.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from importlib.metadata import version
from importlib.resources import files
from io import StringIO
from pathlib import Path
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
# After two steps a model predicts nothing, unless its threshold is lowered.
EAGER = {"margin": -100.0, "max_relations": 1}
ENVIRONMENT = {
    "LC_ALL": "C",
    "PYTHONCOERCECLOCALE": "0",
    "PYTHONUTF8": "0",
    "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
    "HF_EVALUATE_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
}


def shell(line):
    program, *arguments = shlex.split(line)
    done = subprocess.run([BIN / program, *map(str.encode, arguments)], capture_output=True)
    assert done.returncode == 0, f"{line}\n{done.stderr.decode()}"
    return done.stdout.decode()


def command(line):
    """A command of `relcf`, without the seconds that another process takes to import torch."""
    from relcf.cli import main

    with patch.object(sys, "argv", shlex.split(line)), redirect_stdout(StringIO()) as printed:
        try:
            main()
        except SystemExit as stopped:
            assert not stopped.code, line
    return printed.getvalue()


def commands_start():
    import relcf

    assert Path(relcf.__file__).is_relative_to(sys.prefix)
    assert shell("relcf --version").split() == ["relcf", version("relcf")]
    names = re.findall(r"(?m)^  (\w+)  ", shell("relcf --help"))
    assert {"build", "train", "audit"} <= set(names)
    for name in names:
        assert "Usage:" in command(f"relcf {name} --help")


def build():
    shell("relcf build 'ma démo' --sample --limit 30 --variants 2")
    (built,) = Path().glob("ma d*")
    built.rename("redocred_cf")


def load_and_measure():
    import evaluate
    from datasets import load_dataset

    import pairwise_consistency
    import relcf

    assert {row["is_counterfactual"] for row in load_dataset("redocred_cf", "mixed", split="train")} == {True, False}
    data = load_dataset("redocred_cf", "factual")
    references = relcf.references(data["test"], data["test_cf"])
    forgetful = [{"factual": row["factual"], "counterfactual": []} for row in references]
    result = evaluate.load(pairwise_consistency.__path__[0]).compute(predictions=forgetful, references=references)
    assert result["consistency"] == 0 and result["factual_correct"] > 0


def train():
    shutil.copy(ROOT / "train.py", ".")
    (line,) = re.findall(r"(?m)^accelerate launch train\.py .*", (ROOT / "README.md").read_text("utf-8"))
    assert "F1" in shell(f"{line} --max-steps 2 --limit 4")
    assert json.loads(Path("run/metrics.json").read_bytes())["training"]["steps"] == 2
    config = Path("run/model/relcf.json")
    config.write_text(json.dumps(json.loads(config.read_bytes()) | EAGER), encoding="utf-8")


def audit():
    command("relcf audit redocred_cf --run run --limit 4 --output-dir audit")
    assert json.loads(Path("audit/audit.json").read_bytes())["counts"]["scored"] == 4
    assert "<html" in Path("audit/report.html").read_text("utf-8")


def predict_and_score():
    command("relcf export redocred_cf --config factual --split test --format docred --output test.json")
    command("relcf predict run --input test.json --output result.json")
    scores = json.loads(command("relcf score redocred_cf --predictions result.json --json"))
    assert scores["predicted"] == len(json.loads(Path("result.json").read_bytes())) > 0


def library():
    import relcf

    sample = files("relcf") / "sample" / "documents"
    rows = list(map(json.loads, (sample / "train.jsonl").read_bytes().splitlines()[:30]))
    test_rows = list(map(json.loads, (sample / "test.jsonl").read_bytes().splitlines()[:6]))
    covered = relcf.Covered(variants=2, guards={"chronology": False}, filters=[lambda original, changed: None])
    result = covered.generate(train=rows, test=test_rows)
    assert result.save("saved").kept == relcf.build("built", train=rows, test=test_rows, method=covered).kept
    assert any(map(covered.fit(rows).swap, test_rows))

    data = result.dataset("mixed")
    relcf.train(data, output_dir="own", model="atlop", max_steps=1, test_split="none", gradient_checkpointing=True)
    model = relcf.models.from_pretrained("own")
    model.config = model.config.model_copy(update=EAGER)
    entities = [{"start": 0, "end": 10, "type": "PER"}, {"start": 19, "end": 27, "type": "ORG"}]
    (found,) = model.predict([{"text": "Ines Varga founded Norlight.", "entities": entities}])
    assert {(one.head, one.tail) for one in found} == {("Ines Varga", "Norlight"), ("Norlight", "Ines Varga")}
    scores = relcf.score(data, predictions=model.predict(data["test"]), cf_predictions=model.predict(data["test_cf"]))
    assert scores.pairs.paired == result.kept["test_cf"]


STEPS = (commands_start, build, load_and_measure, train, audit, predict_and_score, library)

if __name__ == "__main__":
    if sys.argv[1:] == ["steps"]:
        print(*(f"{name} {version(name)}" for name in ("torch", "transformers", "datasets", "typer")), sep=", ")
        for step in STEPS:
            step()
            print(f"installed: {step.__name__} works", flush=True)
    else:  # A locale is read when Python starts.
        with tempfile.TemporaryDirectory() as folder:
            caches = {name: str(Path(folder, ".cache", name)) for name in ("RELCF_CACHE", "HF_DATASETS_CACHE")}
            environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
            arguments = [sys.executable, "-P", Path(__file__).resolve(), "steps"]
            sys.exit(subprocess.call(arguments, cwd=folder, env=environment | ENVIRONMENT | caches))
