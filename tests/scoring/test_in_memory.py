from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, load_dataset

import relcf
from relcf.dataset.loading import load
from relcf.models import from_pretrained
from tests.models.tiny import save_encoder
from tests.scoring.examples import ADA, ADA_CF, perfect, sentence
from tests.training.conftest import document_rows, sentence_rows

CLASSES = ["owns", "sells", "Other"]
SENTENCES = Dataset.from_list([sentence(7, 0), sentence(8, 1), sentence(9, 2)]).cast_column(
    "relation", ClassLabel(names=CLASSES)
)


def relation(head, tail, label, head_index=0, tail_index=1):
    return SimpleNamespace(head=head, tail=tail, head_index=head_index, tail_index=tail_index, relation=label)


@pytest.mark.parametrize("held", [list, iter, Dataset.from_list, pd.DataFrame])
def test_rows_are_taken_wherever_a_path_is(held):
    scores = relcf.score(
        held([ADA_CF]),
        originals=held([ADA]),
        train=held([ADA]),
        predictions=[ADA["labels"]],
        cf_predictions=[ADA["labels"][:1]],
    )
    assert repr(scores) == (
        "Scores(precision=1.000, recall=1.000, f1=1.000, ign_f1=0.000, counterfactual.f1=0.400, consistency=0.250)"
    )


@pytest.mark.parametrize(
    "predictions",
    [
        [{"title": "Ada", "h_idx": np.int64(0), "t_idx": 1, "r": "P19"}],
        pd.DataFrame([{"title": "Ada", "h_idx": 0, "t_idx": 1, "r": "P19"}]),
        [[{"h": 0, "t": 1, "r": "P19"}]],
        [{(0, 1, "P19")}],
        {"Ada": [[0, 1, "P19"]]},
        [[relation("Ada Byron", "London", "P19")]],
    ],
)
def test_every_form_of_a_documents_predictions(predictions):
    scores = relcf.score([ADA], predictions=predictions)
    assert (scores.correct, scores.predicted) == (1, 1)


@pytest.mark.parametrize(
    "predictions",
    [
        ["owns", "Other", "Other"],
        np.array([0, 2, 2]),
        pd.Series([0, 2, 2]),
        {9: "Other", "7": 0, 8: None},
        [[relation("cat", "dog", label)] for label in ("owns", "Other", "Other")],
    ],
)
def test_every_form_of_a_sentences_prediction(predictions):
    scores = relcf.score(DatasetDict(test=SENTENCES), predictions=predictions)
    assert (scores.correct, scores.predicted, scores.gold) == (1, 1, 2)


@pytest.mark.parametrize(
    ("gold", "predictions", "message"),
    [
        ([ADA], [[], []], "2 items, and the gold 1 rows"),
        ([ADA], [[(0, "P19", 1)]], "the indexes of two entities"),
        ([ADA], [[("Ada", "London", "P19")]], "is called 'P19'"),
        ([ADA], ["P19"], "a list of triples"),
        ([ADA], [[relation("Mary Somerville", "London", "P19")]], "'Mary Somerville', which 'Ada' lacks"),
        ([ADA], None, "a file, a list or a mapping"),
        (SENTENCES, [0, 1, 3], "class id 3"),
        (SENTENCES, [0, 1, -100], "class id -100"),
        (SENTENCES, np.eye(3), "one label"),
        (SENTENCES, {7: 0, "7": 1}, "in two ways"),
        ([sentence(1, "owns")], [0], "does not declare"),
        ({"train": [ADA]}, [[]], "no split 'test'"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(gold, predictions, message):
    with pytest.raises(relcf.RelcfError, match=message):
        relcf.score(gold, predictions=predictions)


@pytest.mark.parametrize("task", ["documents", "sentences"])
def test_a_models_relations_score_as_its_run_did(task, tmp_path):
    rows = (document_rows if task == "documents" else sentence_rows)(range(6))
    data = {"train": rows, "test": rows[:4]}
    encoder = save_encoder(tmp_path / "encoder")
    run = relcf.train(data, output_dir=tmp_path / "run", encoder=encoder, recipe="small", epochs=8)
    scores = relcf.score(data, predictions=from_pretrained(run.folder).predict(data["test"]))
    assert scores == run.scores and scores.predicted


def test_a_dataset_in_memory_is_its_folder(built_sample, tmp_path):
    rows = load_dataset(str(built_sample), "mixed")
    files = {"predictions": perfect(tmp_path / "f", rows["test"]), "cf_predictions": []}
    ours, theirs = relcf.score(rows, **files), relcf.score(built_sample, **files)
    assert (ours.pairs, ours.data.sha256) == (theirs.pairs, theirs.data.sha256)

    data, folder = load(rows), load(built_sample, config="mixed")
    assert (data.config, data.task, data.splits) == (folder.config, folder.task, folder.splits)
    assert data.split("train", limit=5).records == folder.split("train", limit=5).records
    assert data.split("train").links == folder.split("train").links
    assert load({"train": [ADA]}).config is None
    assert load({"train": SENTENCES}).labels == tuple(CLASSES)
