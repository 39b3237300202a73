import json

import relcf
from relcf.training import recipes
from relcf.training.trainer import Trainer
from scripts.reproduce_covered import app
from tests.dataset.conftest import SAMPLE
from tests.scripts.conftest import cells


def test_the_table_has_every_method_after_as_many_documents(call, encoder, tmp_path, monkeypatch):
    short = recipes._RECIPES["small", "kd-docre"] | {"encoder": encoder, "epochs": 2, "margins": (-8.0, -9.0)}
    monkeypatch.setitem(recipes._RECIPES, ("small", "kd-docre"), short)
    seen, loss = {}, Trainer._loss

    def counting(self, batch):
        name = self.checkpoints.folder.parent.name
        seen[name] = seen.get(name, 0) + sum(len(unit.examples) for unit in batch)
        return loss(self, batch)

    monkeypatch.setattr(Trainer, "_loss", counting)
    work, train, test = (tmp_path / name for name in ("work", "train.jsonl", "test.jsonl"))
    for path, rows in ((train, 10), (test, 4)):
        path.write_bytes(b"".join((SAMPLE / path.name).read_bytes().splitlines(keepends=True)[:rows]))
    options = ("--seeds", 1, "--validation-share", 0.1)
    status, printed, _ = call(app, work, "--train", train, "--test", test, *options)
    assert status == 0 and printed.count("Brackets hold the 95% interval") == 6 and (work / "results.png").exists()
    assert seen.keys() == {"factual-0", "cf-only-0", "paired-0", "masked-0", "mixed-0"}
    assert all(abs(count - 20) <= 2 for count in seen.values())

    # This run was scored on outputs that the others' frozen layers left, and `predict` has none.
    alone = {split: tmp_path / f"{split}.json" for split in ("test", "test_cf")}
    for split, path in alone.items():
        relcf.export(work / "invented", split=split, format="docred", output=tmp_path / f"{split}-rows.json")
        relcf.predict(work / "paired-0", input=tmp_path / f"{split}-rows.json", output=path)
    again = relcf.score(work / "invented", predictions=alone["test"], cf_predictions=alone["test_cf"])
    scores = json.loads((work / "paired-0" / "scores.json").read_text())
    assert again.counterfactual.predicted and scores["invented names"]["by_document"] == again.by_document
    assert cells(printed, "paired")[3] == f"{100 * again.f1:.1f}"
    test.write_bytes(b"".join(test.read_bytes().splitlines(keepends=True)[1:]))
    assert "had another test" in call(app, work, "--train", train, "--test", test, *options)[2]
