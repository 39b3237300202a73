import json
from collections import Counter

import pytest

import relcf
from relcf import RelcfError
from relcf.cli import app
from relcf.dataset.release import Release
from tests.backends.llm.conftest import server  # noqa: F401
from tests.backends.llm.scripted_server import completion
from tests.dataset.test_export import with_columns
from tests.hub import releases


def exported(folder, path, **options):
    result = relcf.export(folder, format="chat", output=path, **options)
    return result, [json.loads(line)["messages"] for line in path.read_bytes().splitlines()]


def test_no_row_of_a_pair_teaches_an_unsupported_label(built_sample, tmp_path):
    release = Release.open(built_sample)
    rows = release.rows("mixed", "train")
    result, conversations = exported(built_sample, tmp_path / "train.jsonl")
    assert {row["is_counterfactual"] for row in rows} == {True, False}
    for row, messages in zip(rows, conversations, strict=True):
        names = [{mention["name"] for mention in entity} for entity in row["vertexSet"]]
        supported = [label for label, is_supported in zip(row["labels"], row["supported"], strict=True) if is_supported]
        facts = json.loads(messages[-1]["content"])["facts"]
        assert row["text"] in messages[-2]["content"]
        assert Counter(fact["relation"] for fact in facts) == Counter(
            release.manifest.relation_names[label["r"]] for label in supported
        )
        for fact in facts:
            assert any(fact["head"] in names[one["h"]] and fact["tail"] in names[one["t"]] for one in supported)
    unsupported = sum(row["supported"].count(False) for row in rows)
    assert unsupported and result.lost == {"a label that the text does not support": unsupported}


@pytest.mark.parametrize("structured", [True, False])
@pytest.mark.parametrize("unit", ["documents", "sentences"])
def test_an_audit_sends_the_same_messages_and_finds_the_replies_right(request, server, tmp_path, unit, structured):  # noqa: F811
    folder = (
        request.getfixturevalue("built_sample") if unit == "documents" else releases.sentences(tmp_path / "d").folder
    )
    replies = {
        json.dumps(messages[:-1]): messages[-1]["content"]
        for split in ("test", "test_cf")
        for messages in exported(folder, tmp_path / split, split=split, structured=structured)[1]
    }
    server.script = lambda body: completion(replies[json.dumps(body["messages"])])
    audit = relcf.audit("toy", folder, base_url=server.url, structured=structured, names_only=False, limit=4)
    assert audit.f1 == audit.figures["counterfactual_precision"].value == 1
    assert unit == "sentences" or audit.consistency_supported == 1


def test_counterfactuals_without_a_judge_are_refused(tmp_path, monkeypatch):
    release = releases.documents(tmp_path / "built")
    with_columns(release, monkeypatch, supported=None)
    with pytest.raises(RelcfError, match="no `supported` column"):
        exported(release.folder, tmp_path / "out")
    with_columns(release, monkeypatch, is_counterfactual=False)
    assert all("Town" in messages[-1]["content"] for messages in exported(release.folder, tmp_path / "out")[1])


def test_an_answer_that_would_be_misread_is_refused(tmp_path):
    release = releases.documents(tmp_path / "built", relation="born | raised")
    with pytest.raises(RelcfError, match="would misread"):
        exported(release.folder, tmp_path / "out", config="factual", structured=False)
    assert not (tmp_path / "out").exists()


def test_trl_trains_on_the_file(built_sample, tmp_path, call):
    from datasets import load_dataset
    from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig
    from trl import SFTConfig, SFTTrainer

    from relcf.training.distributed import isolated

    file = tmp_path / "train.jsonl"
    assert call(app, "export", built_sample, "--config", "mixed", "--format", "chat", "--output", file)[0] == 0
    rows = load_dataset("json", data_files=str(file), split="train[:2]", cache_dir=tmp_path / "cache")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = AutoModelForCausalLM.from_config(LlamaConfig(vocab_size=len(tokenizer), **sizes))
    before = model.lm_head.weight.detach().clone()
    settings = {"max_steps": 1, "per_device_train_batch_size": 1, "max_length": None, "save_strategy": "no"}
    with isolated():
        arguments = SFTConfig(tmp_path / "run", use_cpu=True, bf16=False, report_to="none", **settings)
        trainer = SFTTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
        assert trainer.train().training_loss > 0
    assert not model.lm_head.weight.equal(before)
    assert rows[0]["messages"][-1]["content"] in tokenizer.decode(trainer.train_dataset[0]["input_ids"])
