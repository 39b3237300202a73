from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from relcf.models.encoder import encode_documents, load_encoder, window_length, windows
from tests.models.tiny import WINDOW


@given(length=st.integers(2, 3000), window=st.integers(8, 512))
def test_windows_cover_every_piece_and_overlap(length, window):
    cuts = [set(at.tolist()) for at in windows(length, window)]
    assert set().union(*cuts) == set(range(length))
    assert all(len(cut) == min(length, window) and {0, length - 1} <= cut for cut in cuts)
    assert all(len(a & b) - 2 >= (window - 2) // 4 for a, b in pairwise(cuts))


@pytest.mark.parametrize(
    ("architecture", "window"),
    [("Bert", WINDOW), ("Roberta", WINDOW - 2), ("MPNet", WINDOW - 2), ("ModernBert", WINDOW)],
)
def test_states_and_attention_match_full_maps_from_transformers(encoder_folder, architecture, window):
    encoder, tokenizer = load_encoder(encoder_folder(architecture))
    assert window_length(encoder, tokenizer) == window
    eager = AutoModel.from_pretrained(encoder_folder(architecture), attn_implementation="eager")
    torch.manual_seed(0)
    documents = [torch.randint(5, 20, (length,)) for length in (9, 75)]
    markers = [torch.tensor([7, 1, 1]), torch.tensor([73, 1, 28, 40])]

    encoded = encode_documents(encoder, documents, markers, window=window)

    for ids, rows, (states, stretches) in zip(documents, markers, encoded, strict=True):
        n, cuts = len(ids), windows(len(ids), window)
        seen, maps = [[] for _ in ids], torch.zeros(n, 2, n)
        for w, at in enumerate(cuts):
            output = eager(input_ids=ids[at][None], output_attentions=True)
            own = [(i, p) for i, p in enumerate(at.tolist()) if (p > 0 or w == 0) and (p < n - 1 or at is cuts[-1])]
            for i, p in own:
                seen[p].append(output.last_hidden_state[0, i])
                for j, q in own:
                    maps[p, :, q] += output.attentions[-1][0, :, i, j].detach()
        torch.testing.assert_close(states, torch.stack([torch.stack(s).mean(0) for s in seen]), atol=1e-4, rtol=0)
        attention = torch.zeros(len(rows), 2, n)
        for stretch in stretches:
            attention[stretch.rows, :, stretch.tokens] += stretch.attention
        torch.testing.assert_close(attention, (maps / maps.sum(-1, keepdim=True))[rows], atol=1e-5, rtol=0)
