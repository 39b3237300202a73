import json
from types import SimpleNamespace

import relcf
from relcf.records import Triple
from relcf.training import recipes
from relcf.training.trainer import Trainer
from scripts.reproduce_covered import METHODS, app, supported_f1
from tests.dataset.conftest import SAMPLE
from tests.models.tiny import document
from tests.scripts.conftest import cells


def test_an_unsupported_label_is_neither_right_nor_wrong():
    told = document(0)
    stated, unsupported = told.triples
    split = SimpleNamespace(records=[told] * 4, supported=[(True, False)] * 4)
    answers = [[stated], [stated, unsupported], [unsupported], [stated, Triple(1, 0, stated.relation)]]
    assert supported_f1(split, answers) == [(2, 2), (2, 2), (0, 1), (2, 3)]


def test_the_table_has_every_method_and_the_figures_of_score_and_audit(call, encoder, tmp_path, monkeypatch):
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
    assert seen.keys() == {"factual-0", "cf-only-0", "paired-0", "masked-0", "mixed-0", "factual-long-0"}
    assert seen["paired-0"] == seen["factual-long-0"] == 1.5 * seen["factual-0"] == 1.5 * seen["masked-0"]

    # This run was scored on outputs that the others' frozen layers left, and `predict` has none.
    alone = {split: tmp_path / f"{split}.json" for split in ("test", "test_cf")}
    for split, path in alone.items():
        relcf.export(work / "invented", split=split, format="docred", output=tmp_path / f"{split}-rows.json")
        relcf.predict(work / "paired-0", input=tmp_path / f"{split}-rows.json", output=path)
    again = relcf.score(work / "invented", predictions=alone["test"], cf_predictions=alone["test_cf"])
    scores = json.loads((work / "paired-0" / "scores.json").read_text())
    assert again.counterfactual.predicted and scores["invented names"]["by_document"] == again.by_document
    audit = relcf.audit(work / "paired-0", work / "invented", names_only=False)
    for row, figure in (("F1 on the originals", again.f1), ("invented names: name dependence", audit.name_dependence)):
        assert figure and cells(printed, row)[METHODS.index("paired")].startswith(f"{100 * figure:.1f} (")
    test.write_bytes(b"".join(test.read_bytes().splitlines(keepends=True)[1:]))
    assert "had another test" in call(app, work, "--train", train, "--test", test, *options)[2]
