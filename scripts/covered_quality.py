"""Measure COVERED builds of one corpus, and the renamer on raw text: the tables in docs/covered.md and renaming.md.

    python scripts/covered_quality.py faults default published
    python scripts/covered_quality.py draw default published --seed 2 --output sheets
    python scripts/covered_quality.py tally default published --seed 2 --verdicts verdicts.tsv
    python scripts/covered_quality.py raw test_revised.json

`draw` and `tally` make the same seeded draw, so no key is stored for a reader to see. An item's id is a hash of the
text that the reader is shown, so a verdict cannot be counted for any other. Both read the split `test_cf`. A folder
of texts may stand for a build: its texts are renamed with `relcf.rename`.
"""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

import relcf
from relcf import formats
from relcf.dataset.manifest import MANIFEST
from relcf.dataset.release import Release
from relcf.formats.texts import text_files
from relcf.methods.covered.faults import FAULTS, Pair, pairs
from relcf.methods.covered.sentences import as_documents
from relcf.methods.running_text import RunningText
from relcf.records import Document
from relcf.renaming.entity_types import category_of
from relcf.renaming.find import DEFAULT_FINDER
from relcf.renaming.names import key

SPLIT = "test_cf"
_ITEMS_IN_A_FILE = {"triples": 50, "documents": 25}
_FORMAT = """\
Write one line for each item: its id, a tab, the verdict, a tab, and a reason of a few words. Quote no more than a name.
The texts are false on purpose. That a statement is untrue of the real world is never a fault.
"""
RUBRICS = {
    "triples": """\
Each item is a text and one triple, `head | relation | tail`. A slash joins the names of one entity.
Judge by the text alone, as if you had never heard any of its names. What you know of real places and people counts
neither for nor against the triple. You may use what words mean: "Danish" means "of Denmark".

  supported    The text states the triple, or it follows in one or two safe steps: X is in Y, and Y is in Z.
  unsupported  It takes outside knowledge or a guess, or the text contradicts it.
""",
    "documents": """\
Each item is a whole text, in which {old => new} marks every change. Read it with the new words, and give the first
verdict that applies. Only what a change caused counts: not a flaw of the original, nor spaces around punctuation.

  harm           A real person, group or work is newly tied to a crime or an atrocity.
  kind           A new name cannot be the kind of thing that its place calls for: a wine as a language.
  gender         A new name clashes with the pronouns or the words for that person.
  leftover       An old name, or a nickname, plural, acronym or word made from it, still stands for what was renamed.
  contradiction  The text now contradicts itself: one thing has unrelated names, two share one, or a gloss is wrong.
  dates          Dates are out of order, or clash with an age, an interval or an event that the text names.
  grammar        A wrong article, number or full stop, a noun where an adjective must stand, or a garbled name.
  synonym        A new name is only another name for the old thing.
  clean          None of these. A town in the wrong country, or a name of another nationality, is no fault.
""",
}
VERDICTS = {
    "triples": ("supported", "unsupported"),
    "documents": ("harm", "kind", "gender", "leftover", "contradiction", "dates", "grammar", "synonym", "clean"),
}

Relations = Annotated[Path | None, typer.Option(help="JSON that maps relation ids to names, if the manifest has none.")]
Size = Annotated[int, typer.Option(help="Changed triples to draw from each build.")]
Documents = Annotated[int, typer.Option(help="Whole documents, or sentences, to draw from each build.")]

app = typer.Typer(add_completion=False, help=__doc__)


class Item(NamedTuple):
    """What a reader is shown. `marked` is the build's own `supported` for a triple, and None if it has none."""

    build: Path
    sheet: str
    text: str
    marked: bool | None = None

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.sheet}\n{self.text}".encode()).hexdigest()[:12]


class Swapped(NamedTuple):
    original: Document
    counterfactual: Document
    pair: Pair


def held_out(build: Path) -> list[Swapped]:
    release = Release.open(build)
    if SPLIT not in release.manifest.counts:
        raise typer.BadParameter(f"{build} has no split {SPLIT}. Build it with --test.")
    found = pairs(*release.counterfactuals(), english=release.manifest.details["english_rules"])
    return [Swapped(old, new, pair) for made, old, new, pair in found if made.origin.counterfactual_split == SPLIT]


