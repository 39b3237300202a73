"""Real people are not put into false stories."""

from itertools import chain

import pytest

import relcf
from tests.methods.covered.markup import text_of
from tests.methods.covered.test_fallback import swap
from tests.methods.covered.test_method import ANYTHING, Hashing, row

FAMOUS = ["Barack Obama", "Angela Merkel", "Winston Churchill", "Hillary Clinton", "Albert Einstein", "Marie Curie"]
CRIME = "[Kotayk:0:ORG] left [Chile:1:LOC] after a fraud . | [Barack Obama:2:PER] and [Ines Varga:3:PER] said nothing ."


def new_people(names):
    rows = [row(name, f"[{name}:0:PER] left [Town{'abcdef'[n]}:1:LOC] .") for n, name in enumerate(FAMOUS)]
    built = relcf.Covered(names=names, encoder=Hashing(), variants=2, **ANYTHING).generate(train=rows)
    people = [made["vertexSet"][0][0]["name"] for made in chain(*built.dataset("cf-only").values())]
    assert len(people) >= len(FAMOUS)
    return people


def test_the_default_borrows_no_surname():
    assert {name.split()[-1] for name in new_people("auto")}.isdisjoint(name.split()[-1] for name in FAMOUS)


def test_the_corpus_lends_nobody_s_whole_name():
    assert set(new_people("corpus")).isdisjoint(FAMOUS)


@pytest.mark.parametrize("names", ["auto", "invented"])
def test_a_text_about_crime_has_all_its_people_renamed_though_they_are_in_no_triple(names):
    people = {"Barack", "Obama", "Ines", "Varga"}
    assert people.isdisjoint(text_of(swap("Kotayk", CRIME, names=names, extra_share=0).document).split())
    harmless = swap("Kotayk", CRIME.replace("fraud", "flood"), names=names, extra_share=0)
    assert people <= set(text_of(harmless.document).split())


def test_a_text_about_crime_is_rejected_if_a_well_known_person_would_stay():
    firms = [{"name": "Oando", "type": "ORG"}]
    assert swap("Kotayk", CRIME, names=firms).reason == "real-person"
    assert text_of(swap("Kotayk", CRIME, names=firms, guards={"harm": False}).document).startswith("Oando")
