import json
from dataclasses import replace

import pytest
import torch
from datasets import ClassLabel, Dataset, Features, Value
from safetensors.torch import load_file

import relcf
from relcf import RelcfError
from relcf.dataset.loading import load
from relcf.formats import to_row
from relcf.labels import SEMEVAL_LABELS
from relcf.models import from_pretrained
from relcf.records import Triple
from relcf.scoring import score_predictions
from relcf.training import Run, recipes
from relcf.training.distributed import predict_marked
from relcf.training.splits import choose_splits
from tests.dataset.conftest import SAMPLE
from tests.models.tiny import document
from tests.training.conftest import document_rows, sentence_rows, weights, write_dataset


@pytest.mark.parametrize("model", ["kd-docre", "atlop"])
def test_document_models_overfit(train, documents, model):
    run = train(documents, model=model, validation_split="train", epochs=16, eval_every=16, encoder_rate=2e-3)
    assert run.scores.f1 == 1


def test_r_bert_overfits(train, sentences):
    run = train(sentences, epochs=40, encoder_rate=3e-3, head_rate=1e-2)
    assert (run.training.model, run.scores.f1, run.scores.accuracy) == ("r-bert", 1, 1)
    assert run.training.chosen_step == run.training.steps == 40


def test_accumulated_batches_train_as_one_large_batch(train, documents):
    options = {"recipe": "paper", "model": "atlop", "encoder_rate": 2e-4}  # No dropout, with this encoder.
    large, small = (train(documents, f"{n}", batch_size=n, accumulation=4 // n, **options) for n in (4, 1))
    torch.testing.assert_close(weights(small), weights(large), atol=2e-5, rtol=0)


def test_the_seed_decides_the_weights(train, sentences):
    first, again, other = (weights(train(sentences, name, seed=seed)) for name, seed in (("a", 1), ("b", 1), ("c", 2)))
    torch.testing.assert_close(again, first, atol=0, rtol=0)
    assert not torch.equal(other["output.1.weight"], first["output.1.weight"])


def test_the_best_validated_weights_are_saved_not_the_last(train, tmp_path):
    # Validation has the wrong labels, so the more the model learns, the worse it does there.
    rows = sentence_rows(range(9))
    wrong = [row | {"relation": rows[n - 1]["relation"]} for n, row in enumerate(rows)]
    data = write_dataset(tmp_path / "data", train=rows, dev=wrong, test=wrong)
    run = train(data, epochs=20, eval_every=2, warmup=1, encoder_rate=3e-3, head_rate=1e-2)
    scores = {epoch.step: epoch.validation_f1 for epoch in run.training.history[1::2]}
    assert run.scores.f1 == scores[run.training.chosen_step] == max(scores.values()) > scores[run.training.steps]


def test_the_margin_is_chosen_on_validation_and_saved(train, tmp_path, monkeypatch):
    monkeypatch.setitem(recipes._RECIPES["small", "kd-docre"], "margins", (50.0, -50.0, -1.0))
    held_out = document_rows(range(10, 30))
    run = train(write_dataset(tmp_path / "data", train=document_rows(range(7)), dev=held_out, test=held_out))
    model = from_pretrained(run.folder)
    test = load(tmp_path / "data").split("test")
    answers = predict_marked(model, model.mark(test.records, name=""), margins=run.training.settings.margins)
    f1s = [score_predictions(test, predictions).f1 for predictions in answers]
    assert run.scores.f1 == max(f1s) > f1s[0]


def test_metrics_say_how_the_model_was_made_without_local_paths(train, documents, tmp_path, caplog):
    caplog.set_level("INFO", logger="relcf")
    run = train(documents, recipe=None, max_steps=9, limit=4)
    training = json.loads((run.folder / "metrics.json").read_bytes())["training"]
    assert (training["train"]["name"], training["train"]["rows"], training["encoder"]["name"]) == ("stories", 4, "tiny")
    assert [epoch["step"] for epoch in training["history"]] == [4, 8, 9]
    assert Run.read(run.folder) == run
    assert {path.name for path in run.folder.iterdir()} == {"metrics.json", "model", "predictions"}
    assert all(tmp_path.parent.name not in path.read_text(encoding="utf-8") for path in run.folder.rglob("*.json"))
    assert torch.cuda.is_available() or "the recipe is `small`" in caplog.text


def test_what_cannot_be_learnt_is_counted_before_training(train, tmp_path, caplog):
    lone = replace(document(8), entities=document(8).entities[:1], triples=(Triple(0, 0, "Liking"),))
    new = replace(document(9), triples=(Triple(0, 1, "Envy"), Triple(1, 0, "Envy")))
    data = write_dataset(tmp_path / "data", train=[*document_rows(range(4)), to_row(lone)], test=[to_row(new)])
    with pytest.raises(RelcfError, match="Cannot load the model"):
        train(data, encoder=str(tmp_path / "data"))
    for message in ("missed: Envy (2)", "1 triples relate an entity to itself", "1 documents have no pair"):
        assert message in caplog.text


def test_a_limit_keeps_the_counterfactuals_of_the_kept_test_rows(train, tmp_path, caplog):
    rows = [row | {"is_counterfactual": False, "original_id": row["id"]} for row in sentence_rows(range(9))]
    edited = [rows[0] | {"id": f"{n}-cf1", "is_counterfactual": True, "original_id": str(n)} for n in (7, 8, 6, 5, 3)]
    data = write_dataset(tmp_path / "data", train=rows, test=rows, test_cf=edited)
    scores = train(data, "four", limit=4).scores
    assert scores.pairs.paired == scores.counterfactual.data.rows == 1
    assert train(data, "three", limit=3).scores.pairs is None
    assert "consistency will not be measured" in caplog.text

    with pytest.raises(RelcfError, match="is a counterfactual of a row"):
        train(write_dataset(tmp_path / "apart", train=rows, test=rows[:3], test_cf=edited))
    assert not (tmp_path / "run" / "checkpoint").exists()


def test_a_named_negative_class_is_left_out_of_validation_and_test(train, tmp_path):
    rows = [row | {"relation": row["relation"].replace("no_relation", "false")} for row in sentence_rows(range(9))]
    data = write_dataset(tmp_path / "data", train=rows, dev=rows, test=rows)
    run = train(data, negative_label="false", epochs=1)
    assert run.scores.gold == 6
    assert run.training.history[0].validation_f1 == run.scores.f1 != run.scores.accuracy
    with pytest.raises(RelcfError, match="Did you mean 'false'"):
        train(data, "slip", negative_label="False")


def test_negative_triples_are_not_learnt_as_a_relation(train):
    rows = [to_row(replace(d, triples=(*d.triples, Triple(1, 0, "NA")))) for d in map(document, range(4))]
    assert from_pretrained(train({"train": rows}, max_steps=1).folder).config.labels == ("Fear of", "Liking")


def test_an_unlabelled_test_split_is_predicted_but_not_scored(train, tmp_path):
    blind = [row | {"labels": None} for row in document_rows(range(2))]
    run = train(write_dataset(tmp_path / "data", train=document_rows(range(3)), test=blind), epochs=1)
    assert json.loads((run.folder / "metrics.json").read_bytes())["f1"] is None
    assert Run.read(run.folder).scores is None
    assert (run.folder / "predictions" / "test.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "r-bert"}, "must be kd-docre or atlop"),
        ({"recipe": "smal"}, "Did you mean 'small'"),
        ({"epochs": 0}, "epochs"),
        ({"limit": 0}, "`limit` must be at least 1"),
        ({"train_split": "train_v9"}, "no split 'train_v9'"),
        ({"validation_split": "test"}, "must not be trained or chosen on it"),
        ({"validation_split": "test", "test_split": "none"}, "must not be trained or chosen on it"),
        ({"validation_split": "test", "test_split": "validation"}, "must not be trained or chosen on it"),
        ({"test_split": "exam"}, "no split 'exam'"),
        ({"log_with": ["abacus"]}, "not an installed tracker"),
        ({"encoder_rate": 1e30}, "The loss is nan"),
    ],
)
def test_mistakes_are_explained(train, documents, options, message):
    with pytest.raises(RelcfError, match=message):
        train(documents, **options)


def test_accumulation_set_in_accelerate_is_refused_not_ignored(train, documents, monkeypatch):
    monkeypatch.setenv("ACCELERATE_GRADIENT_ACCUMULATION_STEPS", "4")
    with pytest.raises(RelcfError, match="`accumulation`"):
        train(documents)


def test_the_hub_semevals_columns_train_with_its_class_ids(train, tmp_path):
    features = Features({"sentence": Value("string"), "relation": ClassLabel(names=list(SEMEVAL_LABELS))})
    rows = [{"sentence": row["sentence"], "relation": 18 - n} for n, row in enumerate(sentence_rows(range(4)))]
    for split in ("train", "test"):
        Dataset.from_list(rows, features).to_parquet(tmp_path / "semeval" / f"{split}.parquet")
    run = train(tmp_path / "semeval", epochs=1)
    assert from_pretrained(run.folder).config.labels == SEMEVAL_LABELS
    assert run.scores.gold == 3 and run.scores.macro_f1 is not None


def test_the_frozen_share_of_the_encoder_stays_as_it_was(train, documents, encoder):
    before, after = load_file(f"{encoder}/model.safetensors"), weights(train(documents, epochs=1, freeze=0.5))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed and all(name.startswith("encoder.layer.1.") for name in changed)


@pytest.mark.parametrize("recipe", ["paper", "small"])
def test_mixed_documents_get_half_the_epochs_unless_told(recipe):
    def epochs(model, mixed, **overrides):
        return recipes.resolve(recipe, model, mixed=mixed, overrides=overrides).epochs

    assert epochs("kd-docre", True) * 2 == epochs("kd-docre", False)
    assert epochs("kd-docre", True, epochs=7) == 7
    assert epochs("r-bert", True) == epochs("r-bert", False)


def test_a_tracker_gets_the_losses_and_scores(train, documents):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    run = train(documents, log_with=["tensorboard"])
    log = events.EventAccumulator(str(run.folder / "logs" / "relcf")).Reload()
    assert [e.value for e in log.Scalars("epoch_loss")] == pytest.approx([e.loss for e in run.training.history])
    assert log.Scalars("test_f1")[0].value == pytest.approx(run.scores.f1)


def test_predict_then_score_gives_the_runs_figures(built_sample, tmp_path, caplog):
    run = relcf.train(built_sample, config="mixed", recipe="small", output_dir=tmp_path / "run", max_steps=40)
    assert "model-written sample" in caplog.text
    for split in ("test", "test_cf"):
        rows = tmp_path / f"{split}.json"
        relcf.export(built_sample, config="mixed", split=split, format="docred", output=rows)
        relcf.predict(run.folder, input=rows, output=tmp_path / f"{split}.predicted")
    scores = relcf.score(
        built_sample,
        config="mixed",
        predictions=tmp_path / "test.predicted",
        cf_predictions=tmp_path / "test_cf.predicted",
    )
    metrics = json.loads((run.folder / "metrics.json").read_bytes())
    assert metrics["sample"] is True and metrics["f1"] > 0 and metrics["consistency"] is not None
    assert metrics == scores.model_dump() | {"training": metrics["training"]}


def test_a_limited_runs_predictions_are_not_scored_on_more_rows(train, documents):
    run = train(documents, limit=3)
    predictions = run.folder / "predictions" / "test.json"
    with pytest.raises(RelcfError, match="is for 3 rows, as its run had `limit`"):
        relcf.score(documents, predictions=predictions)
    assert relcf.score(document_rows(range(3)), predictions=predictions).f1 == run.scores.f1


def test_a_validation_share_has_no_near_duplicate_in_training(tmp_path):
    rows = list(map(json.loads, (SAMPLE / "train.jsonl").read_bytes().splitlines()[:20]))
    copies = [row | {"title": f"{row['title']} again", "sents": [*row["sents"], ["The", "end", "."]]} for row in rows]
    data = load(write_dataset(tmp_path / "twice", train=rows + copies))
    splits = choose_splits(data, "train", None, None, limit=None, paired=False, negative=None, validation_share=0.2)
    trained, held_out = (
        {record.sentences[0] for record in split.records} for split in (splits.train, splits.validation)
    )
    assert len(splits.validation.records) == 8 and len(trained | held_out) == 20 and not trained & held_out
