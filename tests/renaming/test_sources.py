import random
import re

import pytest
from faker import Faker

from relcf import RelcfError
from relcf.renaming import name_lists
from relcf.renaming.english import gazetteer, lexicon
from relcf.renaming.entity_types import category_of
from relcf.renaming.sources import NameRequest
from relcf.renaming.sources.invented import InventedNames
from tests.renaming.markup import Listed, rename

W = r"[A-Z][a-z]+"


def invented(count, category, kind=None, taken=()):
    proposals = InventedNames(taken=taken).propose(NameRequest("Old", category, "", kind, "woman"), random.Random(0))
    return [next(proposals).name.split()[-1] for _ in range(count)]


@pytest.mark.parametrize(
    ("category", "kind"),
    [("person", None), ("place", "settlement"), ("place", "country"), ("place", "region"), ("organisation", None)],
)
def test_invented_words_are_new_to_english_to_the_lists_and_to_the_corpus(category, kind):
    first = invented(300, category, kind)
    assert len(set(first)) > 280 and all(map(str.isascii, first))
    for is_real in (name_lists.is_listed, lexicon.is_ordinary, lexicon.is_well_known, gazetteer.entry):
        assert not any(map(is_real, first))
    assert set(invented(300, category, kind, {word.casefold() for word in first})).isdisjoint(first)


def test_invented_names_vary_in_origin():
    towns = " ".join(invented(200, "place", "settlement"))
    assert all(re.search(rf"({endings})\b", towns) for endings in ("ton|bury", "heim|dorf", "pur|nagar", "vik|holm"))


@pytest.mark.parametrize("seed", range(4))
def test_a_state_does_not_sound_like_a_country(seed):
    text = rename("[Baltimore:0:LOC], [Maryland:1:LOC], [Peru:2:LOC]", seed=seed).text
    assert re.fullmatch(rf"{W}, {W}(?<!ia), {W}ia", text)


@pytest.mark.parametrize("seed", range(4))
def test_a_given_name_has_the_gender_that_the_text_gives(seed):
    text = "[Xiaolu Varga:0:PER] said that she had met [Peter Hall:1:PER] and [Qorvi Maal:2:PER]."
    woman, man, unknown = re.findall(rf"({W}) {W}", rename(text, seed=seed).text)
    assert (name_lists.gender_of(woman), name_lists.gender_of(man)) == ("woman", "man")
    assert unknown in lexicon.WORDS["unisex"].split()


def test_a_work_gets_a_new_title():
    title = rename('He wrote the song "[Leave It to Me:1:MISC]".').replacements[0].new
    assert {"Leave", "It", "Me"}.isdisjoint(title.split()) and not all(map(lexicon.is_ordinary, title.split()))


@pytest.mark.parametrize(
    ("language", "text", "pattern"),
    [
        (None, "[张伟:0:人物]出生于[杭州市:1:地点]。", r"(?!张伟)[一-鿿]{2,4}出生于(?!杭州)[一-鿿]+市。"),
        (None, "[Иван Петров:0:PER] знает [Тверь:1:LOC].", r"(?!Иван)[А-Я][а-яё]+ [А-Я][а-яё]+ знает [А-Я][а-яё]+\."),
        (
            "de",
            "[Anna Weber:0:PER] leitet die [Universität Bonn:1:ORG].",
            r"\w+ (?!Weber)\w+ leitet die Universität (?!Bonn)\w+\.",
        ),
    ],
)
def test_names_are_in_the_text_s_language(language, text, pattern):
    made = rename(text, language=language).text
    assert re.fullmatch(pattern, made), made
    if language:
        assert made.split()[0] in name_lists.of_locale(name_lists.locale_for(language)).given["woman"]


def test_faker_s_and_python_s_random_states_are_neither_read_nor_changed():
    def renamed(seed):
        Faker.seed(seed)
        random.seed(seed)
        return rename("[Ines Varga:0:PER]"), Faker().name(), random.random()

    made, name, number = renamed(1)
    Faker.seed(1)
    assert (name, number) == (Faker().name(), random.Random(1).random()) and renamed(2)[0] == made


