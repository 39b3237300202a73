import json
import re
import shutil
from pathlib import Path
from statistics import fmean, stdev

import pytest
from filelock import FileLock

import relcf
from relcf._support.files import write_whole
from relcf.dataset.recipe import Recipe, SourceTable
from relcf.dataset.release import Release
from relcf.scoring.intervals import pack
from scripts.augmentation_tables import Results
from scripts.compare_augmentations import app, configured, random_rows, read_sentences, read_test
from scripts.experiments import once, open_work, stored
from tests.scripts.conftest import cells
from tests.training.conftest import write_dataset

SAMPLE = Path(relcf.__file__).parent / "sample" / "sentences"


def f1(predictions):
    return relcf.score(SAMPLE / "test.txt", predictions=predictions).f1


def test_methods_are_compared_on_the_same_rows_and_steps(call, encoder, tmp_path):
    work, other = tmp_path / "work", shutil.copy(SAMPLE / "test.txt", tmp_path / "other.txt")
    arguments = [work, "--train", SAMPLE / "train.txt", "--validation", SAMPLE / "validation.txt"]
    arguments += ["--test", SAMPLE / "test.txt", "--test", other, "--method", "none", "--method", "random-phrase"]
    arguments += ["--fraction", 0.5, "--encoder", encoder, "--recipe", "small", "--epochs", 3, "--seeds", 2]
    probe = relcf.build(tmp_path / "probe", sample=True, method="random-phrase", paired_test=20).folder
    arguments += ["--probe", probe]
    status, table, _ = call(app, *arguments)
    assert status == 0 and "tiny on test.txt | tiny on other.txt" in table
    assert (work / "results.png").read_bytes().startswith(b"\x89PNG") and not list(work.glob("**/*.safetensors"))

    plain, control = work / "0.5" / "none", work / "0.5" / "random-phrase"
    release = Release.open(control / "data")
    trained_on = [json.loads(line)["sentence"] for line in (plain / "data" / "train.jsonl").read_text().splitlines()]
    assert len(trained_on) == 38 and trained_on == [row["sentence"] for row in release.rows("factual", "train")]
    runs = [json.loads(path.read_text()) for path in work.glob("0.5/*/tiny/seed-*/metrics.json")]
    assert [run["training"]["history"][-1]["step"] for run in runs] == [9] * 4

    scores = [100 * f1(path) for path in control.glob("tiny/seed-*/predictions/test.txt.txt")]
    added, _, _, shown, _, _ = cells(table, "random-phrase")
    assert added.startswith(f"{len(release.rows('cf-only', 'train'))} (")
    assert shown == f"{fmean(scores):.1f} ± {stdev(scores):.1f} (2)" and "tiny: consistency" in table
    assert cells(table, "random-phrase over none")[0].endswith(")")

    written = {path: path.stat().st_mtime_ns for path in work.glob("**/figures.json")}
    assert call(app, *arguments)[:2] == (0, table)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    status, _, error = call(app, *arguments, "--freeze", 0.5)
    assert status == 1 and "had another --freeze" in error


@pytest.mark.parametrize("count", [0, 5, 100])
def test_a_control_has_as_many_rows_as_it_is_asked_for(count):
    recipe = Recipe(SourceTable(train=SAMPLE / "train.txt"), method=relcf.Pspc)
    splits = read_sentences(recipe)
    rows = random_rows(configured(recipe, "pspc-control")[0], splits, count)
    assert len({row.tagged for row in rows} - {row.tagged for row in splits["train"]}) == len(rows) == count
    assert len({row.id for row in [*rows, *splits["train"]]}) == count + len(splits["train"])


def test_guided_pspc_leaves_the_model_of_the_settings_and_keeps_their_schema():
    tables = {"pspc": {"model": "mine", "answers": "replies.jsonl", "aspects": ["form"], "relations": "semeval"}}
    recipe = Recipe(SourceTable(sample=True), method=relcf.Pspc, tables=tables)
    guided, prompted = (configured(recipe, name)[0] for name in ("pspc-guided", "pspc"))
    assert (guided.model, guided.local, guided.relations) == (None, True, "semeval") and prompted.model == "mine"


def test_a_lead_is_told_from_the_seeds_noise(tmp_path):
    for method, right in {"none": (50, 52, 54), "pspc": (80, 82, 84), "pspc-control": (78, 81, 84)}.items():
        for seed, count in enumerate(right):
            counts = {"test": pack([(row < 10 * count, 1) for row in range(1000)])}
            write_whole(
                tmp_path / "1" / method / "bert" / f"seed-{seed}" / "figures.json", json.dumps({"counts": counts})
            )
    table = Results(tmp_path, ["none", "pspc", "pspc-control"], ["bert"], ["test"], probed=False).leads(1)
    assert re.fullmatch(r"\+30\.0 \(\+2\d\.\d to \+3\d\.\d\)", cells(table, "pspc over none")[0])
    assert re.fullmatch(r"\+1\.0 \(-\d\.\d to \+\d\.\d\)", cells(table, "pspc over pspc-control")[0])
    assert len(table.splitlines()) == 2 + 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "mlmm"], "There is no method 'mlmm'"),
        (["--test", SAMPLE / "test.txt"], "Two --test files have one name"),
        (["--method", "none"], "Give --validation"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(call, tmp_path, arguments, message):
    status, _, error = call(app, tmp_path, "--train", SAMPLE / "train.txt", "--test", SAMPLE / "test.txt", *arguments)
    assert status == 1 and message in error


def test_a_run_that_another_copy_holds_is_left_to_it(tmp_path):
    with FileLock(tmp_path / "figures.lock"):
        once(tmp_path / "figures.json", lambda: {"F1": 1})
    once(tmp_path / "figures.json", lambda: {"F1": 2})
    once(tmp_path / "figures.json", lambda: {"F1": 3})
    assert stored(tmp_path, "figures.json") == [{"F1": 2}]


def test_a_test_file_takes_the_training_files_spelling_and_loses_its_sentences(tmp_path):
    def rows(label, count):
        return [{"sentence": f"<e1>{label}</e1> {n} <e2>b</e2>", "relation": label} for n in range(count)]

    folder = write_dataset(tmp_path / "files", train=rows("made by", 1), test=rows("Made By", 3))
    recipe = Recipe(SourceTable(train=folder / "train.jsonl"), method=relcf.Pspc)
    kept = read_test(recipe, folder / "test.jsonl", {"made by"}).records
    assert [(row.text, row.relation) for row in kept] == [(f"Made By {n} b", "made by") for n in (1, 2)]


def test_a_build_without_figures_already_binds_the_folder(tmp_path):
    open_work(tmp_path, {"train": "a"})
    open_work(tmp_path, {"train": "b"})
    write_whole(tmp_path / "data" / "manifest.json", "{}")
    with pytest.raises(relcf.RelcfError, match="had another train"):
        open_work(tmp_path, {"train": "a"})


@pytest.mark.parametrize("content", ['{"notes": 1}', "my notes"])
def test_a_users_own_experiment_file_is_kept(tmp_path, content):
    (tmp_path / "experiment.json").write_text(content)
    with pytest.raises(relcf.RelcfError, match="was not written by this script"):
        open_work(tmp_path, {"train": "a"})
    assert (tmp_path / "experiment.json").read_text() == content