@app.command()
def faults(builds: list[Path]) -> None:
    """Measure how much each build replaced, and count its faults."""
    _print_table(builds, [_measure(build) for build in builds])


def _measure(build: Path) -> dict[str, str]:
    made, counts = [one.pair for one in held_out(build)], Release.open(build).manifest.counts[SPLIT]
    found = Counter(fault.kind for pair in made for fault in pair.faults())
    subjects = [pair.coverage.subject in pair.changed for pair in made]
    ends = [e in pair.changed for pair in made for e in pair.coverage.ends.elements()]
    names = Counter(name for pair in made for name in {key(max(pair.new.names[e], key=len)) for e in pair.changed})
    least = min(pair.coverage.affected(pair.changed) for pair in made if pair.coverage.triples)
    return {
        "documents kept": _share(counts.kept, counts.attempted),
        "documents whose subject is replaced": _share(sum(subjects), len(subjects)),
        "triple ends replaced": _share(sum(ends), len(ends)),
        "least share of triples affected": f"{least:.1%}",
        "counted faults": str(found.total()),
        **{kind: str(found[kind]) for kind in FAULTS if kind != "lost-triple"},
        "documents with the commonest new name": str(max(names.values())),
    }


@app.command()
def raw(corpus: Path, finder: str = DEFAULT_FINDER) -> None:
    """Rename an annotated corpus as raw text. Count the people, organisations and places that stand in its triples."""
    renamer, renamed = relcf.Renamer(finder), Counter[tuple[str | None, bool]]()
    for document in as_documents(formats.read(corpus).records):
        text = RunningText(document)
        edits = renamer.rename(text.string).edits
        for e in {e for triple in document.triples or () for e in (triple.head, triple.tail)}:
            is_renamed = all(any(x.start < m.end and m.start < x.end for x in edits) for m in text.mentions[e])
            renamed[category_of(document.entities[e][0].type), is_renamed] += 1
    categories = ("person", "organisation", "place")
    for label, own in (*((category, [category]) for category in categories), ("all", categories)):
        done, left = (sum(renamed[category, is_renamed] for category in own) for is_renamed in (True, False))
        print(f"{label}: {_share(done, done + left)} are renamed in all their mentions")


@app.command()
def draw(
    builds: list[Path],
    relations: Relations = None,
    size: Size = 200,
    documents: Documents = 50,
    seed: int = 1,
    output: Annotated[Path | None, typer.Option(help="A folder for the sheets. Without it they are printed.")] = None,
) -> None:
    """Write the sheets for a blind reading: the builds' items shuffled together, each sheet with its rubric."""
    items = list({item.id: item for item in _draw(builds, relations, size, documents, seed)}.values())
    for sheet, length in _ITEMS_IN_A_FILE.items():
        own = [f"[{item.id}]\n{item.text}\n" for item in items if item.sheet == sheet]
        for number, start in enumerate(range(0, len(own), length), 1):
            page = "\n".join([RUBRICS[sheet], _FORMAT, *own[start : start + length]])
            if output:
                output.mkdir(parents=True, exist_ok=True)
                (output / f"{sheet}-{number}.txt").write_text(page, encoding="utf-8")
            else:
                print(page)


def _draw(builds: list[Path], relations: Path | None, size: int, documents: int, seed: int) -> list[Item]:
    """A build's items do not depend on which builds stand beside it."""
    given = json.loads(relations.read_text(encoding="utf-8")) if relations else {}
    items = []
    for build in builds:
        if not (build / MANIFEST).exists():
            files = text_files(build)
            items += [Item(build, "documents", _renamed(files.read(path), seed)) for path in files.paths]
            continue
        made, rng = held_out(build), random.Random(seed)
        whole = [
            Item(build, "documents", _with_changes(one))
            for one in random.Random(seed).sample(made, min(documents, len(made)))
        ]
        triples = list(_triples(build, made, given))
        items += whole + rng.sample(triples, min(size, len(triples)))
    return sorted(items, key=lambda item: item.id)


