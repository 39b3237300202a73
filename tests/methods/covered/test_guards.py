"""Each guard on every source of names, in a corpus of two or three documents in which the only donor is a bad one."""

from dataclasses import replace

import pytest

import relcf
from relcf.methods.covered import generate as covered
from relcf.methods.covered import guarded
from relcf.methods.covered.coverage import new_title
from relcf.methods.covered.settings import CoveredSettings
from relcf.renaming.english import lexicon
from relcf.renaming.english.grammar import indefinite_article
from relcf.renaming.guards import GUARDS
from relcf.renaming.rewrite import Spliced, rewrite
from relcf.renaming.sources.invented import InventedNames
from tests.methods.covered.markup import document, text_of

ANYTHING = {"min_name_similarity": -1, "max_name_similarity": 0.999, "min_context_similarity": -1}
SOURCES = ["corpus", "auto", "invented", "table", "custom"]
on_every_source = pytest.mark.parametrize("source", SOURCES)


class Offered(relcf.NameSource):
    def __init__(self, rows):
        self.rows = rows

    def propose(self, request, rng):
        return [row["name"] for row in self.rows if row["type"] == request.type]


@pytest.fixture
def source():
    return "corpus"


@pytest.fixture
def generate(source, encoder, monkeypatch):
    """Every source proposes the donors' names. Even the inventor does, so the guards face the same choice."""
    monkeypatch.setattr(covered, "Encoder", lambda *arguments: encoder)

    def run(documents, guards=GUARDS, *, language="en", variants=1, **settings):
        ends = [donor.entities[e] for donor in documents[1:] for t in donor.triples for e in (t.head, t.tail)]
        rows = [{"name": mentions[0].name, "type": mentions[0].type} for mentions in ends]
        offered = Offered(rows)
        monkeypatch.setattr(
            InventedNames, "propose", lambda _, request, rng: request.category and offered.propose(request, rng)
        )
        recipe = CoveredSettings(
            names={"table": rows, "custom": offered}.get(source, source),
            guards={name: name in guards for name in GUARDS},
            variants=variants,
            extra_share=1,
            language=language,
            **ANYTHING | settings,
        )
        return covered.generate({"train": documents}, recipe)

    return run


def without(*guards):
    return set(GUARDS) - set(guards)


def first_text(generated):
    return next((text_of(made.document) for made in generated.kept if made.origin.position == 0), None)


def lives_in(place, *, title="donor", more=""):
    """A donor for places alone: no other entity has the type of its head."""
    return document(title, f"[Zed:0:DONOR] lives in {place} . {more}", (0, "r", 1))


def seed(text, *triples):
    return document("seed", text, *(triples or [(0, "r", 1)]))


