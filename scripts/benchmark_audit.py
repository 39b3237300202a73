"""Measure an audit's own time and memory: a whole `relcf audit` process, round a function that does next to nothing.

python scripts/benchmark_audit.py --texts 1000 --texts 10000
python scripts/benchmark_audit.py --dataset redocred_cf
"""

import os
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated

import typer

from relcf.auditing.result import Audit
from relcf.cli.console import run

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_NEWS = Path(__file__).parent / "measurements" / "audit" / "news"
# Some of its triples turn on the names, so that there are remembered and lost ones to write and to show.
_FUNCTION = """\
def extract(example):
    relation = (example.relations or ["is named before"])[0]
    names = example.entities
    return [(head, relation, tail) for head, tail in zip(names, names[1:]) if len(head) % 5]
"""


@app.command()
def main(
    texts: Annotated[list[int] | None, typer.Option(help="Audit this many news-like texts. Repeatable.")] = None,
    dataset: Annotated[Path | None, typer.Option(help="A built dataset of documents that has a test split.")] = None,
) -> None:
    """Print each audit's seconds and peak memory."""
    news = [path.read_text(encoding="utf-8") for path in sorted(_NEWS.iterdir())]
    for count in texts or ():
        with TemporaryDirectory() as folder:
            for number, text in zip(range(count), cycle(news)):
                # A copy of a text would be left out. The number also gives it other new names.
                Path(folder, f"{number}.txt").write_text(f"{text}This is item {number}.", encoding="utf-8")
            _measure(Path(folder))
    if dataset:
        _measure(dataset.resolve())


def _measure(source: Path) -> None:
    command = [
        sys.executable,
        "-m",
        "relcf",
        "audit",
        str(source),
        "--function",
        "toy:extract",
        "--output-dir",
        "audit",
    ]
    with TemporaryDirectory() as folder:
        Path(folder, "toy.py").write_text(_FUNCTION, encoding="utf-8")
        start = perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            *_, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - start
        audit = Audit.read(Path(folder, "audit"))
    size = audit.counts.scored
    typer.echo(
        f"{size:,} {audit.counts.unit}s and {len(audit.triples):,} triples: {seconds:.0f} s, {seconds / size:.3f} s "
        f"each, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 2**10:,.0f} MiB at the peak"
    )


if __name__ == "__main__":
    run(app)
