from dataclasses import replace
from itertools import chain
from types import SimpleNamespace

import pytest
import torch
from torch.distributions import Bernoulli, Categorical, kl_divergence

import relcf
from relcf import RelcfError
from relcf.dataset.loading import load
from relcf.formats import to_row
from relcf.models import from_pretrained
from relcf.models.document import DocumentModel
from relcf.models.losses import disagreement
from relcf.training.invented import with_invented_names
from relcf.training.paired import DocumentTwin, SentenceTwin, Twins, choose_margin
from relcf.training.splits import choose_splits
from relcf.training.trainer import Schedule, Trainer
from tests.launching import launch_two
from tests.models.tiny import NAMES, document
from tests.training.conftest import sentence_rows, weights, write_dataset
from tests.training.test_launching import SCRIPT

ORIGINALS = [document(number) for number in range(5)]


def counterfactual(original, variant):
    """With other names, and its entities in the reverse order."""
    new = dict(zip(NAMES, NAMES[variant:] + NAMES[:variant], strict=True))
    last = len(original.entities) - 1
    return replace(
        original,
        title=f"{original.title} ### {variant}",
        sentences=tuple(tuple(new.get(word, word) for word in words) for words in original.sentences),
        entities=tuple((replace(mention, name=new[mention.name]),) for (mention,) in original.entities[::-1]),
        triples=tuple(replace(t, head=last - t.head, tail=last - t.tail) for t in original.triples),
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The last original has no counterfactual."""

    def rows(variant):
        made = [to_row(counterfactual(d, variant)) | {"entity_map": [3, 2, 1, 0]} for d in ORIGINALS[:-1]]
        return [to_row(d) | {"entity_map": [0, 1, 2, 3]} for d in ORIGINALS] + made

    return write_dataset(tmp_path_factory.mktemp("data") / "mixed", train=rows(1), train_v2=rows(2))


def test_the_penalty_is_both_kl_divergences_of_the_decisions():
    first, second = torch.randn(2, 7, 5, generator=torch.Generator().manual_seed(0)) * 3
    p, q = (Bernoulli(logits=z[:, 1:] - z[:, :1] + 1.5) for z in (first, second))
    expected = kl_divergence(p, q) + kl_divergence(q, p)
    torch.testing.assert_close(disagreement(first, second, margin=-1.5), expected, atol=1e-3, rtol=1e-3)


def test_pairs_are_compared_through_the_entity_map():
    """Entity 1 was removed, and 0 and 3 were merged."""
    logits = torch.randn(2, 2, 4, generator=torch.Generator().manual_seed(0))
    original, twin = (
        torch.zeros(4, 4, 4),
        DocumentTwin(None, torch.tensor([0, 2, 3]), torch.tensor([1, 0, 1])),
    )
    original[0, 2] = original[3, 2] = logits[1, 0]
    original[2, 0] = original[2, 3] = logits[0, 1]
    assert twin.disagreement(original, logits) == 0
    assert twin.disagreement(original, logits.transpose(0, 1)) > 0


def test_documents_come_singly_and_then_with_that_epochs_variant(train, mixed, monkeypatch):
    batches, forward = [], DocumentModel.forward
    monkeypatch.setattr(DocumentModel, "forward", lambda self, batch: batches.append(batch) or forward(self, batch))
    run = train(mixed, paired=True, epochs=4, train_split="train_v2")
    model = from_pretrained(run.folder)
    for epoch, variant in enumerate((2, 1, 2, 1)):
        pairs = [[d, counterfactual(d, variant)] for d in ORIGINALS[:-1]]
        expected = pairs if epoch >= 2 else [[pair[(row + epoch) % 2]] for row, pair in enumerate(pairs)]
        assert sorted([d.ids.tolist() for d in batch] for batch in batches[5 * epoch :][:5]) == sorted(
            [d.ids.tolist() for d in model.mark(step, name="")] for step in [*expected, ORIGINALS[-1:]]
        )
    rates = map(Schedule(run.training).rate_factor, (1, 9, 10, 19))
    assert list(rates) == pytest.approx([1, 21 / 29, 2**0.5 * 20 / 29, 2**0.5 * 2 / 29])
    assert [data.split for data in run.training.counterfactuals] == ["train_v2", "train"]


def test_the_penalty_makes_the_model_agree(train, mixed):
    def gap(agreement):
        model = from_pretrained(train(mixed, str(agreement), paired=True, epochs=12, agreement=agreement).folder).eval()
        pairs = (model(model.mark([d, counterfactual(d, 1)], name="")) for d in ORIGINALS[:-1])
        twin = DocumentTwin(None, torch.arange(4), torch.arange(4).flip(0))
        return sum(twin.disagreement(*pair) for pair in pairs)

    assert gap(20) < gap(0) / 2


def test_two_processes_pair_as_one(train, mixed, encoder, tmp_path):
    options = ["--recipe", "small", "--paired", "--epochs", "2", "--dataset", mixed, "--encoder", encoder]
    launch_two(SCRIPT, *options, "--output-dir", tmp_path / "two")
    one = train(mixed, paired=True, batch_size=2)
    torch.testing.assert_close(weights(replace(one, folder=tmp_path / "two")), weights(one), atol=2e-4, rtol=0)


def test_a_built_dataset_is_paired_without_naming_a_config(train, built_sample, caplog):
    run = train(built_sample, paired=True, limit=2, max_steps=1, test_split="none")
    assert run.scores is None
    assert (run.training.train.config, run.training.train.rows, len(run.training.counterfactuals)) == ("mixed", 2, 5)
    assert "counterfactuals are not used" not in caplog.text


def test_what_cannot_be_paired_is_refused(train, documents, sentences, built_sample):
    for dataset, options, message in (
        (documents, {"paired": True}, "has no such pair. Use `config=.mixed.`"),
        (built_sample, {"paired": True, "config": "cf-only"}, "needs the originals too"),
        (sentences, {"paired": True}, "has no such pair"),
        (documents, {"agreement": 1}, "Add `paired`"),
    ):
        with pytest.raises(RelcfError, match=message):
            train(dataset, **options)


def test_a_limit_keeps_the_counterfactuals_of_the_kept_training_rows(train, mixed):
    rows = [to_row(d) for d in (*ORIGINALS[:2], *(counterfactual(d, 1) for d in ORIGINALS[:2]))]
    limited, chosen = train(mixed, limit=2, max_steps=1), train({"train": rows}, "chosen", max_steps=1)
    assert (limited.training.train.rows, limited.training.train.sha256) == (4, chosen.training.train.sha256)


@pytest.fixture
def units(monkeypatch):
    """Every unit that training takes."""
    taken, loss = [], Trainer._loss
    monkeypatch.setattr(Trainer, "_loss", lambda self, batch: taken.extend(batch) or loss(self, batch))
    return taken


def test_an_invented_twin_has_new_names_and_the_same_facts(built_sample):
    for original in load(built_sample).split("train").records[:6]:
        first, again, other = (with_invented_names(original, seed) for seed in (0, 0, 1))
        assert first == again and len({original.sentences, first.sentences, other.sentences}) == 3
        assert first.triples == original.triples and len(first.sentences) == len(original.sentences)
        for old, new in zip(chain(*original.entities), chain(*first.entities), strict=True):
            assert first.holds(new) and (new.type, new.sentence) == (old.type, old.sentence)
            assert old.type != "PER" or new.name != old.name
    assert with_invented_names(document(0), 0) is None  # Its entities are genes and diseases.


def test_half_of_the_twins_are_invented_anew_in_each_epoch(built_sample):
    data = load(built_sample, config="mixed")
    splits = choose_splits(data, "train", None, "none", limit=8, paired=True, negative=None)
    model, records = relcf.new_model(list(map(to_row, splits.train.records))), splits.train.records

    def drawn(share):
        twins = Twins(model, splits.variants, records, model.mark(records, name=""), invented_share=share)
        found = filter(None, (twins.of(row, epoch) for row in range(8) for epoch in range(10)))
        return [tuple(twin.example.ids.tolist()) for twin in found]

    stored = set(drawn(0))
    invented = [ids for ids in drawn(0.5) if ids not in stored]
    assert 30 <= len(invented) == len(set(invented)) <= 50


def test_a_paired_run_spends_half_a_point_of_f1_on_a_lower_margin():
    f1s, margins = (0.598, 0.6, 0.596, 0.594), (0, -1, -2, -3)
    assert choose_margin(f1s, margins, paired=False) == (0.6, -1)
    assert choose_margin(f1s, margins, paired=True) == (0.596, -2)


def test_sentences_agree_once_the_old_and_the_new_label_trade_places():
    first, second = torch.tensor([2.0, 0, 1]), torch.tensor([0.0, 2, 1])
    p, q = Categorical(logits=first), Categorical(logits=second)
    kept, changed = (SentenceTwin(SimpleNamespace(label=label), 0) for label in (0, 1))
    torch.testing.assert_close(kept.disagreement(first, second), kl_divergence(p, q) + kl_divergence(q, p))
    assert changed.disagreement(first, second) == 0 < changed.disagreement(first, first)


def test_a_sentence_is_paired_with_its_edit_whose_label_may_be_new(train, units):
    originals = sentence_rows([0, 3, 6])
    edits = [
        {"id": f"{row['id']}-cf1", "sentence": row["sentence"].replace("likes", "fears"), "relation": "Fear of"}
        | {"original_id": row["id"], "is_counterfactual": True}
        for row in originals
    ]
    rows = [row | {"original_id": row["id"], "is_counterfactual": False} for row in originals] + edits
    model = from_pretrained(train({"train": rows}, paired=True, epochs=30, head_rate=1e-2, encoder_rate=3e-3).folder)
    assert [found.relation for (found,) in model.predict(rows)] == [row["relation"] for row in rows]
    assert all(sum(a != b for a, b in zip(one.ids, twin.example.ids, strict=True)) == 1 for one, twin in units[-3:])


@pytest.mark.parametrize("paired", [False, True])
def test_held_out_originals_and_their_counterfactuals_are_not_trained_on(train, mixed, units, paired):
    run = train(mixed, paired=paired, validation_share=0.4)
    model, trained = from_pretrained(run.folder), {tuple(e.ids.tolist()) for unit in units for e in unit.examples}
    families = ([d, counterfactual(d, 1), counterfactual(d, 2)] for d in ORIGINALS)
    unseen = [
        family for family in families if not trained & {tuple(e.ids.tolist()) for e in model.mark(family, name="")}
    ]
    assert len(unseen) == run.training.validation.rows == 2
    assert run.training.history[-1].validation_f1 is not None


def test_a_counterfactual_that_only_its_id_marks_is_never_validated_on(train, tmp_path):
    rows = [row | {"id": f"{n}{mark}"} for mark in ("", "-cf1") for n, row in enumerate(sentence_rows(range(8)))]
    training = train(write_dataset(tmp_path / "marked", train=rows), validation_share=0.5).training
    assert (training.validation.rows, training.train.rows) == (4, 8)


def test_a_share_that_cannot_be_held_out_is_refused(train, documents):
    for options, message in (
        ({"validation_share": 1}, "between 0 and 1"),
        ({"validation_share": 0.01}, "leaves none"),
        ({"validation_share": 0.5, "validation_split": "validation"}, "only one"),
    ):
        with pytest.raises(RelcfError, match=message):
            train(documents, **options)
