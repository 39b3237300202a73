import pytest
import torch

from relcf.training import recipes
from relcf.training.muon import Muon, orthogonal


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_an_update_keeps_its_directions_and_loses_their_sizes(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    sizes = left.T @ orthogonal(left * torch.logspace(0, -2, 8) @ right, torch.float32) @ right.T
    torch.testing.assert_close(sizes, sizes.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < sizes.diag().min() < sizes.diag().max() < 1.3
    assert not orthogonal(torch.zeros(shape), torch.float32).any()


@pytest.mark.parametrize("is_orthogonal", [False, True])
def test_the_steps_are_torchs(is_orthogonal):
    if is_orthogonal and not hasattr(torch.optim, "Muon"):
        pytest.skip("torch has Muon from 2.9")
    torch.manual_seed(0)
    ours, theirs = (torch.zeros(24, 8, requires_grad=True) for _ in range(2))
    adam = {"betas": (0.9, 0.99), "eps": 1e-6}
    muon = {"momentum": 0.9, "ns_steps": 4, "weight_decay": 0, "adjust_lr_fn": "match_rms_adamw"}
    optimizers = (
        Muon([{"params": [ours], "lr": 1.0, "orthogonal": is_orthogonal}], **adam, dtype=torch.float32),
        torch.optim.Muon([theirs], lr=1.0, **muon) if is_orthogonal else torch.optim.Adam([theirs], lr=1.0, **adam),
    )
    for gradient in torch.randn(5, 24, 8):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs, atol=0.06 if is_orthogonal else 1e-5, rtol=0)  # Theirs is in bfloat16.


def test_a_corpus_that_is_large_enough_is_learnt_by_muon(train, documents, monkeypatch):
    monkeypatch.setattr(recipes, "_MUON_FROM_ROWS", 7)
    run = train(documents, validation_split="train", epochs=20, eval_every=20, encoder_rate=1e-2, head_rate=1e-2)
    assert (run.training.settings.muon, run.training.steps, run.scores.f1) == (True, 40, 1)


@pytest.mark.parametrize(
    ("options", "rows"),
    [({}, 6), ({"batch_size": 2}, 6), ({"batch_size": 8}, 8), ({"batch_size": 32}, 32), ({"accumulation": 2}, 2)],
)
def test_a_given_batch_size_is_not_multiplied_by_the_recipes_accumulation(options, rows):
    settings = recipes.resolve("small", "kd-docre", mixed=False, rows=200, overrides=options)
    assert settings.muon and settings.batch_size * settings.accumulation == rows