REFUSED = {
    "a name that another entity has": (
        "shared_names",
        [seed("[Ann:0:PER] left [Oslo:1:LOC] for [Paris:2:LOC] ."), lives_in("[Paris:1:LOC]")],
        "Ann left Paris for Paris .",
    ),
    "another name for the same thing": (
        "aliases",
        [
            seed("[Ann:0:PER] left [Gotham:1:LOC] ."),
            lives_in("[Big Apple:1:LOC]"),
            document("glossary", "[Gotham:0:LOC] is the [Big Apple:0:LOC] ."),
        ],
        "Ann left Big Apple .",
    ),
    "a fact that is stated under an alias": (
        "known_facts",
        [
            seed("[Ann:0:PER] lives in [Oslo:1:LOC] ."),
            document("fact", "[Ann Lee:0:DONOR] lives in [Paris:1:LOC] .", (0, "r", 1)),
            document("glossary", "[Ann Lee:0:DONOR] is [Ann:0:DONOR] ."),
        ],
        "Ann lives in Paris .",
    ),
    "a year for a date": (
        "form",
        [seed("[Ann:0:PER] was born on [April 20 , 1944:1:TIME] ."), lives_in("[1946:1:TIME]")],
        "Ann was born on 1946 .",
    ),
    "a date that a named war pins": (
        "chronology",
        [seed("[Ann:0:PER] died in [1917:1:TIME] , in World War I ."), lives_in("[1944:1:TIME]")],
        "Ann died in 1944 , in World War I .",
    ),
    "a date whose year is also in a name": (
        "chronology",
        [seed("[Ann:0:PER] won [Euro 2008:2:MISC] in [2008:1:TIME] ."), lives_in("[2012:1:TIME]")],
        "Ann won Euro 2008 in 2012 .",
    ),
    "a day without its year": (
        "chronology",
        [seed("[Ann:0:PER] left on [May 8:1:TIME] , and one week later came back ."), lives_in("[June 2:1:TIME]")],
        "Ann left on June 2 , and one week later came back .",
    ),
    "a pronoun": (
        "form",
        [seed("The [club:0:ORG] thanked [Varga:1:PER] ."), lives_in("[She:1:PER]")],
        "The club thanked She .",
    ),
    "a singular for a plural": (
        "form",
        [seed("[Ann:0:PER] had [seizures:1:Disease] ."), lives_in("[asthma:1:Disease]")],
        "Ann had asthma .",
    ),
    "a noun for an adjective": (
        "form",
        [seed("[Ann:0:PER] has [hypoxia:1:Disease] , and [hypoxic:1:Disease] skin ."), lives_in("[asthma:1:Disease]")],
        "Ann has asthma , and asthma skin .",
    ),
    "another notation": (
        "form",
        [seed("[Ann:0:PER] carries [R140Q:1:Variant] ."), lives_in("[rs2277025:1:Variant]")],
        "Ann carries rs2277025 .",
    ),
    "the date of a crime": (
        "chronology",
        [seed("[Ann:0:PER] fled the Nazis in [1933:1:TIME] ."), lives_in("[1944:1:TIME]")],
        "Ann fled the Nazis in 1944 .",
    ),
    "a synonym": (
        "aliases",
        [seed("[Ann:0:PER] has [metabolic dysfunction:1:Disease] ."), lives_in("[metabolism disorder:1:Disease]")],
        "Ann has metabolism disorder .",
    ),
    "a term that the text defines": (
        "kind",
        [seed("[Ann:0:PER] lacks the iron hormone [hepcidin:1:Gene] ."), lives_in("[thrombin:1:Gene]")],
        "Ann lacks the iron hormone thrombin .",
    ),
    "a country whose part the text names": (
        "demonyms",
        [seed("[Kew:0:ORG] is an English band from the [United Kingdom:1:LOC] ."), lives_in("[Spain:1:LOC]")],
        "Kew is an English band from the Spain .",
    ),
    "a city for a country": (
        "kind",
        [seed("[Ann:0:PER] is a citizen of [Peru:1:LOC] ."), lives_in("[Paris:1:LOC]")],
        "Ann is a citizen of Paris .",
    ),
    "a new name that holds the old one": (
        "leftovers",
        [seed("[Ann:0:PER] left [York:1:LOC] ."), lives_in("[York Beach:1:LOC]")],
        "Ann left York Beach .",
    ),
}
# What is wrong with these donors shows only in their own documents, so only the corpus can know it.
NOT_LENT = {
    "a real work in text about a crime": (
        "harm",
        [seed("[Ann:0:PER] showed that [Drift:1:MISC] is a forgery ."), lives_in("[Magna Carta:1:MISC]")],
        "Ann showed that Magna Carta is a forgery .",
    ),
    "a name that stands in text about a crime": (
        "harm",
        [seed("[Acme:0:ORG] hired [Ann Lee:1:PER] ."), lives_in("[Mary Vogelsang:1:PER] , the murderer")],
        "Acme hired Mary Vogelsang .",
    ),
    "a film for an album": (
        "kind",
        [
            seed("[Ann:0:PER] sang on the album [Drift:1:MISC] ."),
            document("donor", "[Ember:1:MISC] is a 1999 drama film by [Zed:0:DONOR] .", (0, "r", 1)),
        ],
        "Ann sang on the album Ember .",
    ),
    "a donor that is two people": (
        "mixed_entities",
        [seed("[Acme:0:ORG] hired [Ann Lee:1:PER] ."), lives_in("[John Ray:1:PER]", more="So does [Mary Ray:1:PER]")],
        "Acme hired Mary Ray .",
    ),
    "a donor that is named after its home": (
        "nested_names",
        [seed("[Texas:0:STATE] built [Long Road:1:LOC] ."), lives_in("[Nevada State Route 28:1:LOC]")],
        "Texas built Nevada State Route 28 .",
    ),
    "a region for a river that is named after one": (
        "kind",
        [seed("[Ann:0:PER] swam the [Ohio River:1:LOC] . | The [Ohio:1:LOC] is wide ."), lives_in("[Texas:1:LOC]")],
        "Ann swam the Texas . | The Texas is wide .",
    ),
}


