"""Whole processes, timed from outside."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain
from pathlib import Path
from statistics import median
from typing import cast

import psutil

from relcf.backends.embedding.cache import stored
from relcf.dataset.manifest import MANIFEST, Manifest
from relcf.formats import read
from relcf.methods.covered.settings import PAPER_CONTEXT_WORDS, CoveredSettings
from relcf.records import Document, join_words

ROOT = Path(__file__).resolve().parents[2]
# The last release with two engines for names.
_EARLIER_RELEASE = "309b56f"
_ROUNDS = 3


@dataclass(frozen=True)
class Usage:
    """`gibibytes` is the peak of the processes' proportional set sizes together, mapped files included."""

    seconds: float
    processor_seconds: float
    gibibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.processor_seconds:.1f} s of the processor, {self.gibibytes:.2f} GiB"


@dataclass(frozen=True)
class Build(Usage):
    """`recall` says of each entity that was drawn whether the index's best candidate is among the exact best three."""

    stages: dict[str, float]
    texts: int
    kept: float
    recall: list[bool]

    def __str__(self) -> str:
        stages = self.stages | {"the rest": self.seconds - sum(self.stages.values())}
        listed = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items())
        return f"{super().__str__()}, {self.texts:,} texts, {self.kept:.1%} kept ({listed})"


def measured(log: Path, *arguments: str | Path) -> Usage:
    """Run Python, which must succeed."""
    start, used, peak = time.perf_counter(), os.times(), 0
    with log.open("wb") as output:
        process = psutil.Popen([sys.executable, *arguments], stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_full_info().pss for p in (process, *process.children())))
            with suppress(psutil.TimeoutExpired):
                process.wait(2)
    if process.returncode:
        sys.exit(log.read_text())
    return Usage(time.perf_counter() - start, sum(os.times()[2:4]) - sum(used[2:4]), peak / 2**30)


def command_usage(*arguments: str | Path) -> str:
    """The processor's time and the exact peak of a `relcf` command. Sampling would miss a short peak."""
    process = subprocess.Popen([sys.executable, "-m", "relcf", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    return f"{usage.ru_utime + usage.ru_stime:.0f} s of the processor, {usage.ru_maxrss * 1024 / 1e9:.2f} GB resident"


def build(work: Path, *options: str | Path) -> Build:
    """The cache is in `work`, so the first build there is cold. The dataset is its folder `built`."""
    work.mkdir(exist_ok=True)
    command = ("-m", "scripts.benchmark.staged", work / "stages.json", "build", work / "built", "--cache-dir", work)
    usage = measured(work / "log.txt", *command, *options)
    (times, recall), texts = json.loads((work / "stages.json").read_bytes()), sum(file.texts for file in stored(work))
    counts = Manifest.read(work / "built" / MANIFEST).counts["train"]
    seconds = usage.seconds - times.pop("recall", 0)
    processor = usage.processor_seconds - times.pop("recall on the processor", 0)
    return Build(seconds, processor, usage.gibibytes, times, texts, counts.kept / counts.attempted, recall)


def documents_in(path: Path) -> list[Document]:
    return cast(list[Document], list(read(path).records))


def redocred(data: Path) -> list[Path]:
    return [data / "redocred" / f"{split}_revised.json" for split in ("dev", "test")]


def build_against_plain_embedding(data: Path, work: Path) -> Iterator[str]:
    from sentence_transformers import SentenceTransformer

    dev, test = redocred(data)
    windows = [window for d in documents_in(dev) + documents_in(test) for window in _windows(d, PAPER_CONTEXT_WORDS)]
    model = SentenceTransformer(str(CoveredSettings().encoder), device="cpu")
    start = time.perf_counter()
    model.encode(windows)
    plain = time.perf_counter() - start
    yield f"plain float32 embedding of {len(windows):,} windows, without loading the model: {plain:.1f} s"
    for name, seed in (("cold", "0"), ("warm", "1")):
        done = build(work, "--train", dev, "--test", test, "--seed", seed)
        yield f"{name}: {done}: {done.seconds / plain:.3f} of plain"


def build_against_an_earlier_release(data: Path, work: Path) -> Iterator[str]:
    """A shared machine's speed drifts from one minute to the next, so the two take turns, in several rounds."""
    (dev, test), roots = redocred(data), {"release": tree_of(_EARLIER_RELEASE, work), "today": ROOT}

    def seconds(side: str, round_: int, seed: int) -> float:
        options = ("--train", dev, "--test", test, "--seed", str(seed), "--cache-dir", work / f"{side}-{round_}")
        start = time.perf_counter()
        run_from(roots[side], "-m", "relcf", "build", work / f"{side}-{round_}-{seed}", *options)
        return time.perf_counter() - start

    for seed, name in enumerate(("cold", "warm")):
        rounds = [(seconds("release", round_, seed), seconds("today", round_, seed)) for round_ in range(_ROUNDS)]
        ratios, (then, now) = [now / then for then, now in rounds], map(median, zip(*rounds, strict=True))
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} in {_ROUNDS} rounds"
        yield f"{name}: medians of {now:.1f} s, and {then:.1f} s at {_EARLIER_RELEASE}: {now / then:.2f} ({spread})"


def tree_of(release: str, work: Path) -> Path:
    """A release's files, from this clone's history."""
    if not (root := work / release).exists():
        subprocess.run(["git", "archive", "--output", work / "release.tar", release], cwd=ROOT, check=True)
        shutil.unpack_archive(work / "release.tar", root)
    return root


def run_from(root: Path, *arguments: str | Path) -> None:
    """Run Python with the relcf of this tree, in place of the installed one."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(root / "src"), str(root / "metrics")])}
    done = subprocess.run([sys.executable, *arguments], cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)


def _windows(document: Document, reach: int) -> Iterator[str]:
    words, offsets = list(chain(*document.sentences)), [0, *accumulate(map(len, document.sentences))]
    for m in chain(*document.entities):
        yield join_words(words[max(0, offsets[m.sentence] + m.start - reach) : offsets[m.sentence] + m.end + reach])


def help_against_imports(data: Path, work: Path) -> Iterator[str]:
    def seconds(*command: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    ours = median(seconds(Path(sys.executable).with_name("relcf"), "--help") for _ in range(5))
    theirs = median(seconds(sys.executable, "-c", "import torch, transformers, datasets") for _ in range(5))
    yield f"relcf --help {ours:.2f} s, the imports {theirs:.2f} s, medians of 5: {ours / theirs:.3f}"
