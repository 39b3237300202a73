"""A capable model's audit on news-like texts and on Re-DocRED, and a blind reading of its triples' verdicts.

python -m scripts.real_audit ask WORK --redocred test_revised.json    # then answer WORK/ask/* into WORK/answers/
python -m scripts.real_audit record WORK                              # under the same version of relcf
python -m scripts.real_audit sheet WORK                               # then label WORK/sheet-* into WORK/labels-*
python -m scripts.real_audit tally WORK

Rounds A to D are the default audit, and E to H are optional. scripts/measurements/audit has the model-written news-like
texts, and in `plain` and `complete` the model-written answers and labels for them, which `tally` takes as WORK.
"""

import json
import random
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from relcf import RelcfError, Renamer, formats
from relcf.auditing.figures import NameLedger
from relcf.auditing.matching import Relations
from relcf.auditing.questions import Case, Question, Renaming
from relcf.auditing.samples import Plan, case_of
from relcf.backends.llm.cache import request_key
from relcf.cli.console import run
from relcf.dataset.pairing import AS_GIVEN
from relcf.methods.document_text import document_text
from relcf.records import Document
from relcf.scoring.dependence import AuditedTriple
from relcf.scoring.intervals import Share
from relcf.scoring.names import Named, Names
from relcf.scoring.verdict import name_verdict, with_interval

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
Work = Annotated[Path, typer.Argument(help="The folder of this measurement.")]

STORED = Path(__file__).parent / "measurements" / "audit"
_DOCUMENTS, _READ, _SHEETS = 30, 150, 3
# The default audit has the first two of each. A round's letter hides its place among a text's questions.
_PLAN = Plan(repeats=4, renamings=4)
_ROUNDS = {"C": 0, "A": 1, "D": 4, "B": 5, "G": 2, "E": 3, "H": 6, "F": 7}


@app.command()
def ask(work: Work, redocred: Annotated[Path, typer.Option(help="Re-DocRED's test_revised.json.")]) -> None:
    """Write the texts, and their questions in files of 30, none of which has two versions of one text."""
    shutil.copytree(STORED / "news", work / "texts" / "news", dirs_exist_ok=True)
    (work / "texts" / "redocred").mkdir(exist_ok=True)
    documents = formats.read(redocred).records
    for row in random.Random(0).sample(range(len(documents)), _DOCUMENTS):
        document = documents[row]
        assert isinstance(document, Document)
        (work / "texts" / "redocred" / f"{row:03}.txt").write_text(document_text(document), encoding="utf-8")
    cases = list(_cases(work))
    for number, (letter, place) in enumerate(_ROUNDS.items()):
        questions = [case.questions[place] for case in cases]
        random.Random(number).shuffle(questions)
        for part in (1, 2):
            rows = ({"id": one.id({}), **vars(one.example({}))} for one in questions[part - 1 :: 2])
            write_rows(work / "ask" / f"{letter}-{part}.jsonl", rows)


@app.command()
def record(work: Work) -> None:
    """Keep each question with its answer and the way back from its names, so that a later renamer changes nothing."""
    answers = {row["id"]: row["triples"] for row in read_rows(work, "answers/*.jsonl")}

    def asked(question: Question) -> dict[str, Any]:
        return {"text": question.text, "entities": question.names, "triples": answers[question.id({})]}

    def renamed(one: Renaming) -> dict[str, Any]:
        ends = (end for triple in answers[one.question.id({})] for end in triple[::2])
        restored = {end: one.restore(end) for end in ends}
        return asked(one.question) | {"replaced": sorted(one.replaced), "restored": restored}

    rows = [
        {
            "document": case.document,
            "entities": case.names.entities,
            "originals": [asked(one) for one in case.originals if one.id({}) in answers],
            "renamings": [renamed(one) for one in case.renamings if one.question.id({}) in answers],
        }
        for case in _cases(work)
    ]
    for source in ("news", "redocred"):
        write_rows(work / f"answered-{source}.jsonl", (row for row in rows if str(row["document"]).startswith(source)))


