"""Build redocred_cf from the bundled sample, load it as a user would, and show one pair. Run from the root."""

from pathlib import Path

import evaluate
import typer
from datasets import disable_progress_bars, load_dataset

import relcf
from relcf.cli.console import run
from relcf.dataset.staging import current_manifest
from relcf.relation_names import relation_name

FOLDER = "redocred_cf"
NEXT = """
Next, after `source .venv/bin/activate`:
  data = datasets.load_dataset("redocred_cf", "mixed")     # in Python
  metric = evaluate.load("pairwise_consistency")
  relcf.audit(my_extractor, "redocred_cf").summary()       # does it read, or remember?
  relcf report redocred_cf --output report.html            # see every pair
  python builders/covered.py                               # build it from the real Re-DocRED
  accelerate launch train.py --dataset redocred_cf --paired --output-dir run"""

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def quickstart() -> None:
    built = current_manifest(Path(FOLDER))
    if built and not built.sample:
        print(f"{FOLDER} already holds a real build, which is kept.")
    else:
        relcf.build(FOLDER, sample=True)
        print(f"Built {FOLDER} from the bundled, model-written sample: for trying relcf, not for measuring.")
    disable_progress_bars()
    data = load_dataset(FOLDER, "mixed")
    print("Rows of mixed:", ", ".join(f"{split} {len(rows)}" for split, rows in data.items()))
    originals, made = (data["test"], data["test_cf"]) if "test_cf" in data else (data["train"], data["train"])
    counterfactual = next(row for row in made if row["is_counterfactual"])
    for label, row in (("Factual", originals[counterfactual["original_doc_id"]]), ("Counterfactual", counterfactual)):
        print(f"\n{label}:\n  {row.get('text') or ' '.join(word for words in row['sents'] for word in words)}")
        for triple in row["labels"][:3]:
            head, tail = (row["vertexSet"][triple[end]][0]["name"] for end in "ht")
            print(f"    ({head}, {relation_name(triple['r'])}, {tail})")
    print(f"\nThe metric loads too: {evaluate.load('pairwise_consistency').name}")
    print(NEXT)


if __name__ == "__main__":
    run(app)
