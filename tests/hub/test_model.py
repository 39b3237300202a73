"""From a dataset on the Hub to a model on the Hub."""

import json
import shutil

import pytest
import yaml
from huggingface_hub import ModelCard, parse_eval_result_entries
from transformers import BertConfig, BertModel, BertTokenizer

import relcf
from relcf._support.files import write_whole
from relcf.models import from_pretrained
from tests.hub.releases import documents, sentences

DATA, MODEL = "ns/towns", "ns/extractor"
RESULTS = ".eval_results/relcf.yaml"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A small untrained BERT: these tests are about where things go, not about how well they learn."""
    folder = tmp_path_factory.mktemp("encoders") / "small-bert"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "*", "$", "#", "grace", "ada", "born", "into", "from"]
    BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def local_run(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("local")
    data = sentences(folder / "eggs").folder
    return relcf.train(data, config="mixed", output_dir=folder / "run", encoder=encoder, epochs=1).folder


def results(hub, tag):
    """As the Hub's own client reads them."""
    return parse_eval_result_entries(yaml.safe_load(hub.repo(MODEL, "model").files(tag)[RESULTS]))


def test_scoring_and_training_take_a_version_and_the_models_card_names_it(hub, tmp_path, encoder):
    for version, rows in (("1.0.0", 3), ("2.0.0", 5)):
        relcf.publish(documents(tmp_path / "data", rows=rows).folder, repo=DATA, version=version)
    predictions = tmp_path / "predictions.json"
    predictions.write_text(json.dumps([{"title": "Page test 0", "h_idx": 0, "t_idx": 1, "r": "P19"}]), encoding="utf-8")

    recalls = [relcf.score(DATA, revision=tag, predictions=predictions).recall for tag in ("v1.0.0", "v2.0.0")]
    run = relcf.train(DATA, config="mixed", revision="v1.0.0", output_dir=tmp_path / "run", encoder=encoder, epochs=1)
    relcf.publish(run.folder, repo=MODEL, version="0.1.0", license="mit")

    assert recalls == pytest.approx([1 / 3, 1 / 5])
    assert run.training.train.rows == 5
    card = ModelCard(hub.repo(MODEL, "model").files("v0.1.0")["README.md"].decode())
    f1 = next(result for result in card.data.eval_results if result.metric_type == "f1")
    assert (card.data.license, card.data.datasets) == ("mit", [DATA])
    assert (f1.dataset_revision, f1.metric_value) == ("v1.0.0", round(run.scores.f1, 4))
    assert f"| training | {DATA} | v1.0.0 | mixed | train | 5 | {run.training.train.sha256[:12]} |" in card.text
    assert f"| test | {run.scores.precision:.1%} | {run.scores.recall:.1%} | {run.scores.f1:.1%} |" in card.text
    assert {(one.dataset_id, one.dataset_revision) for one in results(hub, "v0.1.0")} == {
        (DATA, hub.repo(DATA).tags["v1.0.0"])
    }


def test_a_local_run_reports_on_the_version_that_has_its_test_rows(hub, tmp_path, encoder):
    for version, rows in (("1.0.0", 4), ("2.0.0", 5)):
        relcf.publish(documents(tmp_path / version, rows=rows).folder, repo=DATA, version=version)
    run = relcf.train(tmp_path / "1.0.0", output_dir=tmp_path / "run", encoder=encoder, epochs=1)
    metrics = json.loads((run.folder / "metrics.json").read_bytes())
    # Four different figures, which so small a model does not give.
    metrics |= {"f1": 0.61234, "consistency": 0.9}
    metrics["counterfactual"]["f1"] = 0.5
    metrics["pairs"]["supported"]["consistency"] = 0.8
    write_whole(run.folder / "metrics.json", json.dumps(metrics))

    relcf.publish(run, repo=MODEL, version="1.0.0", benchmark=DATA)

    found = results(hub, "v1.0.0")
    figures = {"f1": 61.23, "counterfactual_f1": 50, "consistency": 90, "consistency_supported": 80}
    assert {one.task_id: one.value for one in found} == figures
    assert {one.dataset_revision for one in found} == {hub.repo(DATA).tags["v1.0.0"]}
    assert [task["id"] for task in yaml.safe_load(hub.repo(DATA).files("v1.0.0")["eval.yaml"])["tasks"]] == [*figures]
    with pytest.raises(relcf.RelcfError, match="never moves"):
        relcf.publish(run, repo=MODEL, version="1.0.0")
    relcf.publish(run, repo=MODEL, version="1.1.0")
    assert RESULTS not in hub.repo(MODEL, "model").files()


