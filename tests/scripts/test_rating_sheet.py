import csv
import io
import json

import pytest

import relcf
from scripts.rating_sheet import app
from tests.methods.sentences.baselines.conftest import CONTENT
from tests.scripts.conftest import cells
from tests.training.conftest import write_dataset

OPENINGS = ["=1+1", "+x;=A1", "@SUM(1),-2", 'Café "x"']


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    root = tmp_path_factory.mktemp("rated")
    rows = [{"sentence": f"{text} <e1>tea</e1> was in a <e2>tin</e2>", "relation": CONTENT} for text in OPENINGS]
    train = write_dataset(root / "seed", train=rows) / "train.jsonl"
    return [relcf.build(root / f"seed-{n}", train=train, method="random-phrase", seed=n).folder for n in range(2)]


@pytest.fixture
def drawn(call, datasets, tmp_path):
    sheet, key = tmp_path / "sheet.csv", tmp_path / "key.json"
    status, _, error = call(app, "draw", *datasets, "--sheet", sheet, "--key", key)
    assert status == 0 and "has only 4 counterfactuals" in error
    return sheet, key


def filled(drawn, name, scores, *, encoding="utf-8", delimiter=",", title=()):
    """`scores` has a character for each row: the first dataset's rows, and then the second's."""
    origins = json.loads(drawn[1].read_text())["items"]
    header, *rows = csv.reader(io.StringIO(drawn[0].read_text(encoding="utf-8-sig")))
    rows.sort(key=lambda row: origins[row[0]]["dataset"])
    with (path := drawn[0].with_name(f"{name}.csv")).open("w", encoding=encoding, errors="replace", newline="") as file:
        lines = [[*row[:3], score.strip()] for row, score in zip(rows, scores, strict=True)]
        csv.writer(file, delimiter=delimiter).writerows([*title, header, *lines])
    return path


def test_the_sheet_is_blind_shuffled_and_holds_no_formula(drawn):
    text = drawn[0].read_text(encoding="utf-8-sig")
    assert "seed-" not in text and "random" not in text and "Café" in text
    order = [origin["dataset"] for origin in json.loads(drawn[1].read_text())["items"].values()]
    assert len(order) == 8 and order not in (sorted(order), sorted(order, reverse=True))
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter)
        assert not [cell for row in rows for cell in row if cell.lstrip(' "').startswith(tuple("=+-@"))]


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"encoding": "utf-8-sig", "delimiter": ";", "title": [["Mine"], []]},
        {"encoding": "utf-16", "delimiter": "\t"},
    ],
)
def test_means_and_agreement(call, drawn, datasets, saved):
    ann, bo = filled(drawn, "ann", "22210011", **saved), filled(drawn, "bo", "2211000 ")
    status, out, error = call(app, "score", drawn[1], ann, bo)
    assert status == 0 and "1 of 8 rows have no score" in error
    assert cells(out, datasets[0]) == ["4 of 4", "1.62", "0%", "38%", "62%"]
    assert cells(out, datasets[1]) == ["4 of 4", "0.38", "62%", "38%", "0%"]
    # The mean squared difference is 2/7, and 72/49 by chance.
    assert cells(out, "ann and bo") == ["7", "71%", "0.81"]


@pytest.mark.parametrize(("scores", "message"), [("22213011", "row 6: the score is '3'"), (" " * 8, "has no scores")])
def test_a_bad_sheet_is_refused(call, drawn, scores, message):
    status, _, error = call(app, "score", drawn[1], filled(drawn, "ann", scores))
    assert status == 1 and message in error


def test_a_sheet_is_never_overwritten_or_read_with_another_key(call, drawn, datasets, tmp_path):
    ann, other = filled(drawn, "ann", "22210011"), tmp_path / "other.json"
    assert "would be overwritten" in call(app, "draw", *datasets, "--sheet", ann, "--key", other)[2]
    call(app, "draw", *datasets, "--sheet", tmp_path / "other.csv", "--key", other, "--seed", 1)
    assert "is not in the key" in call(app, "score", other, ann)[2]
    assert "is not a key" in call(app, "score", ann, other)[2]
