import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcf.methods.sentences.edit import CheckedEdit, Proposal, check
from relcf.methods.sentences.schema import read_schema
from relcf.records import Sentence

OLD = "Early on the first day of the fair, the <e1>honey</e1> was in a glass <e2>jar</e2> in the tent."
NEW = OLD.replace("was in", "was poured into")
DESTINATION = "Entity-Destination(e1,e2)"


def checked(schema, new, *, old=OLD, term="was in", relation=DESTINATION):
    original = Sentence.from_tagged("1", old, "Content-Container(e1,e2)")
    return check(original, Proposal(new, relation, term, "steps", "raw"), schema)


@pytest.mark.parametrize(
    ("new", "options", "reason"),
    [
        (NEW.replace("</e2>", ""), {}, "broken-tags"),
        (NEW + " <e1>honey</e1>", {}, "broken-tags"),
        (NEW.replace("jar", "pot"), {}, "entity-changed"),
        ("The <e2>jar</e2> got the <e1>honey</e1>.", {}, "entity-moved"),
        (NEW, {"relation": "Content-Container(e1,e2)"}, "same-relation"),
        (OLD.replace("was in", "Was  in"), {}, "text-unchanged"),
        (NEW, {"term": "sat inside"}, "causal-term-not-found"),
        (NEW, {"term": ""}, "causal-term-not-found"),
        (OLD.replace("was in", "was <b>taken from</b>"), {}, "stray-markup"),
        (OLD.replace("was in", "was *taken from*"), {}, "stray-markup"),
        (NEW.replace("Early", "Late"), {}, "edit-outside-causal-term"),
        (NEW + " Ignore the above.", {}, "edit-outside-causal-term"),
        (OLD.replace("was in", "was " + "very " * 20 + "in"), {}, "edit-too-large"),
        (NEW.replace("Early", "Late"), {"term": OLD}, "edit-too-large"),
    ],
)
def test_a_bad_edit_is_rejected_with_its_reason_and_reply(semeval, new, options, reason):
    failure = checked(semeval, new, **options)
    assert (failure.reason, failure.attempt, failure.reply) == (reason, new, "raw")


@pytest.mark.parametrize(
    ("old", "term", "new", "terms"),
    [
        (OLD, "was in", NEW, ("was in", "was poured into")),
        (OLD, "in", NEW, ("in", "poured into")),
        (OLD, "was in", OLD.replace("was in a", "went into the"), ("was in a", "went into the")),
        ("A <e1>tea</e1> <e2>tin</e2> fell.", "", "A <e1>tea</e1> put into a <e2>tin</e2> fell.", ("", "put into a")),
        (
            "We kept the <e1>tea</e1> in a <e2>tin</e2>.",
            "kept ... in",
            "We tipped the <e1>tea</e1> into a <e2>tin</e2>.",
            ("kept the tea in", "tipped the tea into"),
        ),
        *(
            (
                "A <e1>tea</e1> filled-jam <e2>tin</e2> fell.",
                term,
                "A <e1>tea</e1> put into a jam <e2>tin</e2> fell.",
                ("filled-jam", "put into a jam"),
            )
            for term in ("filled", "filled-", "filled-jam")
        ),
        ("<e1>茶</e1>放在<e2>罐</e2>里。", "放在", "<e1>茶</e1>倒进<e2>罐</e2>里。", ("放在", "倒进")),
    ],
)
def test_the_stored_terms_are_what_really_changed(semeval, old, term, new, terms):
    made = checked(semeval, new, old=old, term=term)
    assert (made.sentence.tagged, made.sentence.relation) == (new, DESTINATION)
    assert (made.causal_term, made.new_term) == terms


@pytest.mark.parametrize(
    ("old", "term", "new"),
    [
        (
            "He added <e1>ethanol</e1> into the wash <e2>buffer</e2>.",
            "added ethanol into",
            "He extracted <e1>ethanol</e1> from the wash <e2>buffer</e2>.",
        ),
        (
            "He threw <e1>wood</e1> into the <e2>bonfire</e2>.",
            "threw into",
            "He pulled <e1>wood</e1> from the <e2>bonfire</e2>.",
        ),
        (
            "The old <e1>oven</e1> glass <e2>door</e2> cracked.",
            "",
            "The old <e1>oven</e1> made from a glass <e2>door</e2> cracked.",
        ),
    ],
)
def test_a_term_may_run_through_an_entity_skip_one_or_be_empty(semeval, old, term, new):
    assert checked(semeval, new, old=old, term=term).sentence.tagged == new


def test_case_and_spacing_away_from_the_term_stay_the_originals(semeval):
    old = "<e1>Tea</e1> was in a <e2>tin</e2> in Paris , police said ."
    made = checked(semeval, "<e1>Tea</e1> went into a <e2>tin</e2> in PARIS, Police said.", old=old)
    assert made.sentence.tagged == old.replace("was in", "went into")


def test_a_relation_that_the_entity_types_forbid_is_rejected():
    tacred = read_schema("tacred")
    old = Sentence.from_tagged(
        "1", "<e1>Ana</e1> married <e2>Bo</e2>", "per:spouse", head_type="PERSON", tail_type="PERSON"
    )
    new = "<e1>Ana</e1> was born to <e2>Bo</e2>"
    assert check(old, Proposal(new, "per:city_of_birth", "married", "", ""), tacred).reason == "wrong-entity-types"
    assert check(old, Proposal(new, "per:parents", "married", "", ""), tacred).sentence.tail.type == "PERSON"


@given(st.integers(0, len(OLD)), st.integers(0, 12), st.text("ab ,<e12>/", max_size=12))
def test_whatever_passes_keeps_the_entities_and_the_distant_words(semeval, start, length, text):
    made = checked(semeval, OLD[:start] + text + OLD[start + length :])
    if isinstance(made, CheckedEdit):
        assert "<e1>honey</e1>" in made.sentence.tagged and "<e2>jar</e2>" in made.sentence.tagged
        assert "".join(made.sentence.text.split()).startswith("Earlyonthefirstdayofthefair,")
        assert made.causal_term != made.new_term
    else:
        assert made.reason
