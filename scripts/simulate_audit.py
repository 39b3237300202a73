"""Audit made-up extractors whose noise and memory are known, and count how often the audit is right about them.

python scripts/simulate_audit.py
"""

import random
import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Annotated, Any, NamedTuple

import typer

from relcf import Renamer
from relcf._support.terminal import text_table
from relcf.auditing.figures import NameLedger
from relcf.auditing.matching import Answer, Relations
from relcf.auditing.questions import Case, Question
from relcf.auditing.samples import Plan, case_of
from relcf.cli.console import run
from relcf.dataset.pairing import AS_GIVEN
from relcf.scoring.verdict import name_verdict, percent

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

_GIVEN = ("Anna", "Boris", "Clara", "David", "Elena", "Felix", "Greta", "Henry")
_FACT = re.compile(r"([A-Z][^.]*?) was born in ([^.]+)\.")
_WORDINGS = ("born in", "place_of_birth", "native of")
# Texts, noise and memory.
SCENARIOS = ((50, 0.25, 0.0), (50, 0.25, 0.2), (50, 0.05, 0.0), (50, 0.0, 0.0), (5, 0.25, 0.0))


class Rates(NamedTuple):
    """Shares of the runs, and last the share of the triples that are not from memory and were marked as remembered."""

    depends: float
    reads: float
    covered: float
    wrongly_remembered: float


def made_up_texts(count: int) -> Iterator[str]:
    """Each states from 4 to 16 facts."""
    rng = random.Random(0)

    def word() -> str:
        return "".join(rng.choice("bdgkmrtvz") + rng.choice("aeiou") for _ in range(4)).title()

    for _ in range(count):
        yield " ".join(f"{rng.choice(_GIVEN)} {word()} was born in {word()}." for _ in range(rng.randint(4, 16)))


def find_names(text: str) -> list[dict[str, Any]]:
    ends = ((fact.span(group), kind) for fact in _FACT.finditer(text) for group, kind in ((1, "person"), (2, "place")))
    return [{"start": start, "end": end, "type": kind} for (start, end), kind in ends]


def facts_in(text: str) -> list[tuple[str, str]]:
    return _FACT.findall(text)


def made_up_cases(count: int) -> list[Case]:
    renamer = Renamer(find_names)
    return [case_of(str(n), renamer.analyse(text), renamer, Plan()) for n, text in enumerate(made_up_texts(count))]


def simulate(cases: Sequence[Case], noise: float, memory: float, runs: int) -> Rates:
    """Every call drops the share `noise` of its triples, and words each anew.

    On average the share `memory` comes only under the real names. That varies much from text to text, as fame does.
    """
    results = []
    for seed in range(runs):
        rng = random.Random(seed)
        ledger = NameLedger(Relations({}, AS_GIVEN))
        known = set()
        for row, case in enumerate(cases):
            fame = rng.betavariate(2 * memory, 2 - 2 * memory) if memory else 0
            facts = facts_in(case.originals[0].text)
            from_memory = [rng.random() < fame for _ in facts]
            known |= {person for (person, _), is_known in zip(facts, from_memory, strict=True) if is_known}
            answers: dict[Question, Answer] = {
                question: [
                    (person, rng.choice(_WORDINGS), town)
                    for (person, town), is_known in zip(facts_in(question.text), from_memory, strict=True)
                    if rng.random() >= noise and (question in case.originals or not is_known)
                ]
                for question in case.questions
            }
            ledger.add(row, case, answers)
        dependence = ledger.shares()["name_dependence"]
        verdict, _ = name_verdict(dependence, ledger.too_little())
        low, high = dependence.interval or (0, 1)
        wrongly = fmean(one.verdict == "remembered" for one in ledger.triples.finish() if one.head not in known)
        results.append((verdict == "depends-on-names", verdict == "reads", low <= memory <= high, wrongly))
    return Rates(*map(fmean, zip(*results, strict=True)))


@app.command()
def main(runs: Annotated[int, typer.Option(min=1, help="Seeded runs of each extractor.")] = 200) -> None:
    """Print each extractor's rates, as percentages."""
    cases = made_up_cases(max(texts for texts, *_ in SCENARIOS))
    rows = [["texts", "noise", "memory", "depends-on-names", "reads", "interval covers", "wrongly remembered"]]
    for texts, noise, memory in SCENARIOS:
        rows.append([str(texts), *map(percent, (noise, memory, *simulate(cases[:texts], noise, memory, runs)))])
    typer.echo(text_table(rows))


if __name__ == "__main__":
    run(app)
