"""The default source of names: borrowed where the kind surely fits, and invented elsewhere."""

import re

import pytest

import relcf
from relcf.methods.covered import generate as covered
from relcf.methods.covered.settings import CoveredSettings
from tests.methods.covered.markup import document, text_of
from tests.methods.covered.test_method import ANYTHING, TEST, Hashing

VILLAGE = document("Crupet", "[Crupet:0:LOC] is a village in [Peru:1:LOC] .", (0, "r", 1))
POET = document("Mary Vogelsang", "[Mary Vogelsang:0:PER] left [Peru:1:LOC] .", (0, "r", 1))
BROADCASTER = document("Univision", "[Univision:0:ORG] is a network in [Peru:1:LOC] .", (0, "r", 1))
SONG = document("Bombtrack", "[Bombtrack:0:MISC] is a song from [Peru:1:LOC] .", (0, "r", 1))


def swap(title, text, *donors, triples=((0, "r", 1),), **settings):
    """The counterfactual of a document among these donors, or the reason why it has none."""
    recipe = CoveredSettings(encoder=Hashing(), variants=1, **ANYTHING | settings)
    generated = covered.generate({"train": [document(title, text, *triples), *donors]}, recipe)
    return next(result for result in (*generated.kept, *generated.rejects) if result.origin.position == 0)


def test_a_name_of_the_same_kind_is_borrowed():
    made = swap("Zabiele", "[Zabiele:0:LOC] is a town in [Chile:1:LOC] .", VILLAGE)
    # Not Peru, because the corpus says that Crupet is there.
    assert re.fullmatch(r"Crupet is a town in (?!Chile|Peru)\w+ \.", text_of(made.document))


def test_a_name_of_another_kind_gives_way_to_an_invented_one():
    text = "[Ladytron:0:ORG] is a club in [Chile:1:LOC] ."
    made = swap("Ladytron", text, BROADCASTER)
    assert re.fullmatch(r"(?!Ladytron|Univision)[A-Z]\w+ is a club in Peru \.", text_of(made.document))
    assert [replacement.reason == "invented" for replacement in made.replacements] == [True, False]
    assert "invented" not in {one.reason for one in swap("Ladytron", text, BROADCASTER, names="corpus").replacements}


def test_no_real_name_enters_a_text_about_crime():
    made = swap("Zabiele", "[Zabiele:0:LOC] is a town in [Chile:1:LOC] . | It is known for a massacre .", VILLAGE)
    assert [replacement.reason for replacement in made.replacements] == ["invented", "invented"]


def test_a_woman_takes_no_mans_name_though_her_own_does_not_tell():
    man = document("Philipp Brammer", "[Philipp Brammer:0:PER] left [Peru:1:LOC] . | She stayed .", (0, "r", 1))
    made = swap("Tonie Ziskrout", "[Tonie Ziskrout:0:PER] left [Chile:1:LOC] . | She is an actress .", man)
    assert not re.search("Philipp|Tonie", text_of(made.document))


def test_a_possessive_inside_a_word_fits_the_new_name():
    text = "[Pavlos Drossinis:0:PER] left [Chile:1:LOC] . | [Drossinis’:0:PER] work stayed ."
    assert re.search("(s’|[^s]’s) work", text_of(swap("Pavlos Drossinis", text, names="invented").document))


GONE = {
    "a firm that is named after the person": (
        "[Ann Ziskrout:0:PER] left [Chile:1:LOC] . | Old Ziskrout Diner and the [Ziskrouts:2:ORG] stayed .",
        "Ziskrout",
    ),
    "a word that is made from it": ("[Haleakala:0:LOC] in [Chile:1:LOC] has Schiedea haleakalensis .", "(?i)haleak"),
    "a nickname": ('[Wilfried " Willi " Schneider:0:PER] left [Chile:1:LOC] .', "Willi|Wilfried|Schneider|Mary"),
    "a spelling in another script": ("[Ivan Borovkov:0:PER] ( Боровков ) left [Chile:1:LOC] .", "Borovkov|Боровков"),
    "a pope with a surname": ("Pope [John Paul II:0:PER] left [Chile:1:LOC] .", "John|Paul|Vogelsang"),
    "a woman's name for a man": ("[Wolfgang Ziskrout:0:PER] left [Chile:1:LOC] .", "Mary|Ziskrout"),
    "a title spelt in two ways": (
        "[Good & Evil:0:MISC] is a song from [Chile:1:LOC] . | Good and Evil 2 came next .",
        "Evil",
    ),
    "a person inside a title": (
        "[The Crazy World of Arthur Brown:0:ORG] is a band from [Chile:1:LOC] , led by [Arthur Brown:2:PER] .",
        "Arthur|Brown",
    ),
}


@pytest.mark.parametrize(("text", "unwanted"), GONE.values(), ids=GONE)
def test_a_subject_that_no_donor_fits_is_renamed_everywhere(text, unwanted):
    made = swap(re.search(r"\[(.+?):0", text)[1], text, POET, SONG)
    assert not re.search(unwanted, text_of(made.document))


LEFT = {
    "a translation": ("Die Haut", "[Die Haut:0:MISC] ( German for the skin ) is a song from [Chile:1:LOC] ."),
    "a remark on the name": ("Vivo", "[Vivo:0:MISC] is a song from [Chile:1:LOC] . | The name is derived from Latin ."),
    "an acronym of common words": ("MSA", "A metro statistical area ( [MSA:0:MISC] ) lies in [Chile:1:LOC] ."),
}


@pytest.mark.parametrize(("name", "text"), LEFT.values(), ids=LEFT)
def test_a_name_stays_if_the_text_would_give_it_away(name, text):
    assert text_of(swap(name, text, VILLAGE, SONG).document) == text_of(document(name, text)).replace("Chile", "Peru")


def test_a_document_that_keeps_its_subject_and_half_of_its_ends_is_rejected():
    name, text = LEFT["a translation"]
    triples = ((0, "r", 1), (1, "s", 0))
    assert "the subject keeps its name" in swap(name, text, SONG, triples=triples).detail
    assert "Peru" in text_of(swap(name, text, SONG, triples=triples, min_affected=0.4).document)


def test_the_manifest_the_card_and_the_log_count_the_invented_names(tmp_path, caplog):
    with caplog.at_level("INFO", "relcf"):
        built = relcf.Covered(encoder=Hashing(), variants=1).generate(train=TEST)
    reasons = [one["reason"] for row in built.dataset("cf-only")["train"] for one in row["replacements"]]
    invented, counts = reasons.count("invented"), built.manifest.details["names"]
    assert 0 < invented < len(reasons)
    assert (counts["invented_entities"], counts["replaced_entities"]) == (invented, len(reasons))
    built.save(tmp_path / "cf")
    sentence = f"{invented} of the {len(reasons)} replaced entities have invented names"
    assert sentence in caplog.text and sentence in (tmp_path / "cf/README.md").read_text("utf-8")
