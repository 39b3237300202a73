"""Datasets, recipes, schemas, reply caches and release records that earlier versions wrote."""

import json
import re
import shutil
import tomllib

import pytest
from datasets import load_dataset

import relcf
from tests.backends.llm.scripted_server import ScriptedServer, error
from tests.pins.pinned import (
    EXPORTS,
    FIXTURES,
    INPUTS,
    LATER,
    REPO,
    ROOT,
    assert_holds,
    counts,
    read_json,
    run_program,
    stored_rows,
)

DATASETS = sorted({path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.rglob("manifest.json")})
DATASETS.remove("published")


def loaded_rows(folder, config, tmp_path):
    """Each split's rows, as a user loads them."""
    splits = load_dataset(str(folder), config, cache_dir=str(tmp_path / "loaded"))
    return {name: split.to_list() for name, split in splits.items()}


def without_similarities(splits):
    """A replacement's `reason` prints them rounded, and another CPU may round one the other way."""
    return json.loads(re.sub(r"similarity: -?[\d.]+", "similarity", json.dumps(splits)))


def assert_rebuilt(folder, tmp_path):
    """The folder has the rows, the counts and the settings of the fixture that it was copied from."""
    was, rows = read_json(FIXTURES / folder.name / "manifest.json"), stored_rows(FIXTURES / folder.name)
    for config, splits in was["configs"].items():
        then, now = {split: rows[config, split] for split in splits}, loaded_rows(folder, config, tmp_path)
        assert_holds(without_similarities(now), without_similarities(then), config)
    kept = {key: was[key] for key in ("task", "recipe", "counts", "labels")}
    assert_holds(read_json(folder / "manifest.json"), kept, "manifest")
    assert relcf.check(folder).inputs[0].rows == relcf.check(FIXTURES / folder.name).inputs[0].rows


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ScriptedServer() as server:
        server.script = lambda body: error(400, "This reply should have come from the cache.")
        yield server


@pytest.mark.parametrize("name", DATASETS)
def test_an_old_dataset_is_checked_exported_and_reported(name, old):
    folder, stored = old / name, stored_rows(old / name)
    manifest = read_json(folder / "manifest.json")
    checked = relcf.check(folder)
    assert checked.ok
    assert_holds(checked.inputs[0].counts, {f"{config}/{split}": len(rows) for (config, split), rows in stored.items()})

    rows, output = stored["mixed", "train"], old / "exported"
    if manifest["task"] == "documents":
        relcf.export(folder, split="train", format="docred", output=output)
        columns = ("title", "sents", "vertexSet", "labels")
        assert_holds(read_json(output), [{column: row[column] for column in columns} for row in rows])
    else:
        relcf.export(folder, split="train", format="semeval", output=output)
        records = [record.splitlines() for record in output.read_text(encoding="utf-8").strip().split("\n\n")]
        exported = [(lines[0].partition("\t")[2], lines[1]) for lines in records]
        assert exported == [(f'"{row["sentence"]}"', manifest["labels"][row["relation"]]) for row in rows]

    assert relcf.report(folder, output=old / "report.html").stat().st_size


def test_the_paper_preset_rebuilds_an_old_folder_with_the_same_rows(old, tmp_path):
    relcf.build(old / "paper")
    assert_rebuilt(old / "paper", tmp_path)


def test_an_old_folder_takes_a_build_of_other_data(old):
    before = set((old / "default" / "data").iterdir())
    result = relcf.build(old / "default", train=old / "source" / "train.txt", method="random-phrase")
    assert result.kept["train"] and relcf.check(old / "default").ok
    assert not before & set((old / "default" / "data").iterdir())


@pytest.mark.parametrize("name", ["pspc", "pspc-semeval", "cf-cot"])
def test_an_old_recipe_and_reply_cache_give_the_same_rows_without_a_request(name, old, server, tmp_path):
    """The first has a schema of its own, and the others have the built-in one."""
    options = {"base_url": server.url, "cache_dir": old / "cache", "revised_prompt": False}
    assert relcf.estimate(old / name, **options).usage.requests == 0
    relcf.build(old / name, **options)
    assert not server.calls
    assert_rebuilt(old / name, tmp_path)


def phrases_in(schema):
    relations = tomllib.loads(schema.read_text(encoding="utf-8"))["relations"]
    parts = [part for relation in relations for part in (relation, *relation.get("scenarios", ()))]
    return {phrase for part in parts for key in ("phrases", "reverse") for phrase in part.get(key, ())}


def new_terms(folder, tmp_path):
    return {row["new_term"] for row in loaded_rows(folder, "cf-only", tmp_path)["train"]}


def test_an_old_schema_gives_its_phrases(old, tmp_path):
    relcf.build(old / "random-phrase", method="random-phrase")
    # A phrase's verb may be inflected to fit its sentence.
    stems = {phrase.split()[-1].removesuffix("s") for phrase in phrases_in(old / "random-phrase" / "schema.toml")}
    terms = new_terms(old / "random-phrase", tmp_path)
    assert len(terms) > 2 and all(term.split()[-1].startswith(tuple(stems)) for term in terms)