@app.command()
def sheet(work: Work) -> None:
    """Write every remembered triple and a sample of the read ones, by text, in shuffled order and without verdicts."""
    rows = list(read_rows(work, "answered-*.jsonl"))
    triples = _ledger(rows).triples.finish()
    rng = random.Random(0)
    chosen = [one for one in triples if one.verdict == "remembered"]
    chosen += rng.sample([one for one in triples if one.verdict == "read"], _READ)
    rng.shuffle(chosen)
    rng.shuffle(rows)
    lines = [
        {"text": row["originals"][0]["text"], "triples": own}
        for row in rows
        if (
            own := [
                {"id": _id(t), "triple": [t.head, t.relation, t.tail]} for t in chosen if t.document == row["document"]
            ]
        )
    ]
    for number in range(_SHEETS):
        write_rows(work / f"sheet-{number + 1}.jsonl", lines[number::_SHEETS])
    shutil.copy(STORED / "rubric.md", work)


@app.command()
def tally(work: Work, times: Annotated[int, typer.Option(min=2, max=4, help="Repeats, and renamings.")] = 2) -> None:
    """Print the audit's figures, and how the blind reading labelled each verdict's triples."""
    rows = list(read_rows(work, "answered-*.jsonl"))
    labels = {row["id"]: row["label"] for row in read_rows(work, "labels-*.jsonl")}
    if not rows or any(len(row["originals"]) < times for row in rows):
        raise RelcfError(f"{work} has no record of {times} repeats. Answer that many rounds, and run `record`.")
    sources = sorted({row["document"].partition("/")[0] for row in rows})
    for source in [*sources, ""] if len(sources) > 1 else sources:
        ledger = _ledger([row for row in rows if row["document"].startswith(source)], times)
        figures = ledger.shares()
        typer.echo(f"{source or 'all'}: {name_verdict(figures['name_dependence'], ledger.too_little())[1]}")
        typer.echo(
            f"  retest {with_interval(figures['retest'])}; {ledger.verdicts}; {ledger.only_renamed} the other way round"
        )
        triples = ledger.triples.finish()
        for verdict in ("remembered", "read"):
            own = [one for one in triples if one.verdict == verdict and _id(one) in labels]
            if given := Counter(labels[_id(one)] for one in own):
                texts = {one.document: [labels[_id(t)] for t in own if t.document == one.document] for one in own}
                share = Share.of((each.count("not given"), len(each)) for each in texts.values())
                typer.echo(f"  {verdict}, of {len(own)} labelled: {with_interval(share)} not given; {dict(given)}")


def _cases(work: Path) -> Iterator[Case]:
    renamer = Renamer()
    for path in sorted((work / "texts").glob("*/*.txt")):
        analysis = renamer.analyse(path.read_text(encoding="utf-8"))
        yield case_of(f"{path.parent.name}/{path.name}", analysis, renamer, _PLAN)


def _ledger(rows: Sequence[Any], times: int = 2) -> NameLedger:
    ledger = NameLedger(Relations({}, AS_GIVEN))
    for number, row in enumerate(rows):
        asked = [*row["originals"][:times], *row["renamings"][:times]]
        questions = [Question(None, one["text"], (), tuple(one["entities"]), at) for at, one in enumerate(asked)]
        renamings = [
            Renaming(question, one["replaced"], lambda name, old=one["restored"]: old.get(name, name))  # type: ignore[misc]
            for question, one in zip(questions[times:], asked[times:], strict=True)
        ]
        case = Case(row["document"], Names([Named(*one) for one in row["entities"]]), questions[:times], renamings)
        answers = {question: list(map(tuple, one["triples"])) for question, one in zip(questions, asked, strict=True)}
        ledger.add(number, case, answers)
    return ledger


def _id(triple: AuditedTriple) -> str:
    return request_key([triple.document, triple.head, triple.relation, triple.tail])[:8]


def read_rows(work: Path, pattern: str) -> Iterator[Any]:
    return (row for path in sorted(work.glob(pattern)) for row in formats.stored_rows(path))


def write_rows(path: Path, rows: Iterable[Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")


if __name__ == "__main__":
    run(app)