@on_every_source
@pytest.mark.parametrize(("guard", "documents", "unguarded"), REFUSED.values(), ids=REFUSED)
def test_a_guard_refuses_what_would_pass_without_it(generate, source, guard, documents, unguarded):
    leaves_dates = source == "invented" and documents[1].entities[1][0].type == "TIME"
    assert first_text(generate(documents, guards=[])) == (None if leaves_dates else unguarded)
    assert first_text(generate(documents, guards=[guard])) is None


@pytest.mark.parametrize(("guard", "documents", "unguarded"), NOT_LENT.values(), ids=NOT_LENT)
def test_the_corpus_lends_no_name_that_a_guard_objects_to(generate, guard, documents, unguarded):
    assert first_text(generate(documents, guards=[])) == unguarded
    assert first_text(generate(documents, guards=[guard])) is None
    assert first_text(generate(documents)) is None


@on_every_source
@pytest.mark.parametrize(
    "case", ["a name that another entity has", "a fact that is stated under an alias", "a city for a country"]
)
def test_the_manifest_counts_the_names_that_a_guard_turned_down(generate, case):
    guard, documents, _ = REFUSED[case]
    assert generate(documents, guards=[guard]).details["guards"][guard] > 0


@on_every_source
def test_a_demonym_does_not_stand_for_a_country(generate, source):
    documents = [seed("[Ann:0:PER] lives in [Australia:1:LOC] ."), lives_in("[German:1:LOC]")]
    assert first_text(generate(documents, guards=[])) == "Ann lives in German ."
    lends_the_country = source in ("corpus", "auto")
    assert first_text(generate(documents, guards=["form"])) == ("Ann lives in Germany ." if lends_the_country else None)


@on_every_source
def test_a_nickname_does_not_outlive_its_name(generate):
    original = seed('[Ann Lee:0:PER] , known as the " Iron Prefect " , left [Rome:1:ORG] .', (1, "r", 0))
    documents = [original, lives_in("[Mary Ray:1:PER]")]
    assert first_text(generate(documents, guards=[])) == 'Mary Ray , known as the " Iron Prefect " , left Rome .'
    assert "Iron" not in (first_text(generate(documents, guards=["leftovers"])) or "")


# A guard, a text and a donor's name, then the text with that guard alone switched off, and with all on.
SWITCHES = {
    "articles": ("[Ann:0:PER] is an [Oslo:1:LOC] poet .", "Lima", "Ann is an Lima poet .", "Ann is a Lima poet ."),
    "demonyms": (
        "[Ann:0:PER] , a Danish poet , left [Denmark:1:LOC] .",
        "Peru",
        None,  # "Danish" stays, which the leftovers guard rejects.
        "Ann , a Peruvian poet , left Peru .",
    ),
    "leftovers": (
        "[Ann:0:PER] left [Oslo:1:LOC] . | Oslo wept .",
        "Lima",
        "Ann left Lima . | Oslo wept .",
        "Ann left Lima . | Lima wept .",
    ),
    "nested_names": (
        "[Ann:0:PER] left [Oslo:1:LOC] by [Oslo Airport:2:X] .",
        "Lima",
        "Ann left Lima by Oslo Airport .",
        "Ann left Lima by Lima Airport .",
    ),
    "harm": ("[Ann:0:PER] fled a massacre in [Oslo:1:LOC] .", "Lima", "Ann fled a massacre in Lima .", None),
    "kind": ("[Ann:0:PER] is a citizen of [Peru:1:LOC] .", "Paris", "Ann is a citizen of Paris .", None),
}


