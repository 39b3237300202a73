"""A corpus that no built-in schema describes."""

import json
import re
from pathlib import Path

import pytest

import relcf
from relcf import Pspc, formats
from relcf.cli import app
from relcf.dataset.build import generate
from relcf.dataset.release import Release
from relcf.methods.sentences.baselines.method import RandomPhrase
from relcf.methods.sentences.derive import derive_schema
from relcf.methods.sentences.method import labels_of
from relcf.methods.sentences.schema import read_schema
from relcf.records import Sentence
from tests.backends.llm.scripted_server import completion, last_message
from tests.methods.sentences.pspc.test_guided import SMALL
from tests.methods.sentences.pspc.test_hosted_build import is_verification

CASES = Path(__file__).with_name("cases")
OWN = CASES / "own-labels.csv"


def derived(*rows, **types):
    sentences = [Sentence.from_tagged("1", tagged, label, **types) for tagged, label in rows]
    schema = derive_schema(sentences, {label for _, label in rows})
    return {relation.name: relation for relation in schema.relations}


def made(folder):
    release = Release.open(folder)
    return {row["sentence"]: release.manifest.labels[row["relation"]] for row in release.rows("cf-only", "train")}


def test_phrases_come_from_the_sentences_and_the_names_with_their_direction():
    train = formats.read(OWN).records
    schema = derive_schema(train, labels_of({"train": train}))
    assert schema.negative == "no_relation"
    assert {relation.name: (relation.phrases, relation.reverse) for relation in schema.relations} == {
        "acquired": (("acquired", "bought"), ("was bought by", "was acquired by")),
        "competitor_of": (("competes with", "is a competitor of"), ()),
        "founded_by": (("was founded by", "was started by"), ("started", "founded")),
        "supplier_of": (("is a supplier of",), ()),
    }


@pytest.mark.parametrize(
    "between",
    ["did not acquire", "never acquired", "may acquire", "said", "of", "is in", "hopes to buy", "and", "Plans"],
)
def test_words_that_do_not_state_a_relation_are_no_phrase(between):
    assert derived((f"<e1>A</e1> {between} <e2>B</e2>.", "deal"))["deal"].phrases == ()


def test_a_phrase_that_other_labels_or_the_negative_class_use_is_left_out():
    rows = [("<e1>A</e1> met <e2>B</e2>.", label) for label in ("sibling", "NA")]
    assert derived(*rows, ("<e1>A</e1> married <e2>B</e2>.", "spouse"))["sibling"].phrases == ()


def test_the_corpus_overrules_a_name_that_reads_the_other_way():
    relation = derived(("<e1>Ann</e1> founded <e2>Acme</e2>.", "founded_by"))["founded_by"]
    assert (relation.phrases, relation.reverse) == (("founded",), ("was founded by",))


@pytest.mark.parametrize(
    "text", ["<e1>A</e1> sold its glass to <e2>B</e2>.", "<e1>A</e1> bought <e2>B</e2>'s engines."]
)
def test_a_verb_whose_object_is_not_the_entity_is_no_phrase(text):
    assert derived((text, "supplies"))["supplies"].phrases == ()


def test_an_active_phrase_does_not_become_another_relations_passive():
    rows = [("<e1>A</e1> awarded the <e2>B</e2>.", "confers"), ("<e1>A</e1> was awarded the <e2>B</e2>.", "won")]
    assert derived(*rows)["confers"].phrases == ("awarded",)


@pytest.mark.parametrize(
    ("name", "between", "phrases"),
    [("founded_by", "started", ("started",)), ("worked_for", "and", ()), ("based_in", "and", ("is based in",))],
)
def test_a_name_gives_a_phrase_only_where_its_voice_is_sure(name, between, phrases):
    assert derived((f"<e1>A</e1> {between} <e2>B</e2>.", name))[name].phrases == phrases


def test_two_directions_are_one_relation_whose_types_follow_its_roles():
    rows = [
        ("<e1>A</e1> owns <e2>B</e2>.", "Owner-Asset(e1,e2)"),
        ("<e1>B</e1> belongs to <e2>A</e2>.", "Owner-Asset(e2,e1)"),
    ]
    relations = derived(*rows, ("<e1>A</e1> sued <e2>B</e2>.", "Suit(e1,e2)"), head_type="X", tail_type="Y")
    owner = relations["Owner-Asset"]
    assert (owner.two_way, owner.roles, owner.phrases, owner.reverse) == (
        True,
        ("owner", "asset"),
        ("owns",),
        ("belongs to",),
    )
    assert "<e2>B</e2> belongs to <e1>A</e1>." in owner.examples
    assert (relations["Suit(e1,e2)"].two_way, relations["Suit(e1,e2)"].types) == (False, (("X",), ("Y",)))