def test_scores_of_part_of_a_test_split_go_on_no_leaderboard(hub, tmp_path, encoder, caplog):
    relcf.publish(documents(tmp_path / "data", rows=4).folder, repo=DATA, version="1.0.0")
    run = relcf.train(DATA, output_dir=tmp_path / "run", encoder=encoder, epochs=1, limit=2)

    with pytest.raises(relcf.RelcfError, match="not scored on the whole of test and test_cf"):
        relcf.publish(run, repo=MODEL, version="1.0.0", benchmark=DATA)
    assert ("model", MODEL) not in hub.repos
    relcf.publish(run, repo=MODEL, version="1.0.0")
    assert RESULTS not in hub.repo(MODEL, "model").files() and "on no leaderboard" in caplog.text


@pytest.mark.parametrize(
    ("benchmark", "message"),
    [("ns/absent", "no dataset ns/absent"), ("ns/eggs", "No version of ns/eggs"), ("eggs", "not a repository's name")],
)
def test_a_benchmark_that_is_none_is_refused(hub, tmp_path, local_run, benchmark, message):
    relcf.publish(sentences(tmp_path).folder, repo="ns/eggs", version="1.0.0")
    with pytest.raises(relcf.RelcfError, match=message):
        relcf.publish(local_run, repo=MODEL, version="1.0.0", benchmark=benchmark)
    with pytest.raises(relcf.RelcfError, match="is not a run"):
        relcf.publish(tmp_path, repo="ns/eggs", version="2.0.0", benchmark=benchmark)


def test_only_the_model_is_sent_and_it_loads_by_its_tag(hub, tmp_path, local_run):
    run = shutil.copytree(local_run, tmp_path / "run")
    saved = {path.name for path in (run / "model").iterdir()}
    for stray in ("checkpoint/optimizer.safetensors", "logs/events.json", "model/notes.log"):
        write_whole(run / stray, "Not for the Hub.")

    relcf.publish(run, repo=MODEL, version="1.0.0")

    files = hub.repo(MODEL, "model").files()
    assert files.keys() == saved | {"README.md", "metrics.json", "release.json", ".gitattributes"}
    assert not any(str(tmp_path.parent).encode() in content for content in files.values())
    assert b"| training | eggs | a local folder |" in files["README.md"]
    here, there = from_pretrained(run).state_dict(), from_pretrained(MODEL, revision="v1.0.0").state_dict()
    assert all(here[name].equal(there[name]) for name in here)
    assert relcf.publish(run, repo=MODEL, version="1.0.0").outcome == "unchanged"


def test_a_damaged_model_is_refused(hub, tmp_path, local_run):
    run = shutil.copytree(local_run, tmp_path / "run")
    (run / "model" / "head.safetensors").write_bytes(b"cut short")

    with pytest.raises(relcf.RelcfError, match="damaged"):
        relcf.publish(run, repo=MODEL, version="1.0.0")
    assert hub.steps == []


def test_a_run_on_the_sample_is_refused(hub, tmp_path, encoder):
    data = sentences(tmp_path / "data", source={"sample": True}).folder
    run = relcf.train(data, config="mixed", output_dir=tmp_path / "run", encoder=encoder, epochs=1)

    with pytest.raises(relcf.RelcfError, match="bundled sample"):
        relcf.publish(run.folder, repo=MODEL, version="1.0.0", license="mit", private=True)
    assert hub.steps == []
