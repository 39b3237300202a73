"""Measure the judges of the `supported` column against blind verdicts: the table in docs/supported.md.

    python scripts/support_quality.py draw dev_revised.json > sheet.txt
    python scripts/support_quality.py record dev_revised.json answers.txt > scripts/measurements/supported-verdicts.tsv
    python scripts/support_quality.py measure dev_revised.json --part held-out --judge rules

The sheet hides the evidence and the judges' answers. The last documents of the draw are held out: their verdicts
choose nothing. Each verdict is stored with a hash of the document and the triple that it is about, and with no text.
"""

import hashlib
import json
import random
from collections import Counter
from itertools import groupby
from math import sqrt
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import typer

import relcf
from relcf import formats
from relcf.cli.console import run
from relcf.records import Document
from relcf.relation_names import relation_name

VERDICTS = Path(__file__).parent / "measurements" / "supported-verdicts.tsv"
# Every triple has the same chance, so that documents with many triples weigh as they do in the corpus.
SHARE, TUNING, HELD_OUT, SEED = 0.25, 1100, 400, 0
LETTERS = {"s": "stated", "f": "follows", "u": "unsupported"}
RULE = """\
Would a careful reader who had never heard of these names, and with the names swapped for others, get the triple from
the text? "American" leads to "United States" only if the text makes the link. Write one line for each document: its
number, and a letter for each of its triples.
  s  The text states it.
  f  It follows from the text alone, in one or two safe steps.
  u  It needs knowledge of the names, or is wrong.
"""

app = typer.Typer(add_completion=False, help=__doc__)


class Item(NamedTuple):
    """The label number `label` of the corpus's document at `position`."""

    part: str
    position: int
    label: int
    document: Document

    @property
    def triple(self) -> str:
        triple = (self.document.triples or ())[self.label]
        head, tail = (dict.fromkeys(m.name for m in self.document.entities[e]) for e in (triple.head, triple.tail))
        return f"{' / '.join(head)} | {relation_name(triple.relation)} | {' / '.join(tail)}"

    @property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps([self.document.sentences, self.triple]).encode()).hexdigest()[:16]


def sample(corpus: Path) -> list[Item]:
    documents = [record for record in formats.read(corpus).records if isinstance(record, Document)]
    rng, items = random.Random(SEED), list[Item]()
    for position in rng.sample(range(len(documents)), len(documents)):
        if len(items) >= TUNING + HELD_OUT:
            break
        part, document = "tuning" if len(items) < TUNING else "held-out", documents[position]
        drawn = [index for index in range(len(document.triples or ())) if rng.random() < SHARE]
        # Re-DocRED lists DocRED's labels, which have evidence, before its own.
        items += [Item(part, position, index, document) for index in rng.sample(drawn, len(drawn))]
    return items


def _by_document(items: list[Item]) -> dict[int, list[Item]]:
    return {position: list(group) for position, group in groupby(items, lambda item: item.position)}


@app.command()
def draw(corpus: Path) -> None:
    """Print the sheet to label."""
    print(RULE)
    for position, items in _by_document(sample(corpus)).items():
        print(f"#{position} {' '.join(word for words in items[0].document.sentences for word in words)}")
        for number, item in enumerate(items, 1):
            print(f" {number}. {item.triple}")


@app.command()
def record(corpus: Path, answers: Path) -> None:
    """Print the verdicts file for the answers to the sheet."""
    lines = (line.split() for line in answers.read_text(encoding="utf-8").splitlines())
    given = {int(position): "".join(letters) for position, *letters in lines}
    print("hash\tverdict")
    for position, items in _by_document(sample(corpus)).items():
        if len(letters := given.get(position, "")) != len(items):
            raise relcf.RelcfError(f"Document {position} has {len(items)} triples, and {len(letters)} answers.")
        for item, letter in zip(items, letters, strict=True):
            print(f"{item.hash}\t{LETTERS[letter]}")


@app.command()
def measure(
    corpus: Path,
    part: Literal["tuning", "held-out"] = "tuning",
    judge: Literal["rules", "entailment", "llm"] = "rules",
    model: str | None = None,
    base_url: str | None = None,
    ask: Path | None = None,
    answers: Path | None = None,
    verdicts: Annotated[Path, typer.Option(show_default=False)] = VERDICTS,
) -> None:
    """Print a judge's precision and recall, with 95% Wilson intervals."""
    stored = dict(line.split("\t") for line in verdicts.read_text(encoding="utf-8").splitlines())
    items = [item for item in sample(corpus) if item.part == part]
    if missing := [item for item in items if item.hash not in stored]:
        raise relcf.RelcfError(f"{len(missing)} of the {len(items)} triples have no verdict in {verdicts}.")
    documents = {item.position: item.document for item in items}
    method = relcf.Covered(judge=judge, model=model, base_url=base_url, ask=ask, answers=answers)
    flags = dict(zip(documents, method.judge_support({part: list(documents.values())}).supported[part], strict=True))
    counts = Counter((flags[item.position][item.label], stored[item.hash] != "unsupported") for item in items)
    right, wrong, missed = counts[True, True], counts[True, False], counts[False, True]
    print(
        f"{part}: {len(items)} triples of {len(documents)} documents; supported: {_share(right + missed, len(items))}"
    )
    print(f"{judge}: precision {_share(right, right + wrong)}, recall {_share(right, right + missed)}")


def _share(count: int, total: int, z: float = 1.96) -> str:
    if not total:
        return "undefined"
    centre = (count + z**2 / 2) / (total + z**2)
    half = z * sqrt(count * (total - count) / total + z**2 / 4) / (total + z**2)
    return f"{count / total:.1%} ({count} of {total}; {centre - half:.0%} to {centre + half:.0%})"


if __name__ == "__main__":
    run(app)