def test_nothing_is_learnt_from_the_test_split():
    train, test = (
        [Sentence.from_tagged("1", f"<e1>A</e1> {verb} <e2>B</e2>.", "deal")] for verb in ("bought", "absorbed")
    )
    assert "absorbed" not in Pspc().drafts({"train": train, "test": test})["relations.toml"]


def test_one_command_gives_rows_with_a_local_model(call, tmp_path):
    (tmp_path / "recipe.toml").write_text("[pspc]\nverify = false\n")
    assert call(app, "build", tmp_path, "--train", OWN, "--model", SMALL)[0] == 0
    rows, schema = made(tmp_path), read_schema(str(tmp_path / "relations.toml"))
    assert len(rows) >= 4
    for tagged, label in rows.items():
        relation = schema.labels[label].relation
        phrases = relation.phrases if tagged.index("<e1>") < tagged.index("<e2>") else relation.reverse
        assert any(phrase.removeprefix("was ") in tagged for phrase in phrases), tagged
    assert "derived from the corpus by rule" in (tmp_path / "README.md").read_text()


def test_one_command_gives_rows_with_a_server(call, server, tmp_path):
    def script(body):
        sentence = json.loads(re.search(r"Sentence: (.*)", last_message(body))[1])
        if is_verification(body):
            return completion(json.dumps({"evidence": "rivals", "makes_sense": "yes", "relation": "competitor_of"}))
        answer = {"causal_term": "acquired", "new_relation": "competitor_of"}
        return completion(json.dumps(answer | {"new_sentence": sentence.replace(" acquired ", " rivals ")}))

    server.script = script
    assert call(app, "build", tmp_path, "--train", OWN, "--model", "served", "--base-url", server.url)[0] == 0
    assert made(tmp_path) == {"<e1>Norlight</e1> rivals <e2>Quay Works</e2> for $40 million in March.": "competitor_of"}
    instructions = server.asked[0]["messages"][0]["content"]
    assert 'An example of founded_by: "<e1>Norlight</e1> was founded by' in instructions
    assert 'is acquired. causal_term: "acquired", new_relation: "competitor_of"' in instructions


def test_the_written_schema_is_derived_anew_until_it_is_edited_and_then_used(tmp_path):
    path, options = tmp_path / "relations.toml", {"train": OWN, "method": "random-phrase"}
    relcf.build(
        tmp_path,
        train=[{"sentence": "<e1>A</e1> ate <e2>B</e2>.", "relation": name} for name in ("sold_to", "owned_by")],
        method="random-phrase",
    )
    assert "founded_by" not in path.read_text()
    relcf.build(tmp_path, **options)
    first = made(tmp_path)
    path.write_text(path.read_text() + "\n# Read.\n")
    relcf.build(tmp_path, **options)
    assert made(tmp_path) == first and "by rule" not in (tmp_path / "README.md").read_text()

    def reworded(text):
        return text.replace("bought", "purchased")

    path.write_text(edited := reworded(path.read_text()))
    relcf.build(tmp_path, **options)
    assert set(map(reworded, first)) == set(made(tmp_path)) != set(first)
    relcf.build(tmp_path, train=OWN, method=RandomPhrase())
    assert set(map(reworded, first)) == set(made(tmp_path))
    with pytest.raises(relcf.RelcfError, match=r"without the relations\.toml"):
        generate(train=OWN, method=RandomPhrase()).save(tmp_path)
    assert path.read_text() == edited


@pytest.mark.parametrize("part", [{"limit": 7}, {"fraction": 0.3}])
def test_a_trial_build_has_the_whole_corpus_schema_and_pays_for_its_rows_once(server, tmp_path, part):
    def script(body):
        sentence = json.loads(re.search(r"Sentence: (.*)", last_message(body))[1])
        answer = {"causal_term": "", "new_relation": "competitor_of", "new_sentence": sentence}
        return completion(json.dumps(answer))

    server.script, schemas = script, []
    options = {"train": OWN, "model": "served", "base_url": server.url, "second_try": False, "cache_dir": tmp_path}
    whole = relcf.estimate(tmp_path / "cf", verify=False, **options).usage.requests
    with pytest.raises(relcf.RelcfError, match="text-unchanged"):
        relcf.build(tmp_path / "cf", **part | options)
    assert 0 < len(server.asked) == whole - relcf.estimate(tmp_path / "cf", verify=False, **options).usage.requests
    for chosen in (part, {}):
        relcf.build(tmp_path / "cf", train=OWN, method="random-phrase", **chosen)
        schemas.append((tmp_path / "cf" / "relations.toml").read_text())
    assert schemas[0] == schemas[1]
