"""The methods that give a sentence another relation without a large model's words."""

import re

import pytest
import torch
import transformers

from relcf import Pspc, RelcfError
from relcf.methods.sentences.baselines.contrastive import SalienceClassifier, _best
from relcf.methods.sentences.pspc.infilling import make_lessons
from relcf.methods.sentences.pspc.method import PspcEditor
from relcf.methods.sentences.schema import read_schema
from relcf.methods.sentences.slots import find_slot
from relcf.methods.sentences.small_editor import Blank, Lesson, SmallEditor
from relcf.records import Sentence
from tests.methods.sentences.baselines.conftest import CAUSE, COINS, CONTENT, run
from tests.methods.sentences.conftest import leaving_no_trace
from tests.methods.sentences.pspc.test_guided import SMALL

CLASSIFIER = "sentence-transformers/all-MiniLM-L6-v2"
DESTINATION = "Entity-Destination(e1,e2)"
TERMS = {CONTENT: "inside", DESTINATION: "into", CAUSE: "caused"}
PAIRS = [("coin", "jar"), ("tea", "tin"), ("rain", "pool"), ("key", "box"), ("oil", "can"), ("salt", "pot")]
ROWS = [
    Sentence.from_tagged(f"{head} {term}", f"A <e1>{head}</e1> {term} the <e2>{tail}</e2> today.", label)
    for head, tail in PAIRS
    for label, term in TERMS.items()
]


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    """GPT-2 at a toy size, with a token for each word, so that it can learn three terms in seconds."""
    folder = tmp_path_factory.mktemp("editor")
    shown = [f" [{read_schema('semeval').labels[label].shown}]" for label in TERMS]
    texts = [*(f"{row.text}\n {row.text}" for row in ROWS), *shown]
    tokenizer = transformers.GPT2Tokenizer().train_new_from_iterator(texts, 400)
    tokenizer.save_pretrained(folder)
    ends = dict.fromkeys(("bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    config = transformers.GPT2Config(
        vocab_size=len(tokenizer), n_embd=128, n_layer=1, n_head=4, initializer_range=0.06, **ends
    )
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return {"editor": str(folder), "editor_epochs": 60}


def lesson(head, relation, term, contrast=None):
    return Lesson(Blank(f"A {head}", " the jar.", relation), term, contrast)


def trained(editor, lessons):
    small = SmallEditor(editor["editor"])
    small.train(lessons, seed=0)
    return small


def test_padding_does_not_change_the_editors_loss(editor):
    small = trained(editor, [])
    short, long = lesson("coin", "x", "into"), lesson("coin today today", "x y", "into")
    assert small._loss([short, long]).item() == pytest.approx(
        (small._loss([short]) + small._loss([long])).item() / 2, rel=1e-5
    )


def test_unlikelihood_lowers_a_term_under_the_other_relation(editor):
    def loss_under_other(contrast):
        small = trained(editor, [lesson("coin", "tea", "into", contrast)] * 240)
        return small._loss([lesson("coin", "oil", "into")]).item()

    assert loss_under_other("oil") > loss_under_other(None) + 0.5


def test_a_long_context_is_cut_at_a_word_and_the_relation_comes_last():
    prompt = Blank("first " + "word " * 40 + "coin", " word" * 40 + " last", "in").prompt
    assert prompt == "word " * 5 + "coin _" + " word" * 5 + "\ncoin [in]"


def test_gradients_point_at_the_word_that_decides_the_label():
    classifier = SalienceClassifier(CLASSIFIER, ROWS, seed=0)
    assert all(TERMS[row.relation] in row.name(classifier.causal_term(row)).split() for row in ROWS)
    assert classifier.causal_term(Sentence.from_tagged("1", "<e1>tea</e1> <e2>tin</e2>.", CONTENT)) is None


@pytest.mark.parametrize("method", ["mice", "autocad"])
def test_a_kept_edit_has_the_term_of_its_new_relation(method, editor):
    with leaving_no_trace():
        generated = run(method, ROWS, classifier=CLASSIFIER, **editor)
    assert len(generated.kept) > len(ROWS) / 2 and len(generated.kept) + len(generated.rejects) == len(ROWS)
    for made in generated.kept:
        assert made.sentence.relation != ROWS[made.origin.position].relation
        assert TERMS[made.sentence.relation] in made.sentence.text.split()


def test_the_filter_takes_the_surest_flip_and_refuses_when_there_is_none():
    readings = {ROWS[0]: {"a": 0.51, "b": 0.49}, ROWS[1]: {"a": 0.3, "b": 0.4}, ROWS[2]: {"a": 0.3, "b": 0.35}}
    assert _best("in", "b", readings).tagged == ROWS[1].tagged
    assert _best("in", "b", {ROWS[0]: readings[ROWS[0]]}).reason == "classifier-disagrees"
    assert _best("in", "b", {}).reason == "no-new-term"


def test_pspc_chooses_the_relation_and_the_editor_words_it(editor, tmp_path):
    splits = {"train": ROWS[:6]}
    chosen, worded = (
        m(model=SMALL, verify=False, cache_dir=tmp_path, **editor).make(splits) for m in (Pspc, PspcEditor)
    )
    relations = {made.origin: made.sentence.relation for made in chosen.kept}
    assert all(made.sentence.relation == relations[made.origin] for made in worded.kept)
    taught = [made for made in worded.kept if made.sentence.relation in TERMS]
    assert taught and all(made.new_term == TERMS[made.sentence.relation] for made in taught)
    assert set(worded.models) == {"generator", "editor"}


def test_an_editor_with_nothing_to_learn_from_is_refused(editor, tmp_path):
    with pytest.raises(RelcfError, match="The editor learns from training rows"):
        PspcEditor(model=SMALL, verify=False, cache_dir=tmp_path, **editor).make({"test": ROWS})


def test_the_control_draws_a_relation_and_states_it_in_a_schema_phrase():
    made = [run("random-phrase", [COINS], seed=seed).kept[0] for seed in range(30)]
    assert len({each.sentence.relation for each in made} - {CONTENT}) > 8
    into = [each for each in made if each.sentence.relation == DESTINATION]
    assert all(each.sentence.relation != CONTENT for each in made) and all("to" in each.new_term for each in into)
    assert all(each.sentence.text == COINS.text.replace("were in", each.new_term) for each in made)
    assert run("random-phrase", [*ROWS, COINS]).kept[-1].sentence == made[0].sentence


@pytest.mark.parametrize(
    ("tagged", "wanted"),
    [
        ("He carried a <e1>bag</e1> full of <e2>coins</e2>.", "He carried a bag that consists of coins."),
        ("Ann holds a <e1>bag</e1> filled with <e2>coins</e2>.", "Ann holds a bag that consists of coins."),
        ("A <e1>bag</e1> filled with <e2>coins</e2> was lost.", "A bag that consists of coins was lost."),
        ("They sell <e1>bags</e1> packed tightly with <e2>coins</e2>.", "They sell bags that consist of coins."),
        ("The <e1>bag</e1> contained <e2>coins</e2>.", "The bag consists of coins."),
        ("He said that the <e1>bag</e1> bulged with <e2>coins</e2>.", "He said that the bag consists of coins."),
        ("The <e1>bags</e1> on the shelf bulged with <e2>coins</e2>.", "The bags consist of coins."),
    ],
)
def test_the_control_leaves_one_main_verb_in_a_clause(tagged, wanted):
    slot = find_slot(sentence := Sentence.from_tagged("1", tagged, "Content-Container(e2,e1)"))
    assert re.sub("</?e[12]>", "", slot.fill(*slot.parts("consists of", slot.likeliest_form()))) == wanted
    written = {run("random-phrase", [sentence], seed=seed).kept[0].new_term.split()[0] for seed in range(10)}
    assert ("that" in written) == (" that consist" in wanted)


def test_a_term_is_taught_only_in_its_own_direction():
    types = {"head_type": "ORGANIZATION", "tail_type": "PERSON"}
    texts = ["<e1>Acme</e1> was founded by <e2>Ann</e2>.", "<e2>Bo</e2> founded <e1>Initech</e1>."]
    train = [Sentence.from_tagged("1", text, "org:founded_by", **types) for text in texts]
    lessons = make_lessons(train, read_schema("tacred"), epochs=9, seed=0)
    taught = {(lesson.blank.relation.endswith("reversed"), lesson.term) for lesson in lessons}
    assert taught == {(False, "was founded by"), (True, "founded")}
