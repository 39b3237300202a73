import pytest
import torch

from relcf import RelcfError
from relcf.models import from_pretrained
from relcf.models.layers import _layers, freeze_bottom, keep_bottom, keeping_frozen_outputs
from tests.models.tiny import document, sentence


def outcome(model, examples):
    model.zero_grad()
    logits = model(examples)
    sum(map(model.loss, examples, logits)).backward()
    return logits, {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}


def count_reads(model):
    """A list that grows whenever the bottom layer does its work."""
    reads = []
    linear = next(part for part in _layers(model.encoder, "")[0].modules() if isinstance(part, torch.nn.Linear))
    linear.register_forward_hook(lambda *_: reads.append(1))
    return reads


@pytest.mark.parametrize(
    ("architecture", "kept"), [("Bert", True), ("ModernBert", True), ("MPNet", False), ("Electra", False)]
)
def test_kept_outputs_change_neither_logits_nor_gradients(make_model, architecture, kept):
    model = make_model(architecture=architecture).train()
    freeze_bottom(model.encoder, 0.5)
    examples, reads = model.mark([document(1, 1), document(2, 9)], name=""), count_reads(model)
    plain, windows = outcome(model, examples), len(reads)
    with keeping_frozen_outputs(0.5):
        for _ in range(2):
            torch.testing.assert_close(outcome(model, examples), plain, atol=0, rtol=0)
    assert len(reads) == windows * (2 if kept else 3)
    outcome(model, examples)
    assert len(reads) == windows * (3 if kept else 4)


def test_outputs_are_not_kept_in_validation_above_a_weight_that_learns(make_model):
    model = make_model(architecture="Electra")
    freeze_bottom(model.encoder, 0.5)
    examples, reads = model.mark([document(1, 1)], name=""), count_reads(model)
    with keeping_frozen_outputs(0.5), torch.no_grad():
        for _ in range(2):
            model(examples)
    assert len(reads) == 2


def test_a_wholly_frozen_encoder_still_gives_its_attention(make_model):
    model = make_model()
    freeze_bottom(model.encoder, 1)
    examples = model.mark([document(1, 1)], name="")
    with keeping_frozen_outputs(1):
        torch.testing.assert_close(model(examples), model(examples))


def test_no_more_is_kept_than_the_bound_allows(make_model):
    model = make_model().requires_grad_(False)
    examples, reads = model.mark([document(1, 1), document(2, 1)], name=""), count_reads(model)
    with keeping_frozen_outputs(0.5, max_bytes=len(examples[0].ids) * 32 * 4):
        for _ in range(3):
            model(examples)
    assert len(reads) == 1 + 3


@pytest.mark.parametrize("architecture", ["Bert", "ModernBert"])
def test_a_shallower_encoder_is_saved_as_one(make_model, tmp_path, architecture):
    model = make_model(architecture=architecture)
    with pytest.raises(RelcfError, match="has only 2"):
        keep_bottom(model.encoder, 3)
    keep_bottom(model.encoder, 1)
    model.save_pretrained(tmp_path)
    loaded, examples = from_pretrained(tmp_path), model.mark([document(1)], name="")
    assert loaded.encoder.config.num_hidden_layers == 1
    torch.testing.assert_close(loaded(examples), model(examples))


def test_a_sentence_model_keeps_the_outputs_of_prediction_alone(make_model):
    model = make_model("r-bert")
    freeze_bottom(model.encoder, 0.5)
    examples, reads = model.mark([sentence(n) for n in range(6)], name=""), count_reads(model)
    plain = dict(model.logits(examples))
    with keeping_frozen_outputs(0.5):
        for _ in range(2):
            torch.testing.assert_close(dict(model.logits(examples)), plain, atol=0, rtol=0)
        assert len(reads) == 2
        for _ in range(2):
            model.train()(examples)
        assert len(reads) == 4
