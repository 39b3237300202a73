"""Recipes, seeds and mistakes."""

import copy
import json
import shutil

import pytest
import tomli_w

import relcf
from relcf import RelcfError
from relcf.backends.embedding.encoder import Encoder
from relcf.cli import app
from relcf.cli.console import run
from relcf.dataset.recipe import read_recipe
from relcf.dataset.release import Release
from tests.dataset.test_release import contents


def broken(rows, *, pos=None, head=None):
    rows = copy.deepcopy(rows)
    rows[2]["vertexSet"][1][0]["pos"] = pos or rows[2]["vertexSet"][1][0]["pos"]
    rows[2]["labels"][0]["h"] = head or 0
    return json.dumps(rows)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (lambda rows: None, []),
        (lambda rows: json.dumps(rows)[:-40], ["JSON"]),
        (lambda rows: broken(rows, pos=[3, 999]), ["TITLE", "vertexSet[1][0].pos", "--skip-invalid"]),
        (lambda rows: broken(rows, head=99), ["TITLE", "labels[0].h", "99"]),
        (lambda rows: json.dumps([*rows[:2], rows[2] | {"labels": None}]), ["TITLE", "no labels"]),
    ],
    ids=["missing", "cut short", "span", "index", "partly unlabelled"],
)
def test_bad_input_gets_one_message_before_any_embedding(
    content, named, built_sample, sample_rows, tmp_path, capsys, monkeypatch
):
    folder, seed = shutil.copytree(built_sample, tmp_path / "cf"), tmp_path / "seed.json"
    if text := content(sample_rows["test"]):
        seed.write_text(text)
    monkeypatch.setattr(Encoder, "embed", None)
    with pytest.raises(SystemExit, match="1"):
        run(app, ["build", str(folder), "--train", str(seed)])
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("error: ") == 1
    for words in ["seed.json", *named]:
        assert words.replace("TITLE", sample_rows["test"][2]["title"]) in printed.err
    assert contents(folder) == contents(built_sample)


def test_skipped_records_are_listed_and_the_summary_says_what_was_kept(sample_rows, tmp_path, capsys):
    (tmp_path / "seed.json").write_text(broken(sample_rows["train"], head=99))
    with pytest.raises(SystemExit, match="0"):
        run(app, ["build", str(tmp_path / "cf"), "--test", str(tmp_path / "seed.json"), "--skip-invalid"])
    manifest, printed = Release.open(tmp_path / "cf").manifest, capsys.readouterr()
    (skipped,) = manifest.inputs["test"].skipped
    assert sample_rows["train"][2]["title"] in skipped and skipped in printed.err
    assert f"test_cf {manifest.counts['test_cf'].kept} " in " ".join(printed.out.split())


def test_a_build_that_keeps_nothing_fails_with_the_reasons(tmp_path):
    with pytest.raises(RelcfError, match=r"No counterfactual(.|\n)*too-few-affected(.|\n)*invented"):
        relcf.build(tmp_path / "new" / "cf", sample=True, limit=1, names="corpus")
    assert list(tmp_path.iterdir()) == []


def test_a_readme_that_we_did_not_write_is_not_replaced(tmp_path):
    (tmp_path / "README.md").write_text("my notes")
    with pytest.raises(RelcfError, match="not written by relcf"):
        relcf.build(tmp_path, sample=True)
    assert (tmp_path / "README.md").read_text() == "my notes"


def test_options_override_the_recipe_and_another_seed_drops_its_licence(tmp_path):
    recipe = {"seed": 3, "source": {"train": "a.json", "license": "mit"}, "covered": {"preset": "paper", "best": 2}}
    (tmp_path / "recipe.toml").write_text(tomli_w.dumps(recipe))
    kept = read_recipe(tmp_path, {"variants": 1, "seed": None})
    assert (kept.seed, kept.source.train, kept.source.license) == (3, tmp_path / "a.json", "mit")
    method, set_by_file = kept.configured_method("documents")
    assert (method.seed, method.variants, method.best, method.encoder) == (3, 1, 2, "facebook/contriever")
    assert set_by_file == {"preset", "best"}
    added = read_recipe(tmp_path, {"test": "b.json"}).source
    assert (list(added.files), added.license) == (["train", "test"], "mit")
    assert read_recipe(tmp_path, {"from_hub": "ns/other"}).source.license is None


def test_the_manifests_recipe_rebuilds_the_same_bytes(built_sample, tmp_path):
    (tmp_path / "recipe.toml").write_text(tomli_w.dumps(Release.open(built_sample).manifest.recipe))
    relcf.build(tmp_path)
    assert Release.open(tmp_path).manifest == Release.open(built_sample).manifest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give one source corpus"),
        ({"sample": True, "from_hub": "ns/seed"}, "Give one source corpus"),
        ({"sample": True, "preset": "papr"}, "paper"),
        ({"sample": True, "fraction": 0.1}, "`fraction` has no effect"),
        ({"sample": True, "variants": 0}, "variants"),
    ],
)
def test_options_that_make_no_sense_are_refused(tmp_path, options, message):
    with pytest.raises(RelcfError, match=message):
        relcf.build(tmp_path, **options)


def test_a_newer_format_is_refused(built_sample, tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 2}')
    with pytest.raises(RelcfError, match="Upgrade relcf"):
        Release.open(tmp_path)


def test_a_hub_seed_is_pinned_built_and_pushed(local_encoder, hub, sample_rows, tmp_path):
    files = {"train_revised.json": sample_rows["test"], "dev_revised.json": sample_rows["validation"]}
    commit = hub.add("ns/seed", {name: json.dumps(rows) for name, rows in files.items()})
    options = f"--from-hub ns/seed --encoder {local_encoder} --license mit --push ns/cf --version 1.0.0"
    with pytest.raises(SystemExit, match="0"):
        run(app, ["build", str(tmp_path / "cf"), *options.split()])
    manifest = Release.open(tmp_path / "cf").manifest
    assert (manifest.recipe["source"]["revision"], list(manifest.inputs)) == (commit, ["train", "validation"])
    assert set(manifest.files) <= set(hub.repo("ns/cf").files("v1.0.0"))