@on_every_source
@pytest.mark.parametrize("guard", SWITCHES)
def test_a_guard_can_be_switched_off_alone(generate, guard):
    text, donor, off, on = SWITCHES[guard]
    documents = [seed(text.replace(":0:PER", ":0:X")), lives_in(f"[{donor}:1:LOC]")]
    assert [first_text(generate(documents, guards)) for guards in (without(guard), GUARDS)] == [off, on]


@on_every_source
def test_a_document_that_keeps_its_subject_needs_60_percent_of_its_ends(generate):
    original = document("Kew", "[Kew:0:X] left [Oslo:1:LOC] .", (0, "r", 1), (1, "s", 0))
    documents = [original, lives_in("[Lima:1:LOC]")]
    assert "the subject keeps its name, and only 50%" in generate(documents).rejects[0].detail
    assert first_text(generate(documents, without("subject"))) == "Kew left Lima ."


@on_every_source
def test_a_text_that_still_has_an_old_name_is_never_kept(generate, monkeypatch):
    def forgetful(analysis, names):
        return Spliced(analysis.text.string, rewrite(analysis, names).edits[:1])

    monkeypatch.setattr(guarded, "rewrite", forgetful)
    generated = generate([seed("[Ann:0:PER] left [Oslo:1:LOC] . | Oslo wept ."), lives_in("[Lima:1:LOC]")])
    assert (first_text(generated), generated.rejects[0].reason) == (None, "leftover")


REWRITTEN = {
    "a name inside a related name": (
        "[Oregon Route 36:0:ROAD] is in [Oregon:1:LOC] .",
        "[Texas:1:LOC]",
        "Texas Route 36 is in Texas .",
    ),
    "an unannotated occurrence": (
        "[Ann:0:PER] left [Oslo:1:LOC] . | She missed Oslo .",
        "[Paris:1:LOC]",
        "Ann left Paris . | She missed Paris .",
    ),
    "an unannotated surname": (
        "[Acme:0:ORG] hired [Ann Lee:1:PER] . | Then Lee left .",
        "[Mary Ray:1:PER]",
        "Acme hired Mary Ray . | Then Ray left .",
    ),
    "a given name alone, and a relative": (
        "[Acme:0:ORG] hired [Ann Lee:1:PER] . | Ann is the sister of [Tom Lee:2:PER] .",
        "[Mary Ray:1:PER]",
        "Acme hired Mary Ray . | Mary is the sister of Tom Ray .",
    ),
    "the words that tell the kind": (
        "[Ann:0:PER] plays at [Idrottsparken Stadium:1:LOC] .",
        "[Kotayk:1:LOC]",
        "Ann plays at Kotayk Stadium .",
    ),
    "an acronym": (
        "[Ann:0:PER] joined the [Vätsäri Mining Union:1:ORG] ( [VMU:1:ORG] ) .",
        "[Kotayk:1:ORG]",
        "Ann joined the Kotayk Mining Union ( KMU ) .",
    ),
    "the acronym of a name that changes with another": (
        "The [Oslo Business School:0:ORG] ( [OBS:0:ORG] ) is in [Oslo:1:LOC] .",
        "[Lima:1:LOC]",
        "The Lima Business School ( LBS ) is in Lima .",
    ),
    "a plural": (
        "[Ann:0:PER] made [Mudlark:1:MISC] . | Mudlarks are in it .",
        "[Kletva:1:MISC]",
        "Ann made Kletva . | Kletvas are in it .",
    ),
    "a derived word": (
        "[Ann:0:PER] left [Garraf:1:LOC] . | Garrafian wine is dry .",
        "[Kotayk:1:LOC]",
        "Ann left Kotayk . | Kotaykian wine is dry .",
    ),
    "a country as an adjective": (
        "[Ann:0:PER] was a [U.S.:1:LOC] Representative .",
        "[Afghanistan:1:LOC]",
        "Ann was an Afghan Representative .",
    ),
    "a country inside a name": (
        "Ann won [Miss India World:0:X] in [India:1:LOC] .",
        "[Peru:1:LOC]",
        "Ann won Miss Peru World in Peru .",
    ),
    "a country before a person": (
        "[Acme:0:ORG] met the envoy to the [U.S.:1:LOC] [Ann:2:PER] .",
        "[Peru:1:LOC]",
        "Acme met the envoy to Peru Ann .",
    ),
    "a full stop inside a paragraph": (
        "[Ann:0:PER] left the [U.S.:1:LOC] It rained .",
        "[Peru:1:LOC]",
        "Ann left Peru . It rained .",
    ),
    "a full stop that ended a name": ("[Ann:0:PER] moved to the [U.S.:1:LOC]", "[Peru:1:LOC]", "Ann moved to Peru ."),
    "an article inside a paragraph": (
        "It ended . An [Athens:1:LOC] court freed [Ann:0:PER] .",
        "[Dublin:1:LOC]",
        "It ended . A Dublin court freed Ann .",
    ),
    "a short name": (
        "[Acme:0:ORG] hired [Ann Lee:1:PER] . | Then [Lee:1:PER] left .",
        "[Mary Ray:1:PER] or [Ray:1:PER]",
        "Acme hired Mary Ray . | Then Ray left .",
    ),
    "a namesake": (
        "[Ann:0:PER] left [Oslo:1:LOC] and joined [Oslo:2:ORG] .",
        "[Paris:1:LOC]",
        "Ann left Paris and joined Paris .",
    ),
    "a demonym and its article": (
        "[Ann:0:PER] , a [French:2:LOC] poet , left [France:1:LOC] .",
        "[Italy:1:LOC]",
        "Ann , an Italian poet , left Italy .",
    ),
    "an article that goes": ("[Ann:0:PER] left the [Netherlands:1:LOC] .", "[Peru:1:LOC]", "Ann left Peru ."),
    "an article that comes": (
        "[Ann:0:PER] is in [Peru:1:LOC] .",
        "the [Netherlands:1:LOC]",
        "Ann is in the Netherlands .",
    ),
    "an article before an adjective": (
        "[Ann:0:PER] left the eastern [Netherlands:1:LOC] .",
        "[Peru:1:LOC]",
        "Ann left eastern Peru .",
    ),
    "a possessive": ("[Ann:0:PER] is [Paris:1:LOC] ' mayor .", "[Oslo:1:LOC]", "Ann is Oslo 's mayor ."),
}


