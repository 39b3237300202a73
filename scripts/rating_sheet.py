"""Have people rate counterfactual sentences blind, as in section 4.3 of the PSPC paper.

    python -m scripts.rating_sheet draw FOLDER [FOLDER ...] --sheet sheet.csv --key key.json
    python -m scripts.rating_sheet score key.json ann.csv bo.csv

Give each rater a copy of the sheet, and keep the key: it says which dataset each row came from.
"""

import hashlib
import json
import random
import re
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer
from typer import Option

from relcf import RelcfError
from relcf._support.files import stored_json, write_whole
from relcf.cli.console import run
from relcf.dataset.release import Release
from relcf.methods.sentences.schema import schema_for
from relcf.methods.sentences.sheets import as_text, read_sheet, write_sheet
from scripts.experiments import markdown

FORMAT_VERSION = 1
RULE = (
    "Score 2 if the sentence states the relation and it is reasonable for these two things, 1 if it states it and it "
    "is marginally reasonable, and 0 if it does not state it or it defies common sense. Of two roles, e1's is first."
)

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, help=__doc__)


@app.command()
def draw(
    folders: list[Path],
    sheet: Annotated[Path, Option(help="The CSV file for the raters.")],
    key: Annotated[Path, Option(help="The JSON file that they must not see.")],
    rows: Annotated[int, Option(min=1, help="From each dataset.")] = 100,
    seed: int = 0,
) -> None:
    """Shuffle together a sample of each built dataset's training counterfactuals."""
    for path in (sheet, key):
        if path.exists() or sheet.resolve() == key.resolve():
            raise RelcfError(f"{path} would be overwritten, and may hold ratings. Give two new names.")
    rng, releases = random.Random(seed), [Release.open(folder) for folder in dict.fromkeys(folders)]
    methods = [release.manifest.recipe["method"] for release in releases]
    drawn = []
    for release, method in zip(releases, methods, strict=True):
        if not (labels := release.manifest.labels):
            raise RelcfError(f"{release.folder} holds documents, and the sheet is for sentences. Use `relcf report`.")
        made, known = release.rows("cf-only", "train"), schema_for(labels).labels
        if len(made) < rows:
            typer.echo(f"{release.folder} has only {len(made)} counterfactuals, and all are drawn.", err=True)
        for row in rng.sample(made, min(rows, len(made))):
            label, name = labels[row["relation"]], method if methods.count(method) == 1 else str(release.folder)
            drawn.append((name, row["id"], row["sentence"], known[label].shown if label in known else label))
    rng.shuffle(drawn)
    # An item's name depends on the whole draw, so a sheet can never be scored with another draw's key.
    prefix = hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:6]
    items = {f"item-{prefix}-{n}": row for n, row in enumerate(drawn, 1)}
    lines = [(item, as_text(sentence), as_text(shown), "") for item, (_, _, sentence, shown) in items.items()]
    origins = {item: {"dataset": name, "id": id} for item, (name, id, *_) in items.items()}
    write_whole(key, json.dumps({"format_version": FORMAT_VERSION, "items": origins}, indent=1))
    write_sheet(sheet, [("item", "sentence", "relation", "score", RULE), *lines])
    typer.echo(f"Wrote {len(items)} rows to {sheet}. {RULE}")


@app.command()
def score(key: Path, sheets: list[Path]) -> None:
    """Print each dataset's mean score, and how far the raters agree. Each sheet is one rater's."""
    from sklearn.metrics import cohen_kappa_score

    datasets = _read_key(key)
    raters = {sheet: read_scores(sheet, datasets) for sheet in sheets}
    rows: list[list[object]] = []
    for name in sorted(set(datasets.values())):
        given = [[r[item] for r in raters.values() if item in r] for item in datasets if datasets[item] == name]
        rated = [scores for scores in given if scores]
        mean = f"{fmean(map(fmean, rated)):.2f}" if rated else "n/a"
        shares = [f"{fmean(s.count(n) / len(s) for s in rated):.0%}" if rated else "n/a" for n in range(3)]
        rows.append([name, f"{len(rated)} of {len(given)}", mean, *shares])
    print(markdown(["dataset", "rows rated", "mean", "scored 0", "scored 1", "scored 2"], rows))
    rows = []
    for one, other in combinations(raters, 2):
        if pairs := [(raters[one][item], raters[other][item]) for item in raters[one] if item in raters[other]]:
            varied = len({value for pair in pairs for value in pair}) > 1
            kappa = varied and cohen_kappa_score(*zip(*pairs, strict=True), labels=[0, 1, 2], weights="quadratic")
            same = fmean(a == b for a, b in pairs)
            rows.append(
                [f"{one.stem} and {other.stem}", len(pairs), f"{same:.0%}", f"{kappa:.2f}" if varied else "n/a"]
            )
    if rows:
        print("\n" + markdown(["raters", "rows", "same score", "Cohen's kappa, quadratic"], rows))


def _read_key(key: Path) -> dict[str, str]:
    remedy = "It is not a key that `draw` wrote. Give the key first, and then the sheets."
    with stored_json(key, FORMAT_VERSION, remedy) as content:
        return {item: origin["dataset"] for item, origin in content["items"].items()}


def read_scores(sheet: Path, items: dict[str, str]) -> dict[str, int]:
    scores, seen = dict[str, int](), set()
    for number, row in read_sheet(sheet, ("item", "score")):
        item, given = row["item"], row["score"]
        if not (item or given):
            continue
        if item not in items or item in seen:
            problem = (
                "stands twice. Keep one rater to a sheet" if item in seen else "is not in the key. Give its own key"
            )
            raise RelcfError(f"{sheet}: row {number}: the item {item!r} {problem}.")
        if given and not re.fullmatch(r"[012]([.,]0*)?", given):
            raise RelcfError(f"{sheet}: row {number}: the score is {given!r}. Give 0, 1 or 2, or leave it empty.")
        seen.add(item)
        scores |= {item: int(given[0])} if given else {}
    if not scores:
        raise RelcfError(f"{sheet} has no scores. Fill in its `score` column.")
    if unrated := len(items) - len(scores):
        typer.echo(f"{sheet}: {unrated} of {len(items)} rows have no score.", err=True)
    return scores


if __name__ == "__main__":
    run(app)
