"""Judge a PSPC build blind: draw a shuffled sheet and its key, then score the filled-in sheet.

    python scripts/pspc_blind_sample.py tally BUILT_FOLDER
    python scripts/pspc_blind_sample.py draw BUILT_FOLDER sheet.jsonl key.jsonl
    python scripts/pspc_blind_sample.py score key.jsonl scores.csv

The sheet mixes kept rows, rows that were turned down for their label or sense, and kept rows given a wrong label.
`scores.csv` has the columns item, expresses (0 or 1), grammatical (0 or 1) and score (0, 1 or 2, by appendix A.2 of
the paper).
"""

import csv
import json
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow.parquet as pq
import typer

from relcf._support.files import require_unread, write_whole
from relcf.backends.llm.cache import request_key
from relcf.cli.console import run
from relcf.dataset.manifest import MANIFEST, Manifest
from relcf.errors import RelcfError
from relcf.methods.sentences.schema import schema_for

Row = dict[str, Any]
MEASURES = ("expresses", "grammatical", "score")
JUDGED = ("verifier-disagrees", "makes-no-sense", "reads-badly")

app = typer.Typer(add_completion=False, help=__doc__)


@app.command()
def draw(folder: Path, sheet: Path, key: Path, kept: int = 100, others: int = 30, seed: int = 0) -> None:
    manifest, rng = Manifest.read(folder / MANIFEST), random.Random(seed)
    if sheet.resolve() == key.resolve():
        raise RelcfError(f"The key would replace the sheet, {sheet}. Give two names.")
    for name, output in {"SHEET": sheet, "KEY": key}.items():
        require_unread(output, [folder / file for file in (MANIFEST, *manifest.files)], name)
    labels = manifest.labels or []
    schema = schema_for(labels)
    passed = [
        {"id": row["original_id"], "text": row["sentence"], "label": labels[row["relation"]], "group": "kept"}
        for file in manifest.configs["cf-only"]["train"]
        for row in pq.read_table(folder / file).to_pylist()
    ]
    refused = [
        {"id": row["id"], "text": row["attempt"], "label": row["relation"], "group": "rejected"}
        for row in _read(folder / manifest.rejects)
        if row["split"] == "train" and row["reason"] in JUDGED
    ]
    if len(passed) < kept or len({row["label"] for row in passed}) < 2:
        raise RelcfError(f"{folder} has {len(passed)} rows. It needs --kept, which is {kept}, and two labels.")
    drawn = rng.sample(passed, min(kept + others, len(passed)))
    right = [row["label"] for row in passed]
    for row in drawn[kept:]:
        # Wrong labels are drawn as often as the right ones are, so that a rare label gives nothing away.
        row |= {"group": "mislabelled", "label": rng.choice([label for label in right if label != row["label"]])}
    rows = drawn + rng.sample(refused, min(others, len(refused)))
    rng.shuffle(rows)
    sizes = {"kept": len(passed), "rejected": len(refused), "mislabelled": 0}
    # An item is named by its content, so scores cannot be taken for those of another draw.
    items = [(request_key([row["id"], row["text"], row["label"]])[:8], row) for row in rows]
    _write(sheet, ({"item": n, "roles": schema.classes[row["label"]].shown, "text": row["text"]} for n, row in items))
    _write(
        key,
        ({"item": n, **{k: row[k] for k in ("id", "label", "group")}, "of": sizes[row["group"]]} for n, row in items),
    )


@app.command()
def tally(folder: Path) -> None:
    """Print the yield among the training rows that have a relation, and the labels' shares."""
    manifest = Manifest.read(folder / MANIFEST)
    counts, labels = manifest.counts["train"], manifest.labels or []
    rows = [row for file in manifest.configs["cf-only"]["train"] for row in pq.read_table(folder / file).to_pylist()]
    eligible = counts.attempted - counts.rejected.get("negative-class", 0)
    print(f"{counts.kept} of {eligible} eligible rows ({counts.kept / eligible:.1%}). Rejected: {counts.rejected}")
    for label, count in Counter(labels[row["relation"]] for row in rows).most_common():
        print(f"{count:>6}{count / len(rows):>7.1%}  {label}")


@app.command()
def score(key: Path, scores: Path) -> None:
    with scores.open(encoding="utf-8", newline="") as file:
        given = {row["item"]: row for row in csv.DictReader(file)}
    if lacking := [row["item"] for row in _read(key) if row["item"] not in given]:
        raise RelcfError(f"{scores} lacks {len(lacking)} items of {key}, such as {lacking[0]}. Score every item.")
    rows: list[Row] = [row | {name: int(given[row["item"]][name]) for name in MEASURES} for row in _read(key)]
    groups = {name: [row for row in rows if row["group"] == name] for name in ("kept", "rejected", "mislabelled")}
    print("| rows | judged | express the label | grammatical | mean score |\n|---|---|---|---|---|")
    for name, group in filter(lambda pair: pair[1], groups.items()):
        _print_means(name, group, None)
    # With no such checks a build keeps both groups, each in its true proportion.
    both = groups["kept"] + groups["rejected"]
    _print_means("kept and rejected, in proportion", both, [row["of"] / len(groups[row["group"]]) for row in both])


def _print_means(name: str, rows: Sequence[Row], weights: Sequence[float] | None) -> None:
    expresses, grammatical, mean = (fmean([row[measure] for row in rows], weights) for measure in MEASURES)
    print(f"| {name} | {len(rows)} | {expresses:.0%} | {grammatical:.0%} | {mean:.2f} |")


def _read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _write(path: Path, rows: Iterable[Row]) -> None:
    write_whole(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


if __name__ == "__main__":
    run(app)
