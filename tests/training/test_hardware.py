import pytest
import torch

from relcf import RelcfError
from relcf.backends import pretrained
from relcf.models.config import PairHead
from relcf.models.document import DocumentModel
from relcf.training import fine_tuning, hardware, recipes
from relcf.training.trainer import Trainer
from tests.training.conftest import weights


def test_bfloat16_is_taken_where_there_is_some_and_a_run_keeps_its_own(train, documents, monkeypatch):
    monkeypatch.delenv("ACCELERATE_MIXED_PRECISION")
    for has, precision in ((True, "bf16"), (False, "no")):
        monkeypatch.setattr(fine_tuning, "has_bfloat16", lambda has=has: has)
        assert train(documents, precision).training.mixed_precision == precision
    assert train(documents, "bf16", resume=True).training.mixed_precision == "bf16"
    monkeypatch.setattr(fine_tuning, "has_bfloat16", lambda: True)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "no")
    assert train(documents, "configured", max_steps=1).training.mixed_precision == "no"


def test_a_gpu_takes_bfloat16_only_if_it_has_the_instructions(monkeypatch):
    monkeypatch.setattr(pretrained, "best_device", lambda: torch.device("cuda"))
    for native in (True, False):
        monkeypatch.setattr(
            torch.cuda, "is_bf16_supported", lambda including_emulation, native=native: native or including_emulation
        )
        assert hardware.has_bfloat16() == native


def test_less_memory_takes_smaller_batches_to_the_same_weights(train, documents, monkeypatch):
    """The CPU stands in for a GPU with so many bytes free."""
    recipe = {"encoder": "", "epochs": 1, "batch_size": 4, "encoder_rate": 1e-3, "head_rate": 1e-3, "freeze": 0.5}
    monkeypatch.setitem(recipes._RECIPES, ("small", "atlop"), recipe | {"head": PairHead(width=8, block_width=4)})
    sizes, measured, loss, measure = [], [], Trainer._loss, hardware.activation_bytes
    monkeypatch.setattr(Trainer, "_loss", lambda self, batch: sizes.append(len(batch)) or loss(self, batch))
    monkeypatch.setattr(hardware, "activation_bytes", lambda *given: measured.append(measure(*given)) or measured[-1])
    monkeypatch.setattr(hardware, "_COPIES_OF_A_WEIGHT", 0)

    def with_free(free, name, **options):
        sizes.clear()
        monkeypatch.setattr(fine_tuning, "free_bytes", lambda _: int(free))
        return weights(train(documents, name, model="atlop", **options)), max(sizes)

    whole, size = with_free(2**30, "plenty")
    assert size == 4
    row = max(measured) / hardware._USABLE
    for rows, expected in ((2.5, 2), (0.01, 1)):
        fitted, size = with_free(rows * row, str(rows))
        assert size == expected
        torch.testing.assert_close(fitted, whole, atol=2e-4, rtol=0)
    assert measured[-1] < measured[0] * 0.9  # Gradients were checkpointed.
    chosen, size = with_free(1, "chosen", batch_size=4)
    assert size == 1  # A batch size that the user chose is taken in parts too.
    torch.testing.assert_close(chosen, whole, atol=2e-4, rtol=0)


def test_checkpointed_gradients_give_the_same_weights(train, documents):
    plain, checkpointed = (train(documents, str(on), gradient_checkpointing=on) for on in (False, True))
    torch.testing.assert_close(weights(checkpointed), weights(plain), atol=1e-5, rtol=0)


def gpu_is_full(*_):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.mark.parametrize("forward", [gpu_is_full, lambda *_: torch.empty(2**58)])
def test_running_out_of_memory_names_the_options(train, documents, monkeypatch, forward):
    monkeypatch.setattr(DocumentModel, "forward", forward)
    with pytest.raises(RelcfError, match=r"ran out of memory. Give a lower `batch_size`.*`gradient_checkpointing`"):
        train(documents)