@pytest.mark.parametrize("edited", [False, True])
def test_an_old_derived_schema_is_used_once_it_is_edited(edited, old, tmp_path):
    folder = old / "309b56f" / "own-labels"
    text = (folder / "relations.toml").read_text(encoding="utf-8")
    if edited:
        text = re.sub(r'(?m)^    "[a-z ]+",$', lambda phrase: f'    "toasted {phrase.start()}",', text)
        (folder / "relations.toml").write_text(text, encoding="utf-8")
    relcf.build(folder, train=INPUTS / "own-labels.csv", method="random-phrase")
    terms = new_terms(folder, tmp_path)
    assert terms and {"toasted" in term for term in terms} == {edited}
    assert not edited or (folder / "relations.toml").read_text(encoding="utf-8") == text


def test_an_old_review_sheet_still_decides(old, server, tmp_path):
    """It accepts one row, rejects one and corrects one."""
    sheet = old / "309b56f" / "sheets" / "review.csv"
    written = sheet.read_bytes()
    relcf.build(old / "cf-cot", base_url=server.url, cache_dir=old / "cache", revised_prompt=False, review=sheet)
    rows = loaded_rows(old / "cf-cot", "cf-only", tmp_path)["train"]
    assert_holds(rows, stored_rows(LATER / "reviewed")["cf-only", "train"])
    assert len(rows) == len(stored_rows(FIXTURES / "cf-cot")["cf-only", "train"]) - 1
    assert sheet.read_bytes() == written


def test_old_ratings_are_scored():
    sheets = LATER / "sheets"
    status, table = run_program(ROOT, "scripts/rating_sheet.py", "score", sheets / "key.json", sheets / "ratings.csv")
    assert status == 0 and "4 of 4" in table and "1.25" in table


@pytest.mark.parametrize("name", EXPORTS.values())
def test_an_old_export_is_read_whole(name):
    assert_holds(counts(LATER / "exported" / name), read_json(LATER / "exported.json")[name])


def test_an_old_brat_export_is_replaced_unless_it_was_edited(old):
    dataset, folder = old / "309b56f" / "documents", old / "309b56f" / "exported" / "brat"
    edited = shutil.copytree(folder, old / "edited")
    relcf.export(dataset, config="factual", split="test", format="brat", output=folder)
    assert len(list(folder.glob("*.ann"))) == len(stored_rows(dataset)["factual", "test"])

    next(edited.glob("*.ann")).write_text("", encoding="utf-8")
    with pytest.raises(relcf.RelcfError, match="edited"):
        relcf.export(dataset, config="factual", split="test", format="brat", output=edited)


def test_the_blocks_of_an_old_stopped_build_are_listed_and_cleared(old):
    """A block is named by the code that made it, so no other version builds on it."""
    cache = old / "309b56f" / "cache"
    assert "1 finished block" in run_program(ROOT, "relcf", "cache", "--cache-dir", cache)[1]
    assert run_program(ROOT, "relcf", "cache", "--clear", "--cache-dir", cache)[0] == 0
    assert not list(cache.rglob("*.gz"))


@pytest.fixture
def published(hub):
    """The repository that `cf-cot` was published to as v1.0.0, with a file that somebody added by hand."""
    folder = FIXTURES / "published"
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    hub.add(REPO, files | {"NOTES.txt": "Not relcf's."}, tag="v1.0.0")
    return hub.repo(REPO)


def test_an_old_release_is_recognised_as_the_same_content(old, published):
    head = published.head
    assert relcf.publish(old / "cf-cot", repo=REPO, version="1.0.0").outcome == "unchanged"
    with pytest.raises(relcf.RelcfError, match=r"v1\.0\.0"):
        relcf.publish(old / "pspc", repo=REPO, version="1.0.0")
    assert published.head == head


def test_a_next_version_goes_on_top_of_an_old_release(old, published):
    first = dict(published.files("v1.0.0"))
    record = json.loads(first["release.json"])
    result = relcf.publish(old / "pspc", repo=REPO, version="1.1.0")
    assert (result.outcome, result.previous) == ("published", "v1.0.0")
    assert ("cf-cot", "pspc") in map(tuple, result.differences.values())

    files, data = published.files("v1.1.0"), {f"data/{path.name}" for path in (old / "pspc" / "data").iterdir()}
    assert {name for name in files if name.startswith("data/")} == data
    assert "NOTES.txt" in files and record["summary"] in files["README.md"].decode()
    assert published.files("v1.0.0") == first
    for revision, name in {"v1.0.0": "cf-cot", "v1.1.0": "pspc"}.items():
        rows = load_dataset(REPO, "mixed", split="train", revision=revision).to_list()
        assert rows == stored_rows(old / name)["mixed", "train"]
