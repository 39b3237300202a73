import json
from dataclasses import replace
from itertools import product

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel

from relcf import RelcfError
from relcf.models import encoder, from_pretrained, pair_classifier
from relcf.models.encoder import Stretch, encode_documents
from relcf.models.pair_classifier import AxialLayer, ChainLayer
from relcf.records import Document, Mention
from tests.models.tiny import document, sentence


def logits(model, records):
    return model(model.mark(records, name="test"))


def recurring(n_sentences):
    """A document whose first entity comes back in its last sentence, several windows on."""
    told = document(0, n_sentences)
    return replace(told, entities=(told.entities[0] + told.entities[-1], *told.entities[1:-1]), triples=())


def records_for(name):
    return [sentence(n) for n in range(5)] if name == "r-bert" else [document(1, 1), document(2, 9), document(3, 3)]


@pytest.mark.parametrize(
    ("name", "architecture"),
    [
        *product(["kd-docre", "atlop", "r-bert"], ["Bert", "Roberta"]),
        *product(["atlop", "r-bert"], ["DistilBert", "ModernBert"]),
    ],
)
def test_logits_do_not_depend_on_the_batch(make_model, name, architecture):
    model, records = make_model(name, architecture), records_for(name)
    alone = [logits(model, [record])[0] for record in records]
    torch.testing.assert_close(logits(model, records), alone, atol=1e-4, rtol=0)


def test_atlop_is_the_papers_equations_pair_by_pair(make_model, encoder_folder):
    model, told = make_model("atlop", hints=False), document(0, 3)
    told = replace(told, entities=(told.entities[0] + told.entities[5], *told.entities[1:3]), triples=())
    (marked,) = model.mark([told], name="test")
    eager = AutoModel.from_pretrained(encoder_folder(), attn_implementation="eager")
    output = eager(marked.ids[None], output_attentions=True)
    states, maps, head = output.last_hidden_state[0], output.attentions[-1][0], model.head
    mentions, (got,) = marked.markers.split([2, 1, 1]), model([marked])

    for s, o in product(range(3), repeat=2):
        shared = (maps[:, mentions[s]].mean(1) * maps[:, mentions[o]].mean(1)).sum(0)
        context = head.context(shared / shared.sum() @ states)
        z_s = (head.entity(states[mentions[s]].exp().sum(0).log()) + context)[:16].tanh()
        z_o = (head.entity(states[mentions[o]].exp().sum(0).log()) + context)[16:].tanh()
        products = torch.cat([torch.outer(a, b).flatten() for a, b in zip(z_s.split(4), z_o.split(4), strict=True)])
        torch.testing.assert_close(got[s, o], head.bilinear(products), atol=1e-4, rtol=0)


def test_an_axial_layer_reads_its_cells_row_and_column_only():
    torch.manual_seed(0)
    grid = torch.randn(4, 4, 16, requires_grad=True)
    AxialLayer(16)(grid)[1, 2, 0].backward()
    read = {tuple(cell) for cell in grid.grad.abs().sum(-1).nonzero().tolist()}
    assert read == {(s, o) for s, o in product(range(4), repeat=2) if s == 1 or o == 2}


def test_a_chain_layer_joins_two_pairs_by_their_shared_entity():
    torch.manual_seed(0)
    layer, grid = ChainLayer(16, 4), torch.randn(5, 5, 16)
    order = torch.tensor([0, 1, 3, 4, 2])
    torch.testing.assert_close(layer(grid[order][:, order]), layer(grid)[order][:, order])
    # Entity 0 keeps its pairs, but with other partners. Axial attention cannot tell.
    shuffled = grid.clone()
    shuffled[0, 2:], shuffled[2:, 0] = grid[0, order[2:]], grid[order[2:], 0]
    axial = AxialLayer(16)
    torch.testing.assert_close(axial(shuffled)[0, 1], axial(grid)[0, 1])
    assert not torch.allclose(layer(shuffled)[0, 1], layer(grid)[0, 1], atol=1e-2)


@pytest.mark.parametrize("architecture", ["Bert", "Roberta", "ModernBert"])
def test_the_padding_of_bfloat16_changes_no_more_than_rounding(make_model, monkeypatch, architecture):
    model, records = make_model("atlop", architecture), [document(1, 1), document(2, 9)]
    with torch.autocast("cpu"):
        padded = logits(model, records)
        monkeypatch.setattr(encoder, "_LENGTH_STEP", 1)
        torch.testing.assert_close(padded, logits(model, records), atol=0.15, rtol=0)


def test_a_large_document_is_read_to_its_end(make_model):
    model, long = make_model(), document(0, 30)
    (chunked,) = logits(model, [long])
    assert chunked.shape == (60, 60, 4)
    other_end = replace(long, sentences=(*long.sentences[:-1], ("ada", "sees", "ada", "then")))
    assert not torch.allclose(logits(model, [other_end])[0][58, 59], chunked[58, 59], atol=1e-3)