@on_every_source
@pytest.mark.parametrize(("text", "donor", "expected"), REWRITTEN.values(), ids=REWRITTEN)
def test_the_guards_rewrite_what_goes_with_a_name(generate, text, donor, expected):
    guards = without("harm") if ":PER]" in donor else GUARDS  # Or the corpus would need two people to make a name of.
    (made,) = (made for made in generate([seed(text), lives_in(donor)], guards).kept if made.origin.position == 0)
    assert text_of(made.document) == expected
    assert all(made.document.holds(mention) for entity in made.document.entities for mention in entity)


@pytest.mark.parametrize(
    ("case", "donor"),
    [("the words that tell the kind", "[Kotayk Arena:1:LOC]"), ("an acronym", "[Kotayk Society:1:ORG]")],
)
def test_only_the_core_of_a_name_is_borrowed_into_a_frame(generate, case, donor):
    text, _, expected = REWRITTEN[case]
    assert first_text(generate([seed(text), lives_in(donor)])) == expected


@on_every_source
def test_no_real_country_is_given_a_language_named_after_it(generate):
    documents = [seed("[French:0:MISC] is spoken in [France:1:LOC] ."), lives_in("[Peru:1:LOC]")]
    assert first_text(generate(documents, guards=[])).endswith("is spoken in Peru .")
    assert first_text(generate(documents, guards=["demonyms"])) is None


def test_a_refused_candidate_gives_way_to_one_further_down(generate):
    bad = [lives_in(f"[{count}:1:NUM]", title=count) for count in ("41", "42", "43", "44")]
    documents = [seed("[Ann:0:PER] won [40 million:1:NUM] ."), *bad, lives_in("[7 million:1:NUM]")]
    assert first_text(generate(documents)) == "Ann won 7 million ."


def test_a_donor_whose_span_misses_its_name_lends_nothing(generate):
    donor = document("donor", "[It:0:DONOR] does [parsing ,:1:Task] well", (0, "r", 1))
    donor = replace(donor, entities=(donor.entities[0], (replace(donor.entities[1][0], name="parsing"),)))
    documents = [seed("[Ann:0:PER] does [tagging:1:Task] , well"), donor]
    assert first_text(generate(documents, guards=[])) == "Ann does parsing , , well"
    assert first_text(generate(documents, guards=["lossless"])) is None


