"""Variants, negative rows, reversals and second tries, with a chat function that does as it is told."""

import json
import re
from collections import Counter

import pytest

import relcf
from relcf import Pspc
from relcf.records import Sentence
from tests.backends.llm.scripted_server import completion
from tests.methods.sentences.pspc.test_hosted_build import CONTENT, rows, tagged

TERMS = {
    "entity-origin": "came from",
    "entity-destination": "went into",
    "component-whole": "was part of",
    "cause-effect": "led to",
    "product-producer": "was made by",
    "container-content": "held",
    "unrelated": "was taken for",
}


class Model:
    """Gives the first relation of `liking` that it is allowed. `spoil` may change a first answer."""

    def __init__(self, liking=tuple(TERMS), spoil=lambda answer: answer, sense=lambda sentence: "yes"):
        self.liking, self.spoil, self.sense, self.questions = liking, spoil, sense, []

    def __call__(self, messages):
        question = messages[-1]["content"]
        sentence = json.loads(re.search(r"Sentence: (.*)", question)[1])
        if "\nRelation: " not in question:
            read = next(name for name, term in TERMS.items() if term in sentence).replace("unrelated", "none")
            return json.dumps({"evidence": "", "makes_sense": self.sense(sentence), "relation": read})
        self.questions.append(question)
        offered = re.search(r"from: (.*)\.|give \"(unrelated)\"", question)
        name = next(name for name in self.liking if not offered or name in (offered[1] or offered[2]).split(", "))
        answer = {
            "causal_term": "was in",
            "new_relation": name,
            "new_sentence": sentence.replace("was in", TERMS[name]),
        }
        return json.dumps(answer if "turned down" in question else self.spoil(answer))


def labels(generated):
    return Counter(made.sentence.relation for made in generated.kept)


def test_variants_have_different_relations_and_every_row_is_counted_in_each(tmp_path):
    train = [{"sentence": tagged(n), "relation": CONTENT if n else "Other"} for n in range(4)]
    result = Pspc(model=Model(), variants=3).generate(train=train)
    splits = result.dataset("cf-only")
    assert list(splits) == ["train", "train_v2", "train_v3"]
    for variants in zip(*splits.values(), strict=True):
        assert len({row["original_id"] for row in variants}) == 1
        assert len({row["relation"] for row in variants}) == len({row["id"] for row in variants}) == 3
    assert [counts.attempted for counts in result.manifest.counts.values()] == [4, 4, 4]
    assert relcf.check(result.save(tmp_path).folder).ok and "further relations" in (tmp_path / "README.md").read_text()


def test_a_common_label_is_steered_away_from_only_when_that_is_asked_for():
    plain, steered = Model(), Model()
    assert labels(Pspc(model=plain).make(rows(20))) == {"Entity-Origin(e1,e2)": 20} and len(plain.questions) == 20
    even = labels(Pspc(model=steered, max_label_share=0.5).make(rows(20)))
    assert even == {"Entity-Origin(e1,e2)": 10, "Entity-Destination(e1,e2)": 10}


def test_reversals_are_capped_counted_and_tried_again():
    train = [{"sentence": tagged(n), "relation": CONTENT} for n in range(10)]
    model = Model(liking=("container-content", "entity-origin"))
    details = Pspc(model=model, max_reversals=1).generate(train=train).manifest.details
    assert (details["reversals"], details["new_labels"]) == (10, {"Content-Container(e2,e1)": 10})
    assert Pspc(model=model).generate(train=train).manifest.details["new_labels"] == {"Entity-Origin(e1,e2)": 10}

    def mostly_reversing(messages):
        return (model if re.search("day [0-5]", messages[-1]["content"]) else Model())(messages)

    generated = Pspc(model=mostly_reversing, max_reversals=0.2, second_try=False).make(rows(10))
    assert labels(generated) == {"Entity-Origin(e1,e2)": 4, "Content-Container(e2,e1)": 1}
    assert [reject.reason for reject in generated.rejects] == ["too-many-reversals"] * 5


def test_a_rejected_edit_is_tried_once_more_with_its_reason():
    model = Model(spoil=lambda answer: answer | {"new_sentence": answer["new_sentence"].replace("urn", "vase")})
    (made,) = Pspc(model=model).make(rows(1)).kept
    assert made.sentence.tagged == tagged(0, "came from") and len(model.questions) == 2
    assert "inside the tags must stay as they were" in model.questions[1] and "vase" in model.questions[1]
    assert Pspc(model=model, second_try=False).make(rows(1)).rejects[0].reason == "entity-changed"


def test_nonsense_is_rejected_though_its_label_is_right_and_there_is_no_third_try():
    model = Model(sense=lambda sentence: "No.")
    (reject,) = Pspc(model=model, revised_prompt=True).make(rows(1)).rejects
    assert (reject.reason, len(model.questions)) == ("makes-no-sense", 2) and "the first try" in reject.detail


def test_a_relation_is_taken_away_from_a_share_of_the_rows():
    counts = labels(Pspc(model=Model(), to_negative=0.5).make(rows(40)))
    assert counts.keys() == {"Other", "Entity-Origin(e1,e2)"} and 12 <= counts["Other"] <= 28
    assert labels(Pspc(model=Model(), to_negative=1, variants=2).make(rows(3)))["Other"] == 3


@pytest.mark.parametrize("verdict", ["I cannot say.", '{"makes_sense": "yes", "relation": "owner-pet"}'])
def test_only_a_plain_none_confirms_a_negative_row(verdict):
    def chat(messages):
        return Model()(messages) if "\nRelation: " in messages[-1]["content"] else verdict

    assert not Pspc(model=chat, to_negative=1).make(rows(1)).kept


def test_a_relation_is_put_into_negative_rows():
    train, model = [Sentence.from_tagged(str(n), tagged(n), "Other") for n in range(20)], Model()
    generated = Pspc(model=model, from_negative=0.5).make({"train": train})
    assert 4 <= len(generated.kept) <= 16 and {reject.reason for reject in generated.rejects} == {"negative-class"}
    assert "Relation: unrelated" in model.questions[0]


def test_negative_rows_need_a_negative_class():
    with pytest.raises(relcf.RelcfError, match="needs a negative class"):
        Pspc(model=Model(), to_negative=0.5).make({"train": [Sentence.from_tagged("1", tagged(0), "PHYS")]})


def test_a_dry_run_counts_variants_and_the_second_tries_that_the_cache_shows(server, tmp_path):
    model = Model(spoil=lambda answer: answer | {"causal_term": "absent"})
    server.script = lambda body: completion(model(body["messages"]))
    options = {"model": "served", "base_url": server.url, "cache_dir": tmp_path}
    assert Pspc(variants=3, **options).estimate(rows(2)).usage.requests == 12
    Pspc(second_try=False, **options).make(rows(2))
    assert Pspc(**options).estimate(rows(2)).usage.requests == 4
    assert len(Pspc(**options).make(rows(2)).kept) == 2 and len(server.asked) == 6