@pytest.mark.parametrize(("name", "hints"), [("kd-docre", True), ("atlop", False)])
@pytest.mark.parametrize("pairs_at_once", [1, 100])
def test_blocks_of_pairs_change_neither_logits_nor_gradients(make_model, monkeypatch, name, hints, pairs_at_once):
    model = make_model(name, hints=hints)

    def outcome():
        model.zero_grad()
        (marked,) = model.mark([document(0, 10)], name="test")
        (found,) = model([marked])
        (model.loss(marked, found) / model.n_decisions(marked)).backward()
        return found, {key: weight.grad for key, weight in model.named_parameters() if weight.grad is not None}

    whole = outcome()
    monkeypatch.setattr(pair_classifier, "_PAIRS_AT_ONCE", pairs_at_once)
    torch.testing.assert_close(outcome(), whole, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("axial_layers", [0, 1, 2, 3])
@pytest.mark.parametrize("pairs_at_once", [1, 100])
def test_predicting_in_blocks_and_in_place_changes_no_logit(make_model, monkeypatch, axial_layers, pairs_at_once):
    model = make_model("kd-docre" if axial_layers else "atlop")
    model.head.axial = torch.nn.Sequential(*(AxialLayer(32) for _ in range(axial_layers)))
    marked = model.mark([recurring(11)], name="test")
    (whole,) = model(marked)
    monkeypatch.setattr(pair_classifier, "_PAIRS_AT_ONCE", pairs_at_once)
    monkeypatch.setattr(pair_classifier, "_MENTIONS_AT_ONCE", 5)
    ((_, found),) = model.logits(marked)
    torch.testing.assert_close(found, whole, atol=1e-4, rtol=0)
    assert model.decode(found, margin=0) == model.decode(whole, margin=0) != []


def test_attention_kept_in_stretches_gives_the_logits_of_the_whole_map(make_model):
    model = make_model("atlop")
    (marked,) = model.mark([recurring(30)], name="test")
    ((states, stretches),) = encode_documents(model.encoder, [marked.ids], [marked.markers], window=model.window)
    whole = torch.zeros(len(marked.markers), 2, len(states))
    for tokens, rows, attention in stretches:
        whole[rows, :, tokens] = attention
    assert sum(stretch.attention.numel() for stretch in stretches) < whole.numel() / 4
    as_one = [Stretch(slice(None), torch.arange(len(whole)), whole)]
    torch.testing.assert_close(model.head(marked, states, stretches), model.head(marked, states, as_one))


@pytest.mark.parametrize("entities", [(), ((Mention("ada", 0, 0, 1, "Disease"),),)])
def test_a_document_without_a_pair_has_no_triples(make_model, entities):
    model = make_model()
    assert model.decode(logits(model, [Document("t", (("ada",),), entities, None)])[0], margin=-99) == []


def test_unseen_types_and_cut_sentences_are_reported(make_model, caplog):
    make_model().mark([Document("t", (("ada",),), ((Mention("ada", 0, 0, 1, "Comet"),),), None)], name="sky")
    make_model("r-bert").mark([replace(sentence(0), text=sentence(0).text + " and" * 40)], name="long")
    assert "read as untyped: 'Comet' (1)" in caplog.text
    assert "long: 1 sentences exceed the encoder's 32 tokens" in caplog.text


@pytest.mark.parametrize("name", ["kd-docre", "atlop", "r-bert"])
def test_a_saved_model_gives_the_same_logits(make_model, name, tmp_path):
    model, records = make_model(name), records_for(name)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(logits(from_pretrained(tmp_path), records), logits(model, records), atol=0, rtol=0)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path).state_dict(), model.encoder.state_dict())


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("relcf.json", json.dumps({"format_version": 99}), "Upgrade relcf"),
        ("relcf.json", "{", "damaged"),
        ("head.safetensors", "cut short", "damaged"),
        ("model.safetensors", "cut short", "damaged"),
        ("relcf.json", None, "has no relcf.json"),
    ],
)
def test_a_model_that_cannot_be_read_is_explained(make_model, tmp_path, file, content, message):
    make_model().save_pretrained(tmp_path)
    (tmp_path / file).write_text(content, encoding="utf-8") if content else (tmp_path / file).unlink()
    with pytest.raises(RelcfError, match=message):
        from_pretrained(tmp_path)


def test_missing_encoder_weights_are_not_made_up(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({k: v.clone() for k, v in weights.items() if ".1.output" not in k}, tmp_path / "model.safetensors")
    with pytest.raises(RelcfError, match="lacks 4 weights"):
        from_pretrained(tmp_path)
