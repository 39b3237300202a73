"""Build the test of docs/results.md that owes nothing to a relation schema's phrases, from its stored edits.

    python -m scripts.free_test PROBE TEST_FILE_FULL.TXT

A model rewrote 200 test sentences, following measurements/pspc/free-test-instructions.md. A second reader then labelled
each new sentence alone, as `read`. An edit is kept if it is intact and the two labels agree.
"""

import json
import random
from functools import cache
from pathlib import Path
from typing import Any

import typer

import relcf
from relcf.cli.console import run
from relcf.methods.sentences.edit import Failure, Proposal, intact
from relcf.records import Sentence

EDITS = Path(__file__).parent / "measurements" / "pspc" / "free-test.jsonl"

app = typer.Typer(add_completion=False, rich_markup_mode=None)


@cache
def _edits() -> dict[str, dict[str, str]]:
    return {edit["id"]: edit for edit in map(json.loads, EDITS.read_bytes().splitlines())}


class FreeEdits(relcf.Method):
    name = "free-edits"
    unit = "sentences"
    keeps_label = False
    summary = "A counterfactual is its original, rewritten by a model in its own words to state another relation."

    def edit(self, row: dict[str, Any], rng: random.Random) -> dict[str, Any] | str:
        if not (edit := _edits().get(row["id"])):
            return "not-drawn"
        original = Sentence.from_tagged(row["id"], row["sentence"], row["relation"])
        if isinstance(new := intact(original, Proposal(edit["sentence"], edit["relation"], "", "")), Failure):
            return new.reason
        if edit["relation"] == original.relation:
            return "same-relation"
        if edit["read"] != edit["relation"]:
            return "reader-disagrees"
        return row | {"sentence": new.tagged, "relation": new.relation}


@app.command(help=__doc__)
def main(probe: Path, test: Path) -> None:
    built = relcf.build(probe, test=test, method=FreeEdits(), license="cc-by-3.0")
    print(f"Kept {built.kept['test_cf']} of {len(_edits())} edits. Test rows without one: {built.rejected['test_cf']}")


if __name__ == "__main__":
    run(app)
