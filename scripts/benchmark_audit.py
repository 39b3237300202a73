"""Time an audit's own overhead: a whole `relcf audit` process, round a function that only looks its answer up.

python scripts/benchmark_audit.py redocred_cf
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated

import typer

from relcf.auditing.result import Audit
from relcf.cli.console import run
from relcf.dataset.loading import load
from relcf.records import Document

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

# It answers in names and forgets a third of each counterfactual, so that there are lost triples to write and to show.
_FUNCTION = """\
import json
from pathlib import Path

ANSWERS = json.loads(Path("answers.json").read_bytes())

def extract(example):
    return ANSWERS.get(example.text, [])
"""


@app.command()
def main(
    dataset: Annotated[Path, typer.Argument(help="A built dataset of documents that has a test split.")],
    limit: Annotated[int, typer.Option(help="How many pairs to audit.")] = 500,
) -> None:
    """Print the seconds that a new audit takes, and then the same audit with its answers stored."""
    data, answers = load(dataset), {}
    for name, kept in (("test", 3), ("test_cf", 2)):
        split = data.split(name)
        for text, document in zip(split.text, split.records, strict=True):
            assert isinstance(document, Document), "the dataset must hold documents"
            names = [entity[0].name for entity in document.entities]
            triples = [(names[t.head], t.relation, names[t.tail]) for t in document.triples or ()]
            answers[text] = triples[: len(triples) * kept // 3]
    command = [sys.executable, "-m", "relcf", "audit", str(dataset.resolve()), "--function", "lookup:extract"]
    with TemporaryDirectory() as folder:
        Path(folder, "answers.json").write_text(json.dumps(answers), encoding="utf-8")
        Path(folder, "lookup.py").write_text(_FUNCTION, encoding="utf-8")
        for label in ("new", "stored"):
            start = perf_counter()
            options = ["--limit", str(limit), "--output-dir", "audit", "--resume"]
            subprocess.run([*command, *options], cwd=folder, check=True, stdout=subprocess.DEVNULL)
            seconds, audit = perf_counter() - start, Audit.read(Path(folder, "audit"))
            typer.echo(f"{label}: {seconds:.1f} s for {audit.counts.scored} pairs and {audit.counts.answers:,} answers")


if __name__ == "__main__":
    run(app)