@on_every_source
def test_a_disease_does_not_follow_a_gene_into_a_list(generate):
    original = seed("[Ann:0:PER] has [SCA1:1:Gene] and so [SCA1 and 2:2:Disease] .", (0, "r", 1), (1, "s", 2))
    assert first_text(generate([original, lives_in("[IRF6:1:Gene]")])) is None


@on_every_source
def test_a_language_is_left_alone_while_another_swap_will_do(generate):
    original = seed("[Kotayk:0:ORG] broadcasts in the [Tsonga:1:MISC] language .")
    donor = document("donor", "[Rohnex:0:ORG] sells [Chiaretto:1:MISC] .", (0, "r", 1))
    assert first_text(generate([original, donor])) == "Rohnex broadcasts in the Tsonga language ."


@on_every_source
def test_the_language_of_a_gloss_stays(generate):
    original = seed("[Kotayk:0:ORG] ( [German:1:LOC] for skin ) is a band .")
    donor = document("donor", "[Rohnex:0:ORG] is an [Austrian:1:LOC] band .", (0, "r", 1))
    assert first_text(generate([original, donor])) == "Rohnex ( German for skin ) is a band ."


@on_every_source
def test_a_woman_stays_a_woman(generate):
    original = seed("[Acme:0:ORG] hired [Ann Lee:1:PER] .")
    documents = [original, lives_in("[John Ray:1:PER]")]
    assert first_text(generate(documents, without("harm"))) is None
    assert first_text(generate(documents, without("harm", "kind"))) == "Acme hired John Ray ."


def test_a_person_whose_gender_is_unknown_borrows_only_a_surname(generate):
    documents = [seed("[Acme:0:ORG] prints women writers such as [Qorvi Ferrer:1:PER] ."), lives_in("[John Ray:1:PER]")]
    *_, given, surname, _ = first_text(generate(documents, without("harm"))).split()
    assert given in lexicon.WORDS["unisex"].split() and surname == "Ray"


def test_text_about_a_crime_gets_a_name_that_is_nobodys(generate):
    donors = ["Edith Vogelsang", "Mary Okonjo"]
    documents = [seed("[Acme:0:ORG] backed the dictator [Ann Lee:1:PER] .")]
    documents += [lives_in(f"[{name}:1:PER]", title=name) for name in donors]
    names = {"Edith Okonjo", "Mary Vogelsang"}
    assert first_text(generate(documents)) in {f"Acme backed the dictator {name} ." for name in names}


DATES = {
    "English": ("en", "[Ann:0:PER] lived from [3 May {}:1:DAT] to [{}:2:DAT] , and wed in {} , aged 30 ."),
    "Japanese": ("ja", "[林田:0:PER] は [{}年:1:DAT] に 生まれ 、 [{}年5月:2:DAT] に 死去 。 {}年 結婚"),
    "Spanish": ("es", "[Ana:0:PER] vivió del [3 de mayo de {}:1:X] a [{}:2:X] y se casó en {} ."),
}


@pytest.mark.parametrize(("language", "text"), DATES.values(), ids=DATES)
def test_dates_are_known_by_their_form_and_move_together(generate, language, text):
    documents = [seed(text.format(1621, 1680, 1651), (0, "born", 1), (0, "died", 2)), lives_in("[1948:1:DAT]")]
    kept = generate(documents, without("subject"), language=language, variants=3).kept
    made = {text_of(one.document) for one in kept if not one.origin.position}
    assert made and made <= {
        text_of(seed(text.format(1621 + shift, 1680 + shift, 1651 + shift))) for shift in (-4, -3, -2, -1, 1, 2, 3, 4)
    }


@pytest.mark.parametrize("source", ["corpus", "auto"])
def test_a_date_of_a_japanese_era_stays(generate):
    text = "[林田:0:PER] は [1993年:1:DAT] {} に 生まれ た 。"
    for era, moves in (("", True), ("( 平成5年 )", False)):
        documents = [seed(text.format(era)), lives_in("[2020年:1:DAT]")]
        assert bool(first_text(generate(documents, language="ja"))) == moves


