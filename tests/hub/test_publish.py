"""Releases of datasets, through the real client."""

import json

import pytest
import yaml
from datasets import load_dataset
from huggingface_hub import HfApi, snapshot_download

from relcf import RelcfError, publish
from relcf.dataset.release import Release
from tests.hub.releases import documents, sentences

REPO = "ns/towns"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_two_versions_are_two_commits_and_each_loads_by_its_tag(hub, tmp_path):
    first = documents(tmp_path).rows("mixed", "train")
    result = publish(tmp_path, repo=REPO, version="1.0.0")
    second = documents(tmp_path, person="Edith", rows=4).rows("mixed", "train")
    publish(tmp_path, repo=REPO, version="1.1.0")

    _, *commits = hub.repo(REPO).commits
    assert hub.repo(REPO).tags == dict(zip(("v1.0.0", "v1.1.0"), commits, strict=True))
    assert load_dataset(REPO, "mixed", revision="v1.0.0")["train"].to_list() == first
    assert load_dataset(REPO, "mixed", revision="v1.1.0")["train"].to_list() == second != first
    assert list(load_dataset(REPO, "mixed", revision="v1.0.0", streaming=True)["train"]) == first
    assert f'load_dataset("{REPO}", "mixed", revision="v1.0.0")' in str(result)


def test_the_published_card_and_manifest_are_the_releases_own(hub, tmp_path):
    for version, rows in (("1.9.0", 3), ("1.10.0", 4)):
        documents(tmp_path, rows=rows)
        publish(tmp_path, repo=REPO, version=version)
    (tmp_path / "card.md").write_text("Written after the build.", encoding="utf-8")
    before = contents(tmp_path)
    publish(tmp_path, repo=REPO, version="v2.0.0")

    published = Release.open(snapshot_download(REPO, repo_type="dataset", revision="v2.0.0"))
    card = (published.folder / "README.md").read_text(encoding="utf-8")
    assert published.damaged_files() == []
    assert f'load_dataset("{REPO}", "mixed", revision="v2.0.0")' in card
    assert (
        card.index("| v2.0.0 | 8 source rows") < card.index("| v1.10.0 | 8 source") < card.index("| v1.9.0 | 6 source")
    )
    assert "Written after the build." in card
    assert contents(tmp_path) == before


def test_a_dataset_declares_its_tasks_on_splits_that_load(hub, tmp_path):
    name = "Towns: {a} #1"
    publish(documents(tmp_path, name=name).folder, repo=REPO, version="1.0.0")

    benchmark = yaml.safe_load(hub.repo(REPO).files()["eval.yaml"])
    assert list(benchmark) == ["name", "description", "tasks"] and benchmark["name"] == name
    rows = {task["id"]: len(load_dataset(REPO, task["config"], split=task["split"])) for task in benchmark["tasks"]}
    assert rows == {"f1": 3, "counterfactual_f1": 2, "consistency": 2, "consistency_supported": 2}

    publish(sentences(tmp_path).folder, repo=REPO, version="2.0.0")
    assert "eval.yaml" not in hub.repo(REPO).files(), "labels that a model made are no benchmark"


def test_an_eval_yaml_that_was_edited_on_the_hub_stays_and_stops_no_release(hub, tmp_path, caplog):
    publish(documents(tmp_path).folder, repo=REPO, version="1.0.0")
    hub.add(REPO, {"eval.yaml": "name: Mine"})
    for version, rows in (("1.1.0", 4), ("1.2.0", 5)):
        assert publish(documents(tmp_path, rows=rows).folder, repo=REPO, version=version).outcome == "published"
    assert hub.repo(REPO).files("v1.2.0")["eval.yaml"] == b"name: Mine" and "stays as it is" in caplog.text


def test_only_our_own_unused_files_are_deleted(hub, tmp_path, caplog):
    old = documents(tmp_path).manifest
    publish(tmp_path, repo=REPO, version="1.0.0")
    theirs = {"NOTES.md": "Mine.", "data/extra.parquet": "Mine too.", old.rejects: "Edited."}
    hub.add(REPO, theirs)
    new = sentences(tmp_path).manifest
    (tmp_path / "data" / "private.txt").write_text("Not in the manifest.", encoding="utf-8")
    publish(tmp_path, repo=REPO, version="2.0.0")

    files = hub.repo(REPO).files("v2.0.0")
    assert files.keys() == {*new.files, *theirs, "manifest.json", "release.json", ".gitattributes"}
    assert all(files[name] == text.encode() for name, text in theirs.items())
    assert "was edited on the Hub, so it stays" in caplog.text


