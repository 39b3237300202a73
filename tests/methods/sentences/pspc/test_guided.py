import pytest

from relcf import Pspc
from relcf.backends.entailment import Entailment
from relcf.backends.llm.cache import ReplyCache
from relcf.errors import RelcfError
from relcf.methods.sentences.edit import CheckedEdit, Failure, Proposal
from relcf.methods.sentences.gap import Form, find_gap
from relcf.methods.sentences.pspc.verifier import EntailmentVerifier
from relcf.methods.sentences.schema import Schema, read_schema
from relcf.methods.sentences.slots import find_slot
from relcf.records import Sentence

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTENT = "Content-Container(e1,e2)"
ROWS = [
    Sentence.from_tagged("1", "The <e1>coins</e1> were in a small <e2>jar</e2>.", CONTENT),
    Sentence.from_tagged("2", "The <e1>lid</e1> of the <e2>printer</e2> was broken.", "Component-Whole(e1,e2)"),
    Sentence.from_tagged("3", "The <e1>tea</e1> <e2>tin</e2> fell.", CONTENT),
    Sentence.from_tagged("4", "The <e1>cat</e1> saw the <e2>dog</e2>.", "Other"),
]


def run(cache_dir, splits, *, function=Pspc.make, **options):
    return function(Pspc(model=SMALL, cache_dir=cache_dir, **options), splits)


@pytest.fixture(scope="module")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("replies")


@pytest.fixture(scope="module")
def generated(cache_dir):
    return run(cache_dir, {"train": ROWS, "test": ROWS[:1]}, paired_test=1)


@pytest.mark.parametrize(
    ("between", "term"),
    [
        (" was hidden in a small, red ", "was hidden in"),
        (" of ", "of"),
        (" holds all the old ", "holds"),
        (" makes plastic ", "makes plastic"),
        (", caused by heavy ", "caused by"),
        (" ", None),
        (" a ", None),
        (" - induced ", None),
        ("'s old ", None),
        (" to open the ", None),
        (" fell and we saw the ", None),
        (" was, sadly, in the ", None),
    ],
)
def test_the_causal_term_ends_where_the_second_noun_phrase_starts(between, term):
    sentence = Sentence.from_tagged("1", f"The <e2>x</e2>{between}<e1>y</e1>.", None)
    gap = find_gap(sentence)
    assert (None if isinstance(gap, Failure) else gap.term.strip()) == term
    if term:
        assert gap.fill(sentence, "NEW") == sentence.tagged.replace(term, "NEW")


@pytest.mark.parametrize(
    ("form", "phrase", "wording"),
    [
        (Form(), "is kept in", "is kept in"),
        (Form(plural=True), "was kept in", "were kept in"),
        (Form(plural=True), "relies on", "rely on"),
        (Form(plural=True), "discusses", "discuss"),
        (Form(plural=True), "focuses on", "focus on"),
        (Form(plural=True), "uses", "use"),
        (Form(plural=True), "led to", "led to"),
        (Form(relative="that"), "was taken from", "taken from"),
        (Form(relative="that"), "is part of", "that is part of"),
        (Form(plural=True, relative="that"), "is a member of", "that are members of"),
        (Form(plural=True, relative="who"), "makes", "who make"),
    ],
)
def test_a_phrase_agrees_with_its_place(form, phrase, wording):
    assert form(phrase) == wording


@pytest.mark.parametrize(
    ("tagged", "forms"),
    [
        ("We sealed a <e1>bottle</e1> full of <e2>air</e2>.", [Form(relative="that")]),
        ("The <e1>bus</e1> is near the old campus <e2>gate</e2>.", [Form()]),
        ("The <e1>layout</e1> in the cabin comprises <e2>displays</e2>.", None),
        ("He told the <e1>card</e1> <e2>maker</e2>'s agent.", None),
    ],
)
def test_a_term_is_replaced_only_where_the_old_relation_goes_with_it(tagged, forms):
    slot = find_slot(Sentence.from_tagged("1", tagged, None))
    assert (None if isinstance(slot, Failure) else slot.forms(person=False)) == forms