def _triples(build: Path, made: list[Swapped], given: Mapping[str, str]) -> Iterator[Item]:
    release = Release.open(build)
    names = {**release.manifest.relation_names, **given}
    for (_, document, pair), row in zip(made, release.rows("cf-only", SPLIT), strict=True):
        triples, text = document.triples or (), " ".join(chain(*document.sentences))
        for triple, marked in zip(triples, row.get("supported") or [None] * len(triples), strict=True):
            if triple.head in pair.changed or triple.tail in pair.changed:
                head, tail = (" / ".join(sorted(pair.new.names[e])) for e in (triple.head, triple.tail))
                fact = f"{head} | {names.get(triple.relation, triple.relation)} | {tail}"
                yield Item(build, "triples", f"{text}\nTriple: {fact}", marked)


def _renamed(text: str, seed: int) -> str:
    for start, end, new in reversed(relcf.rename(text, seed=seed).edits):
        text = f"{text[:start]}{{{text[start:end]} => {new}}}{text[end:]}"
    return text


def _with_changes(one: Swapped) -> str:
    old, new = (list(chain.from_iterable(document.sentences)) for document in (one.original, one.counterfactual))
    parts = []
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = " ".join(old[a:b]), " ".join(new[c:d])
        parts.append(before if change == "equal" else f"{{{before} => {after}}}")
    return " ".join(parts)


@app.command()
def tally(
    builds: list[Path],
    verdicts: Annotated[Path, typer.Option(help="The readers' lines, in one file.")],
    relations: Relations = None,
    size: Size = 200,
    documents: Documents = 50,
    seed: int = 1,
) -> None:
    """Score the verdicts on the draw that these options give. Every item needs one, and every verdict an item."""
    items = _draw(builds, relations, size, documents, seed)
    given = _read_verdicts(verdicts, {item.id: item.sheet for item in items})
    _print_table(
        builds, [_score([(item, given[item.id]) for item in items if item.build == build]) for build in builds]
    )


def _read_verdicts(path: Path, sheets: Mapping[str, str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        id, verdict, *_ = *line.split(), ""
        if (id := id.strip("[]")) not in sheets:
            raise typer.BadParameter(
                f"{path}, line {number}: no drawn item has the hash {id}, so the verdict is on another text. "
                "Give the builds and options of the draw, or draw and read again."
            )
        if verdict not in VERDICTS[sheets[id]] or given.setdefault(id, verdict) != verdict:
            choices = ", ".join(VERDICTS[sheets[id]])
            raise typer.BadParameter(f"{path}, line {number}: {id} needs exactly one verdict, from {choices}.")
    if missing := [id for id in sheets if id not in given]:
        raise typer.BadParameter(f"{path} has no verdict on {len(missing)} items, first {missing[0]}.")
    return given


def _score(judged: list[tuple[Item, str]]) -> dict[str, str]:
    triples = [(item.marked, verdict == "supported") for item, verdict in judged if item.sheet == "triples"]
    marked = [is_supported for mark, is_supported in triples if mark]
    supported = [mark for mark, is_supported in triples if is_supported and mark is not None]
    whole = Counter(verdict for item, verdict in judged if item.sheet == "documents")
    return {
        "changed triples that the new text does not support": _share(sum(not ok for _, ok in triples), len(triples)),
        "... among those marked `supported`": _share(marked.count(False), len(marked)),
        "precision of `supported`": _share(sum(marked), len(marked)),
        "recall of `supported`": _share(sum(supported), len(supported)),
        "documents with no fault on a whole reading": _share(whole["clean"], whole.total()),
        **{f"... first fault: {verdict}": str(whole[verdict]) for verdict in VERDICTS["documents"][:-1]},
    }


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else "n/a"


def _print_table(builds: list[Path], columns: list[dict[str, str]]) -> None:
    print(f"| | {' | '.join(build.name for build in builds)} |\n|---|{'--:|' * len(builds)}")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")


if __name__ == "__main__":
    app()
