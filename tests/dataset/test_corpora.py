"""Corpora other than the sample."""

import json
import re
from itertools import product

import pytest

import relcf
from relcf.dataset.release import Release
from relcf.formats import to_row
from tests.dataset.invariants import assert_clean, assert_sound, pairs
from tests.methods.covered.markup import document

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.mark.parametrize("names", ["auto", "corpus"])
def test_a_language_without_spaces_keeps_its_names_unspaced(names, write_json, tmp_path):
    people = ["王 小明", "李 华", "张 伟", "陈 静", "刘 洋", "赵 敏"]
    cities = ["北京 市", "上海 市", "广州 市", "成都 市", "武汉 市", "西安 市"]
    text = "[{0}:0:人 物] 出生 于 [{1}:1:地 点] 。 | 他 一直 住 在 {1} 。"
    rows = [to_row(document(p, text.format(p, c), (0, "出生 地", 1))) for p, c in zip(people, cities, strict=True)]
    relcf.build(tmp_path / "cf", train=write_json("zh.json", rows), names=names, encoder=MULTILINGUAL, variants=2)
    assert_sound(tmp_path / "cf")
    for _, seed, row in pairs(tmp_path / "cf"):
        (person,), (city,) = row["vertexSet"]
        assert re.fullmatch("[一-鿿]{2,4}", person["name"]) and re.fullmatch("[一-鿿]+市", city["name"])
        assert person["name"] not in [name.replace(" ", "") for name in people if name != seed["title"]]
        assert (city["name"] in [name.replace(" ", "") for name in cities]) == (names == "corpus")
        assert city["name"] in "".join(row["sents"][1])
        assert row["labels"][0]["r"] == "出生 地"


def test_typed_sentences_keep_their_label_and_spacing(write_json, tmp_path):
    people = ["Ann Lee", "Mary Ray", "Ruth Okafor", "Nina Patel", "she"]
    cities = ["Oslo", "Paris", "Lima", "Cairo", "Tokyo"]

    def row(person, city):
        text = f"In {city}, where {person} was born, it rains."
        head, tail = ([text.index(name), text.index(name) + len(name)] for name in (person, city))
        return {
            "text": text,
            "h": {"pos": head, "type": "PERSON"},
            "t": {"pos": tail, "type": "CITY"},
            "relation": "born",
        }

    rows = [
        *map(row, people, cities),
        *(row(*pair) | {"relation": "no_relation"} for pair in zip(people, cities[::-1], strict=True)),
    ]
    nested = row("Joan of Riga", "Riga")
    rows.append(nested | {"t": {"pos": [nested["h"]["pos"][1] - 4, nested["h"]["pos"][1]], "type": "CITY"}})
    options = {"method": "covered", "names": "corpus", "variants": 1, "language": "en"}
    result = relcf.build(tmp_path / "cf", train=write_json("s.json", rows), **options)
    release = Release.open(tmp_path / "cf")
    mixed = [f"{a.split()[0]} {b.split()[1]}" for a, b in product(people[:-1], repeat=2)]
    possible = {f"In <e2>{c}</e2>, where <e1>{p}</e1> was born, it rains." for p, c in product([*mixed, "she"], cities)}
    seeds = {row["id"]: row for row in release.rows("factual", "train")}
    for made in release.rows("cf-only", "train"):
        seed = seeds[made["original_id"]]
        assert made["sentence"] in possible - {seed["sentence"]}
        assert ("<e1>she" in made["sentence"], made["relation"]) == ("<e1>she" in seed["sentence"], seed["relation"])
    assert result.rejected["train"]["overlapping-entities"] == 1
    assert {row["relation"] for row in release.rows("cf-only", "train")} == {0, 1}
    assert relcf.check(release.folder).problems == ()


def test_sentences_without_types_are_sent_to_pspc(write_json, tmp_path, caplog):
    seed = write_json("s.json", [{"sentence": "<e1>Rain</e1> brings <e2>floods</e2>.", "relation": "causes"}])
    with pytest.raises(relcf.RelcfError, match="no-candidates"):
        relcf.build(tmp_path / "cf", train=seed, method="covered")
    assert "no entity types" in caplog.text and '`method="pspc"`' in caplog.text


def test_re_docred_builds_sound_and_clean(real_data, tmp_path):
    relcf.build(tmp_path, test=real_data / "redocred/test_revised.json", limit=60)
    assert_sound(tmp_path)
    assert_clean(tmp_path)


def test_biored_goes_through_build_train_and_score(real_data, tmp_path):
    abstracts = (real_data / "layouts/biored-dev.PubTator").read_text(encoding="utf-8").split("\n\n")
    files = {"train": tmp_path / "train.txt", "test": tmp_path / "test.txt"}
    for file, part in zip(files.values(), (abstracts[:12], abstracts[12:30]), strict=True):
        file.write_text("\n\n".join(part) + "\n", encoding="utf-8")
    folder = tmp_path / "cf"
    relcf.build(folder, variants=1, **files)
    assert_sound(folder)
    assert_clean(folder)
    relcf.train(folder, config="mixed", output_dir=tmp_path / "run", recipe="small", max_steps=2)
    relcf.predict(tmp_path / "run", input=files["test"], output=tmp_path / "result.json")
    scores = relcf.score(folder, predictions=tmp_path / "result.json")
    metrics = json.loads((tmp_path / "run/metrics.json").read_bytes())
    assert (scores.gold, scores.predicted, scores.f1) == (metrics["gold"], metrics["predicted"], metrics["f1"])
    assert scores.gold > 100
