"""`Covered` as a library: `fit`, `swap`, and the user's own encoder."""

import json
import logging
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

import relcf
from relcf import RelcfError, formats
from tests.methods.covered.markup import document

SAMPLE = Path(relcf.__file__).parent / "sample/documents"
TRAIN, TEST = (list(map(json.loads, (SAMPLE / f"{s}.jsonl").read_bytes().splitlines())) for s in ("train", "test"))
ANYTHING = {"min_name_similarity": -1, "max_name_similarity": 0.999, "min_context_similarity": -1, "language": "en"}


class Hashing:
    def __init__(self, salt=""):
        self.salt, self.calls = salt, 0

    def encode(self, texts):
        self.calls += 1
        return [np.random.default_rng(zlib.crc32(f"{self.salt}{text}".encode())).normal(size=7) for text in texts]


def row(title, text, *triples):
    return formats.to_row(document(title, text, *(triples or [(0, "r", 1)])))


def founded(founder, company, id):
    text = f"{founder} founded {company}."
    entities = [
        {"id": "a", "start": 0, "end": len(founder), "type": "person"},
        {"id": "b", "start": text.index(company), "end": len(text) - 1, "type": "company"},
    ]
    return {
        "id": id,
        "text": text,
        "entities": entities,
        "relations": [{"head": "a", "tail": "b", "type": "founder of"}],
    }


@pytest.fixture(scope="module")
def fitted():
    return relcf.Covered().fit(TRAIN)


def test_a_fitted_document_gets_the_row_that_a_build_gives_it(fitted):
    # The first document, because the variety guard has not yet counted any other's names.
    built = relcf.Covered(variants=1).generate(train=TRAIN).dataset("cf-only")["train"][0]
    assert built["original_doc_id"] == 0
    # A build also numbers a title that another row has.
    assert fitted.swap(TRAIN[0]) == built | {"title": built["title"].replace(" (2)", "")}
    assert fitted.swap(TRAIN[3])["original_doc_id"] == 3


def test_swaps_are_repeatable_in_any_order_and_follow_the_seed(fitted):
    first = [fitted.swap(document) for document in TEST]
    assert first == [fitted.swap(document) for document in reversed(TEST)][::-1]
    kept = [(made, original) for made, original in zip(first, TEST, strict=True) if made]
    assert len(kept) > len(TEST) / 2
    for made, original in kept:
        assert (made["labels"], made["original_doc_id"]) == (original["labels"], None)
        assert made["sents"] != original["sents"]
    assert first != [fitted.swap(document, seed=1) for document in TEST]
    assert fitted.swap(TEST[0], seed=1) == relcf.Covered(seed=1).fit(TRAIN).swap(TEST[0])
    assert pickle.loads(pickle.dumps(fitted)).swap(kept[0][1]) == kept[0][0]


def test_spans_filters_and_the_reason_for_none(caplog):
    pool, new = [founded("Mary Ray", "Acme", "acme")], founded("Ines Varga", "Norlight", "norlight")
    settings = {"encoder": (encoder := Hashing()), "names": "corpus", "extra_share": 1, **ANYTHING}
    covered = relcf.Covered(**settings).fit(pool)
    assert covered.swap(new)["sents"] == [["Ines", "Varga", "founded", "Acme", "."]]
    assert covered.swap(new)["id"] == "Acme-cf1"
    calls = encoder.calls
    covered.swap(new, seed=1)
    assert encoder.calls == calls

    def no_acmes(original, counterfactual):
        assert original["sents"][0][0] == "Ines"
        return "an-acme" if "Acme" in counterfactual["sents"][0] else None

    with caplog.at_level(logging.INFO, "relcf"):
        assert relcf.Covered(filters=[no_acmes], **settings).fit(pool).swap(new) is None
    assert "an-acme: from the filter no_acmes" in caplog.text


def test_a_new_documents_own_facts_are_known_for_that_call_alone():
    pool = [
        row("donor", "[Zed:0:X] left [Gotham:1:LOC] ."),
        row("glossary", "[Gotham:0:A] is [Big Apple:0:A] in [NY:1:B]"),
    ]
    covered = relcf.Covered(names="corpus", encoder=Hashing(), min_affected=0.4, **ANYTHING).fit(pool)
    text = "[Ann:0:PER] left [Oslo:1:LOC] and [Big Apple:2:CITY] ."
    assert covered.swap(row("new", text, (0, "r", 1), (0, "r", 2))) is None
    assert covered.swap(row("new", text))["vertexSet"][1][0]["name"] == "Gotham"


def test_a_typed_sentence_is_swapped_as_a_sentence():
    rows = [
        {
            "id": name,
            "sentence": f"<e1>{name}</e1> sang.  <e2>{verb}</e2>",
            "relation": "r",
            "head_type": "PER",
            "tail_type": verb,
        }
        for name, verb in (("Ann Lee", "Loud"), ("Mary Ray", "Soft"), ("Edith Okonjo", "Low"))
    ]
    made = relcf.Covered(names="corpus", encoder=Hashing(), **ANYTHING).fit(rows[1:]).swap(rows[0])
    assert made["sentence"] in {f"<e1>{name}</e1> sang.  <e2>Loud</e2>" for name in ("Mary Okonjo", "Edith Ray")}
    assert made["original_id"] == "Ann Lee"


def test_untyped_sentences_are_swapped_with_a_warning(caplog):
    nouns = ("essays", "papers", "ropes", "articles")
    rows = [
        {"id": noun, "sentence": f"The <e1>{noun}</e1> cover <e2>{topic}</e2>.", "relation": "r"}
        for noun, topic in zip(nouns, ("war", "tax", "hay", "jazz"), strict=True)
    ]
    kept = relcf.Covered(variants=1, language="en").generate(train=rows).dataset("cf-only")["train"]
    assert len(kept) and not any("ropes" in row["sentence"] for row in kept)
    assert "has no entity types" in caplog.text


def test_mistakes_are_named(fitted):
    for mistake, message in [
        (lambda: relcf.Covered().swap(TEST[0]), r"Call fit\(rows\) first"),
        (lambda: fitted.swap(TEST), "takes one row"),
        (lambda: fitted.swap(TEST[0] | {"labels": [{"h": 0, "t": 99, "r": "r"}]}), "99 is out of range"),
        (lambda: relcf.Covered(preset="paper").fit([TEST[0] | {"labels": []}]), "has a name to lend"),
        (lambda: relcf.Covered(preset="published", guards={"kind": True}), "published has no guards"),
        (lambda: relcf.Covered(encoder=len), r"object with \.encode"),
        (lambda: relcf.Covered(encoder=Hashing(), precision="int8"), "runs as it is"),
    ]:
        with pytest.raises(RelcfError, match=message):
            mistake()


def test_two_encoders_of_one_class_share_nothing_and_are_named_by_it(tmp_path):
    for salt in "ab":
        method = relcf.Covered(encoder=Hashing(salt), variants=1, cache_dir=tmp_path / "cache")
        relcf.build(tmp_path / salt, train=TRAIN, method=method)
    a, b = (json.loads((tmp_path / salt / "manifest.json").read_bytes()) for salt in "ab")
    assert a["files"] != b["files"]
    assert a["recipe"]["covered"]["encoder"] == a["models"]["encoder"]["name"] == "Hashing"
    assert not list((tmp_path / "cache").rglob("*.sqlite"))