def test_a_card_that_was_edited_on_the_hub_is_not_replaced(hub, tmp_path):
    documents(tmp_path)
    publish(tmp_path, repo=REPO, version="1.0.0")
    head = hub.add(REPO, {"README.md": "Edited."})
    sentences(tmp_path)
    with pytest.raises(RelcfError, match=r"README\.md was edited on the Hub.*card\.md"):
        publish(tmp_path, repo=REPO, version="2.0.0")
    assert hub.repo(REPO).head == head
    HfApi().delete_file("README.md", REPO, repo_type="dataset")
    assert publish(tmp_path, repo=REPO, version="2.0.0").files["README.md"] == "add"


@pytest.mark.parametrize("name", ["README.md", "manifest.json", "release.json"])
def test_somebody_elses_file_is_not_replaced(hub, tmp_path, name):
    head = hub.add(REPO, {name: "---\nlicense: mit\n---\nAnother project.\n---\n"})
    documents(tmp_path)

    with pytest.raises(RelcfError, match=f"{name} that relcf did not write"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.repo(REPO).head == head


def test_a_repository_made_on_the_website_takes_a_release(hub, tmp_path):
    hub.add(REPO, {"README.md": "---\nlicense: mit\n---\n"}, tag="draft", private=True)
    documents(tmp_path)

    assert publish(tmp_path, repo=REPO, version="1.0.0").private
    assert b"## Load it" in hub.repo(REPO).files("v1.0.0")["README.md"]


def test_a_version_never_moves(hub, tmp_path):
    old, new = documents(tmp_path / "old").folder, documents(tmp_path / "new", person="Edith").folder
    publish(old, repo=REPO, version="1.0.0")
    publish(new, repo=REPO, version="2.0.0")
    hub.steps.clear()

    assert publish(old, repo=REPO, version="1.0.0").outcome == "unchanged"
    with pytest.raises(RelcfError, match="a version never moves"):
        publish(new, repo=REPO, version="1.0.0")
    with pytest.raises(RelcfError, match="a version never moves"):
        publish(old, repo=REPO, version="1.0.0", license="cc0-1.0")
    with pytest.raises(RelcfError, match=r"Choose a version above v2\.0\.0"):
        publish(old, repo=REPO, version="1.5.0")
    assert not {"create", "preupload", "commit", "tag"} & set(hub.steps)


def test_a_dry_run_lists_the_changes_and_only_reads(hub, tmp_path):
    old = documents(tmp_path).manifest
    assert "The first version" in str(publish(tmp_path, repo=REPO, version="1.0.0", dry_run=True))
    assert hub.repos == {}
    publish(tmp_path, repo=REPO, version="1.0.0")
    new = documents(tmp_path, rows=5, seed=1).manifest
    hub.steps.clear()

    plan = publish(tmp_path, repo=REPO, version="1.1.0", dry_run=True)

    assert set(hub.steps) == {"info", "refs", "tree", "resolve"}
    assert (plan.files[old.rejects], plan.files[new.rejects], plan.files["README.md"]) == ("delete", "add", "replace")
    assert (plan.differences["rows of mixed/train"], plan.differences["recipe seed"]) == ((5, 9), (0, 1))
    assert "recipe method" not in plan.differences
    assert "5 -> 9" in str(plan)
    assert publish(tmp_path, repo=REPO, version="1.1.0").files == plan.files


def test_a_newer_record_is_refused(hub, tmp_path):
    hub.add(REPO, {"release.json": json.dumps({"format_version": 2})})
    documents(tmp_path)

    with pytest.raises(RelcfError, match="Upgrade relcf"):
        publish(tmp_path, repo=REPO, version="1.0.0")


def test_a_code_fence_round_the_whole_card_text_is_kept(hub, tmp_path):
    documents(tmp_path)
    (tmp_path / "card.md").write_text(prose := "```bibtex\n@misc{towns}\n```")
    publish(tmp_path, repo=REPO, version="1.0.0")

    published = Release.open(snapshot_download(REPO, repo_type="dataset"))
    assert f"\n{prose}\n" in (published.folder / "README.md").read_text(encoding="utf-8")


def test_the_result_is_one_line_in_a_notebook(hub, tmp_path):
    documents(tmp_path)
    plan = publish(tmp_path, repo=REPO, version="1.0.0", dry_run=True)

    headline = f"Dry run: would publish {REPO} v1.0.0 (public)."
    assert repr(plan) == f"<Publication: {headline} Files changed: {len(plan.files)}.>"
