import torch

import relcf
from relcf._support import spool
from relcf.dataset.loading import load
from tests.training.conftest import weights


def test_a_dataset_on_disk_trains_and_audits_as_one_in_memory(built_sample, train, tmp_path, monkeypatch):
    def run(name):
        finished = train(built_sample, name, paired=True, mask_entities=True, validation_share=0.1, max_steps=6)
        return finished, relcf.audit(finished, built_sample, limit=8, output_dir=tmp_path / f"{name}-audit")

    expected, expected_audit = run("memory")
    monkeypatch.setattr(spool, "IN_MEMORY", 5)
    monkeypatch.setattr(spool, "_BATCH", 7)
    split = load(built_sample, config="mixed").split("train")
    assert all(map(spool.is_on_disk, (split.records, split.links, split.text, split.factual_records())))
    found, audit = run("disk")

    assert (found.training, found.scores) == (expected.training, expected.scores)
    assert all(torch.equal(weight, weights(expected)[name]) for name, weight in weights(found).items())
    assert audit.model_dump(exclude={"extractor"}) == expected_audit.model_dump(exclude={"extractor"})