@pytest.mark.parametrize(
    ("text", "proposals", "expected"),
    [
        ("[Brindle Foods:0:ORG] ([BF:0:ORG]), or Brindle", ["Kano Mills"], "Kano Mills (KM), or Kano"),
        ("[杭州市:0:LOC]很大。", ["上海市"], "上海市很大。"),
        ("[Cook County:0:LOC]", ["Enugu"], "Enugu County"),
        ("[Lake Erie:0:LOC]", ["Kano University", "Oguta"], "Lake Oguta"),
        ("[Oslo:0:LOC] and Enugu", ["Enugu", "Peru", "Owerri"], "Owerri and Enugu"),
        ("[Oslo:0:LOC] and [Bergen:1:LOC]", ["Enugu", "Owerri"], "Enugu and Owerri"),
        ("[York:0:LOC]", ["York Beach", "Yorks", "Enugu"], "Enugu"),
        ("Mrs [Ann Lee:0:PER]", ["Peter Nwosu", "Dr. Miriam de Okafor Jr."], "Mrs Miriam Okafor"),
        ("A [Peruvian:0:LOC] in [Peru:1:LOC]", ["Netherlands", "Italy"], "An Italian in Italy"),
        ("He is in [Peru:0:LOC].", ["Netherlands"], "He is in the Netherlands."),
        ("[Norlight:0:ORG] hid a murder.", ["Siemens", "Oando"], "Oando hid a murder."),
    ],
)
def test_the_first_proposal_that_fits_is_taken(text, proposals, expected):
    assert rename(text, names=Listed(*proposals)).text == expected


def test_a_name_that_nothing_fits_is_listed_and_an_endless_source_ends():
    class Endless:
        def propose(self, request, rng):
            while True:
                yield "Oslo"

    renamed = rename("[Oslo:0:LOC] has [BRCA1:1:Gene].", names=Endless())
    assert renamed.text == "Oslo has BRCA1." and [name for name, _ in renamed.kept] == ["Oslo", "BRCA1"]
    assert "no name of the type 'LOC' that fits" in renamed.kept[0].reason


@pytest.mark.parametrize("proposal", ["", " Enugu", "En\nugu", None, 7])
def test_a_proposal_that_is_no_name_is_an_error(proposal):
    with pytest.raises(RelcfError, match=r"proposed .* for 'Oslo'"):
        rename("[Oslo:0:LOC]", names=Listed(proposal))


@pytest.mark.parametrize(
    ("category", "names"),
    [
        ("person", ["PER", "person", "Persons", "PER.Individual", "/person/artist", "person_name", "Peop"]),
        ("place", ["LOCATION", "GPE", "City", "STATE_OR_PROVINCE", "place"]),
        ("organisation", ["Company", "ORG", "organization-company", "political party", "organisation"]),
        ("thing", ["MISC", "WORK_OF_ART", "Product", "thing"]),
        (None, ["GeneOrGeneProduct", "OrganismTaxon", "Disease", "GGP", "DATE", ""]),
    ],
)
def test_people_s_own_type_names_are_understood(category, names):
    assert [category_of(name) for name in names] == [category] * len(names)


def test_names_are_invented_in_every_language_that_has_lists():
    languages = sorted({one[:2] for one in name_lists._locales()})
    locales = {language: locale for language in languages if (locale := name_lists.locale_for(language))}
    assert len(locales) > 30
    for language, locale in locales.items():
        old = name_lists.of_locale(locale).surnames["man"][0]
        for category, kind in (("person", None), ("person", "monarch"), ("place", "settlement")):
            request = NameRequest(old, category, category, kind, "woman", english=False)
            assert next(InventedNames(language).propose(request, random.Random(0))).name != old


def test_a_text_with_more_people_than_there_are_given_names():
    proposals = InventedNames().propose(NameRequest("Old", "person", "", "monarch"), random.Random(1))
    people = [next(proposals).name for _ in range(150)]
    renamed = rename(" ".join(f"[{name}:{number}:PER] came." for number, name in enumerate(people)))
    assert len(renamed.replacements) == 150