def test_dates_stay_inside_a_decade_that_the_text_names(generate):
    documents = [seed("[Ann:0:PER] came in [1999:1:TIME] , late in the 1990s ."), lives_in("[2020:1:TIME]")]
    made = generate(documents, variants=8).kept
    years = {m.document.entities[1][0].name for m in made if not m.origin.position}
    assert years and years <= {"1995", "1996", "1997", "1998"}


def test_the_subject_goes_first_and_the_title_follows_it(generate):
    text = "[Ann Lee:0:PER] left [Oslo:1:LOC] , in [Norway:2:LOC] ."
    original = document("Ann Lee (poet)", text, (1, "r", 2))  # She is in no triple.
    donor = document("Mary Ray", "[Mary Ray:0:PER] saw [Lima:1:LOC] in [Peru:2:LOC] .", (1, "r", 2))
    made = generate([original, donor], without("harm")).kept[0].document
    assert (made.title, made.entities[0][0].name) == ("Mary Ray", "Mary Ray")
    made = generate([original, donor], without("harm", "subject")).kept[0].document
    assert made.entities[0][0].name == "Ann Lee"


def test_a_title_holds_no_word_made_from_an_old_name():
    made = document("Gershonites", "[Gershonites:0:ORG] descend from [Kohath:1:PER] .", (0, "r", 1))
    assert new_title(made.entities, 0, ["Gershon"]) == "Kohath"
    assert new_title(made.entities, 0, ["Gershon", "Kohath"]) == "Untitled"


def test_only_the_paper_preset_keeps_a_title_with_an_old_name(generate):
    documents = [document("Oslo", "[Oslo Airport:0:X] serves [Oslo:1:LOC] .", (0, "r", 1)), lives_in("[Lima:1:LOC]")]
    titles = {preset: generate(documents, [], preset=preset).kept[0].document.title for preset in ("default", "paper")}
    assert titles == {"default": "Lima", "paper": "Oslo"}


@on_every_source
def test_english_rules_are_off_in_other_languages(generate):
    documents = [seed("[Ana:0:PER] va a [Lima:1:LOC] ."), lives_in("[Oslo:1:LOC]")]
    assert first_text(generate(documents, language="en")) == "Ana va an Oslo ."
    assert first_text(generate(documents, language="es")) == "Ana va a Oslo ."
    spanish = [seed("[Ana:0:PER] viaja desde su pueblo a [Lima:1:LOC] ."), documents[1]]
    assert first_text(generate(spanish, language=None)) == "Ana viaja desde su pueblo a Oslo ."


def test_variants_differ_and_no_name_dominates(generate):
    documents = [seed("[Ann:0:PER] left [Oslo:1:LOC] ."), lives_in("[Paris:1:LOC]")]
    assert {reject.reason for reject in generate(documents, variants=2).rejects} == {"repeated-variant"}
    crowd = [document(f"t{i}", f"[P{i}:0:T{i}] left [Oslo:1:LOC] .", (0, "r", 1)) for i in range(6)] + documents[1:]
    for guards, uses in ((["variety"], 3), ([], 6)):
        assert sum("Paris" in text_of(made.document) for made in generate(crowd, guards).kept) == uses


def test_only_the_best_three_are_drawn(generate):
    donors = [lives_in(f"[{name}:1:LOC]", title=name) for name in ("Paris", "Lima", "Rome", "Cairo", "Tokyo", "Riga")]
    kept = generate([seed("[Ann:0:PER] left [Oslo:1:LOC] ."), *donors], guards=[], variants=30).kept
    assert len({text_of(made.document) for made in kept if made.origin.position == 0}) == 3


@pytest.mark.parametrize(
    "phrase",
    [
        "an Italian",
        "a European",
        "a Ukrainian",
        "a U.S. state",
        "an MTV show",
        "a FIFA rule",
        "an LAPD officer",
        "a Honolulu court",
        "an honorary title",
        "an 1850 map",
        "a 1950 map",
    ],
)
def test_a_or_an_goes_by_sound(phrase):
    article, name = phrase.split(" ", 1)
    assert indefinite_article(name) == article
