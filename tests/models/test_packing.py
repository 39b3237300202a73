import pytest
import torch

from relcf.models.encoder import encode, load_encoder
from relcf.models.packing import can_pack, encode_packed
from tests.models.tiny import WINDOW

ROWS = [torch.tensor(ids) for ids in ([0, 5, 6, 7, 2], [0, 8, 2], [0, 9, 10, 11, 12, 13, 14, 2])]


@pytest.mark.parametrize("architecture", ["Bert", "Roberta", "XLMRoberta"])
@pytest.mark.parametrize("bfloat16", [False, True])
def test_packed_rows_read_as_padded_ones(encoder_folder, architecture, bfloat16):
    encoder, _ = load_encoder(encoder_folder(architecture))
    assert can_pack(encoder, ROWS, window=WINDOW)
    with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
        (states, pooled), padded = encode_packed(encoder, ROWS), encode(encoder, ROWS)
    tolerance = {"atol": 0.05 if bfloat16 else 1e-5, "rtol": 0}
    torch.testing.assert_close(pooled, padded.pooler_output, **tolerance)
    for i, row in enumerate(ROWS):
        torch.testing.assert_close(states[i, : len(row)], padded.last_hidden_state[i, : len(row)], **tolerance)


def test_long_batches_and_other_encoders_are_padded(encoder_folder):
    assert not can_pack(load_encoder(encoder_folder())[0], ROWS * 3, window=WINDOW)
    assert not can_pack(load_encoder(encoder_folder("MPNet"))[0], ROWS, window=WINDOW)