def test_an_edit_may_entail_a_scenarios_statement_in_place_of_its_relations(cache_dir):
    def rejected(schema, text):
        sentence = Sentence.from_tagged("1", text, "Entity-Origin(e1,e2)")
        edit = CheckedEdit(sentence, "", "", Proposal(text, sentence.relation, "", ""))
        with ReplyCache(cache_dir) as cache:
            return bool(EntailmentVerifier(schema, Entailment(None, cache, option="")).confirm({0: edit}))

    schema = read_schema("semeval")
    bare = tuple(relation.model_copy(update={"scenarios": ()}) for relation in schema.relations)
    removed = "A search <e1>feature</e1> was removed from the <e2>software</e2>."
    assert not rejected(schema, removed) and rejected(Schema(name="bare", relations=bare, kinds=schema.kinds), removed)
    assert rejected(schema, "A search <e1>feature</e1> was added to the <e2>software</e2>.")


def test_real_models_make_grammatical_edits_with_the_right_direction(generated):
    coins, lid, compound, held_out = generated.kept
    assert coins.sentence.relation == held_out.sentence.relation == "Entity-Destination(e1,e2)"
    assert coins.sentence.text == f"The coins {coins.new_term} a small jar."
    assert coins.new_term.startswith("were ") and coins.new_term.endswith(" into")
    assert lid.sentence.relation == "Entity-Origin(e1,e2)"
    assert lid.sentence.text.endswith(" from the printer was broken.") and not lid.new_term.startswith("was")
    assert held_out.new_term in ("were thrown into", "were emptied into")
    assert sorted(reject.reason for reject in generated.rejects) == ["negative-class"]
    assert compound.sentence.text == f"The tea {compound.new_term} tin fell." and compound.new_term.endswith(" the")


def test_the_card_is_told_what_the_guided_mode_is(generated):
    assert generated.details["mode"] == "guided"
    assert "not the paper's prompt" in generated.notes[0] and "probe" in generated.notes[1]
    assert generated.models["generator"].name == SMALL != generated.models["verifier"].name


def test_a_second_run_reads_no_weights(generated, cache_dir, monkeypatch):
    monkeypatch.delattr("relcf.backends.pretrained.Pretrained.model")
    assert run(cache_dir, {"train": ROWS, "test": ROWS[:1]}, paired_test=1) == generated
    assert "3 sentences" in str(run(cache_dir, {"train": ROWS}, function=Pspc.estimate))


def test_a_row_does_not_depend_on_the_rows_before_it(generated, tmp_path):
    (alone,) = run(tmp_path, {"train": ROWS[1:2]}, verify=False).kept
    assert (alone.sentence, alone.reasoning) == (generated.kept[1].sentence, generated.kept[1].reasoning)


def test_a_subject_that_stands_second_gets_the_reverse_phrase(cache_dir):
    types = {"head_type": "PERSON", "tail_type": "CITY"}
    row = Sentence.from_tagged("1", "<e2>Oslo</e2> is the home of <e1>Ana</e1>.", "per:cities_of_residence", **types)
    (made,) = run(cache_dir, {"train": [row]}, verify=False).kept
    assert (made.sentence.text, made.sentence.relation) in [
        ("Oslo is the birthplace of Ana.", "per:city_of_birth"),
        ("Oslo saw the death of Ana.", "per:city_of_death"),
    ]


@pytest.mark.parametrize(
    ("options", "message"), [({"examples": 1}, "`examples` shapes the prompt"), ({"verifier": SMALL}, "no class named")]
)
def test_settings_that_would_do_nothing_are_refused(cache_dir, options, message):
    with pytest.raises(RelcfError, match=message):
        run(cache_dir, {"train": ROWS}, **options)
